"""The few things that can happen in a turn."""

import itertools
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
FINISHED = ("end_turn", "stop_sequence")  # The stop reasons of a model that has finished.
INVALID_INPUT = "INVALID_JSON"  # The only key of a tool's input that did not come as a JSON object.


@dataclass(frozen=True)
class Request:
    """This body is about to be sent. If it is a second try, `again` says why."""

    body: Json = field(repr=False)
    again: str = ""


@dataclass(frozen=True)
class Delta:
    """A piece of the reply has arrived. `kind` is "text", "thinking" or a tool's name."""

    kind: str
    text: str


@dataclass(frozen=True)
class ToolCall:
    """This tool is about to run."""

    id: str
    name: str
    input: Json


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
        """A citation splits a sentence into blocks. Any other block starts a new paragraph."""
        runs = itertools.groupby(self.message["content"], lambda block: block["type"] == "text")
        paragraphs = ["".join(block["text"] for block in run) for is_text, run in runs if is_text]
        return "\n\n".join(filter(str.strip, paragraphs))

    @property
    def server_calls(self) -> list[ToolCall]:
        """The calls that the API ran itself, such as a web search."""
        uses = [block for block in self.message["content"] if block["type"] == "server_tool_use"]
        return [ToolCall(use["id"], use["name"], use["input"]) for use in uses]

    @property
    def content(self) -> list[Json]:
        """The blocks that go into the history."""
        return usable_blocks(self.message["content"])

    @property
    def calls(self) -> list[ToolCall]:
        """The calls to run. A reply that stopped early has none: half a write_file looks valid."""
        if self.stop_reason not in ("tool_use", *FINISHED):
            return []
        uses = [block for block in self.content if block["type"] == "tool_use"]
        return [ToolCall(use["id"], use["name"], use["input"]) for use in uses]

    @property
    def paused(self) -> bool:
        return self.stop_reason == "pause_turn"


def usable_blocks(content: list[Json]) -> list[Json]:
    """The API takes back no empty text, and no reply that ends in thinking or is blank."""
    blocks = [block for block in content if block.get("text") != ""]
    while blocks and not says_something(blocks[-1]):
        blocks.pop()
    return blocks


def says_something(block: Json) -> bool:
    if block["type"] == "text":
        return bool(block["text"].strip())
    return block["type"] not in ("thinking", "redacted_thinking")


@dataclass(frozen=True)
class ToolResult:
    """The tool has run, or failed, and this is what Claude will be told."""

    call: ToolCall = field(repr=False)
    content: str
    is_error: bool


@dataclass(frozen=True)
class End:
    """The turn is over. `reason` is the last reply's stop_reason, or "max_steps"."""

    reason: str

    @property
    def ok(self) -> bool:
        return self.reason in FINISHED


@dataclass(frozen=True)
class Nested:
    """This happened in a second loop, which the current tool call is running."""

    event: "Event"


Event = Request | Delta | Reply | ToolCall | ToolResult | End | Nested


class AgentError(Exception):
    """The work can't go on. The message says why, and what to do next."""


class ContextFull(AgentError):
    """The request was too long for the model."""
