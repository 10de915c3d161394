"""The wall, and reading and writing behind it."""

import codecs
import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from full_agent.safety import windows
from full_agent.safety.drafts import replace

MAX_BYTES = 250_000
MAX_NAMES = 500
BIG_ENDIAN = "utf-16-be-sig"  # With a BOM. Python's "utf-16" would write it back little-endian.


@dataclass(frozen=True)
class Change:
    """One write. Diffs, /undo and recordings are all made from these."""

    file: Path
    before: bytes | None
    after: bytes
    new_folders: list[Path]


class Workspace:
    """One folder, created if it is missing. Every path from Claude passes through `resolve`."""

    def __init__(self, root: str | Path, max_bytes: int = MAX_BYTES) -> None:
        self.root = Path(os.path.realpath(os.path.expanduser(root)))
        self.max_bytes = max_bytes
        self.watchers: list[Callable[[Change], None]] = []
        self.root.mkdir(parents=True, exist_ok=True)

    def resolve(self, path: str) -> Path:
        if windows.HERE:
            windows.refuse_odd_path(self.root, path)
        file = Path(os.path.realpath(self.root / path))  # Follows every link and "..".
        # A loop of links stops realpath half way. A second pass then gives another answer.
        if not file.is_relative_to(self.root) or file != Path(os.path.realpath(file)):
            raise ValueError(f"{path} is outside the workspace. Use a path inside it.")
        if any(map(is_private, Path(path).parts + file.relative_to(self.root).parts)):
            raise ValueError(f"{path} is off limits: .git and .env files are private.")
        return file

    def name(self, path: str) -> str:
        """The one name of a file that "./a", "b/../a" and a link to it all reach."""
        return self.resolve(path).relative_to(self.root).as_posix()

    def read_file(self, path: str) -> str:
        text, _ = self.load(path)
        return as_read(text)

    def write_file(self, path: str, content: str) -> str:
        file = self.resolve(path)
        old, encoding = self.load(path) if file.exists() else ("", "utf-8")
        if file.exists() and not file.stat().st_mode & 0o200:
            raise ValueError(f"{path} is read-only. Leave it as it is.")
        end = line_end(old)
        self.put(file, encode(content.replace(end, "\n").replace("\n", end), encoding))
        return f"Wrote {path}."

    def put(self, file: Path, data: bytes) -> None:
        new_folders = [folder for folder in file.parents if not folder.exists()]
        change = Change(file, contents(file), data, new_folders)
        try:
            replace(file, data)
        finally:  # Ctrl-C may come just after the write.
            if contents(file) == data:
                for watch in self.watchers:
                    watch(change)

    def list_files(self, path: str = ".") -> str:
        files = self.resolve(path).iterdir()
        names = sorted(file.name + "/" if os.path.isdir(file) else file.name for file in files)
        if len(names) > MAX_NAMES:
            names[MAX_NAMES:] = [f"(and {len(names) - MAX_NAMES} more, not listed)"]
        return "\n".join(names) or "(empty)"

    def load(self, path: str) -> tuple[str, str]:
        """A file's text, with its own line ends, and its encoding."""
        file = self.resolve(path)
        if file.stat().st_size > self.max_bytes:
            raise ValueError(f"{path} is over the limit of {self.max_bytes} bytes. Choose another.")
        if not file.is_file():
            raise ValueError(f"{path} is not a regular file. For a folder, use list_files.")
        data = file.read_bytes()
        try:
            text = data.decode(json.detect_encoding(data))
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 or UTF-16 text. Leave it as it is.") from None
        if "\0" in text:
            raise ValueError(f"{path} holds NUL, so it is not text. Leave it as it is.")
        return text, encoding_of(data)


def contents(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None


def encoding_of(data: bytes) -> str:
    return BIG_ENDIAN if data.startswith(codecs.BOM_UTF16_BE) else json.detect_encoding(data)


def line_end(text: str) -> str:
    """What we show to Claude as "\\n". Only a file whose line ends are all CRLF is translated."""
    return "\r\n" if set(re.findall(r"\r\n|\r|\n", text)) == {"\r\n"} else "\n"


def as_read(text: str) -> str:
    return text.replace(line_end(text), "\n")


def encode(text: str, encoding: str) -> bytes:
    if encoding == BIG_ENDIAN:
        return codecs.BOM_UTF16_BE + text.encode("utf-16-be")
    return text.encode(encoding)


def is_private(name: str) -> bool:
    """Git's folder, and files of secrets such as .env, .env.local, .envrc, .env~ and prod.env."""
    name = name.lower()
    is_env = re.search(r"\.env(rc|s)?(?![a-z])", name) is not None
    return name == ".git" or (is_env and not name.endswith(("example", "sample", "template")))


def decode(data: bytes) -> str:
    """Text to read and never to write back, such as settings: odd bytes do no harm there."""
    return data.decode(json.detect_encoding(data), errors="replace")
