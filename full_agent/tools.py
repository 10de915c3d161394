"""A tool is a description for Claude and a function for us."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import partial

from full_agent.events import INVALID_INPUT, Json, ToolCall
from full_agent.seen import refuse_unseen
from full_agent.workspace import Workspace

PATH = {"type": "string", "description": "Relative to the workspace."}


@dataclass(frozen=True)
class Tool:
    """`function` gets the call's input as keywords. It refuses a call by raising ValueError."""

    name: str
    description: str
    input_schema: Json
    function: Callable[..., object]
    # Runs first, with the call's input and the history. It too refuses by raising ValueError.
    check: Callable[[Json, list[Json]], None] | None = None

    def schema(self) -> Json:
        """All that Claude ever learns of this tool."""
        return {
            "name": self.name,
            "description": self.description,
            "input_schema": self.input_schema,
        }


def run_tool(tools: list[Tool], call: ToolCall, history: list[Json]) -> tuple[str, bool]:
    """The result, and whether it is an error. Claude reads an error and tries something else."""
    by_name = {tool.name: tool for tool in tools}
    if not (tool := by_name.get(call.name)):
        return f"There is no tool {call.name}. Use one of: {', '.join(by_name)}.", True
    if INVALID_INPUT in call.input:
        return "The input is not a whole JSON object. Send one that fits the input_schema.", True
    try:
        if tool.check:
            tool.check(call.input, history)
        return str(awaited(tool.function(**call.input))), False
    except (OSError, ValueError) as error:  # An OSError's full text would name a local path.
        return getattr(error, "strerror", "") or str(error) or "Refused.", True
    except Exception as error:
        return f"{type(error).__name__}: {error}. Check the tool's input_schema.", True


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
