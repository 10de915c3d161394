"""A tool is a description for Claude and a function for us."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from typing import Any

from full_agent.events import Json, Nested, ToolCall, ToolResult
from full_agent.safety.results import as_text, describe, wrong_types
from full_agent.safety.seen import refuse_unseen
from full_agent.safety.stream import refuse_broken_json
from full_agent.workspace import Workspace

PATH = {"type": "string", "description": "Relative to the workspace."}


@dataclass(frozen=True)
class Tool:
    """`function` gets the call's input as keywords. It refuses a call by raising ValueError."""

    name: str
    description: str
    input_schema: Json
    function: Callable[..., Any]
    # Runs before `function`, with the call's input and the history. It too may raise ValueError.
    check: Callable[[Json, list[Json]], None] | None = None
    # For a sub-agent: `function` also gets the calling `agent`, and yields Nested events.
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
) -> Generator[Nested, None, ToolResult]:
    """A failure is a result too: Claude reads it and tries something else."""
    hint = ""  # If the call fails, this tells Claude which arguments had the wrong type.
    try:
        tool = find(tools, call.name)
        refuse_broken_json(call)
        hint = wrong_types(tool.input_schema, call.input)
        if tool.check:
            tool.check(call.input, history)
        if tool.runs_agent:
            output = yield from tool.function(agent=agent, **call.input)
        else:
            output = tool.function(**call.input)
        return ToolResult(call, as_text(output), is_error=False)
    except (Exception, SystemExit) as error:  # Not even sys.exit() in a tool ends the chat.
        return ToolResult(call, as_text(describe(error, hint)), is_error=True)


def find(tools: list[Tool], name: str) -> Tool:
    by_name = {tool.name: tool for tool in tools}
    if name not in by_name:
        raise ValueError(f"There is no tool {name}. Use one of: {', '.join(by_name)}.")
    return by_name[name]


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
        check=partial(refuse_unseen, workspace),  # Else a write could lose an edit of yours.
    )
    list_files = Tool(
        name="list_files",
        description="List one folder, by default the workspace. Folders end in /.",
        input_schema={"type": "object", "properties": {"path": PATH}},
        function=workspace.list_files,
    )
    return [read_file, write_file, list_files]
