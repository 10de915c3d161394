"""Claude's words in style. One rule holds: style may colour the text, and never changes it.

Only code fences, the marks around bold and inline code, and the rules of a table give way.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pygments.token import Comment, Keyword, Name, Number, String
from rich import box
from rich.console import Console, ConsoleOptions, RenderResult
from rich.rule import Rule
from rich.style import Style
from rich.syntax import ANSISyntaxTheme, Syntax
from rich.table import Column, Table
from rich.text import Text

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
BULLET = r"(?:[-*+]|\d+[.)])[ ]+"
FENCE = re.compile(
    rf"""
    (?P<margin> [\s>]* ) (?P<bullet> (?:{BULLET})? )  # It may stand in a quote or in a list.
    (?P<marks> `{{3,}} | ~~~(?![~^]) | ~{{4,}}(?=\w) )  # A bare ~~~~~ underlines what is above it.
    (?P<label> [^`]* )
    """,
    re.VERBOSE,
)
INDENTED = rf"(?:[ ]{{4}}|\t)(?![ \t]*{BULLET})"  # Such a line may be code, so it stays as it is.
RULE = re.compile(r"\|( *:?-+:? *\|)+")  # Under the head of a table.
MARKED = re.compile(
    rf"""
    ^{INDENTED} .*
    | (?<!`) `(?P<code> [^`\n]+ )` (?!`)
    | (?<![^\s(\["'—]) \*\*(?P<bold> [^*\s] [^*\n]* )  # Not in 2**8 or src/**,
      (?<![\s(\[{{/]) \*\* (?![^\s.,:;!?)\]"'—-])  # nor in f(**a, **b).
    """,
    re.VERBOSE | re.MULTILINE,
)


@dataclass
class Part:
    kind: str  # "words", "code" or "table".
    lines: list[str]
    language: str = ""

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def parts(text: str) -> Iterator[Part]:
    lines = text.split("\n")
    at = 0
    while at < len(lines):
        if fence := FENCE.fullmatch(lines[at]):
            margin = fence["margin"] + " " * len(fence["bullet"])
            code = code_after(lines, at, margin, fence["marks"])
            language, *more = fence["label"].split() or [""]
            if fence["bullet"]:
                yield Part("words", [fence["margin"] + fence["bullet"]])
            if more or not is_language(language):  # Then these are words, and no mere label.
                yield Part("words", [fence["label"].strip()])
            yield Part("code", without_margin(code, margin), language)
            at += len(code) + 2
        elif rows := table_at(lines, at):
            yield Part("table", rows)
            at += len(rows)
        else:
            yield Part("words", [lines[at]])
            at += 1


def code_after(lines: list[str], start: int, margin: str, marks: str) -> list[str]:
    """Up to the closing fence. Other marks, or the same four columns further in, are code."""
    more = "`*" if marks.startswith("`") else ""  # More backticks than it opened with will do.
    same_fence = re.compile(rf"[ {margin}]{{0,{len(margin) + 3}}}{marks}{more}(?P<label>\w*)\s*")
    open_blocks = 1
    for end in range(start + 1, len(lines)):
        if fence := same_fence.fullmatch(lines[end]):
            open_blocks += 1 if fence["label"] else -1  # A README in a block has blocks of its own.
        if not open_blocks:
            return lines[start + 1 : end]
    return lines[start + 1 :]


def without_margin(code: list[str], margin: str) -> list[str]:
    """Off every line or off none, or the code's own indent would change."""
    if all(line.startswith(margin) or margin.startswith(line) for line in code):
        return [line[len(margin) :] for line in code]
    return code


def is_language(label: str) -> bool:
    return not label or Syntax("", label).lexer is not None


def table_at(lines: list[str], start: int) -> list[str]:
    """A head, a rule and the rows after it. If one has a cell too many, this is no table."""
    if start + 1 == len(lines) or not RULE.fullmatch(lines[start + 1].strip()):
        return []
    end = start
    while end < len(lines) and re.fullmatch(r"\|.*\|", lines[end].strip()):
        end += 1
    rows = lines[start:end]
    return rows if len({row.count("|") for row in rows}) == 1 else []


def cells(table: Part) -> list[list[str]]:
    head, _, *body = table.lines
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in [head, *body]]


def spans(line: str, bold: bool = False) -> Iterator[tuple[str, bool, bool]]:
    """Each run of text, whether it is bold, and whether it is code."""
    at = 0
    for found in MARKED.finditer(line):
        yield line[at : found.start()], bold, False
        if found["code"]:
            yield found["code"], bold, True
        elif found["bold"]:
            yield from spans(found["bold"], bold=True)
        else:
            yield found[0], bold, False
        at = found.end()
    yield line[at:], bold, False


def styled(line: str) -> Text:
    is_heading = re.match("#+ ", line) is not None
    text = Text()
    for words, bold, code in spans(line, bold=is_heading):
        text.append(words, Style(bold=bold or None, color="cyan" if code else None))
    return text


def highlighted(code: Part) -> Text:
    text = Syntax("", code.language or "text", theme=CODE, tab_size=0).highlight(code.text)
    text.remove_suffix("\n")
    return text if text.plain == code.text else Text(code.text)  # A lexer may drop a character.


def wrapping(code: Text) -> Text:
    code.no_wrap = False
    code.tab_size = 4
    return code


@dataclass
class Prose:
    text: str
    wrap_code: bool = True  # If not, it must be printed with crop=False.

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for part in parts(safe(self.text).rstrip("\n")):
            if part.kind == "code":
                yield Rule(style="dim")
                yield from self.code(highlighted(part), console)
                yield Rule(style="dim")
            elif part.kind == "table" and 10 * len(cells(part)[0]) <= options.max_width:
                head, *body = cells(part)
                columns = (Column(styled(cell), overflow="fold") for cell in head)
                table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, safe_box=False)
                for row in body:
                    table.add_row(*map(styled, row))
                yield table
            elif re.match(INDENTED, part.text):
                yield from self.code(Text(part.text), console)
            else:
                yield styled(part.text)

    def code(self, text: Text, console: Console) -> RenderResult:
        """A copy of it must run, so we add no indent, keep its tabs and let the terminal wrap."""
        if self.wrap_code:
            yield wrapping(text)
        else:
            yield from text.render(console, end="\n")
