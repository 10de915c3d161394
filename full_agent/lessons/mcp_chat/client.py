"""A connection to an MCP server. Its package is async, so it runs behind a blocking portal."""

import contextlib
import logging
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

lazy import httpx2
lazy from anyio.from_thread import BlockingPortal, start_blocking_portal
lazy from mcp import Client, StdioServerParameters, stdio_client, types
lazy from mcp.client.streamable_http import streamable_http_client

from full_agent.console.display import Display
from full_agent.console.text import one_line, signature
from full_agent.events import AgentError, Json
from full_agent.lessons.mcp_chat.translation import text_of_result

TIMEOUT = 120
MAX_TOOLS = 1000
NEEDS_TOKEN = (
    "The MCP server answered 401: it wants a token, or refused yours. Put one in a variable, "
    'and pass --mcp-header "Authorization: Bearer {MY_TOKEN}".'
)


@dataclass(frozen=True)
class Address:
    """How to reach a server. Secrets are named here, and taken from the environment."""

    url: str | None
    command: str | None
    headers: Sequence[str] = ()  # Such as "Authorization: Bearer {MY_TOKEN}".
    variables: Sequence[str] = ()

    def __post_init__(self) -> None:
        if bool(self.url) == bool(self.command):
            raise AgentError("Name one server, with --mcp-url or --mcp-command.")
        if self.variables if self.url else self.headers:
            raise AgentError("--mcp-header goes with --mcp-url, and --mcp-env with --mcp-command.")


class Server:
    """No dataclass, since that would import mcp, which listing the scenes must not need."""

    def __init__(
        self, portal: BlockingPortal, client: Client, display: Display, tools: list[types.Tool]
    ) -> None:
        self.portal = portal
        self.client = client
        self.display = display
        self.tools = tools

    @property
    def instructions(self) -> str:
        words = self.client.instructions
        return f"\n\nThe MCP server says how to use it:\n{words[:10_000]}" if words else ""

    def call(self, name: str, arguments: Json) -> str:
        self.display.say(f"  MCP tools/call {signature(name, arguments):.62}", "cyan")
        running = self.portal.start_task_soon(self.client.call_tool, name, arguments)
        try:
            result = running.result()
        except Exception as error:
            raise ValueError(f"The MCP server gave no result: {cause(error)}") from error
        finally:
            running.cancel()  # After Ctrl-C, this tells the server to stop.
        text = text_of_result(result.model_dump(mode="json", exclude_none=True))
        if result.is_error:
            raise ValueError(text)
        return text


@contextlib.contextmanager
def connect(
    address: Address, display: Display, log: Path, level: str = "WARNING", cwd: Path | None = None
) -> Iterator[Server]:
    display.say("Connecting to the MCP server. It runs outside the wall, with your rights.", "bold")
    with log.open("a") as file, logged(file, level), start_blocking_portal() as portal:
        stack = contextlib.ExitStack()
        statuses = set[int]()
        try:
            transport = over_http(address, statuses) if address.url else started(address, cwd, file)
            client = Client(transport, read_timeout_seconds=TIMEOUT)
            stack.enter_context(portal.wrap_async_context_manager(client))
            tools = portal.call(list_tools, client)
        except AgentError, ModuleNotFoundError:
            raise
        except Exception as error:
            problem = f"Could not reach the MCP server: {cause(error)}."
            advice = f"{problem} Check its URL or command, and {log}"
            raise AgentError(NEEDS_TOKEN if 401 in statuses else advice) from error
        else:
            yield Server(portal, client, display, tools)
        finally:
            with contextlib.suppress(Exception):  # A server that has died can't say goodbye.
                stack.close()


def over_http(address: Address, statuses: set[int]) -> Any:
    """The package hides the status of a failed request, so `statuses` collects them."""

    async def note(response: httpx2.Response) -> None:
        statuses.add(response.status_code)

    headers = dict(map(as_header, address.headers))
    http = httpx2.AsyncClient(headers=headers, timeout=TIMEOUT, event_hooks={"response": [note]})
    url = str(address.url)
    return streamable_http_client(url, http_client=http, keep_open_on_network_error=True)


def as_header(template: str) -> tuple[str, str]:
    name, colon, value = template.partition(":")
    if not colon:
        raise AgentError('--mcp-header looks like "Authorization: Bearer {MY_TOKEN}".')
    return name.strip(), re.sub(r"\{(\w+)\}", lambda found: variable(found[1]), value).strip()


def variable(name: str) -> str:
    if not (value := os.getenv(name, "").strip()):
        raise AgentError(f"The variable {name.partition('=')[0]} is not set. Export it first.")
    return value


def started(address: Address, cwd: Path | None, log: TextIO) -> Any:
    # To shlex, a backslash is an escape.
    words = shlex.split(str(address.command).replace(os.sep, "/"))
    environment = {name: variable(name) for name in address.variables}
    if cwd:
        words = [os.path.abspath(word) if os.path.isfile(word) else word for word in words]
        environment = as_if_started_here(words, cwd) | environment
    parameters = StdioServerParameters(command=words[0], args=words[1:], env=environment, cwd=cwd)
    return stdio_client(parameters, log)


def as_if_started_here(words: list[str], cwd: Path) -> dict[str, str]:
    """A model can write to `cwd`, so Python must not import from there, nor git look above it."""
    folders = [os.path.dirname(word) for word in words if word.endswith(".py")] or [os.getcwd()]
    return {
        "PYTHONSAFEPATH": "1",
        "PYTHONPATH": os.pathsep.join(folders),
        "GIT_CEILING_DIRECTORIES": str(cwd.parent),
    }


async def list_tools(client: Client) -> list[types.Tool]:
    tools: dict[str, types.Tool] = {}
    cursors: list[str | None] = [None]
    while max(len(tools), len(cursors)) <= MAX_TOOLS:
        page = await client.list_tools(cursor=cursors[-1])
        tools |= {tool.name: tool for tool in page.tools}
        if page.next_cursor in cursors and len(tools) <= MAX_TOOLS:  # None, or we would go round.
            return list(tools.values())
        cursors.append(page.next_cursor)
    raise ValueError(f"it lists over {MAX_TOOLS} tools")


@contextlib.contextmanager
def logged(file: TextIO, level: str) -> Iterator[None]:
    """The package would print tracebacks over the screen."""
    logger = logging.getLogger("mcp")
    handler = logging.StreamHandler(file)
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
