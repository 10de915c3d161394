"""File tools for files too long to send whole: reading some lines, and editing in place."""

from dataclasses import replace

from full_agent.tools import PATH, Tool, file_tools
from full_agent.workspace import MAX_BYTES, Workspace

TEXT = {"type": "string"}
LINE = {"type": "integer"}


def editing_tools(workspace: Workspace, most: int = MAX_BYTES) -> list[Tool]:
    """A read gives at most `most` characters."""

    def read_file(path: str, start_line: int = 1, end_line: int | None = None) -> str:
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

    def edit_file(path: str, old: str, new: str) -> str:
        text = workspace.read_file(path)
        if not old or old not in text:
            raise ValueError(f"old is not in {path}. Read the file, and copy the text exactly.")
        if text.find(old) != text.rfind(old):
            raise ValueError(f"old occurs more than once in {path}. Add the lines around it.")
        return workspace.write_file(path, text.replace(old, new))

    read = Tool(
        name="read_file",
        description="Read a text file, or only start_line to end_line, counted from 1.",
        input_schema={
            "type": "object",
            "properties": {"path": PATH, "start_line": LINE, "end_line": LINE},
            "required": ["path"],
        },
        function=read_file,
    )
    edit = Tool(
        name="edit_file",
        description="Replace old with new in a file. old must occur exactly once.",
        input_schema={
            "type": "object",
            "properties": {"path": PATH, "old": TEXT, "new": TEXT},
            "required": ["path", "old", "new"],
        },
        function=edit_file,
    )
    _, write, listing = file_tools(workspace)
    # A lesson works on a copy, so no write can lose the user's text.
    return [read, edit, replace(write, check=None), listing]
