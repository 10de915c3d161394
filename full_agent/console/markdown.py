"""Markdown and code, in the terminal's own colours."""

import re
from itertools import takewhile
from typing import cast

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, table
from markdown_it.rules_inline import StateInline
from pygments.token import Comment, Keyword, Name, Number, String
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Markdown, TableElement
from rich.style import Style
from rich.syntax import ANSISyntaxTheme, Syntax
from rich.table import Table

from full_agent.console.text import safe

CODE = ANSISyntaxTheme(
    {
        Keyword: Style(color="magenta"),
        String: Style(color="green"),
        Number: Style(color="cyan"),
        Name.Function: Style(bold=True),
        Comment: Style(dim=True, italic=True),
    }
)
# Bold that stands apart from its neighbours. In w*h*d, 2**8 and __init__.py the marks are text.
BOLD = re.compile(r"""(?<![^\s("'])\*\*([\w`][^*\n]*?)(?<=[\w`.:!?)])\*\*(?![\w*/(])""")


def bold(state: StateInline, silent: bool) -> bool:
    if silent or not (found := BOLD.match(state.src, state.pos, state.posMax)):
        return False
    end = state.posMax
    state.push("strong_open", "strong", 1)
    state.pos, state.posMax = found.span(1)
    state.md.inline.tokenize(state)
    state.push("strong_close", "strong", -1)
    state.pos, state.posMax = found.end(), end
    return True


def whole_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A row with more cells than the head, as a|b makes one, would lose its last cells."""
    rows = (state.src[state.bMarks[line] : state.eMarks[line]] for line in range(start, end))
    cells = (len(re.findall(r"(?<!\\)\|", row.strip(" |"))) for row in takewhile(str.strip, rows))
    head = next(cells, 0)
    if not table(state, start, end, silent=True) or any(count > head for count in cells):
        return False
    return table(state, start, end, silent)


# Each rule that is off would swallow characters: <tag>, &amp;, C:\_old, calls[0](x), [a]: b.
PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")
PARSER.disable(["entity", "escape", "link", "image", "autolink", "reference", "emphasis"])
PARSER.inline.ruler.push("bold", bold)
PARSER.block.ruler.at("table", whole_table, {"alt": ["paragraph"]})


class FoldedTable(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for drawn in super().__rich_console__(console, options):
            for column in cast(Table, drawn).columns:
                column.overflow = "fold"
            yield drawn


class Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = str(self.text).rstrip()
        yield Syntax(code, self.lexer_name, theme=CODE, word_wrap=True, padding=(0, 2))


class Prose(Markdown):
    elements = Markdown.elements | {"fence": Code, "code_block": Code, "table_open": FoldedTable}

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = PARSER.parse(safe(text))
