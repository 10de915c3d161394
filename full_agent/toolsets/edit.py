"""Tools for files too long to write out whole: search, read some lines, and edit in place."""

import contextlib
import json
import os
import re
import unicodedata
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from full_agent.tools import PATH, Tool
from full_agent.workspace import MAX_BYTES, Workspace

TEXT = {"type": "string"}
LINE = {"type": "integer"}
MAX_MATCHES = 100
MAX_SEARCHED = 500_000_000  # Bytes in a file. A search holds only one line of it at a time.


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
    )
    find = Tool(
        name="search",
        description="Find the lines that hold this exact text, in one file or below a folder. "
        "Skips hidden folders.",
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
        if names := invisible_difference(text, old):
            raise ValueError(f"old differs from {path} only in characters you can't see: {names}.")
        raise ValueError(f"old is not in {path}. Read the file, and copy the text exactly.")
    if text.find(old) != text.rfind(old):
        raise ValueError(
            f"old occurs more than once in {path}, at lines {lines_with(old, text)}. "
            "Add the lines around the one that you mean."
        )
    return workspace.write_file(path, text.replace(old, new))


def lines_with(old: str, text: str) -> str:
    """The lines on which it starts, such as "3, 17". Its matches may overlap."""
    starts = [found.start() for found in islice(re.finditer(f"(?={re.escape(old)})", text), 11)]
    numbers = [str(text.count("\n", 0, start) + 1) for start in starts]
    return ", ".join(numbers[:10]) + (" and more" if numbers[10:] else "")


def invisible_difference(text: str, old: str) -> str:
    """If `old` is there but for spaces and invisible characters, the names of the odd ones."""
    places = [at for at, character in enumerate(text) if is_visible(character)]
    wanted = "".join(filter(is_visible, old))
    start = "".join(text[at] for at in places).find(wanted)
    if not wanted or start < 0:
        return ""
    line_start = text.rfind("\n", 0, places[start]) + 1
    line_end = (text + "\n").find("\n", places[start + len(wanted) - 1])
    odd = {c for c in set(text[line_start:line_end]) ^ set(old) if not is_visible(c)} - set(" \n")
    return ", ".join(f"U+{ord(c):04X} {unicodedata.name(c, '')}".strip() for c in sorted(odd))


def is_visible(character: str) -> bool:
    return character.isprintable() and character != " "


def search(workspace: Workspace, text: str, path: str = ".") -> str:
    skipped: list[str] = []
    matches = matches_below(workspace, path, text, skipped)
    found = list(islice(matches, MAX_MATCHES + 1)) or ["(no match)"]
    if len(found) > MAX_MATCHES:
        found[-1] = "(There are more. Search for a longer text, or in one folder.)"
    if skipped:
        names = ", ".join(skipped[:20]) + (f" and {len(skipped) - 20} more" if skipped[20:] else "")
        found.append(f"(Skipped, as they are too large or not UTF-8 text: {names})")
    return "\n".join(found)


def matches_below(workspace: Workspace, path: str, text: str, skipped: list[str]) -> Iterator[str]:
    for name in names_below(workspace, path):
        try:  # Not with read_file, or a recording would list each file as one that it holds.
            yield from (f"{name}:{match}" for match in matches_in(workspace.resolve(name), text))
        except OSError, ValueError:
            skipped.append(name)


def matches_in(file: Path, text: str) -> Iterator[str]:
    if not file.is_file() or file.stat().st_size > MAX_SEARCHED:
        raise ValueError("This is not a file that we search.")
    with file.open("rb") as data:
        encoding = json.detect_encoding(data.read(4))
    errors = "replace" if text.isascii() else "strict"  # A stray byte can't hide an ASCII text.
    with file.open(encoding=encoding, errors=errors, newline="\n") as lines:
        if "\0" in lines.read(8000):  # Only the start counts: a crash can leave NUL in a log.
            raise ValueError("This is not text.")
        lines.seek(0)
        for number, line in enumerate(lines, 1):
            if text in line:
                yield f"{number}: {around(text, line.rstrip('\r\n'))}"


def around(text: str, line: str) -> str:
    """Of a long line, the 200 characters in which the text is."""
    start = min(line.find(text) - 100, len(line) - 200)
    return line[max(start, 0) :][:200]


def names_below(workspace: Workspace, path: str) -> Iterator[str]:
    top = workspace.find(path)
    top.stat()  # If there is no such path, Claude is told so.
    if not top.is_dir():
        yield workspace.name(path)
    for folder, folders, files in os.walk(top):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for file in sorted(files):
            with contextlib.suppress(ValueError):  # The wall refuses it.
                yield workspace.name(os.path.join(folder, file))
