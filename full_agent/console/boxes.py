"""Lines that are cut at the edge of the screen, and a box around such lines.

Rich's own Panel would draw the same, but takes longer than all the rest of a step.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.box import ROUNDED
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style
from rich.text import Text


@dataclass
class Cropped:
    lines: Sequence[Text]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in self.lines:
            yield from fitted(line, console, options.max_width)
            yield Segment.line()


@dataclass
class Box:
    lines: Sequence[Text]
    title: str
    colour: str
    subtitle: str = ""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        edge, style = ROUNDED.substitute(options), Style(color=self.colour)
        room = max(options.max_width - 4, 3)
        title = Text(f" {self.title} ", "bold")
        title.truncate(room, overflow="ellipsis")
        yield Segment(edge.top_left + edge.top, style)
        yield from fitted(title, console, room)
        yield Segment(edge.top * (room - title.cell_len + 1) + edge.top_right, style)
        yield Segment.line()
        for line in self.lines:
            yield Segment(f"{edge.mid_left} ", style)
            yield from fitted(line, console, room, pad=True)
            yield Segment(f" {edge.mid_right}", style)
            yield Segment.line()
        subtitle = f" {self.subtitle} "[:room] if self.subtitle else ""
        yield Segment(edge.bottom_left + edge.bottom * (room - len(subtitle) + 1), style)
        yield Segment(subtitle)
        yield Segment(edge.bottom + edge.bottom_right, style)
        yield Segment.line()


def fitted(line: Text, console: Console, width: int, pad: bool = False) -> Iterator[Segment]:
    line = line.copy()
    line.expand_tabs()
    line.truncate(width, overflow="ellipsis", pad=pad)
    if line.spans:
        yield from line.render(console)
    else:  # Without spans, `render` would leave out the line's own style.
        yield Segment(line.plain, console.get_style(line.style))


def cropped(*lines: Text) -> Cropped:
    return Cropped(lines)
