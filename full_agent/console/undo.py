"""What /undo needs of each turn: the history before it, and the bytes that its writes replaced."""

import contextlib
from dataclasses import dataclass, field
from typing import Any, Protocol

from full_agent.events import AgentError, Change, Json, News
from full_agent.loop import Agent
from full_agent.safety import drafts
from full_agent.safety.ctrl_c import held_back
from full_agent.safety.text_files import contents


class Recording(Protocol):
    """What we need of a Recorder."""

    def start_turn(self, line: str, put_back: Any = ..., kept: Any = ...) -> None: ...
    def watch(self, news: News) -> None: ...
    def end_turn(self, history: list[Json], stopped: bool, undoable: bool) -> None: ...


@dataclass
class Journal:
    """Its turns must match the agent's checkpoints and the recording, so Ctrl-C waits for it."""

    agent: Agent
    recorder: Recording
    turns: list[list[Change]] = field(default_factory=list)  # The writes of each.
    undoable: bool = False  # Whether /undo could take back the turn that is under way.
    # A replay sets these three as they were in the recorded turn.
    can_undo: bool = True  # In older recordings, /undo skipped some commands.
    was_stopped: bool = False
    to_keep: list[str] = field(default_factory=list)  # The files that were edited by hand.

    def start_turn(self, line: str, undoable: bool = True) -> None:
        with held_back():
            self.recorder.start_turn(line)
            self.undoable = undoable and self.can_undo
            if self.undoable:
                self.agent.checkpoint()
                self.turns.append([])

    def watch(self, news: News) -> None:
        if isinstance(news, Change) and news.after != news.before:
            self.turns[-1].append(news)
        self.recorder.watch(news)

    def has_new_history(self) -> bool:
        return self.agent.messages != self.agent.checkpoints[-1]

    def end_turn(self, stopped: bool) -> None:
        with held_back():
            stopped |= self.was_stopped
            if stopped and self.undoable and self.has_new_history():
                self.agent.note_stop()
            self.recorder.end_turn(self.agent.messages, stopped, self.undoable)
            self.undoable = False

    @held_back()
    def undo(self) -> list[str]:
        """Take back the last turn. Returns a line for each file that it wrote."""
        if not self.turns:
            raise AgentError("There is no turn to undo.")
        writes = self.turns[-1]
        report = {}
        put_back = {}
        while writes:  # One at a time: if a write fails here, /undo can be tried again.
            write = writes[-1]
            has_changed = write.file.resolve() != write.file or contents(write.file) != write.after
            if has_changed or write.name in self.to_keep:
                report[write.name] = f"Kept {write.name} as it is: it was changed or removed since."
            else:
                report[write.name] = take_back(write)
                put_back[write.name] = write.before
            writes.pop()
        self.turns.pop()
        self.agent.rewind()
        self.undoable = False
        self.recorder.start_turn("/undo", put_back, kept=report.keys() - put_back.keys())
        return list(report.values())


def take_back(write: Change) -> str:
    if write.before is not None:
        drafts.replace(write.file, write.before)
        return f"Put back {write.name}."
    write.file.unlink()
    for folder in write.new_folders:
        with contextlib.suppress(OSError):  # A folder with something else in it stays.
            folder.rmdir()
    return f"Removed {write.name}."
