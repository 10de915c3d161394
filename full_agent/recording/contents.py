"""What a recording holds, so that nobody shares a secret unawares."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from full_agent.console.views import innermost
from full_agent.events import Change, Event, Read, ToolResult
from full_agent.recording.entries import Entry, File, Prompt, TurnOver
from full_agent.recording.log import Log


def what_it_holds(log: Log) -> str:
    names = files_in(log)
    return f"It holds text from: {', '.join(names)}." if names else ""


def files_in(entries: Iterable[Entry]) -> list[str]:
    return sorted({posixpath.normpath(name) for entry in entries for name in named_by(entry)})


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


def taken_back(log: Log) -> dict[int, Prompt]:
    """The turns that were undone or cleared, and the commands that did it, by their numbers."""
    prompts: dict[int, Prompt] = {}
    undoable: list[int] = []
    undone: set[int] = set()
    since_undone: set[int] = set()  # A /cost before the /undo holds the undone messages too.
    for number, entry in numbered(log):
        match entry:
            case Prompt():
                prompts[number] = entry
            case TurnOver(undoable=True):
                undoable.append(number)
            case TurnOver() if prompts[number].command == "/undo" and undoable:
                undone.add(undoable[-1])
                since_undone.update(range(undoable.pop(), number + 1))
    clears = [n for n, prompt in prompts.items() if prompt.command == "/clear" and n not in undone]
    last_clear = max(clears, default=0)
    return {n: prompt for n, prompt in prompts.items() if n <= last_clear or n in since_undone}


def without(turns: dict[int, Prompt], log: Log) -> Iterator[Entry]:
    return (entry for number, entry in numbered(log) if number not in turns)


def count_asking(turns: dict[int, Prompt]) -> int:
    """How many of these turns ask the model. To the user, a /clear or an /undo is no turn."""
    return sum(prompt.command in ("", "/compact") for prompt in turns.values())


def numbered(log: Log) -> Iterator[tuple[int, Entry]]:
    """Each entry, with the number of its turn."""
    number = 0
    for entry in log:
        number += isinstance(entry, Prompt)
        yield number, entry
