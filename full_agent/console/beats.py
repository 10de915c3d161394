"""A beat is the paused loop at one event: its line, the history and the files, on one screen."""

import contextlib
import functools
import inspect
import itertools
import os
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path
from types import FrameType

from rich.console import Group
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from full_agent.console import views, wire
from full_agent.console.markdown import CODE
from full_agent.console.text import count, cropped, one_line, signature
from full_agent.events import End, Event, Json, Nested, Reply, Request, ToolCall, ToolResult
from full_agent.history import tool_result
from full_agent.loop import Agent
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


def capture(
    frame: FrameType, event: Event, messages: list[Json], workspace: Workspace, new: Json
) -> Beat:
    # A reply is yielded just after it was appended. All else stands on the line that does the work.
    line = frame.f_lineno - 1 if isinstance(event, Reply) else frame.f_lineno
    beat = between_turns(*narrate(event), messages, workspace)
    return replace(beat, line=line, json=json_of(event, new), deniable=isinstance(event, ToolCall))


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
        case Nested(inner):
            return f"sub-agent's {narrate(inner)[0]}", f"Run: the sub-agent {in_sub_agent(inner)}"
    assert isinstance(event, End)
    return "end", "Return: the turn is over. The history waits for a prompt."


def in_sub_agent(event: Event) -> str:
    match event:
        case Request(body):
            return f"sends its own {count(len(body['messages']), 'message')}."
        case ToolResult(call):
            return f"has called {signature(call.name, call.input)}"
    return "has a reply. Our history stays as it is."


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
    source, first = highlighted()
    lines = [
        Text(f"> {line.plain} ", MARK) if number == beat.line else Text.assemble("  ", line)
        for number, line in enumerate(source, first)
    ]
    title = f"loop.py: {beat.title}"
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
def highlighted() -> tuple[list[Text], int]:
    """The body of the loop, and the number of its first line."""
    lines, first = inspect.getsourcelines(Agent.loop)
    body = textwrap.dedent("".join(lines[2:]))  # After the def and its docstring.
    return list(Syntax("", "python", theme=CODE).highlight(body).split("\n")), first + 2
