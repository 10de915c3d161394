"""The few things that can happen in a turn."""

from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Request:
    """This body is about to be sent."""

    body: Json = field(repr=False)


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
        return "".join(b["text"] for b in self.message["content"] if b["type"] == "text")

    @property
    def content(self) -> list[Json]:
        """What the API takes back: no empty text, no blank reply, none that ends in thinking."""
        blocks = [block for block in self.message["content"] if block.get("text") != ""]
        blank = not self.text.strip() and not any("tool" in block["type"] for block in blocks)
        return [] if blank or "thinking" in blocks[-1]["type"] else blocks

    @property
    def calls(self) -> list[ToolCall]:
        uses = [block for block in self.content if block["type"] == "tool_use"]
        return [ToolCall(use["id"], use["name"], use["input"]) for use in uses]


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
        return self.reason in ("end_turn", "stop_sequence")


Event = Request | Delta | Reply | ToolCall | ToolResult | End


class AgentError(Exception):
    """The work can't go on. The message says why, and what to do next."""
