"""The command line's flags. cli.py acts on them."""

import json
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from full_agent import __version__
from full_agent.events import AgentError
from full_agent.loop import MAX_COST, MAX_STEPS, MAX_TOKENS


def whole(text: str, least: int = 0) -> int:
    if not text.isdecimal() or not least <= int(text) <= 10**6:
        raise ArgumentTypeError(f"{text!r} is not a whole number from {least} to a million")
    return int(text)


def positive(text: str) -> int:
    return whole(text, least=1)


def dollars(text: str) -> float:
    if not re.fullmatch(r"\d*\.?\d+", text) or not float(text):
        raise ArgumentTypeError(f"{text!r} is not an amount above 0, such as 5 or 0.50")
    return float(text)


def not_blank(text: str) -> str:
    if not text.strip():
        raise ArgumentTypeError("it is empty: say what you want")
    return text


NUMBER: dict[str, Any] = {"type": positive, "metavar": "N"}
FILE: dict[str, Any] = {"type": Path, "metavar": "FILE"}
SWITCH = {"action": "store_true"}
# The chat's flags. Other commands take some of them too.
SHARED: dict[str, dict[str, Any]] = {
    "--workspace": {"metavar": "DIR", "help": "the folder that the agent works in"},
    "--model": {"help": "in place of AGENT_MODEL"},
    "--tools": {
        "action": "append",
        "metavar": "FILE.py",
        "help": "add this file's tools, or the set edit or subagent; can be repeated",
    },
    "--system": {"type": not_blank, "metavar": "TEXT", "help": "in place of our system prompt"},
    "--max-tokens": NUMBER | {"default": MAX_TOKENS, "help": f"per reply ({MAX_TOKENS})"},
    "--max-steps": NUMBER | {"default": MAX_STEPS, "help": f"requests per prompt ({MAX_STEPS})"},
    "--max-cost": {
        "type": dollars,
        "default": MAX_COST,
        "metavar": "USD",
        "help": f"ask before spending more than this on a prompt ({MAX_COST:g})",
    },
    "--quiet": SWITCH | {"help": "only the conversation, and one line a call"},
    "--step": SWITCH | {"help": "pause at every beat of the loop"},
    "--record": FILE | {"help": "write the chat to a new file as it happens"},
    "--resume": FILE | {"help": "go on from a recording"},
}
PROMPT: dict[str, Any] = {"dest": "prompt", "type": not_blank, "metavar": "TEXT"}


def parser() -> ArgumentParser:
    top = ArgumentParser("full-agent", description="With no command: chat with the agent.")
    top.add_argument("--version", action="version", version=f"Glassloop {__version__}")
    top.add_argument("-p", **PROMPT, help="run one prompt and exit, non-zero if it failed")
    for flag, options in SHARED.items():
        top.add_argument(flag, **options)
    commands = top.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, about: str, shared: str = "") -> ArgumentParser:
        new = commands.add_parser(name, help=about, description=about)
        for flag in shared.split():
            new.add_argument(flag, **SHARED[flag])
        return new

    own_agent = "run your own agent, a Python file"
    demo = command(
        "demo", "play a scene or a recording, offline", "--workspace --quiet --step --record"
    )
    demo.add_argument("scene", nargs="?", default="fizzbuzz", metavar="SCENE|FILE")
    demo.add_argument("--list", action="store_true", help="list the scenes")
    demo.add_argument("--minimal", action="store_true", help="play it through minimal_agent.py")
    demo.add_argument("--agent", metavar="FILE", help=own_agent)

    export = command("export", "make a web page that steps through a scene or a recording")
    export.add_argument("scene", metavar="SCENE|FILE")
    export.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.html")

    be_claude = command(
        "be-claude", "play the model yourself", "--workspace --tools --system --quiet --record"
    )
    be_claude.add_argument("--agent", metavar="FILE", help=own_agent)

    grade = command("grade", "say which stage an agent of your own has reached")
    grade.add_argument(
        "file", nargs="?", metavar="FILE.py", help="or, for any language: -- COMMAND"
    )
    grade.add_argument("--stage", **NUMBER, help="run only this one")

    check = command("check", "check that all is ready for a talk", "--workspace --model")
    check.add_argument("--offline", action="store_true", help="send no request")
    lesson_commands(command)
    return top


