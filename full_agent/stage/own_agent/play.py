"""Playing a scene through someone else's agent. Its requests and our replies become events."""

import math
import sys
from dataclasses import dataclass, field, replace

from full_agent.console.display import Display
from full_agent.console.step.stepper import Stepper
from full_agent.console.text import at_terminal
from full_agent.events import AgentError, End, Event, Json, Reply, Request, ToolCall, ToolResult
from full_agent.recording.read import Turn
from full_agent.stage.own_agent.habits import results_in
from full_agent.stage.own_agent.runner import Arrival, Runner
from full_agent.stage.own_agent.tools import Toolbox
from full_agent.stage.script import Playback, result_text

OUR_TOOLS = {"read_file": "read", "write_file": "write", "list_files": "list"}


@dataclass
class Player:
    runner: Runner
    playback: Playback
    tools: Toolbox
    display: Display
    stepper: Stepper
    history: list[Json] = field(default_factory=list)  # As it was sent, and then our reply.
    calls: list[ToolCall] = field(default_factory=list)  # Of that reply.

    def wait_for_prompt(self) -> None:
        """After a turn it is waiting already, unless its input was piped."""
        is_piped = self.runner.piped is not None
        if (not self.playback.steps if is_piped else not self.runner.typed) and self.runner.wait():
            raise AgentError("Your agent sent a request that the scene has no prompt for.")

    def play(self, turn: Turn) -> None:
        """Type the prompt, and answer until the agent wants its next one."""
        if self.runner.piped is None:
            self.runner.type(turn.prompt)
        self.stepper.start_turn()
        self.calls = []
        reply, silence = None, 2 if self.history or turn.command else math.inf
        while arrival := self.next_request(turn, silence):
            reply, silence = self.answer(arrival), 0
        if reply and not self.calls:
            self.step(End(reply.stop_reason))

    def next_request(self, turn: Turn, silence: float) -> Arrival | None:
        if self.runner.piped is not None and not self.playback.steps:
            return None  # It has its next prompt already, and won't wait for us.
        arrival = self.runner.wait(0 if turn.command else silence)
        for _ in self.calls:  # Each may bring a question.
            if not arrival and not self.runner.process.has_ended() and (line := self.person_says()):
                self.playback.denied |= line.strip().lower() in ("n", "no")
                self.runner.type(line)
                arrival = self.runner.wait()
        return arrival

    def person_says(self) -> str:
        """With nobody there, we agree only to a scene's own tool, which runs code that we wrote."""
        if at_terminal():
            return sys.stdin.readline()
        if self.calls[0].name == self.playback.scene.own_tool:
            self.display.say("y (scripted)")
            return "y"
        return ""

    def answer(self, arrival: Arrival) -> Reply | None:
        results = {r.get("tool_use_id"): r for r in results_in(arrival.body)}
        for call in self.calls:
            if result := results.get(call.id):
                self.step(ToolResult(call, result_text(result), bool(result.get("is_error"))))
        self.history = arrival.body["messages"]
        self.step(Request(arrival.body), arrival.refusal)
        if arrival.refusal:
            raise AgentError(f"The API would refuse that request. {arrival.refusal}")
        if self.playback.scene.recorded and not self.playback.steps:  # The request failed then.
            self.calls = []
            self.runner.answer(AgentError(f"The recorded turn stopped. {self.playback.turn.error}"))
            return None
        reply = self.in_its_own_tools(self.playback.answer(arrival.body))
        self.history = [*self.history, {"role": "assistant", "content": reply.message["content"]}]
        self.calls = reply.calls
        self.step(reply)
        for call in self.calls[:1]:  # Once it has the reply, the agent runs all of them.
            self.step(call)
        self.runner.answer(reply)
        return reply

    def step(self, event: Event, refusal: AgentError | None = None) -> None:
        self.stepper.show(
            event, self.history, self.playback.workspace, self.display.label, refusal=refusal
        )

    def in_its_own_tools(self, reply: Reply) -> Reply:
        content = [self.translated(block) for block in reply.message["content"]]
        return replace(reply, message=reply.message | {"content": content})

    def translated(self, block: Json) -> Json:
        """A scene names our tools. The agent's may have other names and arguments."""
        role = OUR_TOOLS.get(block["name"]) if block["type"] == "tool_use" else None
        needed = {"read": {"path"}, "write": {"path", "content"}}.get(role or "", set())
        if not role or not self.tools.schemas or needed - block["input"].keys():
            return block
        if not self.tools.can(role):
            raise AgentError(
                f"This scene needs a tool like {block['name']}. Name yours with --tool."
            )
        path = str(block["input"].get("path", "."))
        if role == "write":
            call = self.tools.write(path, self.text_of(path), block["input"]["content"])
        else:
            call = self.tools.roles[role].call(path)
        return call | {"id": block["id"]}

    def text_of(self, path: str) -> str:
        try:
            return self.playback.workspace.read_file(path)
        except OSError, ValueError:
            return ""
