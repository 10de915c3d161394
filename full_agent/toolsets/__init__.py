"""What --tools loads: a file of the user's, or one of the two sets beside this one."""

import re
import runpy
import sys
import traceback
from pathlib import Path

from full_agent.events import AgentError
from full_agent.safety.results import own_frames
from full_agent.tools import Tool, file_tools
from full_agent.workspace import Workspace

SHIPPED = ["edit", "subagent"]


def with_tools(workspace: Workspace, names: list[str]) -> list[Tool]:
    """The three file tools and those of each set. A later tool replaces one of the same name."""
    tools = file_tools(workspace) + [*load(name, workspace) for name in names]
    return list({tool.name: tool for tool in tools}.values())


def load(name: str, workspace: Workspace) -> list[Tool]:
    file = Path(__file__).with_name(f"{name}.py") if name in SHIPPED else Path(name).expanduser()
    if not file.is_file():
        raise AgentError(f"There is no file {name}. Give --tools a Python file, edit or subagent.")
    if name not in SHIPPED:
        sys.path.append(str(file.resolve().parent))  # So that it can import its neighbours.
    try:
        function = runpy.run_path(str(file)).get("tools")
        tools = function(workspace) if callable(function) else None
    except (Exception, SystemExit) as error:
        raise AgentError(f"{name} failed:\n{own_traceback(error)}") from error
    if not isinstance(tools, list | tuple) or not all(isinstance(tool, Tool) for tool in tools):
        raise AgentError(f"{name} must define tools(workspace), which returns a list of Tool.")
    for tool in tools:
        check(tool, name)
    return list(tools)


def check(tool: Tool, file: str) -> None:
    """The API would refuse every request for these, and would not say which file is at fault."""
    if not re.fullmatch(r"(?a)[\w-]{1,128}", str(tool.name)):
        raise AgentError(f"{file}: the name {tool.name!r} may hold only letters, digits, _ and -.")
    if not isinstance(tool.input_schema, dict) or tool.input_schema.get("type") != "object":
        raise AgentError(f'{file}: the input_schema of {tool.name} needs "type": "object".')


def own_traceback(error: BaseException) -> str:
    lines = traceback.format_list(own_frames(error)) + traceback.format_exception_only(error)
    return "".join(lines).rstrip()
