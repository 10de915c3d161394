"""The file tools of a lesson that edits code."""

import os
from dataclasses import replace
from functools import partial

from full_agent.console.text import size
from full_agent.lessons.lab.folders import is_run
from full_agent.tools import Tool, file_tools
from full_agent.toolsets import edit
from full_agent.workspace import MAX_BYTES, Workspace

MAX_FILE = 5_000_000


def editing_tools(workspace: Workspace, most: int = MAX_BYTES) -> list[Tool]:
    """A lesson works on a copy, so no write can lose the user's text and none needs a check."""
    read_file, edit_file, _ = edit.tools(workspace, most)
    _, write_file, listing = lesson_file_tools(workspace)
    return [read_file, edit_file, replace(write_file, check=None), listing]


def lesson_file_tools(workspace: Workspace) -> list[Tool]:
    read_file, write_file, listing = file_tools(workspace)
    return [read_file, write_file, replace(listing, function=partial(list_files, workspace))]


def list_files(workspace: Workspace, path: str = ".") -> str:
    """With sizes, so that the model reads only a part of a long file, and without our own runs."""
    folder = workspace.resolve(path)
    lines = []
    for name in workspace.list_files(path).split("\n"):
        if os.path.isfile(folder / name):
            lines.append(f"{name} ({size((folder / name).lstat().st_size)})")
        elif not is_run(folder / name):
            lines.append(name)
    return "\n".join(lines) or "(empty)"
