"""What the talk shows: a slide, a beat of a scene, or what a scene has printed so far."""

import io
from dataclasses import dataclass
from typing import Any

from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.markdown import CodeBlock, Markdown
from rich.segment import Segment
from rich.text import Text
from rich.theme import Theme

from full_agent.console.markdown import Part, highlighted, wrapping
from full_agent.console.step.beats import Beat
from full_agent.console.text import new_console, safe
from full_agent.stage.talk.deck import Slide

type Row = list[Segment]
type Printed = tuple[tuple[Any, ...], dict[str, Any]]  # The arguments of one `print`.
# None of these has a background, so that a projector's white terminal shows them too.
STYLES = {"markdown.code": "cyan", "markdown.h1": "bold", "markdown.h2": "bold magenta"}


@dataclass(eq=False)
class Page:
    slide: Slide
    scene: Beat | Printout | None = None  # With none, the page is the slide itself.
    problem: str = ""

    def rows(self, width: int, room: int) -> list[Row]:
        """For all but a beat. There may be more than there is room for."""
        if isinstance(self.scene, Printout):
            return self.scene.rows(width, room)
        rows = as_rows(SlideMarkdown(self.slide.tokens), width)
        if self.problem:
            rows = as_rows(Text(f"{self.problem}\n", "red"), width) + rows
        return [[]] * ((room - len(rows)) // 3) + rows


class PlainCode(CodeBlock):
    """With no margin, a line of 80 columns fits. A longer one is wrapped."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield wrapping(highlighted(Part("code", [self.text.plain.rstrip()], self.lexer_name)))


class SlideMarkdown(Markdown):
    elements = Markdown.elements | {"fence": PlainCode, "code_block": PlainCode}

    def __init__(self, tokens: list[Token]) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = tokens


class Transcript(Console):
    """Keeps what a scene prints, so that we can draw it at any width."""

    def __init__(self) -> None:
        super().__init__(file=io.StringIO())
        self.printed: list[Printed] = []

    def print(self, *objects: Any, **options: Any) -> None:
        prints_nothing = objects == ("",) and options.get("end") == ""
        if not prints_nothing:
            self.printed.append((objects, options))


@dataclass
class Printout:
    earlier: list[Printed]
    new: list[Printed]
    label: str  # Who answers.

    def rows(self, width: int, room: int) -> list[Row]:
        """All that is new, under as much of the rest as fits."""
        rows = drawn(self.earlier + self.new, width)
        return rows[-max(room, len(drawn(self.new, width))) :]


def drawn(printed: list[Printed], width: int) -> list[Row]:
    output = io.StringIO()
    console = new_console(file=output, width=width, force_terminal=True, color_system="standard")
    for objects, options in printed:
        console.print(*objects, **options)
    return as_rows(Text.from_ansi(output.getvalue().rstrip("\n")), width)


def as_rows(picture: RenderableType, width: int) -> list[Row]:
    """Markdown can spell a control character, as in &#x202e;, so we check the text last."""
    rows = new_console(width=width, theme=Theme(STYLES)).render_lines(picture, pad=False)
    return [[Segment(safe(part.text), part.style) for part in row] for row in rows]
