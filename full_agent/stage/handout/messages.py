"""The messages and files of a handout. A message is on the page once, however often it was sent."""

import json
from dataclasses import dataclass, field

from full_agent.console.diff import changed_lines
from full_agent.console.step.beats import is_prompt
from full_agent.console.text import fold
from full_agent.console.views import file_text, short_diff
from full_agent.events import Json
from full_agent.safety.history import blocks
from full_agent.stage.script import result_text


@dataclass(eq=False)
class Message:
    id: int
    json: Json
    place: int  # In its history, from 1.
    previous: Message | None  # So the last message of a history leads to all of it.
    first_sent: int = 0  # The step whose request first carried it.
    next: Message | None = None  # The last to follow it. That holds the results of its calls.

    def note_sent(self, step: int) -> None:
        message: Message | None = self
        while message and not message.first_sent:
            message.first_sent = step
            message = message.previous

    def fold_results(self) -> None:
        """Cut each result down to the few lines that the console shows."""
        content = blocks(self.json)
        for index, block in enumerate(content):
            if block["type"] == "tool_result":
                content[index] = block | {"content": "\n".join(fold(result_text(block)))}
                self.json = self.json | {"content": content}


@dataclass
class Messages:
    all: list[Message] = field(default_factory=list)
    # By a dict's id(). We keep the dict too, since Python reuses the id of one that is freed.
    by_identity: dict[int, tuple[Json, Message]] = field(default_factory=dict)
    by_content: dict[tuple[Message | None, str], Message] = field(default_factory=dict)

    def last_of(self, history: list[Json], is_restored: bool) -> Message | None:
        """A prompt that is typed again is a new message. One that /undo has restored is not."""
        known = len(history)
        while known and id(history[known - 1]) not in self.by_identity:
            known -= 1
        last = self.by_identity[id(history[known - 1])][1] if known else None
        for place, fields in enumerate(history[known:], known + 1):
            key = (last, json.dumps(fields, sort_keys=True))
            is_typed = place == len(history) and is_prompt(fields) and not is_restored
            if is_typed or key not in self.by_content:
                self.by_content[key] = Message(len(self.all) + 1, fields, place, last)
                self.all.append(self.by_content[key])
            if last:
                last.next = self.by_content[key]
            last = self.by_content[key]
            self.by_identity[id(fields)] = fields, last
        return last


@dataclass
class Version:
    path: str
    state: str  # Such as "new", or "changed outside the chat".
    before: bytes | None
    after: bytes | None  # None: the file is gone.
    was_drawn: bool = False  # Whether the console has shown this change as a diff.

    def text(self, sent: set[str]) -> str | None:
        """`sent` holds the text of each result that was sent, and of each argument of a call."""
        return file_text(self.after) if was_sent(self.after, sent) else None

    def diff(self, sent: set[str]) -> list[str]:
        if self.text(sent) is not None and self.before is None:
            return []
        if was_sent(self.before, sent) and was_sent(self.after, sent):
            return changed_lines(file_text(self.before), file_text(self.after))
        return short_diff(self.before, self.after) if self.was_drawn else []


def was_sent(data: bytes | None, sent: set[str]) -> bool:
    return data is not None and file_text(data) in sent
