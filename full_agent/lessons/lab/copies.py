"""Copying and comparing folders that code has run in. No link that leads out is followed."""

import difflib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from full_agent.events import AgentError
from full_agent.workspace import decode, is_private

MAX_FILES = 10_000
MAX_BYTES = 200_000_000
MAX_DIFF_BYTES = 5_000_000
CLUTTER = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules"}
SIGNS = ["pyvenv.cfg", "conda-meta"]  # Of a folder that is an environment, or a run.


def walk(root: Path, without: Path | None = None) -> Iterator[tuple[str, os.stat_result]]:
    """What a copy holds: plain files, folders, and links that stay inside."""
    folders = [root]
    while folders:
        for path in sorted(folders.pop().iterdir()):
            info = path.lstat()
            if is_private(path.name) or path == without:
                continue
            if stat.S_ISDIR(info.st_mode):
                if path.name in CLUTTER or any(os.path.lexists(path / sign) for sign in SIGNS):
                    continue
                folders.append(path)
            elif stat.S_ISLNK(info.st_mode):
                if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root)):
                    continue
            elif not stat.S_ISREG(info.st_mode):
                continue
            yield path.relative_to(root).as_posix(), info


def copy(source: Path, target: Path, without: Path | None = None) -> None:
    """Measures first, so that a folder that is too big is refused at once."""
    entries, size = [], 0
    for name, info in walk(source, without):
        entries.append((name, info.st_mode))
        size += info.st_size
        if len(entries) > MAX_FILES or size > MAX_BYTES:
            raise AgentError(
                f"{source} holds over {MAX_FILES:,} files or {MAX_BYTES:,} bytes. "
                "Put what is needed in a smaller folder."
            )
    target.mkdir(parents=True, exist_ok=True)
    for name, mode in entries:
        if stat.S_ISDIR(mode):
            (target / name).mkdir(exist_ok=True)
        elif stat.S_ISLNK(mode):  # Made relative, so that it leads into the copy.
            ends = map(os.path.realpath, [source / name, (source / name).parent])
            (target / name).symlink_to(os.path.relpath(*ends))
        else:
            copy_file(source / name, target / name)


def copy_file(source: Path, target: Path) -> None:
    if source.stat().st_size > MAX_BYTES:
        raise AgentError(f"{source.name} is over {MAX_BYTES:,} bytes. Use a smaller file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    target.chmod(source.stat().st_mode & 0o777 | 0o600)


def files(root: Path) -> dict[str, int]:
    """Each file's name and size."""
    return {name: info.st_size for name, info in walk(root) if stat.S_ISREG(info.st_mode)}


def changed(old: Path, new: Path) -> list[str]:
    """The files of `new` that `old` lacks, or has with other bytes."""
    before = files(old)
    return sorted(
        name
        for name, size in files(new).items()
        if size != before.get(name) or (old / name).read_bytes() != (new / name).read_bytes()
    )


def diff(old: Path, new: Path) -> str:
    before, after = files(old), files(new)
    parts = []
    for name in sorted({*changed(old, new), *(before.keys() - after.keys())}):
        if max(before.get(name, 0), after.get(name, 0)) > MAX_DIFF_BYTES:
            parts.append(f"{name} differs, and is too big to show.\n")
            continue
        was = decode((old / name).read_bytes()) if name in before else ""
        now = decode((new / name).read_bytes()) if name in after else ""
        if "\0" in was + now:
            parts.append(f"{name} differs, and is not text.\n")
        else:
            parts.append(text_diff(was, now, name) or f"{name} differs, but not in its lines.\n")
    return "".join(parts)


def text_diff(old: str, new: str, name: str) -> str:
    lines = difflib.unified_diff(
        old.splitlines(), new.splitlines(), f"a/{name}", f"b/{name}", lineterm=""
    )
    return "".join(f"{line}\n" for line in lines)


def check_output(output: str | Path | None, source: Path | None = None) -> None:
    """Before the run, so that no request is paid for a result that has nowhere to go."""
    if not output:
        return
    if os.path.lexists(output):
        raise AgentError(f"{output} exists already, and is never overwritten. Name a new --output.")
    parent = next(folder for folder in Path(output).resolve().parents if folder.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise AgentError(f"{parent} is no folder that you can write to. Name another --output.")
    if source and parent.is_relative_to(source.resolve()):
        raise AgentError(f"{source} is never changed. Name an --output outside it.")


def deliver(result: Path, output: str | Path | None) -> None:
    if output:
        check_output(output)
        (copy if result.is_dir() else copy_file)(result, Path(output))
