"""A tool is a description for Claude and a function for us."""

import os
import traceback
from collections.abc import Callable, Coroutine, Generator
from dataclasses import dataclass
from functools import partial
from typing import Any

from full_agent.events import INVALID_INPUT, AgentError, Json, Nested, ToolCall
from full_agent.safety.seen import refuse_unseen
from full_agent.workspace import Workspace

PATH = {"type": "string", "description": "Relative to the workspace."}


@dataclass(frozen=True)
class Tool:
    """`function` gets the call's input as keywords. It refuses a call by raising ValueError."""

    name: str
    description: str
    input_schema: Json
    function: Callable[..., Any]
    # Runs first, with the call's input and the history. It too refuses by raising ValueError.
    check: Callable[[Json, list[Json]], None] | None = None
    # If so, `function` also gets the calling `agent`. It yields Nested events and returns a result.
    runs_agent: bool = False

    def schema(self) -> Json:
        """All that Claude ever learns of this tool."""
        return {
            "name": self.name,
            "description": self.description,
            "input_schema": self.input_schema,
        }


def run_tool(
    tools: list[Tool], call: ToolCall, history: list[Json], agent: object
) -> Generator[Nested, None, tuple[str, bool]]:
    """The result, and whether it is an error. Claude reads an error and tries something else."""
    by_name = {tool.name: tool for tool in tools}
    if not (tool := by_name.get(call.name)):
        return f"There is no tool {call.name}. Use one of: {', '.join(by_name)}.", True
    if INVALID_INPUT in call.input:
        return "The input is not a whole JSON object. Send one that fits the input_schema.", True
    try:
        if tool.check:
            tool.check(call.input, history)
        if tool.runs_agent:
            return str((yield from tool.function(agent=agent, **call.input))), False
        return str(awaited(tool.function(**call.input))), False
    except Exception as error:
        return describe(error), True


def describe(error: Exception) -> str:
    if isinstance(error, OSError | ValueError | AgentError):
        # An OSError's full text would name a local path.
        return getattr(error, "strerror", "") or str(error) or "Refused."
    problem = f"{type(error).__name__}: {error}"
    if frames := own_frames(error):  # A bug in a tool of the user's.
        return f"{problem} ({os.path.basename(frames[-1].filename)}, line {frames[-1].lineno})"
    return f"{problem}. Check the tool's input_schema."


def own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The part of a traceback that lies in the user's code: not in ours, nor in a library's."""
    others = (os.path.dirname(__file__), os.path.dirname(os.__file__), "<frozen")
    frames = traceback.extract_tb(error.__traceback__)
    return [
        f for f in frames if not f.filename.startswith(others) and "-packages" not in f.filename
    ]


def awaited(result: object) -> object:
    """Calling an `async def` function does none of its work."""
    if isinstance(result, Coroutine):
        import asyncio  # Slow to import, and seldom needed.

        return asyncio.run(result)
    return result


def file_tools(workspace: Workspace) -> list[Tool]:
    read_file = Tool(
        name="read_file",
        description="Read a text file.",
        input_schema={"type": "object", "properties": {"path": PATH}, "required": ["path"]},
        function=workspace.read_file,
    )
    write_file = Tool(
        name="write_file",
        description="Create a text file and its folders, or replace one that you have read.",
        input_schema={
            "type": "object",
            "properties": {"path": PATH, "content": {"type": "string"}},
            "required": ["path", "content"],
        },
        function=workspace.write_file,
        check=partial(refuse_unseen, workspace),
    )
    list_files = Tool(
        name="list_files",
        description="List one folder, by default the workspace. Folders end in /.",
        input_schema={"type": "object", "properties": {"path": PATH}},
        function=workspace.list_files,
    )
    return [read_file, write_file, list_files]
