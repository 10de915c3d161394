"""The loop. It yields events and never prints: all else in Glassloop only watches it."""

import copy
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any, Self

from full_agent import claude
from full_agent.events import End, Event, Json, Reply, ToolCall, ToolResult
from full_agent.safety.history import (
    Progress,
    note_stop,
    repair,
    sendable,
    tool_result,
    usable_blocks,
)
from full_agent.tools import Tool, run_tool

SYSTEM = "You are a coding assistant in a workspace folder. You cannot run code. Answer briefly."
DENIED = "The user denied this call, so it did not run. Ask what they want instead."
MAX_TOKENS = 16_000
MAX_TOKENS_AT = {"xhigh": 64_000, "max": 64_000}  # At these efforts, thinking takes more of them.
MAX_STEPS = 50


@dataclass
class Agent:
    tools: list[Tool]
    system: str = SYSTEM
    model: str = field(default_factory=claude.default_model)
    max_tokens: int | None = None  # The longest reply. By default, it follows the effort.
    max_steps: int = MAX_STEPS
    server_tools: list[Json] = field(default_factory=list)  # The API runs these, as for web search.
    messages: list[Json] = field(default_factory=list)  # The history.
    client: claude.Client | None = None
    seen_from: int = 0  # An index into messages. Only a read from here on allows an overwrite.
    effort: str | None = None  # How much Claude thinks, from "low" to "max".
    # Not arguments: the loop while it runs, how far it has got, and the histories for `rewind`.
    turn: Generator[Event, None, str] | None = field(default=None, init=False)
    progress: Progress = field(default_factory=Progress, init=False)
    checkpoints: list[list[Json]] = field(default_factory=list, init=False)

    def loop(self, prompt: str) -> Generator[Event, None, str]:
        """Ask Claude, run the tools it calls, and ask again until it calls none."""
        self.messages.append({"role": "user", "content": prompt})
        for _ in range(self.max_steps):
            reply = yield from self.ask()  # Passes its events on, and gives us what it returns.
            self.messages.append({"role": "assistant", "content": usable_blocks(reply)})
            yield reply
            if reply.stop_reason == "pause_turn":  # One of the server_tools is not done yet.
                continue
            if not reply.calls:
                return reply.stop_reason
            results = yield from self.run_tools(reply.calls)
            self.messages.append({"role": "user", "content": results})  # All but Claude is "user".
        return "max_steps"

    def ask(self) -> Generator[Event, None, Reply]:
        reply = yield from self.send(self.request())
        self.progress.note(reply)  # This also starts a new list of results.
        return reply

    def send(self, body: Json) -> Generator[Event, None, Reply]:
        return claude.ask(self.client or claude.connect(), body)

    def request(self) -> Json:
        body = {
            "model": self.model,
            "max_tokens": self.max_tokens or MAX_TOKENS_AT.get(self.effort or "", MAX_TOKENS),
            "system": self.system,
            "tools": [tool.schema() for tool in self.tools] + self.server_tools,
            "messages": list(self.messages),  # Claude remembers nothing, so we send it all.
            "cache_control": {"type": "ephemeral"},  # Resent text then costs less.
        }
        if self.effort:
            body["output_config"] = {"effort": self.effort}
        return body

    def run_tools(self, calls: list[ToolCall]) -> Generator[Event, None, list[Json]]:
        for call in calls:
            self.progress.denied = False
            yield call  # We pause here. A watcher, such as that of --step, may now call `deny`.
            if self.progress.denied:
                result = ToolResult(call, DENIED, is_error=True, denied=True)
            else:
                self.progress.note_start()  # From here on, the call may have done its work.
                history = self.messages[self.seen_from :]
                result = yield from run_tool(self.tools, call, history, agent=self)
            self.progress.results.append(tool_result(call.id, result.content, result.is_error))
            yield result
        return self.progress.results

    def run(self, prompt: str) -> Generator[Event]:
        """One turn: the loop, and then a repair of the history, wherever the loop stopped."""
        if not prompt.strip():
            raise ValueError("The prompt is blank, which the API would refuse.")
        self.close_turn()  # The caller may have abandoned the last one.
        self.seen_from = min(self.seen_from, len(self.messages))
        self.progress = Progress(start=len(self.messages))
        turn = self.turn = self.loop(sendable(prompt))
        try:
            reason = yield from turn
        finally:
            if self.turn is turn:  # An abandoned turn may get here after the next has begun.
                self.close_turn()
        if reason:  # A loop that was closed from outside returns none.
            yield End(reason)

    def close_turn(self) -> None:
        if self.turn:
            self.turn.close()
        repair(self.messages, self.progress)  # Such as a call with no result: the API refuses that.
        self.turn, self.progress = None, Progress()

    # What a person can do to an agent. The chat, a resume and a replay all use these.

    def deny(self) -> None:
        """Don't run the call that was just yielded."""
        self.progress.denied = True

    def note_stop(self) -> None:
        """Tell Claude that the user stopped the turn, or it would go on with that work."""
        note_stop(self.messages)

    def checkpoint(self) -> None:
        self.checkpoints.append(list(self.messages))

    def rewind(self) -> None:
        """Go back to the last checkpoint, if there is one."""
        if self.checkpoints:
            self.go_on_from(self.checkpoints.pop())

    def clear(self) -> None:
        """Forget the history, so that not even `rewind` brings it back."""
        self.checkpoints = [[] for _ in self.checkpoints]  # /undo still counts the turns.
        self.go_on_from([])

    def go_on_from(self, history: list[Json]) -> None:
        self.messages[:] = history
        self.seen_from = len(history)  # The files may no longer be as that history shows them.

    def copy(self, **changes: Any) -> Self:
        """A second agent, such as a sub-agent. It shares nothing of this one's turn."""
        other = copy.copy(self)
        other.messages = list(self.messages)
        other.turn, other.progress, other.checkpoints = None, Progress(), []
        vars(other).update(changes)
        return other
