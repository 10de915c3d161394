"""Runs a turn on screen: each event is drawn, stepped through, and passed on."""

import contextlib
import operator
from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from types import FrameType
from typing import Any, cast

from rich.console import Console
from rich.text import Text

from full_agent.claude import connect
from full_agent.console import beats, views
from full_agent.console.cost import Budget, Usage, usage
from full_agent.console.ctrl_c import held_back
from full_agent.console.stepping import Stepper
from full_agent.console.text import cropped, fold, new_console, safe, weight
from full_agent.console.waiting import Waiting
from full_agent.events import Delta, End, Event, Reply, Request, ToolCall, ToolResult
from full_agent.loop import Agent
from full_agent.workspace import Workspace


@dataclass
class Display:
    console: Console = field(default_factory=new_console)
    quiet: bool = False
    stepper: Stepper = field(default_factory=Stepper)
    label: str = ""  # Who answers, if it is no model: "scripted", "replay" or "volunteer".
    live: bool = True  # Whether time is shown: the wait, and how long a reply took.
    watchers: list[Callable[[Event], None]] = field(default_factory=list)
    ledger: list[Usage] = field(default_factory=list)
    budget: Budget = field(default_factory=Budget)
    request: Request | None = None
    reply: Reply | None = None

    def __post_init__(self) -> None:
        self.waiting = Waiting(self.console)
        self.weights: list[int] = []  # Of each message, so that none is measured twice.
        self.before = ""  # The file that the current call is about, as it was.

    def run(self, agent: Agent, prompt: str, workspace: Workspace) -> Generator[Event, None, None]:
        client = (agent.client or connect()).with_middleware(self.waiting.middleware)
        # The copy shares the agent's list of messages.
        watched = replace(agent, client=client, tools=[*map(self.stepper.deniable, agent.tools)])
        self.stepper.start_turn()
        frame = None
        try:
            for event in watched.run(prompt):
                for watch in self.watchers:
                    watch(event)
                if isinstance(event, Delta):
                    self.waiting.pieces.append(event)
                    continue
                # We keep the loop's frame: once it has returned, it still knows its last line.
                frame = frame or cast(Any, watched.turn).gi_frame
                self.show(event, frame, agent, workspace)
                yield event
                if isinstance(event, Request):
                    with held_back():
                        self.waiting.start(animate=self.live)
        finally:
            with held_back():
                self.waiting.stop()
                watched.end_turn()

    def show(self, event: Event, frame: FrameType, agent: Agent, workspace: Workspace) -> None:
        if isinstance(event, Request):
            self.budget.check()
        with held_back():
            self.waiting.stop()
            self.draw(event, workspace)
        if self.stepper.on:
            self.stepper.pause(beats.capture(frame, event, agent.messages, workspace, self.label))

    def draw(self, event: Event, workspace: Workspace) -> None:
        match event:
            case Request():
                self.draw_request(event)
            case Reply():
                self.draw_reply(event)
            case ToolCall() if not self.quiet:
                self.before = text_of(event, workspace)
                self.console.print(views.call(event))
            case ToolResult() if self.quiet:
                self.console.print(views.outcome(event))
            case ToolResult():
                self.console.print(views.result(event))
                changes = list(views.changed_lines(self.before, text_of(event.call, workspace)))
                if changes:
                    self.console.print(cropped(*views.diff(fold("\n".join(changes), most=16))))
            case End(ok=False):
                self.console.print(views.ending(event, self.reply))

    def draw_request(self, request: Request) -> None:
        if request.again:
            self.say(request.again, "red")
        elif not self.quiet:
            resent = self.resent(request)
            self.weights[resent:] = map(weight, request.body["messages"][resent:])
            length = sum(self.weights) + weight(request.body | {"messages": []})
            self.console.print(views.request(request, resent, len(self.ledger) + 1, length))
        self.request, self.reply = request, None

    def draw_reply(self, reply: Reply) -> None:
        self.reply = reply
        self.ledger.append(usage(reply))
        self.budget.spent += self.ledger[-1].dollars or 0
        for part in views.words(reply, brief=self.quiet):
            self.console.print(part)
        if not self.quiet:
            self.console.print(views.response(reply, self.ledger, self.label, timed=self.live))

    def resent(self, request: Request) -> int:
        """How many of its messages the request before it also carried."""
        earlier = self.request.body["messages"] if self.request else []
        return sum(map(operator.is_, earlier, request.body["messages"]))

    def say(self, text: str, style: str = "") -> None:
        self.console.print(Text(safe(text), style))


def text_of(call: ToolCall, workspace: Workspace) -> str:
    """The text of the file that a call may change."""
    if call.name != "read_file" and isinstance(path := call.input.get("path"), str):
        with contextlib.suppress(OSError, ValueError):
            return workspace.read_file(path)
    return ""
