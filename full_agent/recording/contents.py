"""Which files' text a recording holds, so that nobody shares a secret unawares."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from full_agent.events import ToolCall, ToolResult
from full_agent.recording.read import Result, Turn


def what_it_holds(turns: Sequence[Turn]) -> str:
    names = sorted({posixpath.normpath(name) for name in names_in(turns)})
    return f"It holds text from: {', '.join(names)}." if names else ""


def names_in(turns: Sequence[Turn]) -> Iterator[str]:
    for step in (*turn.steps for turn in turns):
        yield from step.files
        for call, result in zip(step.reply.calls, step.results, strict=False):
            yield from [*(result.changes or {}), *result.read, *named_by(call, result)]
        for event in step.nested:
            if isinstance(event, ToolResult):
                yield from named_by(event.call, event)


def named_by(call: ToolCall, result: Result | ToolResult) -> list[str]:
    """This also works for a tool that goes around the workspace, and for an old recording."""
    if result.is_error or call.name == "list_files":
        return []
    if call.name == "search":
        return re.findall(r"(?m)^(.+?):\d+: ", result.content)
    return [str(call.input["path"])] if "path" in call.input else []
