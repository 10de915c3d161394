"""A connection to an MCP server. Its package is async, so it runs behind a blocking portal."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from full_agent.console.display import Display
from full_agent.console.text import one_line, signature
from full_agent.events import AgentError, Json

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal
    from mcp import Client, types

TIMEOUT = 120
MAX_TOOLS = 1000


@dataclass
class Server:
    portal: BlockingPortal
    client: Client
    display: Display
    tools: list[types.Tool]

    def call(self, name: str, arguments: Json) -> str:
        self.display.say(f"  MCP tools/call {signature(name, arguments):.62}", "cyan")
        try:
            result = self.portal.call(self.client.call_tool, name, arguments)
        except Exception as error:
            raise ValueError(f"The MCP server gave no result: {cause(error)}") from error
        parts = [getattr(block, "text", f"({block.type} left out)") for block in result.content]
        text = "\n".join(parts) if parts else json.dumps(result.structured_content or "")
        if result.is_error:
            raise ValueError(text)
        return text


@contextlib.contextmanager
def connect(
    url: str | None, command: str | None, display: Display, log: Path, level: str = "WARNING"
) -> Iterator[Server]:
    # These are an extra, which listing the scenes must not need.
    from anyio.from_thread import start_blocking_portal
    from mcp import Client, StdioServerParameters, stdio_client

    if bool(url) == bool(command):
        raise AgentError("Name one server, with --mcp-url or --mcp-command.")
    display.say("Connecting to the MCP server. It runs outside the wall, with your rights.", "bold")
    with (
        log.open("a", encoding="utf-8") as file,
        logged(file, level),
        start_blocking_portal() as portal,
    ):
        stack = contextlib.ExitStack()
        try:
            if url:
                client = Client(url, read_timeout_seconds=TIMEOUT, keep_open_on_network_error=True)
            else:
                line = (command or "").replace(os.sep, "/")  # To shlex, a backslash is an escape.
                program, *arguments = shlex.split(line)
                process = stdio_client(StdioServerParameters(command=program, args=arguments), file)
                client = Client(process, read_timeout_seconds=TIMEOUT)
            stack.enter_context(portal.wrap_async_context_manager(client))
            tools = portal.call(list_tools, client)
        except Exception as error:
            problem = f"Could not reach the MCP server: {cause(error)}."
            raise AgentError(f"{problem} Check its URL or command, and {log}") from error
        else:
            yield Server(portal, client, display, tools)
        finally:
            with contextlib.suppress(Exception):  # A server that has died can't say goodbye.
                stack.close()


async def list_tools(client: Client) -> list[types.Tool]:
    tools: list[types.Tool] = []
    cursor = None
    for _ in range(MAX_TOOLS):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor) and len(tools) <= MAX_TOOLS:
            return tools
    raise ValueError(f"it lists over {MAX_TOOLS} tools")


@contextlib.contextmanager
def logged(file: TextIO, level: str) -> Iterator[None]:
    """The package would print tracebacks over the screen."""
    logger, handler = logging.getLogger("mcp"), logging.StreamHandler(file)
    logger.setLevel(level)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return one_line(str(error) or type(error).__name__)
