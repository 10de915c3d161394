"""Copying and comparing folders that code has run in. No link that leads out is followed."""

import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from full_agent.console.diff import hunks
from full_agent.events import AgentError
from full_agent.safety.text_files import decode
from full_agent.workspace import is_private

MAX_FILES = 10_000
MAX_BYTES = 200_000_000
MAX_DIFF_BYTES = 5_000_000
CLUTTER = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules"}
SIGNS = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"]  # Of an environment, a run, or a cache.
SCRATCH = ".glassloop"  # Ends the name of a temporary folder, which may be in the workspace.
Files = dict[str, bytes]  # By their names within a folder.


def walk(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """What a copy holds: plain files, folders, and links that stay inside."""
    folders = [""]
    while folders:
        prefix = folders.pop()
        with os.scandir(root / prefix) as found:
            entries = sorted(found, key=lambda entry: entry.name)
        for entry in entries:
            if belongs(entry, root):
                yield prefix + entry.name, entry.stat(follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{prefix}{entry.name}/")


def belongs(entry: os.DirEntry[str], root: Path) -> bool:
    if is_private(entry.name):
        return False
    if entry.is_symlink():
        return Path(os.path.realpath(entry)).is_relative_to(os.path.realpath(root))
    if entry.is_dir():
        is_environment = any(os.path.lexists(Path(entry, sign)) for sign in SIGNS)
        return not (entry.name in CLUTTER or entry.name.endswith(SCRATCH) or is_environment)
    return entry.is_file()


def measure(source: Path) -> list[tuple[str, os.stat_result]]:
    """All that `walk` finds. A folder that is too big to copy is refused at once."""
    entries = []
    size = 0
    for name, info in walk(source):
        entries.append((name, info))
        size += info.st_size
        if len(entries) > MAX_FILES or size > MAX_BYTES:
            problem = f"{source} holds over {MAX_FILES:,} files or {MAX_BYTES:,} bytes."
            raise AgentError(f"{problem} Put what is needed in a smaller folder.")
    return entries


def copy(source: Path, target: Path, without: str = "") -> None:
    """A file or a folder. `without` names a folder in it whose contents are left out."""
    if not source.is_dir():
        return copy_file(source, target)
    entries = [entry for entry in measure(source) if not entry[0].startswith(f"{without}/")]
    target.mkdir(parents=True, exist_ok=True)
    for name, info in entries:
        if stat.S_ISDIR(info.st_mode):
            (target / name).mkdir(exist_ok=True)
        elif stat.S_ISLNK(info.st_mode):  # Made relative, so that it leads into the copy.
            ends = map(os.path.realpath, [source / name, (source / name).parent])
            (target / name).symlink_to(os.path.relpath(*ends))
        else:
            copy_file(source / name, target / name)


def copy_file(source: Path, target: Path) -> None:
    info = source.stat()
    if info.st_size > MAX_BYTES:
        raise AgentError(f"{source.name} is over {MAX_BYTES:,} bytes. Use a smaller file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    target.chmod(info.st_mode & 0o777 | 0o600)
    os.utime(target, ns=(info.st_atime_ns, info.st_mtime_ns))  # So `changed` need not read it.


def files(root: Path) -> dict[str, os.stat_result]:
    return {name: info for name, info in walk(root) if stat.S_ISREG(info.st_mode)}


def changed(old: Path, new: Path) -> list[str]:
    """The files of `new` that `old` lacks, or has with other bytes."""
    before = files(old)

    def differs(name: str, info: os.stat_result) -> bool:
        if name not in before or info.st_size != before[name].st_size:
            return True
        was_written = info.st_mtime_ns != before[name].st_mtime_ns
        return was_written and (old / name).read_bytes() != (new / name).read_bytes()

    return sorted(name for name, info in files(new).items() if differs(name, info))


def diff(old: Path, new: Path) -> str:
    before = files(old)
    after = files(new)
    parts = []
    for name in sorted({*changed(old, new), *(before.keys() - after.keys())}):
        if any(side[name].st_size > MAX_DIFF_BYTES for side in (before, after) if name in side):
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
    lines = list(hunks(old.splitlines(), new.splitlines(), context=3))
    header = [f"--- a/{name}", f"+++ b/{name}"] if lines else []
    return "".join(f"{line}\n" for line in header + lines)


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
        raise AgentError(f"{source.resolve()} is never changed. Name an --output outside it.")


def deliver(result: Path, output: str | Path | None) -> None:
    if output:
        check_output(output)
        copy(result, Path(output))
