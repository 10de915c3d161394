"""Undo: a wrapper around write_file keeps the bytes that each write replaced."""

import contextlib
import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from full_agent import drafts
from full_agent.events import Json
from full_agent.tools import Tool
from full_agent.workspace import Workspace


@dataclass(frozen=True)
class Write:
    file: Path
    before: bytes | None
    after: bytes | None
    new_folders: list[Path]


@dataclass
class Turn:
    start: int  # The length of the history before it.
    writes: list[Write] = field(default_factory=list)


@dataclass
class Journal:
    workspace: Workspace
    turns: list[Turn] = field(default_factory=list)

    def undoable(self, tool: Tool) -> Tool:
        def write_file(path: str, content: str) -> object:
            file = self.workspace.resolve(path)
            if file.exists():
                self.workspace.load(path)  # Refuses a huge file before we keep a copy of it.
            before = contents(file)
            new_folders = [folder for folder in file.parents if not folder.exists()]
            try:
                return tool.function(path=path, content=content)
            finally:  # Also after Ctrl-C, which may come just after the write.
                if (after := contents(file)) != before:
                    self.turns[-1].writes.append(Write(file, before, after, new_folders))

        return replace(tool, function=write_file) if tool.name == "write_file" else tool

    def undo(self, messages: list[Json]) -> list[str]:
        """Take back the last turn, and say what became of each file."""
        turn = self.turns[-1]
        report: dict[Path, str] = {}
        while turn.writes:  # One at a time: if a write fails here, /undo can be tried again.
            write = turn.writes[-1]
            name = write.file.relative_to(self.workspace.root).as_posix()
            report[write.file] = take_back(write).format(name)
            turn.writes.pop()
        del messages[turn.start :]
        self.turns.pop()
        return list(report.values())


def take_back(write: Write) -> str:
    if Path(os.path.realpath(write.file)) != write.file or contents(write.file) != write.after:
        return "Kept {} as it is: it has changed since."
    if write.before is not None:
        drafts.replace(write.file, write.before)
        return "Put back {}."
    write.file.unlink()
    for folder in write.new_folders:
        with contextlib.suppress(OSError):  # A folder with something else in it stays.
            folder.rmdir()
    return "Removed {}."


def contents(file: Path) -> bytes | None:
    return file.read_bytes() if file.is_file() else None
