"""MCP is no magic: tools/list becomes `tools`, and a tool_use becomes tools/call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

lazy from mcp import types

from full_agent.console.text import at_terminal, confirm, one_line, typed_answer
from full_agent.conversation import chat_with
from full_agent.events import AgentError, Json
from full_agent.lessons.lab import Lab
from full_agent.lessons.lab.editing import lesson_file_tools
from full_agent.lessons.lab.folders import start_run
from full_agent.lessons.mcp_chat.client import Address, Server, connect
from full_agent.lessons.mcp_chat.translation import flat_schema, free_name, with_plain_names
from full_agent.loop import MAX_STEPS, SYSTEM
from full_agent.tools import Tool
from full_agent.workspace import MAX_BYTES, Workspace

TWO_PLACES = (
    " Tools whose names start with mcp_ act on an MCP server, which may have other files. "
    'Only the others act on the workspace, which is {workspace}. To the server, "." is another '
    "folder, so give it full paths."
)


def mcp_chat(
    *,
    mcp_url: str | None = None,
    mcp_command: str | None = None,
    mcp_headers: Sequence[str] = (),
    mcp_env: Sequence[str] = (),
    allow: Sequence[str] = (),
    prompt: str | None = None,
    max_steps: int = MAX_STEPS,
    lab: Lab | None = None,
) -> bool:
    """The ordinary chat with a server's tools added. With a prompt, one turn of it."""
    lab = lab or Lab()
    address = Address(mcp_url, mcp_command, mcp_headers, mcp_env)
    where = f'To the server, "." is {Path.cwd()}.' if mcp_command else ""
    workspace = Workspace(lab.root)
    consent = Consent(lab.ask, set(allow), where)
    with connect(address, lab.display, start_run(lab, "mcp").root / "server.log") as server:
        tools = lesson_file_tools(workspace)
        lab.display.say("tools/list from the server becomes tools for Claude:")
        for listed in server.tools:
            name = free_name(f"mcp_{listed.name}", [tool.name for tool in tools])
            tools.append(as_tool(listed, name, server, consent))
            arguments = ", ".join(tools[-1].input_schema["properties"])
            lab.display.say(one_line(f"{listed.name} -> {name}({arguments})"), "cyan")
        if unknown := set(allow) - {listed.name for listed in server.tools}:
            raise AgentError(f"The server has no {min(unknown)}. --allow takes a name on the left.")
        system = SYSTEM + TWO_PLACES.format(workspace=workspace.root) + server.instructions
        agent = lab.agent(system, tools, max_steps)
        all_well = chat_with(lab.watchers, agent, workspace, prompt or None)
    if consent.refused and not at_terminal():
        flags = " ".join(f"--allow {name}" for name in sorted(consent.refused))
        lab.display.say(f"A call was refused. To allow it, pass: {flags}", "red")
        return False
    return all_well


def as_tool(listed: types.Tool, name: str, server: Server, consent: Consent) -> Tool:
    schema, their_names = with_plain_names(flat_schema(listed.input_schema))

    def function(**arguments: object) -> str:
        arguments = {their_names.get(key, key): value for key, value in arguments.items()}
        consent.require(listed.name, arguments)
        text = server.call(listed.name, arguments)
        return text[:MAX_BYTES] + ("\n(The rest is left out.)" if len(text) > MAX_BYTES else "")

    return Tool(name, f"On the MCP server: {listed.description or listed.name}", schema, function)


@dataclass
class Consent:
    ask: Callable[[str], bool]
    allowed: set[str]
    where: str
    refused: set[str] = field(default_factory=set)

    def require(self, name: str, arguments: Json) -> None:
        if name in self.allowed:
            return
        lines = [f"  {key!r}: {value!r}\n" for key, value in arguments.items()]
        whole_call = "".join(sorted(lines, key=len, reverse=True))  # Short ones stay on screen.
        warning = f"{name} runs outside the wall. {self.where}".strip()
        answer = self.answer(f"Claude calls {name}:\n{whole_call}{warning}\nAllow it?")
        if answer in ("a", "always"):
            self.allowed.add(name)
        elif answer not in ("y", "yes"):
            self.refused.add(name)
            raise ValueError("The user has not allowed this call.")

    def answer(self, question: str) -> str:
        if self.ask is confirm:
            return typed_answer(f"{question} [y: this once / a: always, for this tool / N] ")
        return "y" if self.ask(question) else "n"  # A program's own `ask` has only yes and no.
