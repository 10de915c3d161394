"""A chat, written down. It keeps the lines of its file, and gives each entry back when asked."""

from collections.abc import Iterable, Iterator

from full_agent.events import Json
from full_agent.recording.entries import Entry, Prompt, TurnOver
from full_agent.recording.lines import Reader, Writer
from full_agent.safety.follower import Follower
from full_agent.safety.history import Progress


class Log:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.lines: list[Json] = []
        self.writer = Writer()
        self.history: list[Json] = []  # As the last turn left it.
        self.checkpoints: list[list[Json]] = []  # The history that each /undo would go back to.
        self.prompt: Prompt | None = None  # Of the turn that is under way.
        self.loop = Follower()  # Of that turn.
        for entry in entries:
            self.add(entry)

    def __iter__(self) -> Iterator[Entry]:
        return map(Reader().entry, self.lines)

    def add(self, entry: Entry) -> None:
        if isinstance(entry, Prompt):
            self.close_turn()
            self.prompt = entry
            self.loop = Follower(self.history, Progress(start=len(self.history)))
        elif isinstance(entry, TurnOver):
            self.end_turn(entry)
        self.loop.watch(entry)
        self.lines += self.writer.lines(entry)

    def end_turn(self, end: TurnOver) -> None:
        command = self.prompt and self.prompt.command
        if end.undoable:
            self.checkpoints.append(self.history)
        elif command == "/undo":
            del self.checkpoints[-1:]
        elif command == "/clear":  # This one can't be undone, so no /undo brings a message back.
            self.checkpoints = [[] for _ in self.checkpoints]
        self.prompt = None
        self.history = end.history

    def close_turn(self) -> None:
        """For a turn whose end nobody wrote down, as when the agent was killed."""
        match self.prompt:
            case Prompt(command=""):
                history = self.loop.messages if self.prompt.own_agent else self.loop.repaired()
                self.add(TurnOver(history, undoable=True))
            case Prompt(command="/undo") if self.checkpoints:
                self.add(TurnOver(self.checkpoints[-1]))
            case Prompt(command=command):
                self.add(TurnOver([] if command == "/clear" else self.history))
