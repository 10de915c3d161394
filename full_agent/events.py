"""The few things that can happen in a turn."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]
FINISHED = ("end_turn", "stop_sequence")  # The stop reasons of a model that has finished.


@dataclass(frozen=True)
class Request:
    """This body is about to be sent. If it is a second try, `again` says why."""

    body: Json = field(repr=False)
    again: str = ""
    # Each is called as it really goes out. Until then, a watcher or Ctrl-C may stop the turn.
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
    """The whole reply has arrived, as the API's message. Times count from the request."""

    message: Json
    first_token: float = 0
    seconds: float = 0

    @property
    def stop_reason(self) -> str:
        return str(self.message["stop_reason"])

    @property
    def text(self) -> str:
        """Neighbouring text blocks are one paragraph, which the API has split at a citation."""
        runs = itertools.groupby(self.message["content"], lambda block: block["type"] == "text")
        paragraphs = ["".join(block["text"] for block in run) for is_text, run in runs if is_text]
        return "\n\n".join(filter(str.strip, paragraphs))

    @property
    def calls(self) -> list[ToolCall]:
        """The calls to run. A reply that stopped early has none: half a write_file looks valid."""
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


@dataclass(frozen=True)
class End:
    """The loop has returned. `reason` is the last reply's stop_reason, or "max_steps"."""

    reason: str

    @property
    def ok(self) -> bool:
        return self.reason in FINISHED


@dataclass(frozen=True)
class Nested:
    """This happened in a second loop, which the current tool call is running."""

    event: Event


@dataclass(frozen=True)
class Change:
    """The workspace has written a file. Diffs, /undo and recordings are made from these."""

    file: Path
    name: str  # Its path within the workspace.
    before: bytes | None
    after: bytes
    new_folders: list[Path]


@dataclass(frozen=True)
class Read:
    """The workspace has read this file."""

    name: str
    data: bytes | None  # A recording keeps it only if the tool's result holds all of it.


@dataclass(frozen=True)
class Closed:
    """Nothing more will happen in this turn. Unlike End, this also follows an error or Ctrl-C."""

    error: str = ""


Event = Request | Delta | Reply | ToolCall | ToolResult | End | Nested  # What the agent yields.
News = Event | Change | Read | Closed  # What a watcher is told.
Watcher = Callable[[News], None]


class AgentError(Exception):
    """The work can't go on. The message says why, and what to do next."""

    def __init__(self, message: str, in_terminal: str = "") -> None:
        """`in_terminal` is more advice, such as a /command, which a web page leaves out."""
        super().__init__(f"{message} {in_terminal}".strip())
        self.message = message


class ContextFull(AgentError):
    """The request was too long for the model."""
