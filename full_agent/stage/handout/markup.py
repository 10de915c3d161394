"""The two kinds of text that become HTML: code and Markdown. All else is escaped by Jinja."""

import functools
import itertools
from pathlib import PurePath

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Keyword, String
from pygments.util import ClassNotFound

from full_agent.console.markdown import Part, cells, parts, spans
from full_agent.console.text import safe
from full_agent.safety.advice import hide_keys

MAX_COLOURED = 50_000  # Characters. A longer file is shown whole too, but plain.
# Pygments' kinds of token, and their classes. These are few and short, to keep the page small.
CLASSES: dict[tuple[str, ...], str] = {Keyword: "k", String: "s", Comment: "c"}


def code(text: str, path: str) -> Markup:
    """Nothing but a key is changed, so that a copy of it runs."""
    text = hide_keys(text)
    if len(text) > MAX_COLOURED:
        return escape(text)
    tokens = list(lexer_for(PurePath(path).suffix).get_tokens_unprocessed(text))
    if "".join(part for _, _, part in tokens) != text:  # Some lexers drop or add a line end.
        return escape(text)
    runs = itertools.groupby(tokens, lambda token: class_of(token[1]))
    return Markup().join(coloured("".join(token[2] for token in run), name) for name, run in runs)


def coloured(text: str, name: str) -> Markup:
    return Markup("<i class={}>{}</i>").format(name, text) if name else escape(text)


def class_of(token: tuple[str, ...]) -> str:
    return CLASSES.get(token[:2]) or CLASSES.get(token[:1], "")


@functools.cache
def lexer_for(suffix: str) -> Lexer:
    try:
        return get_lexer_for_filename(f"file{suffix}")
    except ClassNotFound:
        return get_lexer_by_name("text")


def prose(text: str) -> Markup:
    """By the console's rule. So there are no links and no images, and no HTML gets through."""
    html = []
    for kind, run in itertools.groupby(parts(safe(text).rstrip("\n")), lambda part: part.kind):
        if kind == "words":
            words = styled("\n".join(part.text for part in run))
            html.append(Markup('<p class="typed">{}</p>').format(words))
        elif kind == "code":
            html += [Markup("<pre><code>{}</code></pre>").format(part.text) for part in run]
        else:
            html += map(table, run)
    return Markup().join(html)


def table(part: Part) -> Markup:
    head, *body = cells(part)
    rows = [row("th", head), *(row("td", texts) for texts in body)]
    frame = Markup('<div class="table" tabindex="0"><table>{}</table></div>')
    return frame.format(Markup().join(rows))


def row(tag: str, texts: list[str]) -> Markup:
    return element("tr", Markup().join(element(tag, styled(text)) for text in texts))


def styled(text: str) -> Markup:
    html = []
    for words, is_bold, is_code in spans(text):
        piece = element("code", words) if is_code else words
        html.append(element("b", piece) if is_bold and words else piece)
    return Markup().join(html)


def element(tag: str, content: str) -> Markup:
    return Markup("<{0}>{1}</{0}>").format(tag, content)
