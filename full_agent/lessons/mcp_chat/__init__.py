"""The command `full-agent mcp`. The lesson itself starts in lesson.py."""

from argparse import ArgumentParser, Namespace

from full_agent.lessons.lab.flags import new_parser, start
from full_agent.lessons.mcp_chat.lesson import mcp_chat
from full_agent.options.flags import PROMPT

__all__ = ["mcp_chat"]


def main(command: Namespace) -> bool:
    parser = new_parser("mcp", "--quiet --step --max-steps")
    add_server(parser)
    parser.add_argument("--allow", action="append", metavar="TOOL", help="don't ask about this one")
    parser.add_argument("-p", **PROMPT, help="run one prompt and exit")
    flags = parser.parse_args(command.words)
    return start(mcp_chat, flags, mcp_headers=flags.mcp_header or [])


def add_server(parser: ArgumentParser) -> None:
    parser.add_argument("--mcp-url", metavar="URL", help="a server on streamable HTTP")
    parser.add_argument("--mcp-command", metavar="CMD", help="a server on stdio")
    header = 'with --mcp-url, such as "Authorization: Bearer {MY_TOKEN}"'
    parser.add_argument("--mcp-header", action="append", metavar="TEXT", help=header)
    variable = "with --mcp-command: pass this variable of yours on to it"
    parser.add_argument("--mcp-env", action="append", metavar="NAME", help=variable)
