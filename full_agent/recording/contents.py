"""What a recording holds, so that nobody shares a secret unawares."""

import posixpath
import re
from collections.abc import Iterable

from full_agent.console.views import innermost
from full_agent.events import Change, Event, Read, ToolResult
from full_agent.recording.entries import Entry, File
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
