"""A beat is one step on the screen: the loop with its line marked, the history and the files."""

import contextlib
import functools
import itertools
import os
import textwrap
from dataclasses import dataclass
from pathlib import Path

from rich.console import Group
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from full_agent.console import views, wire
from full_agent.console.markdown import CODE
from full_agent.console.step.steps import Step, loop_source
from full_agent.console.text import count, cropped, one_line
from full_agent.events import Event, Json, Nested, Reply, Request, ToolCall, ToolResult
from full_agent.safety.history import blocks
from full_agent.workspace import Workspace

MAX_ROWS = 60  # Of the history, and of the files.
KEYS = "Space: next  Left: back  j: JSON  c: run on  q: stop"
MARK = "bold reverse blue on bright_white"  # Reversed, so that it stands out with NO_COLOR too.


@dataclass(frozen=True)
class Beat:
    step: Step
    files: list[str]
    json: object  # What is new on the wire.
    deniable: bool = False
    refusal: str = ""  # Why the API would refuse this request.
    note: str = ""  # What a scene wants the audience to keep in view.

    @property
    def keys(self) -> str:
        return f"n: deny  {KEYS}" if self.deniable else KEYS


def json_of(event: Event, new: Json) -> object:
    """`new` is what the last request added."""
    match event:
        case Request():
            return new
        case Reply():
            return wire.of_reply(event)
        case ToolCall(id, name, arguments):
            return {"type": "tool_use", "id": id, "name": name, "input": arguments}
        case ToolResult(call):
            return [json_of(call, new), event.block]
        case Nested(Request(body)):
            return {"messages": body["messages"][-2:]}
        case Nested(inner):
            return json_of(inner, new)
    return "Nothing is sent now."


def listing(workspace: Workspace) -> list[str]:
    """A glance, which takes no longer in a huge folder."""
    names: list[str] = []
    folders = [workspace.root]
    while folders and len(names) <= MAX_ROWS:
        with contextlib.suppress(OSError), os.scandir(folders.pop(0)) as entries:
            first = itertools.islice(entries, MAX_ROWS + 1)
            for entry in sorted(first, key=lambda entry: entry.name):
                if not entry.is_dir(follow_symlinks=False):
                    names.append(one_line(entry.path.removeprefix(f"{workspace.root}{os.sep}")))
                elif not entry.name.startswith("."):
                    folders.append(Path(entry))
    return names or ["(empty)"]


def screen(beat: Beat, width: int, height: int, keys: str) -> Group:
    """The whole loop always shows. The history and the files get all the room that is left."""
    step = beat.step
    lines = [
        Text(f"> {line.plain} ", MARK) if number == step.line else Text.assemble("  ", line)
        for number, line in enumerate(highlighted_loop(), 1)
    ]
    said = textwrap.wrap(one_line(beat.refusal), width) or [step.said]
    style = "bold red" if beat.refusal else "bold"
    noted = textwrap.wrap(one_line(beat.note), width)
    footer = [Text(line, "italic") for line in noted]
    footer += [*(Text(line, style) for line in said), Text(keys, "dim")]
    rows = min(height - len(lines) - len(footer) - 4, MAX_ROWS)  # Each box has two borders.
    below = [history_and_files(beat, rows)] if rows > 0 else []
    return Group(views.box(lines, f"the loop: {step.title}", "blue"), *below, cropped(*footer))


def json_screen(beat: Beat, width: int, height: int) -> Group:
    lines = wire.on_one_screen(beat.json, width - 4, height - 3)
    keys = cropped(Text("j: back to the loop  Space: next", "dim"))
    return Group(views.box(lines, f"what is new, as JSON: {beat.step.title}", "blue"), keys)


def history_and_files(beat: Beat, rows: int) -> Table:
    def padded(lines: list[Text]) -> list[Text]:
        return lines + [Text()] * (rows - len(lines))

    messages = beat.step.history
    history = [Text(row) for row in history_rows(messages, rows)]
    if history:
        history[-1].stylize("bold")
    files = [*beat.files[: rows - 1], "..."] if len(beat.files) > rows else beat.files
    table = Table.grid(expand=True)
    table.add_column(ratio=3)
    table.add_column(ratio=1, min_width=16)
    table.add_row(
        views.box(padded(history), f"history: {count(len(messages), 'message')}", "magenta"),
        views.box(padded([*map(Text, files)]), "files", "green"),
    )
    return table


def history_rows(messages: list[Json], room: int) -> list[str]:
    """Oldest first. If they don't all fit, we keep the newest and the turn's prompt."""
    rows: list[str] = []
    for index in reversed(range(len(messages))):
        rows[:0] = views.rows(messages, index)
        if len(rows) > room:
            break
    if len(rows) <= room or room < 4:
        return rows[-room:]
    newest = rows[1 - room :]
    prompts = (i for i in reversed(range(len(messages))) if is_prompt(messages[i]))
    prompt = views.rows(messages, next(prompts, 0))[-1:]
    return ["    ...", *newest] if set(prompt) <= set(newest) else [*prompt, "    ...", *newest[1:]]


def is_prompt(message: Json) -> bool:
    return message["role"] == "user" and all(block["type"] == "text" for block in blocks(message))


@functools.cache
def highlighted_loop() -> list[Text]:
    return list(Syntax("", "python", theme=CODE).highlight(loop_source()).split("\n"))
