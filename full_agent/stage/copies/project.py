"""An agent's project. The agent only ever runs in a copy of it, with its command unchanged."""

import contextlib
import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from full_agent.console.text import safe
from full_agent.events import AgentError
from full_agent.stage import copies
from full_agent.stage.api.inbox import Inbox
from full_agent.stage.copies import dotenv_files, packages
from full_agent.stage.copies.paths import Paths

ONE_AT_A_TIME = threading.Lock()  # Copies that are made side by side take longer in all.
NODE_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".mts")
SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rb|php|sh|java|exs|lua|pl)$")


@dataclass(frozen=True)
class Copy:
    folder: Path
    command: list[str]
    environment: dict[str, str]
    inbox: Inbox  # The stand-in that its environment and its .env files name.


@dataclass(frozen=True)
class Project:
    root: Path  # A folder, or a file that runs alone.
    command: list[str]
    emptied: str = ""  # The agent's workspace, whose files are no part of the project.

    @contextlib.contextmanager
    def copy(self) -> Iterator[Copy]:
        """The copy lies inside a temporary folder, so even a write to ".." harms nothing."""
        temporary = tempfile.TemporaryDirectory(copies.SCRATCH, ignore_cleanup_errors=True)
        with temporary as top, Inbox() as inbox:
            folder = Path(top, "project").resolve()
            with ONE_AT_A_TIME:
                left_out = self.copy_files(folder)
                dotenvs = list(filter(dotenv_files.is_dotenv, left_out))
                paths = Paths(self.root, folder, [e for e in left_out if e not in dotenvs])
                paths.change_in_files()
                packages.link_all(paths)
            settings = dotenv_files.write_all(dotenvs, paths, inbox.settings())
            environment = settings | shell_in_copy(inbox.environment(), paths)
            environment |= packages.python_settings(folder, environment)
            yield Copy(folder, [paths.in_copy(word) for word in self.command], environment, inbox)

    def copy_files(self, folder: Path) -> list[Path]:
        """Returns what it left out, such as node_modules and .env."""
        if self.root.is_file():
            copies.copy(self.root, folder / self.root.name)
            return []
        copies.copy(self.root, folder, without=self.emptied)
        left_out = []
        for inner, folders, files in folder.walk():
            name = inner.relative_to(folder)
            if name.as_posix() != self.emptied:
                missing = set(os.listdir(self.root / name)) - {*folders, *files}
                left_out += [self.root / name / entry for entry in sorted(missing)]
        return left_out


def shell_in_copy(shell: dict[str, str], paths: Paths) -> dict[str, str]:
    """HOME never moves, even if it is the project: programs keep their own settings there."""
    homes = {name: shell[name] for name in ("HOME", "USERPROFILE") if name in shell}
    moved = {name: paths.in_copy(value) for name, value in shell.items()}
    return moved | homes | {"PWD": str(paths.copy)}


def open_project(file: str | None, words: list[str]) -> Project:
    """For a file that the user has named, or else for a command."""
    if bool(file) == bool(words) or (file and not file.endswith((".py", *NODE_SUFFIXES))):
        raise AgentError("Name a Python or JavaScript file, or give a command: -- ruby agent.rb")
    if file and not os.path.isfile(file):
        raise AgentError(f"There is no file {file}. Create it: an empty one will do to start.")
    source = file or source_in(words)
    real = Path(source).resolve()
    root = Path.cwd() if real.is_relative_to(Path.cwd()) else real.parent
    command = with_full_paths([interpreter(file, root), file] if file else words, source)
    try:
        copies.measure(root)
    except (AgentError, OSError) as problem:
        if not file:
            raise AgentError(f"We can't copy your agent's project. {problem}") from problem
        print(safe(f"We copy {real.name} alone, without the files beside it. {problem}"))
        return alone(real, command[0])
    return Project(root, command)


def source_in(words: list[str]) -> str:
    """In `node agent.js` it is agent.js. A command such as `npm start` names none."""
    return next((word for word in words if SOURCE.search(word) and os.path.isfile(word)), "")


def with_full_paths(words: list[str], source: str) -> list[str]:
    """The program and the source get theirs, since the command will run in another folder."""
    real = str(Path(source).resolve())
    program, *arguments = [real if source and word == source else word for word in words]
    if not (found := shutil.which(program)):
        raise AgentError(f"There is no program {words[0]}. Check its name, and that it can be run.")
    return [os.path.abspath(found), *arguments]


def alone(file: Path, program: str) -> Project:
    return Project(file, [program, os.path.join(".", file.name)])


def interpreter(file: str, root: Path) -> str:
    if file.endswith(NODE_SUFFIXES):
        return "node"
    return packages.python_in(root) or sys.executable
