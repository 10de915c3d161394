"""Tools for files too long to write out whole: search, read some lines, and edit in place."""

import contextlib
import os
from collections.abc import Iterator
from functools import partial
from itertools import islice

from full_agent.safety.seen import refuse_unread
from full_agent.tools import PATH, Tool
from full_agent.workspace import MAX_BYTES, Workspace

TEXT = {"type": "string"}
LINE = {"type": "integer"}
MAX_MATCHES = 100


def tools(workspace: Workspace, most: int = MAX_BYTES) -> list[Tool]:
    """A read gives at most `most` characters."""
    read = Tool(
        name="read_file",
        description="Read a text file, or only start_line to end_line, counted from 1.",
        input_schema={
            "type": "object",
            "properties": {"path": PATH, "start_line": LINE, "end_line": LINE},
            "required": ["path"],
        },
        function=partial(read_file, workspace, most),
    )
    edit = Tool(
        name="edit_file",
        description="Replace old with new in a file. old must occur exactly once.",
        input_schema={
            "type": "object",
            "properties": {"path": PATH, "old": TEXT, "new": TEXT},
            "required": ["path", "old", "new"],
        },
        function=partial(edit_file, workspace),
        check=partial(refuse_unread, workspace),
    )
    find = Tool(
        name="search",
        description="Find the lines that hold this exact text, in one file or below a folder. "
        "Skips hidden folders, and files that read_file would refuse.",
        input_schema={
            "type": "object",
            "properties": {"text": TEXT, "path": PATH},
            "required": ["text"],
        },
        function=partial(search, workspace),
    )
    return [read, edit, find]


def read_file(
    workspace: Workspace, most: int, path: str, start_line: int = 1, end_line: int | None = None
) -> str:
    text = workspace.read_file(path)
    lines = text.removesuffix("\n").split("\n")
    last = min(end_line or len(lines), len(lines))
    if not 1 <= start_line <= last:
        raise ValueError(f"{path} has lines 1 to {len(lines)}. Ask for some of those.")
    part = "\n".join(lines[start_line - 1 : last])
    if len(part) > most:
        part = part[:most].rsplit("\n", 1)[0]
        last = start_line + part.count("\n")
    elif (start_line, last) == (1, len(lines)):
        return text
    return f"[lines {start_line} to {last} of {len(lines)}]\n{part}"


def edit_file(workspace: Workspace, path: str, old: str, new: str) -> str:
    text = workspace.read_file(path)
    if not old or old not in text:
        raise ValueError(f"old is not in {path}. Read the file, and copy the text exactly.")
    if text.find(old) != text.rfind(old):
        raise ValueError(f"old occurs more than once in {path}. Add the lines around it.")
    return workspace.write_file(path, text.replace(old, new))


def search(workspace: Workspace, text: str, path: str = ".") -> str:
    lines = lines_below(workspace, path)
    matches = (f"{name}:{number}: {line[:200]}" for name, number, line in lines if text in line)
    found = list(islice(matches, MAX_MATCHES + 1))
    if len(found) > MAX_MATCHES:
        found[-1] = "(There are more. Search for a longer text, or in one folder.)"
    return "\n".join(found) or "(no match)"


def lines_below(workspace: Workspace, path: str) -> Iterator[tuple[str, int, str]]:
    top = workspace.resolve(path)
    if not top.is_dir():
        yield from numbered_lines(workspace, path)
    for folder, folders, files in os.walk(top):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for file in sorted(files):
            with contextlib.suppress(OSError, ValueError):  # The wall refuses it, or it is no text.
                yield from numbered_lines(workspace, os.path.join(folder, file))


def numbered_lines(workspace: Workspace, path: str) -> Iterator[tuple[str, int, str]]:
    name = workspace.name(path)
    for number, line in enumerate(workspace.read_file(path).split("\n"), 1):
        yield name, number, line
