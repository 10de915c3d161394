"""Style may colour Claude's words, and never changes them."""

import html
import io
import re

import pytest
from desk import say
from hypothesis import given, settings
from hypothesis import strategies as st

from full_agent.console.markdown import Prose
from full_agent.console.text import new_console
from full_agent.stage.handout.markup import prose

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=300)


def in_console(markdown, width=80, **options):
    console = new_console(file=io.StringIO(), width=width, **options)
    console.print(Prose(markdown))
    return console.file.getvalue()


def in_handout(markdown):
    with_breaks = re.sub(r"</(p|pre|tr)>", "\n", prose(markdown))
    return html.unescape(re.sub(r"<[^>]*>", "", with_breaks))


def lines(text):
    return [line.rstrip() for line in text.rstrip().split("\n")]


views = pytest.mark.parametrize("shown", [in_console, in_handout])


@views
@pytest.mark.parametrize(
    "words",
    [
        *("42.", "2. fizzbuzz\n5. primes\n9. sort", "- return a - b\n+ return a + b", "one\ntwo"),
        *(">= 50 passes", "# a comment", "title\n---", "***", "    indented", "a\n\n\nb"),
        *("garden/__init__.py", "_private_", "w*h*d", "2**8 + 3**2", "(a)**2 + (b)**(c)"),
        *("f(*args, **kwargs) or g(**more)", "src/**/*.py and docs/**", "**/build/**", "*test*"),
        *(r"C:\\Users\_old\.env", "handlers[0](event)", "![a](b)", "[a]: b", "<a@b.c>", "&lt;"),
        *("| a | b |\n| --- | --- |\n| or | x|y |", "| no | rule |", "a ` b", "a ** b ** c"),
    ],
)
def test_it_shows_as_it_was_written(shown, words):
    assert lines(shown(words)) == lines(words)


def test_a_reply_that_is_a_number_shows(desk):
    assert desk.run("--quiet", "-p", "go", script=[say("42.")]).output.strip() == "42."


@pytest.mark.parametrize("words", ["real loop", ".env", "100%", "Note:"])
def test_bold_is_bold(words):
    assert f"A \x1b[1m{words}\x1b[0m." in in_console(f"A **{words}**.", force_terminal=True)
    assert f"A <b>{words}</b>." in prose(f"A **{words}**.")


@views
def test_the_marks_of_code_and_of_a_table_give_way(shown):
    text = "Run `a **b**`:\n```py\nx = 1\n```\n| k | v |\n|---|--:|\n| `1` | **2** |"
    assert "".join(shown(text).split()).replace("─", "") == "Runa**b**:x=1kv12"


@views
def test_words_on_a_fence_stay(shown):
    assert "the answer is 42" in shown("``` the answer is 42\nx\n```")


@pytest.mark.parametrize("columns", [1, 26])
def test_a_table_that_is_too_wide_loses_nothing(columns):
    cells = "|" + "abcdefghijklmnopqrstuvwxyz|" * columns
    assert in_console(f"{cells}\n|{'-|' * columns}", width=20).count("z") == columns


PLAIN = ["a", "7", "1.", ")", "-", "+", "*", "_", "#", ">", "=", "<b>", "&", "[", "](", "\\", "!"]
MARKS = ["**", "`", "\n```\n", "\n```py\n", "\n| a | 7 |\n", "|-|-|", "|"]


def texts(pieces):
    return st.lists(st.sampled_from([*pieces, " ", "    ", "\n", "\n"]), max_size=25).map("".join)


@views
@seeded
@given(texts(PLAIN).filter(lambda text: "**" not in text))
def test_without_those_marks_every_character_and_line_break_stays(shown, text):
    assert lines(shown(text, *[999] * (shown is in_console))) == lines(text)


@views
@seeded
@given(texts(PLAIN + MARKS))
def test_with_them_nothing_else_is_lost_or_moved(shown, text):
    def rest(text):
        return re.sub(r"[\s*`|─-]|py", "", text)

    assert rest(shown(text)) == rest(text)
