"""A change as a patch that `git apply` takes, byte for byte."""

import io
import os
import shlex
from pathlib import Path

from full_agent.console.diff import hunks
from full_agent.console.text import short
from full_agent.lessons.lab.folders import Folders
from full_agent.safety.text_files import contents
from full_agent.stage.copies import Files


def save_patch(patch: Path, files: Files, folders: Folders) -> str:
    """Returns the command that applies it to the user's own files."""
    top = Path(os.path.commonpath([folders.home, *map(folders.users_file, files)]))
    with patch.open("wb") as saved:
        for name, data in sorted(files.items()):
            path = folders.users_file(name).relative_to(top).as_posix()
            saved.write(patch_of(path, contents(folders.original / name), data))
    return shlex.join(["git", "-C", str(short(top)), "apply", str(patch)])


def patch_of(name: str, old: bytes | None, new: bytes) -> bytes:
    """It has no "diff --git" lines, so git takes its paths from the current folder, not the top."""
    source = "/dev/null" if old is None else f"a/{name}\t"  # A tab ends a name with spaces.
    changes = "".join(map(ended, hunks(lines(old or b""), lines(new), 3)))
    return os.fsencode(f"--- {source}\n+++ b/{name}\t\n") + changes.encode("latin-1")


def lines(data: bytes) -> list[str]:
    """In Latin-1 each byte is one character, so none is changed on the way back."""
    return [line.decode("latin-1") for line in io.BytesIO(data)]


def ended(line: str) -> str:
    if line.startswith("@@"):
        return f"{line}\n"
    return line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
