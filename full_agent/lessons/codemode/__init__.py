"""The command `full-agent codemode`. The lesson itself starts in lesson.py."""

import json
from argparse import ArgumentParser, Namespace

from full_agent.events import AgentError
from full_agent.lessons.codemode.lesson import LOG_LEVEL, MAX_ITERATIONS, TIMEOUT, codemode
from full_agent.lessons.lab.flags import add_number, add_output, add_sandbox, new_parser, start
from full_agent.lessons.mcp_chat import add_server
from full_agent.options.flags import FILE

__all__ = ["codemode"]


def main(command: Namespace) -> bool:
    flags = parser().parse_args(command.words)
    if flags.config:
        flags = parser().parse_args([*configured(flags), *command.words])
    return start(codemode, flags, mcp_headers=flags.mcp_header or []).ok


def parser() -> ArgumentParser:
    new = new_parser("codemode")
    add_server(new)
    new.add_argument("--issue-title", metavar="TEXT", help="the task")
    new.add_argument("--issue-body", metavar="TEXT", help="its details")
    new.add_argument("--issue-url", metavar="URL", help="or a public GitHub issue")
    new.add_argument("--repo", help="owner/name, a git URL or a path, to work on a clone of")
    new.add_argument("--lib-path", **FILE, help="your own LIB.py")
    new.add_argument("--execute", action="store_true", help="run programs, and allow their calls")
    add_number(new, "--max-iterations", MAX_ITERATIONS, "requests")
    new.add_argument("--instance-id", metavar="NAME", help="the run's folder (a timestamp)")
    new.add_argument("--config", **FILE, help="these options as JSON; flags win")
    levels = ["DEBUG", "INFO", "WARNING", "ERROR"]
    about = f"of server.log ({LOG_LEVEL})"
    new.add_argument("--log-level", type=str.upper, choices=levels, default=LOG_LEVEL, help=about)
    add_output(new, "the programs")
    add_sandbox(new, TIMEOUT)
    return new


def configured(flags: Namespace) -> list[str]:
    """A --config file as flags, so that the same checks apply. Typed ones come later, and win."""
    try:
        options = json.loads(flags.config.read_bytes())
        options = {name.replace("-", "_"): value for name, value in options.items()}
    except (OSError, ValueError, AttributeError) as error:
        raise AgentError(
            f"Can't read {flags.config} ({error}). It must be a JSON object."
        ) from error
    for rivals in (["mcp_url", "mcp_command"], ["issue_url", "issue_title"]):
        if any(getattr(flags, name) for name in rivals):
            options |= dict.fromkeys(rivals)
    words = []
    for name, value in options.items():
        if name not in vars(flags) or isinstance(value, dict):
            raise AgentError(f"{flags.config} has a bad option {name}. See: full-agent codemode -h")
        flag = "--" + name.replace("_", "-")
        for item in value if isinstance(value, list) else [value]:
            if item is not None and item is not False:
                words.append(flag if item is True else f"{flag}={item}")
    return words
