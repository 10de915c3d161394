"""Markdown and code, in the terminal's own colours."""

from markdown_it import MarkdownIt
from pygments.token import Comment, Keyword, Name, Number, String
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Markdown
from rich.style import Style
from rich.syntax import ANSISyntaxTheme, Syntax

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
# Rich's own parser would swallow <tags>, and turn "&#13;" into a control character.
PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable("entity")


class Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = str(self.text).rstrip()
        yield Syntax(code, self.lexer_name, theme=CODE, word_wrap=True, padding=(0, 2))


class Prose(Markdown):
    elements = Markdown.elements | {"fence": Code, "code_block": Code}

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = PARSER.parse(safe(text))
