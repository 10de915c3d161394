"""The bottom of the screen while a reply is on its way: what we wait for, and for how long."""

import time

from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.segment import Segment
from rich.text import Text

from full_agent.console.markdown import Prose
from full_agent.console.text import cropped, one_line, safe
from full_agent.events import Delta


class Waiting:
    """Only the last screenful is drawn, so a frame costs the same however long the reply."""

    def __init__(self, console: Console) -> None:
        self.console = console
        self.live: Live | None = None
        self.since = 0.0
        self.pieces: list[Delta] = []

    def start(self, animate: bool) -> None:
        self.since, self.pieces = time.monotonic(), []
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
