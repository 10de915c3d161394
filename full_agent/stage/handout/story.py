"""What a handout tells: a list of steps. Each message and each version of a file is kept once."""

from dataclasses import dataclass, field
from pathlib import Path

from full_agent.console.step.narration import Narration
from full_agent.events import Json, Reply
from full_agent.safety.text_files import contents


@dataclass(eq=False)
class Message:
    id: int
    json: Json
    place: int  # In its history, from 1.
    previous: Message | None  # So the last message of a history leads to all of it.
    first_sent: int = 0  # The step whose request first carried it.
    next: Message | None = None  # The last to follow it. That holds the results of its calls.


@dataclass
class FileVersion:
    path: str
    before: bytes | None
    after: bytes | None  # None: the file is gone.


@dataclass
class Slide:
    narration: Narration
    arrow: str  # Who acts, and on whom: two of you, code, second (loop), claude and files.
    line: int = 0  # Of the loop, or 0 for none.
    last: Message | None = None  # Of the history.
    adds: list[Message] = field(default_factory=list)  # The messages that first show here.
    versions: list[FileVersion] = field(default_factory=list)
    setup: int = 0  # Which system prompt and tools go with this history.
    block: str = ""  # The id of the call or the result that this step is about.
    reply: Reply | None = None
    is_second_loop: bool = False
    prompt: str = ""  # If the user typed one here.
    notes: list[str] = field(default_factory=list)


@dataclass
class Story:
    root: Path
    steps: list[Slide] = field(default_factory=list)
    setups: list[Json] = field(default_factory=list)
    messages: dict[int, Message] = field(default_factory=dict)  # By the identity of their JSON.
    kept: list[Json] = field(default_factory=list)  # So that no such identity is used again.
    files: dict[Path, bytes | None] = field(default_factory=dict)  # As the last step left them.
    touched: list[Path] = field(default_factory=list)  # Those that may have changed since.

    def add(self, step: Slide, history: list[Json]) -> None:
        step.adds += self.new_messages(history)
        step.last = self.messages[id(history[-1])] if history else None
        step.versions = self.new_versions()
        self.steps.append(step)

    def new_messages(self, history: list[Json]) -> list[Message]:
        """A history changes only at its end."""
        known = len(history)
        while known and id(history[known - 1]) not in self.messages:
            known -= 1
        new = []
        for place, json in enumerate(history[known:], known + 1):
            previous = self.messages[id(history[place - 2])] if place > 1 else None
            message = previous.next if previous else None
            if not (message and message.json == json):  # If so, we showed it before it was sent.
                new.append(message := Message(len(self.messages) + 1, json, place, previous))
            if previous:
                previous.next = message
            self.messages[id(json)] = message
            self.kept.append(json)
        return new

    def note_request(self) -> None:
        message = self.steps[-1].last
        while message and not message.first_sent:
            message.first_sent = len(self.steps)
            message = message.previous

    def new_versions(self) -> list[FileVersion]:
        versions = []
        for file in dict.fromkeys(self.touched):
            before, after = self.files.get(file), contents(file)
            if before != after:
                versions.append(FileVersion(file.relative_to(self.root).as_posix(), before, after))
                self.files[file] = after
        self.touched.clear()
        return versions

    def setup(self, system: str, tools: list[Json]) -> int:
        setup = {"system": system, "tools": tools}
        if setup not in self.setups:
            self.setups.append(setup)
        return self.setups.index(setup)
