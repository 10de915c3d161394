"""The loop. It yields events and never prints: the console only watches it.

`x = yield from f()` passes on each event that f yields, and then gives us what f returns. The type
`Generator[Event, None, Reply]` says the same: it yields events, and at its end returns a Reply.
"""

import copy
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any, Self

from full_agent import claude
from full_agent.events import End, Event, Json, Reply, ToolCall, ToolResult
from full_agent.safety import history
from full_agent.tools import Tool, run_tool

SYSTEM = "You are a coding assistant in a workspace folder. You cannot run code. Answer briefly."
DENIED = "The user denied this call, so it did not run. Ask what they want instead."
MAX_TOKENS = 16_000
MAX_TOKENS_AT = {"xhigh": 64_000, "max": 64_000}  # By Agent.effort: thinking uses up tokens too.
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
    effort: str | None = None  # How much Claude thinks, from "low" to "max".
    # Claude may overwrite a file only if its text is in the messages from this index on.
    files_seen_from: int = 0
    # Not arguments: the turn that is under way, how far it has got, and the histories for `rewind`.
    turn: Generator[Event] | None = field(default=None, init=False)
    progress: history.Progress = field(default_factory=history.Progress, init=False)
    checkpoints: list[list[Json]] = field(default_factory=list, init=False)

    def loop(self, prompt: str) -> Generator[Event, None, str]:
        """Ask Claude, run the tools it calls, and ask again until it calls none."""
        self.messages.append({"role": "user", "content": prompt})
        for _ in range(self.max_steps):
            reply = yield from self.ask()
            self.progress.note(reply)  # Only for `repair`, in case the turn stops early.
            self.messages.append({"role": "assistant", "content": history.content_of(reply)})
            yield reply
            if reply.stop_reason == "pause_turn":  # One of the server_tools is not done yet.
                continue
            if not reply.calls:
                return reply.stop_reason
            results = yield from self.run_tools(reply.calls)
            self.messages.append({"role": "user", "content": results})
        return "max_steps"

    def ask(self) -> Generator[Event, None, Reply]:
        return (yield from claude.ask(self.connect(), self.request()))

    def connect(self) -> claude.Client:
        return self.client or claude.connect()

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
        results = []
        for call in calls:
            self.progress.denied = False
            yield call  # We pause here, so whoever gets this event has time to call `deny`.
            if self.progress.denied:
                result = ToolResult(call, DENIED, is_error=True, denied=True)
            else:
                self.progress.note(call)
                seen = self.messages[self.files_seen_from :]
                result = yield from run_tool(self.tools, call, seen, agent=self)
            self.progress.note(result)
            results.append(result.block)
            yield result
        return results

    # That was the whole loop. But a turn can stop anywhere: at Ctrl-C, an error or a `break`.

    def run(self, prompt: str) -> Generator[Event]:
        """One turn. Wherever it stops, it leaves a history that the API will accept."""
        if not prompt.strip():
            raise ValueError("The prompt is blank, which the API would refuse.")
        self.close_turn()  # The caller may have left the last one paused at an event.
        # The caller may also have shortened the history by hand.
        self.files_seen_from = min(self.files_seen_from, len(self.messages))
        self.turn = self.loop_and_repair(history.valid_text(prompt))
        yield from self.turn

    def loop_and_repair(self, prompt: str) -> Generator[Event]:
        self.progress = history.Progress(start=len(self.messages))
        try:
            reason = yield from self.loop(prompt)
        finally:
            self.repair()
        yield End(reason)

    def close_turn(self) -> None:
        if self.turn:
            self.turn.close()  # This runs the `finally` above.
        self.repair()  # Ctrl-C may have stopped even that. A second repair does no harm.

    def repair(self) -> None:
        """A call with no result gets an error as its result. An unanswered prompt is taken out."""
        history.repair(self.messages, self.progress)
        self.progress = history.Progress()
        self.turn = None

    # What a person can do to an agent. The chat, a resume and a replay all use these.

    def deny(self) -> None:
        """Don't run the call that was just yielded."""
        self.progress.denied = True

    def note_stop(self) -> None:
        """If Ctrl-C left results with no reply, tell Claude, or it would go on with that work."""
        history.note_stop(self.messages)

    def checkpoint(self) -> None:
        """Keep the history, as it would be if the turn stopped here."""
        self.checkpoints.append(history.Follower(self.messages, self.progress).repaired())

    def rewind(self) -> None:
        """Go back to the last checkpoint, if there is one."""
        if self.checkpoints:
            self.go_on_from(self.checkpoints.pop())

    def clear(self) -> None:
        """Empty the history, and each checkpoint too, so that no `rewind` brings it back."""
        for checkpoint in self.checkpoints:
            checkpoint.clear()
        self.go_on_from([])

    def go_on_from(self, messages: list[Json]) -> None:
        self.close_turn()
        self.messages[:] = messages
        self.files_seen_from = len(messages)  # The files may have changed since those messages.

    def copy(self, **changes: Any) -> Self:
        """A second agent, such as a sub-agent. It shares nothing of this one's turn."""
        if unknown := [name for name in changes if not hasattr(self, name)]:
            raise TypeError(f"An Agent has no field {unknown[0]}.")
        other = copy.copy(self)
        other.tools = list(self.tools)
        other.messages = list(self.messages)
        other.turn = None
        other.progress = history.Progress()
        other.checkpoints = []
        vars(other).update(changes)
        return other
