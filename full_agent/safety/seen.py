"""Claude may replace a file only if it has seen the text that would be lost.

There is no list to keep up to date: what Claude has seen is what the history holds.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from full_agent.events import Json
from full_agent.safety import text_files
from full_agent.safety.history import blocks


class Readable(Protocol):
    """What we need of a Workspace."""

    max_bytes: int

    def resolve(self, path: str) -> Path: ...


def refuse_unseen(workspace: Readable, arguments: Json, history: list[Json]) -> None:
    path = arguments.get("path")
    if not isinstance(path, str) or not workspace.resolve(path).exists():
        return
    if not has_seen(workspace, path, history):
        raise ValueError(f"You have not seen {path} as it is now. Read it first.")


def has_seen(workspace: Readable, path: str, history: list[Json]) -> bool:
    # Not with read_file, or a recording would list this file as one that it holds.
    data = text_files.read(workspace.resolve(path), path, workspace.max_bytes)
    present = without_style(text_files.text_of(data, path))
    for call, result in calls_on(workspace, path, history):
        text = call["input"].get("content", result)
        if isinstance(text, str) and present == without_style(text):
            return True
        whole_file = call["name"] == "write_file" or call["input"].keys() == {"path"}
        if result is not None and call["name"] in ("read_file", "write_file") and whole_file:
            return False  # Claude works from this text now, whatever it saw earlier.
    return False


def without_style(text: str) -> str:
    """A BOM and Windows line ends that Claude wrote are not there when the file is read."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def calls_on(
    workspace: Readable, path: str, history: list[Json]
) -> Iterator[tuple[Json, str | None]]:
    """The calls on this file, newest first. One that failed, or is yet to end, has no result."""
    results: dict[str, str | None] = {}
    for block in (*reversed(blocks(message)) for message in reversed(history)):
        match block:
            case {"type": "tool_result", "tool_use_id": id}:
                results[id] = None if block.get("is_error") else block.get("content")
            case {"type": "tool_use", "id": id, "input": {"path": str(other)}}:
                with contextlib.suppress(ValueError):  # The wall may have refused that path.
                    if other == path or workspace.resolve(other) == workspace.resolve(path):
                        yield block, results.get(id)
