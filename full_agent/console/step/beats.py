"""A beat is the paused loop at one event: its line, the history and the files, on one screen."""

import contextlib
import functools
import itertools
import os
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Group
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from full_agent.console import views, wire
from full_agent.console.markdown import CODE
from full_agent.console.step.narration import loop_source, marked_line, narrate
from full_agent.console.text import count, cropped, one_line
from full_agent.events import Event, Json, Nested, Reply, Request, ToolCall, ToolResult
from full_agent.safety.history import tool_result
from full_agent.workspace import Workspace

ROWS = 5  # Of the history, and of the files.
KEYS = "Space: next  Left: back  j: JSON  c: run on  q: stop"
MARK = "bold reverse blue on bright_white"  # Reversed, so that it stands out with NO_COLOR too.


@dataclass(frozen=True)
class Beat:
    title: str
    line: int  # Of the loop, or 0 for none.
    history: list[str]
    messages: int
    files: list[str]
    sentence: str
    json: object  # What is new on the wire.
    deniable: bool = False


def between_turns(title: str, sentence: str, messages: list[Json], workspace: Workspace) -> Beat:
    history = views.stack(messages, 0, len(messages), ROWS)
    json = {"messages": messages[-2:]}
    return Beat(title, 0, history, len(messages), listing(workspace), sentence, json)


def capture(event: Event, messages: list[Json], workspace: Workspace, new: Json) -> Beat:
    title, sentence, quote = narrate(event)
    beat = between_turns(title, f"{sentence} {quote}".strip(), messages, workspace)
    line, deniable = marked_line(event), isinstance(event, ToolCall)
    return replace(beat, line=line, json=json_of(event, new), deniable=deniable)


def json_of(event: Event, new: Json) -> object:
    """`new` is what the last request added."""
    match event:
        case Request():
            return new
        case Reply():
            return wire.of_reply(event)
        case ToolCall(id, name, arguments):
            return {"type": "tool_use", "id": id, "name": name, "input": arguments}
        case ToolResult(call, content, is_error):
            return [json_of(call, new), tool_result(call.id, content, is_error)]
        case Nested(Request(body)):
            return {"messages": body["messages"][-2:]}
        case Nested(inner):
            return json_of(inner, new)
    return "Nothing is sent now."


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
    lines = [
        Text(f"> {line.plain} ", MARK) if number == beat.line else Text.assemble("  ", line)
        for number, line in enumerate(highlighted(), 1)
    ]
    title = f"the loop: {beat.title}"
    footer = cropped(Text(beat.sentence, "bold"), Text(keys, "dim"))
    rows = min(height - len(lines) - 6, ROWS)  # Two borders to each box, and the footer.
    below = [history_and_files(beat, rows)] if rows > 0 else []
    return Group(views.box(lines, title, "blue"), *below, footer)


def json_screen(beat: Beat, width: int, height: int) -> Group:
    lines = wire.on_one_screen(beat.json, width - 4, height - 3)
    keys = cropped(Text("j: back to the loop  Space: next", "dim"))
    return Group(views.box(lines, f"what is new, as JSON: {beat.title}", "blue"), keys)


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
def highlighted() -> list[Text]:
    return list(Syntax("", "python", theme=CODE).highlight(loop_source()).split("\n"))
