"""The screen. It draws what it is told of, and has no hold on the agent."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.live import Live
from rich.segment import Segment
from rich.text import Text

from full_agent.console import views, wire
from full_agent.console.cost import Usage, usage
from full_agent.console.markdown import Prose
from full_agent.console.text import cropped, new_console, one_line, safe, weight
from full_agent.console.views import innermost
from full_agent.events import (
    AgentError,
    Change,
    Delta,
    End,
    Json,
    Nested,
    News,
    Reply,
    Request,
    ToolCall,
    ToolResult,
)
from full_agent.safety.advice import explain_end
from full_agent.safety.ctrl_c import held_back


@dataclass
class Display:
    console: Console = field(default_factory=new_console)
    quiet: bool = False
    label: str = ""  # Who answers, if it is no model: "scripted", "replay" or "volunteer".
    live: bool = True  # Whether time is shown: the wait, and how long a reply took.

    def __post_init__(self) -> None:
        self.waiting = Waiting(self.console)
        self.ledger: list[Usage] = []
        self.request: Request | None = None  # The last one.
        self.reply: Reply | None = None
        self.new: Json = {}  # What the last request added to the one before it.
        self.weights: list[int] = []  # Of each of its messages, so that we measure each only once.
        self.changes: list[Change] = []  # Made by the current call.

    def draw(self, news: News) -> None:
        match innermost(news):
            case Delta():
                return
            case Reply() as reply:
                self.ledger.append(usage(reply))
        with held_back():
            self.waiting.stop()
            for picture in self.pictures(news):
                self.console.print(picture, crop=False)  # The terminal wraps a line of code.

    def animate(self, news: News) -> None:
        match innermost(news):
            case Request():
                with held_back():
                    self.waiting.start(animate=self.live)
            case Delta() as piece:
                self.waiting.pieces.append(piece)

    def pictures(self, news: News) -> Iterator[RenderableType]:
        match news:
            case Request():
                yield from self.request_pictures(news)
            case Reply():
                self.reply = news
                yield from views.words(news, brief=self.quiet)
                if not self.quiet:
                    yield views.response(news, self.ledger, self.label, timed=self.live)
                yield from views.calls_not_run(news)
            case ToolCall():
                self.changes.clear()
                if not self.quiet:
                    yield views.call(news)
            case Change():
                self.changes.append(news)
            case Nested():
                yield from views.nested(innermost(news), self.ledger, self.quiet)
            case ToolResult() if self.quiet:
                yield views.outcome(news)
            case ToolResult(call):
                yield views.result(news)
                named = len(self.changes) > 1 or "path" not in call.input
                yield from (views.change(change, named) for change in self.changes)
            case End(ok=False):
                self.complain(explain_end(news, self.reply))

    def request_pictures(self, request: Request) -> Iterator[RenderableType]:
        earlier = self.request
        self.request = request
        self.reply = None
        if request.again:
            self.complain(AgentError(request.again))
            return
        self.new = wire.whats_new(request, earlier)
        if not self.quiet:
            resent = wire.count_resent(request, earlier)
            self.weights[resent:] = map(weight, request.body["messages"][resent:])
            commas = len(self.weights) - 1
            total = weight(request.body | {"messages": []}) + sum(self.weights) + commas
            yield views.request(request, self.new, resent, len(self.ledger) + 1, total)

    def complain(self, error: AgentError) -> None:
        self.say(str(error), "red")

    def say(self, text: str, style: str = "") -> None:
        self.console.print(Text(safe(text), style))


@dataclass
class Waiting:
    """The reply on its way. We draw only its last screenful, so a long one costs no more."""

    console: Console
    live: Live | None = None
    since: float = 0
    pieces: list[Delta] = field(default_factory=list)

    def start(self, animate: bool) -> None:
        self.since = time.monotonic()
        self.pieces = []
        if animate and self.console.is_terminal:
            self.live = Live(self, console=self.console, transient=True, refresh_per_second=12)
            self.live.start(refresh=True)

    def stop(self) -> None:
        if self.live:
            self.pieces = []
            self.live.stop()
            self.live = None

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        pieces = self.pieces
        kind = pieces[-1].kind if pieces else ""
        shown = "thinking" if kind == "thinking" else "text"
        height = max(console.height - 12, 4)
        if text := tail("".join(piece.text for piece in pieces if piece.kind == shown), height):
            view = Text(safe(text), "dim italic") if kind == "thinking" else Prose(text)
            for line in console.render_lines(view, options.update(height=None))[-height:]:
                yield from [*line, Segment.line()]
        written = sum(len(piece.text) for piece in pieces if piece.kind == kind)
        doing = {"": "Waiting for Claude", "text": "Answering", "thinking": "Thinking"}.get(
            kind, f"Receiving {one_line(kind)}, {written:,} characters so far"
        )
        seconds = time.monotonic() - self.since
        yield cropped(Text(f"{doing}, {seconds:.0f} s (Ctrl-C stops)", "dim"))


def tail(text: str, height: int) -> str:
    """The last lines of some Markdown. If they start inside a code block, it is opened again."""
    lines = text.split("\n")
    fences = [line for line in lines[:-height] if line.lstrip().startswith("```")]
    opening = fences[-1:] if len(fences) % 2 else []
    return "\n".join([*opening, safe("\n".join(lines[-height:])[-4000:])[-3500:]])
