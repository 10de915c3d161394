"""A beat is the paused loop at one event: its line, the history and the files, on one screen."""

import contextlib
import functools
import inspect
import itertools
import os
import textwrap
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FrameType

from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from full_agent.console import views
from full_agent.console.markdown import CODE
from full_agent.console.text import count, cropped, one_line, signature
from full_agent.events import End, Event, Json, Reply, Request, ToolCall, ToolResult
from full_agent.workspace import Workspace

ROWS = 6  # Of the history, and of the files.
KEYS = "Space: next  Left: back  c: run on  q: stop"
MARK = "bold reverse blue on bright_white"  # Reversed, so that it stands out with NO_COLOR too.


@dataclass(frozen=True)
class Beat:
    title: str
    code: CodeType
    line: int
    history: list[str]
    messages: int
    files: list[str]
    sentence: str
    deniable: bool


def capture(
    frame: FrameType, event: Event, messages: list[Json], workspace: Workspace, label: str
) -> Beat:
    name, sentence = narrate(event)
    history = views.stack(messages, 0, len(messages), ROWS)
    title = f"{name} ({label})" if label else name
    line, files, deniable = frame.f_lineno, listing(workspace), isinstance(event, ToolCall)
    return Beat(title, frame.f_code, line, history, len(messages), files, sentence, deniable)


def narrate(event: Event) -> tuple[str, str]:
    """The beat's name, and what happens next."""
    match event:
        case Request(body):
            history = count(len(body["messages"]), "message")
            return "request", f"Next we send the whole history, {history}: the API keeps none."
        case Reply(stop_reason="tool_use", calls=[_, *_] as calls):
            asked = count(len(calls), "tool call")
            return "reply", f"Claude asks for {asked}, and next our code does the work."
        case Reply(stop_reason="pause_turn"):
            return "reply", "A tool on the API's side is still at work, so next we ask again."
        case Reply(stop_reason=reason):
            return "reply", f"The stop_reason is {one_line(reason)}, so next the loop ends."
        case ToolCall(name=name, input=arguments):
            return "tool call", f"Next our code runs {signature(name, arguments)}"
        case ToolResult(is_error=is_error):
            what = "error" if is_error else "result"
            return "tool result", f"The {what} is in the history, for Claude's next request."
    assert isinstance(event, End)
    return "end", "The turn is over, and the history waits for the next prompt."


def listing(workspace: Workspace) -> list[str]:
    """A glance, which takes no longer in a huge folder."""
    names: list[str] = []
    folders = [workspace.root]
    while folders and len(names) <= ROWS:
        with contextlib.suppress(OSError), os.scandir(folders.pop(0)) as entries:
            for entry in sorted(itertools.islice(entries, 30), key=lambda entry: entry.name):
                if not entry.is_dir(follow_symlinks=False):
                    names.append(one_line(entry.path.removeprefix(f"{workspace.root}{os.sep}")))
                elif not entry.name.startswith("."):
                    folders.append(Path(entry))
    return [*names[: ROWS - 1], "..."] if len(names) > ROWS else names or ["(empty)"]


def screen(beat: Beat, height: int, keys: str) -> Group:
    source, first = highlighted(beat.code)
    room = max(height - ROWS - 7, 1)
    top = max(0, min(beat.line - first - room // 2, len(source) - room))
    lines = []
    for number, line in list(enumerate(source, first))[top : top + room]:
        if number == beat.line:
            lines.append(Text(f"> {number:>2} {line.plain} ", MARK))
        else:
            lines.append(Text.assemble((f"  {number:>2} ", "dim"), line))
    history = [Text(row, "" if i else "bold") for i, row in enumerate(padded(beat.history))]
    files = [Text(name) for name in padded(beat.files)]
    below = Table.grid(expand=True)
    below.add_column(ratio=3)
    below.add_column(ratio=1, min_width=16)
    below.add_row(
        views.box(history, f"{count(beat.messages, 'message')}, newest on top", "magenta"),
        views.box(files, "files", "green"),
    )
    title = f"{os.path.basename(beat.code.co_filename)}: {beat.title}"
    return Group(views.box(lines, title, "blue"), below, Footer(beat.sentence, keys))


def padded(rows: list[str]) -> list[str]:
    return rows + [""] * (ROWS - len(rows))


@dataclass(frozen=True)
class Footer:
    """Always three lines: two for the sentence, one for the keys."""

    sentence: str
    keys: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = textwrap.wrap(self.sentence, options.max_width, max_lines=2, placeholder=" ...")
        yield cropped(*(Text(line, "bold") for line in [*lines, ""][:2]), Text(self.keys, "dim"))


@functools.cache
def highlighted(code: CodeType) -> tuple[list[Text], int]:
    """The body of the paused function, and the number of its first line."""
    lines, first = inspect.getsourcelines(code)
    body = textwrap.dedent("".join(lines[2:]))  # After the def and its docstring.
    return list(Syntax("", "python", theme=CODE).highlight(body).split("\n")), first + 2
