"""Reading and writing, confined to one folder. We call that limit the wall."""

import os
import re
from pathlib import Path

from full_agent.events import Change, Read, Watcher
from full_agent.safety import ctrl_c, drafts, names, text_files, windows

MAX_BYTES = 250_000
MAX_NAMES = 500


class Workspace:
    """One folder, created if it is missing."""

    def __init__(self, root: str | Path, max_bytes: int = MAX_BYTES) -> None:
        self.root = Path(os.path.expanduser(root)).resolve()
        self.max_bytes = max_bytes
        self.watchers: list[Watcher] = []
        self.root.mkdir(parents=True, exist_ok=True)

    def resolve(self, path: str) -> Path:
        """The wall: every path from Claude passes through here, and must stay in the workspace."""
        windows.refuse_odd_path(self.root, path)  # Such as a device, or another drive.
        file = (self.root / path).resolve()  # Follows every link and "..".
        if not file.is_relative_to(self.root):
            raise ValueError(f"{path} is outside the workspace. Use a path inside it.")
        if any(map(is_private, Path(path).parts + file.relative_to(self.root).parts)):
            raise ValueError(f"{path} is off limits: .git and .env files are private.")
        return file

    def read_file(self, path: str) -> str:
        data = text_files.read(self.find(path), path, self.max_bytes)
        text = text_files.text_of(data, path)
        self.tell(Read(self.name(path), data))
        return text

    def write_file(self, path: str, content: str) -> str:
        file = self.resolve(path)
        names.refuse_home_name(file)  # "~/a.txt" would make a folder named "~" in the workspace.
        before = text_files.read_to_replace(file, path, self.max_bytes)
        after = text_files.in_style_of(before or b"", content)  # Its encoding and line ends.
        self.put(file, before, after)
        return f"Wrote {path}."

    def list_files(self, path: str = ".") -> str:
        files = self.find(path).iterdir()
        lines = sorted(file.name + "/" if file.is_dir() else file.name for file in files)
        if len(lines) > MAX_NAMES:
            lines[MAX_NAMES:] = [f"(and {len(lines) - MAX_NAMES} more, not listed)"]
        return "\n".join(lines) or "(empty)"

    def find(self, path: str) -> Path:
        """For a path that should exist already."""
        file = self.resolve(path)
        names.suggest_look_alike(self.root, file)  # If it is missing, we name one that looks alike.
        return file

    def put(self, file: Path, before: bytes | None, after: bytes) -> None:
        new_folders = [folder for folder in file.parents if not folder.exists()]
        name = file.relative_to(self.root).as_posix()
        with ctrl_c.held_back():  # Ctrl-C waits until this is done, so /undo hears of every write.
            drafts.replace(file, after)  # In one step, so a full disk never leaves half a file.
            self.tell(Change(file, name, before, after, new_folders))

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
