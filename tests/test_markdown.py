"""Style may colour Claude's words, and never changes them."""

import html
import io
import re

import pytest
from desk import say
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from full_agent import Nested
from full_agent.console.display import Display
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


CODE = [
    "a",
    "echo",
    " ",
    "\t",
    "\n",
    "日本",
    "é",
    "**b**",
    "`c`",
    "|",
    "\n~~~~~\n",
    "\n    ~~~\n",
    "x" * 90,
]
blocks = st.tuples(
    st.sampled_from(["```", "```python", "```sh", "~~~", "~~~make"]),
    st.lists(st.sampled_from(CODE), max_size=12).map("".join),
)
words = st.lists(st.sampled_from([*PLAIN, "日本", " ", "\t", "x" * 90]), max_size=9).map("".join)


def drawn(event, width):
    display = Display(new_console(file=io.StringIO(), width=width), quiet=True)
    display.draw(event)
    return display.console.file.getvalue()


def fenced(opening, code):
    return f"{opening}\n{code}\n{opening[:3]}"


@seeded
@given(blocks, st.integers(1, 120))
def test_at_any_width_a_code_block_is_printed_exactly(block, width):
    rule = "─" * width
    assert drawn(say(fenced(*block)), width) == f"{rule}\n{block[1]}\n{rule}\n"


@pytest.mark.parametrize("is_sub_agent", [False, True])
@seeded
@given(words, words, blocks, st.integers(2, 120))  # One column has no room for a wide character.
def test_at_any_width_each_character_reaches_the_screen_in_order(
    is_sub_agent, before, cell, block, width
):
    assume("**" not in before + cell)
    reply = say(f"{before}\n{fenced(*block)}\n~~~~~\n| {cell} |\n|-|")
    if is_sub_agent:  # Its words are indented, and need room for one wide character.
        screen = drawn(Nested(reply), width + 7).partition("1")[2]
    else:
        screen = drawn(reply, width)
    wanted = f"{before}{block[1]}~~~~~{cell}"
    assert re.sub(r"[\s─|-]", "", screen) == re.sub(r"[\s|-]", "", wanted)


def test_a_long_command_reaches_the_terminal_as_one_line(desk):
    command = "\trm -r " + "build/" * 30 + "cache"
    assert f"\n{command}\n" in desk.run(script=[say(f"```sh\n{command}\n```")]).output


@pytest.mark.parametrize(
    ("first", "margin"), [("   ", "   "), ("1. ", "   "), ("- ", "  "), ("> ", "> "), ("\t", "\t")]
)
def test_a_block_in_a_list_or_a_quote_loses_only_that_margin(first, margin):
    reply = say(f"{first}```sh\n{margin}echo `a`\n{margin}    **b**\n{margin}```\nDone.")
    assert drawn(reply, 9).split("─" * 9)[1:] == ["\necho `a`\n    **b**\n", "\nDone.\n"]


@views
def test_an_indented_line_keeps_its_marks_unless_it_is_in_a_list(shown):
    assert lines(shown("    echo `date`\n    - `b`")) == ["    echo `date`", "    - b"]


def test_a_block_in_a_list_keeps_its_indent_unless_each_line_has_the_margin():
    code = "def f():\n    return 1"
    assert f"\n{code}\n" in drawn(say(f"1. Run:\n   ```py\n{code}\n   ```"), 80)


def test_a_block_may_hold_another_with_the_same_fence():
    readme = "Run:\n```sh\nls\n```\nSee `a`."
    screen = drawn(say(f"```markdown\n{readme}\n```\nDone."), 9)
    assert screen.split("─" * 9)[1:] == [f"\n{readme}\n", "\nDone.\n"]


@seeded
@given(st.sampled_from(["    ", "\t"]), words, st.integers(1, 120))
def test_at_any_width_an_indented_line_is_printed_exactly(indent, rest, width):
    line = f"{indent}print({rest})"
    assert drawn(say(line), width) == f"{line}\n"
