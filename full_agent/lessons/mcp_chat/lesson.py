"""MCP is no magic: tools/list becomes `tools`, and a tool_use becomes tools/call."""

import re
from typing import TYPE_CHECKING

from full_agent.console.chat import Chat
from full_agent.console.prompt import converse
from full_agent.console.text import one_line, signature
from full_agent.lessons.lab.folders import start_run
from full_agent.lessons.lab.settings import Lab
from full_agent.lessons.mcp_chat.client import Server, connect
from full_agent.loop import MAX_STEPS, SYSTEM
from full_agent.tools import Tool, file_tools
from full_agent.workspace import MAX_BYTES, Workspace

if TYPE_CHECKING:
    from mcp import types


def mcp_chat(
    *,
    mcp_url: str | None = None,
    mcp_command: str | None = None,
    prompt: str | None = None,
    max_steps: int = MAX_STEPS,
    lab: Lab | None = None,
) -> bool:
    """The ordinary chat with a server's tools added. With a prompt, one turn of it."""
    lab = lab or Lab()
    workspace = Workspace(lab.root)
    log = start_run(lab, "mcp").root / "server.log"
    with connect(mcp_url, mcp_command, lab.display, log) as server:
        tools = file_tools(workspace)
        lab.display.say("tools/list from the server becomes tools for Claude:")
        for listed in server.tools:
            tools.append(as_tool(listed, free_name(listed.name, tools), server, lab))
            arguments = ", ".join(tools[-1].input_schema.get("properties", {}))
            lab.display.say(one_line(f"{listed.name} -> {tools[-1].name}({arguments})"), "cyan")
        chat = Chat(lab.agent(SYSTEM, tools, max_steps), workspace, lab.display)
        if prompt:
            return chat.enter(prompt)
        return converse(chat)


def as_tool(listed: "types.Tool", name: str, server: Server, lab: Lab) -> Tool:
    allowed = False

    def function(**arguments: object) -> str:
        nonlocal allowed
        call = signature(listed.name, arguments)
        allowed = allowed or lab.ask(f"{call} runs outside the wall. Allow this tool from now on?")
        if not allowed:
            raise ValueError("The user has not allowed this tool. They can, at a terminal.")
        text = server.call(listed.name, arguments)
        return text[:MAX_BYTES] + ("\n(The rest is left out.)" if len(text) > MAX_BYTES else "")

    # The API refuses a choice at a schema's root. The server still checks the arguments.
    schema = {k: v for k, v in listed.input_schema.items() if k not in ("anyOf", "oneOf", "allOf")}
    return Tool(name, listed.description or listed.name, schema | {"type": "object"}, function)


def free_name(name: str, tools: list[Tool]) -> str:
    """MCP allows names that the API refuses, and a server may have a read_file of its own."""
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:64] or "tool"
    return f"{name}_{len(tools)}" if any(tool.name == name for tool in tools) else name
