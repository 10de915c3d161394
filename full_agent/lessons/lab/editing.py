"""The file tools of a lesson that edits code."""

from dataclasses import replace

from full_agent.tools import Tool, file_tools
from full_agent.toolsets import edit
from full_agent.workspace import MAX_BYTES, Workspace

MAX_FILE = 5_000_000


def editing_tools(workspace: Workspace, most: int = MAX_BYTES) -> list[Tool]:
    """A lesson works on a copy, so no write can lose the user's text and none needs a check."""
    read_file, edit_file, _ = edit.tools(workspace, most)
    _, write_file, list_files = file_tools(workspace)
    return [replace(tool, check=None) for tool in (read_file, edit_file, write_file, list_files)]
