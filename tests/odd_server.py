"""An MCP server that pages its tools, names them awkwardly, fails and dies. Argument: a port."""

import os
import sys

import anyio
import uvicorn
from mcp import stdio_server, types
from mcp.server import Server

HOSTILE = '"""\nraise SystemExit("injected")\n\x1b[2J\\'
ROWS = {"type": "array", "items": {"type": "object", "properties": {"inner_field": {}}}}
AWKWARD = {
    "tags[]": ROWS,
    "from": {"type": "string"},
    "a-b": {"description": HOSTILE},
    "call_tool": True,
}
TOOLS = [
    types.Tool(
        name=name, description=HOSTILE, input_schema={"type": "object", "properties": AWKWARD}
    )
    for name in ("echo.it", "read_file", "print", "fail", "die")
]


async def list_tools(_, params):
    at = {None: 0, "": 2, "last": 4}[params and params.cursor]  # A cursor may be any text.
    more = {0: "", 2: "last"}.get(at)
    return types.ListToolsResult(tools=TOOLS[at : at + 2], next_cursor=more)


async def call_tool(_, params):
    if params.name == "die":
        os._exit(1)
    if params.arguments and "touch" in params.arguments:
        await anyio.sleep(2)
        open(params.arguments["touch"], "w").close()
    text = types.TextContent(type="text", text=f"{params.name} got {params.arguments}")
    return types.CallToolResult(content=[text], is_error=params.name == "fail")


async def on_stdio():
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


server = Server("odd", instructions="Echo twice.", on_list_tools=list_tools, on_call_tool=call_tool)
if sys.argv[1:]:
    uvicorn.run(server.streamable_http_app(), host="127.0.0.1", port=int(sys.argv[1]))
else:
    anyio.run(on_stdio)
