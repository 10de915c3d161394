"""What can happen in a turn. Read this file first, and loop.py next.

A turn is one prompt and all that follows from it. If Claude calls one tool, these events happen:

    Request, Delta..., Reply, ToolCall, ToolResult, Request, Delta..., Reply, End

The history is a list of messages, whose content is a string or a list of blocks. That turn adds:

    {"role": "user",      "content": "What is in a.txt?"}
    {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": ..., "input": ...}]}
    {"role": "user",      "content": [{"type": "tool_result", "tool_use_id": "1", "content": "Hi"}]}
    {"role": "assistant", "content": [{"type": "text", "text": "It says Hi."}]}
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]
FINISHED = ("end_turn", "stop_sequence")  # Each is a stop_reason of a reply that came to its end.


@dataclass(frozen=True)
class Request:
    """This body is about to be sent. If it is a second try, `again` says why."""

    body: Json = field(repr=False)
    again: str = ""
    # Functions to call as it really goes out. With --record, one of them writes it to the file.
    on_send: list[Callable[[], None]] = field(default_factory=list, repr=False, compare=False)

    def note_sent(self) -> None:
        for tell in self.on_send:
            tell()


@dataclass(frozen=True)
class Delta:
    """A piece of the reply has arrived. `kind` is "text", "thinking" or a tool's name."""

    kind: str
    text: str


@dataclass(frozen=True)
class Reply:
    """The whole reply has arrived, as the API's message."""

    message: Json
    first_token: float = 0  # Seconds from the request to the first Delta.
    seconds: float = 0  # From the request to the reply's end.

    @property
    def stop_reason(self) -> str:
        """Why the reply ended, such as "end_turn", "tool_use", or "max_tokens" if it was cut."""
        return str(self.message["stop_reason"])

    @property
    def text(self) -> str:
        """All that Claude said. The API may split one paragraph into neighbouring text blocks."""
        runs = itertools.groupby(self.message["content"], lambda block: block["type"] == "text")
        paragraphs = ["".join(block["text"] for block in run) for is_text, run in runs if is_text]
        return "\n\n".join(filter(str.strip, paragraphs))

    @property
    def calls(self) -> list[ToolCall]:
        """The calls to run. A reply that was cut off has none: it might write half a file."""
        if self.stop_reason not in ("tool_use", *FINISHED):
            return []
        uses = [block for block in self.message["content"] if block["type"] == "tool_use"]
        return [ToolCall(use["id"], use["name"], use["input"]) for use in uses]


@dataclass(frozen=True)
class ToolCall:
    """This tool is about to run."""

    id: str
    name: str
    input: Json


@dataclass(frozen=True)
class ToolResult:
    """The tool has run, failed or been denied, and this is what Claude will be told."""

    call: ToolCall = field(repr=False)
    content: str
    is_error: bool
    denied: bool = False

    @property
    def block(self) -> Json:
        return {
            "type": "tool_result",
            "tool_use_id": self.call.id,
            "content": self.content,
            "is_error": self.is_error,
        }


@dataclass(frozen=True)
class End:
    """The loop has returned. `reason` is the last reply's stop_reason, or "max_steps"."""

    reason: str

    @property
    def ok(self) -> bool:
        return self.reason in FINISHED


@dataclass(frozen=True)
class Nested:
    """This happened in a sub-agent: a second loop, which the current tool call is running."""

    event: Event


Event = Request | Delta | Reply | ToolCall | ToolResult | End | Nested  # What the loop yields.

# The rest of this file is first needed in workspace.py.


@dataclass(frozen=True)
class Change:
    """The workspace has written a file. Diffs, /undo and recordings are made from these."""

    file: Path
    name: str  # Its path within the workspace.
    before: bytes | None  # None: the file is new.
    after: bytes
    new_folders: list[Path]


@dataclass(frozen=True)
class Read:
    """The workspace has read this file."""

    name: str
    data: bytes | None  # None in a recording, if Claude was sent only a part of the file.


@dataclass(frozen=True)
class Closed:
    """Nothing more will happen in this turn. Unlike End, this also follows an error or Ctrl-C."""

    error: str = ""


News = Event | Change | Read | Closed  # The events, and the three that the loop does not yield.
Watcher = Callable[[News], None]  # For example, the function that draws the screen.


class AgentError(Exception):
    """The work can't go on. The message says why, and what to do next."""

    def __init__(self, message: str, in_terminal: str = "") -> None:
        """`in_terminal` is more advice, such as a /command, which a web page leaves out."""
        super().__init__(f"{message} {in_terminal}".strip())
        self.message = message
