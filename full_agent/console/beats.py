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

from rich.console import Group
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from full_agent.console import views
from full_agent.console.markdown import CODE
from full_agent.console.text import count, cropped, one_line, signature
from full_agent.events import End, Event, Json, Reply, Request, ToolCall, ToolResult
from full_agent.workspace import Workspace

ROWS = 5  # Of the history, and of the files.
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
    # A reply is yielded just after it was appended. All else stands on the line that does the work.
    line = frame.f_lineno - 1 if isinstance(event, Reply) else frame.f_lineno
    files, deniable = listing(workspace), isinstance(event, ToolCall)
    return Beat(title, frame.f_code, line, history, len(messages), files, sentence, deniable)


def narrate(event: Event) -> tuple[str, str]:
    """The beat's name, and a sentence of at most 60 columns that starts with the loop's move."""
    match event:
        case Request(body):
            history = count(len(body["messages"]), "message")
            return "request", f"Ask: we send the whole history, {history}."
        case Reply(calls=[_, *_] as calls):
            return (
                "reply",
                f"Append: the reply is in. It asks for {count(len(calls), 'tool call')}.",
            )
        case Reply(paused=True):
            return "reply", "Append: the API's own tool is still at work. We ask again."
        case Reply(stop_reason=reason):
            return "reply", f"Append: the reply is in, with no call to run ({one_line(reason)})."
        case ToolCall(name=name, input=arguments):
            return "tool call", f"Run: next our code calls {signature(name, arguments)}"
        case ToolResult(content=content, is_error=is_error):
            what = "error" if is_error else "result"
            return "tool result", f"Run: we will append this {what}: {one_line(content)}"
    assert isinstance(event, End)
    return "end", "Return: the turn is over. The history waits for a prompt."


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
    """The whole loop always shows. In a low terminal, the history and the files give way."""
    source, first = highlighted(beat.code)
    lines = [
        Text(f"> {line.plain} ", MARK) if number == beat.line else Text.assemble("  ", line)
        for number, line in enumerate(source, first)
    ]
    title = f"{os.path.basename(beat.code.co_filename)}: {beat.title}"
    footer = cropped(Text(beat.sentence, "bold"), Text(keys, "dim"))
    rows = min(height - len(lines) - 6, ROWS)  # Two borders to each box, and the footer.
    below = [history_and_files(beat, rows)] if rows > 0 else []
    return Group(views.box(lines, title, "blue"), *below, footer)


def history_and_files(beat: Beat, rows: int) -> Table:
    def padded(lines: list[str]) -> list[Text]:
        return [Text(line) for line in (lines + [""] * rows)[:rows]]

    history = padded(beat.history)
    history[0].stylize("bold")
    table = Table.grid(expand=True)
    table.add_column(ratio=3)
    table.add_column(ratio=1, min_width=16)
    table.add_row(
        views.box(history, f"{count(beat.messages, 'message')}, newest on top", "magenta"),
        views.box(padded(beat.files), "files", "green"),
    )
    return table


@functools.cache
def highlighted(code: CodeType) -> tuple[list[Text], int]:
    """The body of the paused function, and the number of its first line."""
    lines, first = inspect.getsourcelines(code)
    body = textwrap.dedent("".join(lines[2:]))  # After the def and its docstring.
    return list(Syntax("", "python", theme=CODE).highlight(body).split("\n")), first + 2
