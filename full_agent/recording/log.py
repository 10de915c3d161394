"""A chat, written down. It keeps the lines of its file, and gives each entry back when asked."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from full_agent.console.views import innermost
from full_agent.events import Change, Event, Json, Read, Request, ToolResult
from full_agent.recording import Entry, File, Prompt, TurnOver
from full_agent.recording.lines import Reader, Writer
from full_agent.safety.history import Follower, Progress


class Log:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.lines: list[Json] = []
        self.writer = Writer()
        self.prompts: list[Prompt] = []  # The first is that of turn 1.
        self.history: list[Json] = []  # As the last turn left it.
        self.standing: list[int] = []  # The numbers of the turns that were not undone or cleared.
        # For each /undo, the history and the standing turns that it would go back to.
        self.checkpoints: list[tuple[list[Json], list[int]]] = []
        self.last_request: Json = {}  # Not one of /compact's, which may have settings of its own.
        self.prompt: Prompt | None = None  # Of the turn that is under way.
        self.loop = Follower()  # Of that turn.
        for entry in entries:
            self.add(entry)

    def __iter__(self) -> Iterator[Entry]:
        return map(Reader().entry, self.lines)

    def add(self, entry: Entry) -> None:
        match entry:
            case Prompt():
                self.close_turn()
                self.prompts.append(entry)
                self.prompt = entry
                self.loop = Follower(self.history, Progress(start=len(self.history)))
            case Request(body) if not self.prompts[-1].command:
                self.last_request = body
            case TurnOver():
                self.end_turn(entry)
        self.loop.watch(entry)
        self.lines += self.writer.lines(entry)

    def end_turn(self, end: TurnOver) -> None:
        if end.undoable:
            self.checkpoints.append((self.history, self.standing))
        match self.prompt:
            case Prompt(command="/undo") if self.checkpoints:
                _, self.standing = self.checkpoints.pop()
            case Prompt(command="/clear"):
                self.standing = []
                if not end.undoable:  # Then no /undo brings back what came before it.
                    self.checkpoints = [([], []) for _ in self.checkpoints]
            case _:
                self.standing = [*self.standing, len(self.prompts)]
        self.prompt = None
        self.history = end.history

    def close_turn(self) -> None:
        """For a turn whose end nobody wrote down, as when the agent was killed."""
        match self.prompt:
            case Prompt(command=""):
                history = self.loop.messages if self.prompt.own_agent else self.loop.repaired()
                self.add(TurnOver(history, undoable=True))
            case Prompt(command="/undo") if self.checkpoints:
                history, _ = self.checkpoints[-1]
                self.add(TurnOver(history))
            case Prompt(command=command):
                self.add(TurnOver([] if command == "/clear" else self.history))

    def standing_entries(self) -> Iterator[Entry]:
        standing = set(self.standing)
        number = 0
        for entry in self:
            number += isinstance(entry, Prompt)
            if number in standing:
                yield entry

    def count_taken_back(self) -> int:
        """Only the turns that asked the model. To the user, a /clear or an /undo is no turn."""
        standing = set(self.standing)
        gone = [prompt for number, prompt in enumerate(self.prompts, 1) if number not in standing]
        return sum(prompt.command in ("", "/compact") for prompt in gone)


def what_it_holds(log: Log) -> str:
    names = files_in(log)
    return f"It holds text from: {', '.join(names)}." if names else ""


def files_in(entries: Iterable[Entry]) -> list[str]:
    return sorted({posixpath.normpath(name) for entry in entries for name in named_by(entry)})


def named_by(entry: Entry) -> list[str]:
    match innermost(entry) if isinstance(entry, Event) else entry:
        case File(name=name) | Read(name=name) | Change(name=name):
            return [name]
        # A tool may go around the workspace, which then can't tell us what it read.
        case ToolResult(call, content, is_error=False) if call.name == "search":
            return re.findall(r"(?m)^(.+?):\d+: ", content)
        case ToolResult(call, is_error=False) if call.name != "list_files" and "path" in call.input:
            return [str(call.input["path"])]
    return []
