"""Reading and writing, confined to one folder. We call that limit the wall."""

import os
import re
from pathlib import Path

from full_agent.events import Change, Read, Watcher
from full_agent.safety import ctrl_c, drafts, text_files, windows

MAX_BYTES = 250_000
MAX_NAMES = 500


class Workspace:
    """One folder, created if it is missing."""

    def __init__(self, root: str | Path, max_bytes: int = MAX_BYTES) -> None:
        self.root = Path(os.path.realpath(os.path.expanduser(root)))
        self.max_bytes = max_bytes
        self.watchers: list[Watcher] = []
        self.root.mkdir(parents=True, exist_ok=True)

    def resolve(self, path: str) -> Path:
        """The wall: every path from Claude passes through here, and must stay in the workspace."""
        windows.refuse_odd_path(self.root, path)
        file = Path(os.path.realpath(self.root / path))  # Follows every link and "..".
        if not file.is_relative_to(self.root):
            raise ValueError(f"{path} is outside the workspace. Use a path inside it.")
        if file != Path(os.path.realpath(file)):  # A loop of links stops realpath half way.
            raise ValueError(f"{path} leads through a loop of links. Use another path.")
        if any(map(is_private, Path(path).parts + file.relative_to(self.root).parts)):
            raise ValueError(f"{path} is off limits: .git and .env files are private.")
        return file

    def read_file(self, path: str) -> str:
        text = text_files.load(self.resolve(path), path, self.max_bytes)
        self.tell(Read(self.name(path)))
        return text

    def write_file(self, path: str, content: str) -> str:
        file = self.resolve(path)
        if file.exists():
            text_files.load(file, path, self.max_bytes)  # We replace nothing but text.
            if not file.stat().st_mode & 0o200:
                raise ValueError(f"{path} is read-only. Leave it as it is.")
        self.put(file, text_files.in_style_of(file, content))  # Its encoding and line ends.
        return f"Wrote {path}."

    def list_files(self, path: str = ".") -> str:
        files = self.resolve(path).iterdir()
        names = sorted(file.name + "/" if os.path.isdir(file) else file.name for file in files)
        if len(names) > MAX_NAMES:
            names[MAX_NAMES:] = [f"(and {len(names) - MAX_NAMES} more, not listed)"]
        return "\n".join(names) or "(empty)"

    def put(self, file: Path, data: bytes) -> None:
        new_folders = [folder for folder in file.parents if not folder.exists()]
        name = file.relative_to(self.root).as_posix()
        change = Change(file, name, text_files.contents(file), data, new_folders)
        with ctrl_c.held_back():  # So that /undo hears of every write.
            drafts.replace(file, data)  # In one step, so a full disk never leaves half a file.
            self.tell(change)

    def tell(self, news: Change | Read) -> None:
        for watch in self.watchers:
            watch(news)

    def name(self, path: str) -> str:
        """The one name of a file that "./a", "b/../a" and a link to it all reach."""
        return self.resolve(path).relative_to(self.root).as_posix()


def is_private(name: str) -> bool:
    """Git's folder, and files of secrets such as .env, .env.local, .envrc, .env~ and prod.env."""
    name = name.lower()
    is_env = re.search(r"\.env(rc|s)?(?![a-z])", name) is not None
    return name == ".git" or (is_env and not name.endswith(("example", "sample", "template")))
