"""Runs a turn on screen: each event is drawn, stepped through, and passed on."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, replace
from types import FrameType
from typing import Any, cast

from rich.console import Console, RenderableType
from rich.text import Text

from full_agent.claude import connect
from full_agent.console import views, wire
from full_agent.console.cost import Budget, Usage, usage
from full_agent.console.step import beats
from full_agent.console.step.narration import is_worth_a_pause
from full_agent.console.step.stepper import Stepper
from full_agent.console.text import new_console, safe, weight
from full_agent.console.waiting import Waiting
from full_agent.events import Delta, End, Event, Json, Nested, Reply, Request, ToolCall, ToolResult
from full_agent.loop import Agent
from full_agent.safety.ctrl_c import held_back
from full_agent.workspace import Change, Workspace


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
        self.changes: list[Change] = []  # Made by the current call.
        self.new: Json = {}  # What the last request added to the one before it.
        self.url = ""

    def run(self, agent: Agent, prompt: str, workspace: Workspace) -> Generator[Event, None, None]:
        watched, frame = self.watched_copy(agent), None
        self.stepper.start_turn()
        workspace.watchers.append(self.changes.append)
        try:
            for event in watched.run(prompt):
                # We keep the loop's frame: once it has returned, it still knows its last line.
                frame = frame or cast(Any, watched.turn).gi_frame
                if self.show(event, workspace):
                    self.step(event, frame, agent, workspace)
                    yield event
                if isinstance(innermost(event), Request):
                    with held_back():
                        self.waiting.start(animate=self.live)
        finally:
            with held_back():
                self.waiting.stop()
                watched.end_turn()
                workspace.watchers.remove(self.changes.append)

    def watched_copy(self, agent: Agent) -> Agent:
        """Its retries show and its calls can be denied. It shares the agent's list of messages."""
        client = (agent.client or connect()).with_middleware(self.waiting.middleware)
        self.url = str(client.base_url.copy_with(userinfo=b"")).rstrip("/") + "/v1/messages"
        return replace(agent, client=client, tools=[*map(self.stepper.deniable, agent.tools)])

    def show(self, event: Event, workspace: Workspace) -> bool:
        """Returns False for a mere piece of a reply."""
        for watch in self.watchers:
            watch(event)
        match innermost(event):
            case Delta() as piece:
                self.waiting.pieces.append(piece)
                return False
            case Request():
                self.budget.check()
            case Reply() as reply:
                self.ledger.append(usage(reply))
                self.budget.spent += self.ledger[-1].dollars or 0
        with held_back():
            self.waiting.stop()
            for picture in self.pictures(event, workspace):
                self.console.print(picture, crop=False)
        return True

    def step(self, event: Event, frame: FrameType, agent: Agent, workspace: Workspace) -> None:
        if self.stepper.on and is_worth_a_pause(event):
            beat = beats.capture(frame, event, agent.messages, workspace, self.new)
            title = f"{beat.title} ({self.label})" if self.label else beat.title
            self.stepper.pause(replace(beat, title=title))

    def pictures(self, event: Event, workspace: Workspace) -> Iterator[RenderableType]:
        match event:
            case Request():
                yield from self.request_pictures(event)
            case Reply():
                self.reply = event
                yield from views.words(event, brief=self.quiet)
                if not self.quiet:
                    yield views.response(event, self.ledger, self.label, timed=self.live)
                yield from views.calls_not_run(event)
            case ToolCall():
                self.changes.clear()
                if not self.quiet:
                    yield views.call(event)
            case Nested():
                yield from views.nested(innermost(event), self.ledger, self.quiet)
            case ToolResult() if self.quiet:
                yield views.outcome(event)
            case ToolResult(call):
                yield views.result(event)
                named = len(self.changes) > 1 or "path" not in call.input
                yield from (views.change(c, workspace.root, named) for c in self.changes)
            case End(ok=False):
                yield views.ending(event, self.reply)

    def request_pictures(self, request: Request) -> Iterator[RenderableType]:
        earlier, self.request, self.reply = self.request, request, None
        if request.again:
            self.say(request.again, "red")
            return
        self.new = wire.whats_new(request, earlier)
        if not self.quiet:
            resent = wire.count_resent(request, earlier)
            self.weights[resent:] = map(weight, request.body["messages"][resent:])
            length = sum(self.weights) + weight(request.body | {"messages": []})
            yield views.request(request, self.new, resent, len(self.ledger) + 1, length)

    def say(self, text: str, style: str = "") -> None:
        self.console.print(Text(safe(text), style))


def innermost(event: Event) -> Event:
    return innermost(event.event) if isinstance(event, Nested) else event
