"""Undo: each turn keeps the bytes that its writes replaced."""

import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from full_agent.events import Json
from full_agent.safety import drafts
from full_agent.workspace import Change, Workspace, contents


@dataclass
class Turn:
    start: int  # The length of the history before it.
    replaced: list[Json] = field(default_factory=list)  # The messages that /compact took out.
    writes: list[Change] = field(default_factory=list)


@dataclass
class Journal:
    workspace: Workspace
    turns: list[Turn] = field(default_factory=list)

    def note(self, change: Change) -> None:
        if self.turns and change.after != change.before:
            self.turns[-1].writes.append(change)

    def undo(self, messages: list[Json]) -> list[str]:
        """Take back the last turn, and say what became of each file."""
        turn = self.turns[-1]
        report: dict[Path, str] = {}
        while turn.writes:  # One at a time: if a write fails here, /undo can be tried again.
            write = turn.writes[-1]
            name = write.file.relative_to(self.workspace.root).as_posix()
            report[write.file] = take_back(write).format(name)
            turn.writes.pop()
        messages[turn.start :] = turn.replaced
        self.turns.pop()
        return list(report.values())


def take_back(write: Change) -> str:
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
