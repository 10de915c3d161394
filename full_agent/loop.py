"""The loop. It yields events and never prints: all else in Glassloop only watches it."""

from collections.abc import Generator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from full_agent.claude import ask, default_model, thinking_options
from full_agent.events import End, Event, Json, Reply, Request, ToolCall, ToolResult
from full_agent.tools import Tool, run_tool

if TYPE_CHECKING:
    from anthropic import Anthropic

SYSTEM = (
    "You are a coding assistant in a workspace folder. Use relative paths. "
    "Read a file before you overwrite it. You cannot run code. Answer briefly."
)
MAX_TOKENS = 16_000
MAX_STEPS = 50
NOT_RUN = "Not run."
MAY_HAVE_RUN = "Interrupted: this may have run."


@dataclass
class Agent:
    tools: list[Tool]
    system: str = SYSTEM
    model: str = field(default_factory=default_model)
    max_tokens: int = MAX_TOKENS
    max_steps: int = MAX_STEPS
    server_tools: list[Json] = field(default_factory=list)  # The API runs these itself.
    messages: list[Json] = field(default_factory=list)
    client: "Anthropic | None" = None

    def run(self, prompt: str) -> Generator[Event, None, None]:
        """Ask Claude, run the tools that it calls, and ask again until it calls none."""
        self.messages.append(user_message(prompt))
        for _ in range(self.max_steps):
            request = self.request()
            yield request
            reply = yield from ask(self.client, request)
            results = remember(self.messages, reply)
            yield reply
            if reply.stop_reason == "pause_turn":
                continue  # A tool on the API's side is not done yet.
            if reply.stop_reason != "tool_use" or not reply.calls:
                yield End(reply.stop_reason)
                return
            for call, result in zip(reply.calls, results, strict=True):
                yield call
                result["content"] = MAY_HAVE_RUN  # True if Ctrl-C comes now.
                text, is_error = run_tool(self.tools, call)
                result.update(tool_result(call, text, is_error))
                yield ToolResult(call, result["content"], is_error)
        yield End("max_steps")

    def request(self) -> Request:
        body = {
            "model": self.model,
            "max_tokens": self.max_tokens,
            "system": self.system,
            "tools": [tool.schema() for tool in self.tools] + self.server_tools,
            # The API remembers nothing, so every request carries it all.
            "messages": list(self.messages),
            # What it has seen before is billed at a discount.
            "cache_control": {"type": "ephemeral"},
        }
        return Request(body | thinking_options(self.model))


def remember(messages: list[Json], reply: Reply) -> list[Json]:
    """Add a reply to the history with a placeholder result for each call, and return those."""
    results = [tool_result(call, NOT_RUN, is_error=True) for call in reply.calls]
    # Every call needs a result, even after Ctrl-C. So both messages go in at once.
    pair = [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
    messages += [message for message in pair if message["content"]]
    return results


def user_message(prompt: str) -> Json:
    if not prompt.strip():
        raise ValueError("The prompt is blank, which the API would refuse.")
    return {"role": "user", "content": sendable(prompt)}


def tool_result(call: ToolCall, text: str, is_error: bool) -> Json:
    text = sendable(text)
    return {"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": is_error}


def sendable(text: str) -> str:
    """A file's name or a typed byte need not be valid Unicode, and would spoil every request."""
    return text.encode(errors="replace").decode()
