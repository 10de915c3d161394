"""What a recording holds, so that nobody shares a secret unawares."""

import posixpath
import re
from collections.abc import Iterator

from full_agent.console.views import innermost
from full_agent.events import Change, Event, Read, ToolResult
from full_agent.recording.entries import Entry, File, Prompt, TurnOver
from full_agent.recording.log import Log


def what_it_holds(log: Log) -> str:
    names = files_in(log)
    return f"It holds text from: {', '.join(names)}." if names else ""


def files_in(log: Log) -> list[str]:
    return sorted({posixpath.normpath(name) for entry in log for name in named_by(entry)})


def named_by(entry: Entry) -> list[str]:
    match innermost(entry) if isinstance(entry, Event) else entry:
        case File(name=name) | Read(name=name) | Change(name=name):
            return [name]
        # A tool may go around the workspace, which then can't tell us what it read.
        case ToolResult(call, content, is_error=False) if call.name == "search":
            return re.findall(r"(?m)^(.+?):\d+: ", content)
        case ToolResult(call, is_error=False) if call.name != "list_files" and "path" in call.input:
            return [str(call.input["path"])]
    return []


def without_taken_back(log: Log) -> tuple[Log, int]:
    """The chat without the turns that were undone or cleared, and how many those are."""
    commands: dict[int, str] = {}  # Of each turn, by its number.
    undoable: list[int] = []
    dropped: set[int] = set()
    clears = [0]  # The turns of those that stand. Each drops all that came before it.
    for number, entry in numbered(log):
        if isinstance(entry, Prompt):
            commands[number] = entry.command
            clears += [number] if entry.command == "/clear" else []
        elif isinstance(entry, TurnOver) and entry.undoable:
            undoable.append(number)
        elif isinstance(entry, TurnOver) and commands[number] == "/undo" and undoable:
            undone = undoable.pop()
            dropped.update(range(undone, number + 1))  # A /cost in between has its history too.
            if undone == clears[-1]:
                clears.pop()
    dropped.update(range(1, clears[-1] + 1))
    kept = (
        Log(entry for number, entry in numbered(log) if number not in dropped) if dropped else log
    )
    return kept, sum(commands[number] in ("", "/compact") for number in dropped)


def numbered(log: Log) -> Iterator[tuple[int, Entry]]:
    """Each entry, with the number of its turn."""
    number = 0
    for entry in log:
        number += isinstance(entry, Prompt)
        yield number, entry
