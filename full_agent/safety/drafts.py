"""Replacing a file in one step, so that a full disk or Ctrl-C never leaves half of it."""

import contextlib
import errno
import os
import shutil
from pathlib import Path


def replace(file: Path, data: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".draft-{os.urandom(8).hex()}")  # Another agent may be writing too.
    try:
        draft.touch(0o600 if file.exists() else 0o666, exist_ok=False)
        draft.write_bytes(data)
        if file.exists():
            copy_owner(file, draft)
            shutil.copymode(file, draft)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def copy_owner(file: Path, draft: Path) -> None:
    old = file.stat()
    new = draft.stat()
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        with contextlib.suppress(PermissionError):
            os.chown(draft, old.st_uid, old.st_gid)
    if draft.stat().st_uid != old.st_uid:
        raise PermissionError(errno.EPERM, "That file belongs to another user")
