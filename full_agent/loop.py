"""The loop. It yields events and never prints: all else in Glassloop only watches it."""

from collections.abc import Generator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from full_agent import claude
from full_agent.events import End, Event, Json, Reply, ToolCall, ToolResult
from full_agent.safety.history import Progress, repair, sendable, tool_result
from full_agent.tools import Tool, run_tool

if TYPE_CHECKING:
    from anthropic import Anthropic

SYSTEM = "You are a coding assistant in a workspace folder. You cannot run code. Answer briefly."
MAX_TOKENS = 16_000
MAX_STEPS = 50
MAX_COST = 2.0  # Dollars. The loop knows no prices, so the console keeps this limit.


@dataclass
class Agent:
    tools: list[Tool]
    system: str = SYSTEM
    model: str = field(default_factory=claude.default_model)
    max_tokens: int = MAX_TOKENS
    max_steps: int = MAX_STEPS
    server_tools: list[Json] = field(default_factory=list)  # The API runs these itself.
    messages: list[Json] = field(default_factory=list)
    client: "Anthropic | None" = None
    seen_from: int = 0  # A file that was read before this message must be read again.

    def __post_init__(self) -> None:
        self.turn: Generator[Event, None, str] | None = None
        self.progress = Progress()

    def loop(self, prompt: str) -> Generator[Event, None, str]:
        """Ask Claude, run the tools it calls, and ask again until it calls none."""
        self.messages.append({"role": "user", "content": prompt})
        for _ in range(self.max_steps):
            reply = yield from self.ask()
            self.messages.append({"role": "assistant", "content": reply.content})
            yield reply
            if reply.paused:  # A tool on the API's side is not done yet.
                continue
            if not reply.calls:
                return reply.stop_reason
            results = yield from self.run_tools(reply.calls)
            self.messages.append({"role": "user", "content": results})
        return "max_steps"

    def ask(self) -> Generator[Event, None, Reply]:
        reply = yield from claude.ask(self.client, self.request())
        self.progress.note(reply)
        return reply

    def request(self) -> Json:
        return {
            "model": self.model,
            "max_tokens": self.max_tokens,
            "system": self.system,
            "tools": [tool.schema() for tool in self.tools] + self.server_tools,
            # The API remembers nothing, so every request carries it all.
            "messages": list(self.messages),
            # What it has seen before is billed at a discount.
            "cache_control": {"type": "ephemeral"},
        }

    def run_tools(self, calls: list[ToolCall]) -> Generator[Event, None, list[Json]]:
        for call in calls:
            yield call
            self.progress.started += 1
            history = self.messages[self.seen_from :]
            text, is_error = yield from run_tool(self.tools, call, history, agent=self)
            self.progress.results.append(tool_result(call.id, text, is_error))
            yield ToolResult(call, sendable(text), is_error)
        return self.progress.results

    def run(self, prompt: str) -> Generator[Event, None, None]:
        """One turn of the loop. Wherever it stops, the history is left fit to be sent again."""
        if not prompt.strip():
            raise ValueError("The prompt is blank, which the API would refuse.")
        self.end_turn()  # The last one may have been abandoned.
        self.seen_from = min(self.seen_from, len(self.messages))
        self.progress = Progress(start=len(self.messages))
        turn = self.turn = self.loop(sendable(prompt))
        try:
            reason = yield from turn
        finally:
            if self.turn is turn:  # If not, a newer turn has begun, and the history is its own.
                self.end_turn()
        if reason:  # A loop that was closed from outside returns none.
            yield End(reason)

    def end_turn(self) -> None:
        if self.turn:
            self.turn.close()
        repair(self.messages, self.progress)
        self.turn, self.progress = None, Progress()