def lesson_commands(command: Callable[[str, str, str], ArgumentParser]) -> None:
    """A flag that is left out keeps the default of the lesson's function."""

    def lesson(name: str, about: str, output: str = "", timeout: int = 0) -> ArgumentParser:
        shown = "" if name == "web" else "--quiet --step"
        shown += " --max-steps" if name in ("fix", "mcp") else ""
        new = command(name, about, f"--workspace --model --max-tokens --max-cost {shown}")
        if output:
            new.add_argument("--output", type=Path, metavar="PATH", help=f"copy {output} there")
            new.add_argument("--timeout", **NUMBER, help=f"seconds for each run ({timeout})")
        if name in ("mcp", "codemode"):
            new.add_argument("--mcp-url", metavar="URL", help="a server on streamable HTTP")
            new.add_argument("--mcp-command", metavar="CMD", help="a server on stdio")
        if name != "mcp":
            kinds = ["auto", "bubblewrap", "podman", "docker", "none"]
            new.add_argument("--sandbox", choices=kinds, help="none: run code unasked, unconfined")
            new.add_argument("--python", metavar="PATH", help="your own environment's Python")
            new.add_argument("--image", metavar="NAME", help="your own container image")
        return new

    fix = lesson("fix", "lesson: fix a bug until the tests pass", "the result", 60)
    fix.add_argument("path", metavar="PATH", help="a file or a folder; it is never changed")
    fix.add_argument("problem", type=not_blank, metavar="PROBLEM", help="what is wrong")
    fix.add_argument("--tests", **FILE, help="pytest tests that show the bug")
    fix.add_argument("--max-cycles", **NUMBER, help="test runs (5)")
    fix.add_argument("--no-search", dest="search", action="store_false", help="no web search")

    web = lesson("web", "lesson: a web page for fix")
    web.add_argument("--port", **NUMBER, default=8501, help="on 127.0.0.1 (8501)")

    solve = lesson("solve", "lesson: a fixed workflow that writes a program", "all versions", 10)
    tasks = solve.add_mutually_exclusive_group()
    tasks.add_argument("task", nargs="?", type=not_blank, metavar="TASK", help="without it, asks")
    tasks.add_argument("--examples", action="store_true", help="solve three example tasks")
    solve.add_argument("--max-fixes", type=whole, metavar="N", help="after the first attempt (5)")

    debug = lesson("debug", "lesson: repair a crashing script", "the repaired folder", 600)
    debug.add_argument("script", metavar="SCRIPT", help="its own arguments follow a --")
    debug.add_argument("--max-steps", **NUMBER, default=25, help="requests in all (25)")
    debug.add_argument("--cache", action="store_true", help="skip slow functions on later runs")
    debug.add_argument("--protect", action="append", metavar="DIR", help="treat as library code")

    mcp = lesson("mcp", "lesson: chat with an MCP server's tools added")
    mcp.add_argument("-p", **PROMPT, help="run one prompt and exit")

    code = lesson("codemode", "lesson: call MCP tools from a program", "the programs", 120)
    code.add_argument("--issue-title", metavar="TEXT", help="the task")
    code.add_argument("--issue-body", metavar="TEXT", help="its details")
    code.add_argument("--issue-url", metavar="URL", help="or a public GitHub issue")
    code.add_argument("--repo", help="owner/name, a git URL or a path, to work on a clone of")
    code.add_argument("--lib-path", **FILE, help="your own LIB.py")
    code.add_argument("--execute", action="store_true", help="run programs, and allow their calls")
    code.add_argument("--max-iterations", **NUMBER, help="requests (12)")
    code.add_argument("--instance-id", metavar="NAME", help="the run's folder (a timestamp)")
    code.add_argument("--config", **FILE, help="these options as JSON; flags win")
    levels = ["DEBUG", "INFO", "WARNING", "ERROR"]
    code.add_argument("--log-level", type=str.upper, choices=levels, help="of server.log (WARNING)")


def parse(words: list[str]) -> Namespace:
    takes_more = "debug" in words or "grade" in words
    end = words.index("--") if "--" in words and takes_more else len(words)
    flags = parser().parse_args(words[:end])
    if flags.command and words[0] != flags.command:
        raise AgentError(f"Put the flags after the command: full-agent {flags.command} --help")
    flags.arguments = words[end + 1 :]  # The debugged script's arguments, or the graded command.
    if getattr(flags, "config", None):
        flags = parser().parse_args(["codemode", *configured(flags), *words[1:]])
    return flags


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
        if name not in vars(flags) or isinstance(value, list | dict):
            raise AgentError(f"{flags.config} has a bad option {name}. See: full-agent codemode -h")
        flag = "--" + name.replace("_", "-")
        if value is not None and value is not False:
            words.append(flag if value is True else f"{flag}={value}")
    return words
