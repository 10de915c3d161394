"""The command line's flags. cli.py acts on them."""

import re
from argparse import REMAINDER, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from full_agent import __version__
from full_agent.console.budget import MAX_COST
from full_agent.events import AgentError
from full_agent.loop import MAX_STEPS, MAX_TOKENS, MAX_TOKENS_AT, SYSTEM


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
TOKENS_HELP = f"per reply ({MAX_TOKENS}, or {MAX_TOKENS_AT['max']} at the efforts xhigh and max)"
# The chat's flags. Other commands take some of them too.
SHARED: dict[str, dict[str, Any]] = {
    "--workspace": {"metavar": "DIR", "help": "the folder that the agent works in"},
    "--model": {"help": "in place of AGENT_MODEL"},
    "--effort": {
        "choices": ["low", "medium", "high", "xhigh", "max"],
        "help": "how much Claude thinks, which you pay for",
    },
    "--tools": {
        "action": "append",
        "default": [],
        "metavar": "FILE.py",
        "help": "add this file's tools, or our own edit or subagent; can be repeated",
    },
    "--system": {
        "type": not_blank,
        "default": SYSTEM,
        "metavar": "TEXT",
        "help": "in place of our system prompt",
    },
    "--max-tokens": NUMBER | {"help": TOKENS_HELP},
    "--max-steps": NUMBER | {"default": MAX_STEPS, "help": f"requests per prompt ({MAX_STEPS})"},
    "--max-cost": {
        "type": dollars,
        "default": MAX_COST,
        "metavar": "USD",
        "help": f"ask before spending more than this on a prompt or a lesson ({MAX_COST:g})",
    },
    "--quiet": SWITCH | {"help": "only the conversation, and one line a call"},
    "--step": SWITCH | {"help": "pause at each move of the loop"},
    "--record": FILE | {"help": "write the chat to a new file as it happens"},
    "--resume": FILE | {"help": "go on from a recording"},
}
PROMPT: dict[str, Any] = {"dest": "prompt", "type": not_blank, "metavar": "TEXT"}
ANY_LANGUAGE = "in Python or JavaScript; for any other language, end with: -- COMMAND"
OWN_AGENT: dict[str, Any] = {"metavar": "FILE", "help": f"run your own agent, {ANY_LANGUAGE}"}
LESSONS = {
    "fix": "lesson: fix a bug until the tests pass",
    "web": "lesson: a web page for fix",
    "solve": "lesson: a fixed workflow that writes a program",
    "debug": "lesson: repair a crashing script",
    "mcp": "lesson: chat with an MCP server's tools added",
    "codemode": "lesson: call MCP tools from a program",
}
LESSON_SCENES = LESSONS.keys() - {"web"}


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

    add_commands(command)
    for name, about in LESSONS.items():  # Each lesson reads its own flags.
        command(name, about).add_argument("words", nargs=REMAINDER)
    return top


def add_own_agent_flags(command: ArgumentParser) -> None:
    about = "which of its tools does what, as in read=fetch or write=save,where,what"
    command.add_argument("--tool", action="append", default=[], metavar="ROLE=NAME", help=about)
    command.add_argument("--timeout", **NUMBER, default=60, help="seconds that it may be busy (60)")


def add_commands(command: Callable[..., ArgumentParser]) -> None:
    about = "play a scene or a recording, offline"
    demo = command("demo", about, "--workspace --quiet --step --record")
    demo.add_argument("scene", nargs="?", metavar="SCENE|FILE")
    demo.add_argument("--list", action="store_true", help="list the scenes")
    demo.add_argument("--minimal", action="store_true", help="play it through minimal_agent.py")
    demo.add_argument("--agent", **OWN_AGENT)
    add_own_agent_flags(demo)

    talk = command("talk", "give a talk, with slides and scenes")
    talk.add_argument("deck", nargs="?", type=Path, metavar="DECK.md", help="in place of ours")
    talk.add_argument("--from", **NUMBER, dest="start", default=1, help="start at this slide")
    talk.add_argument("--notes", action="store_true", help="print the speaker's notes")
    talk.add_argument("--live", action="store_true", help="let a slide chat with a real model")

    export = command("export", "make a web page that steps through a scene or a recording")
    export.add_argument("scene", metavar="SCENE|FILE")
    export.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.html")

    shared = "--workspace --tools --system --quiet --record"
    be_claude = command("be-claude", "play the model yourself", shared)
    be_claude.add_argument("--agent", **OWN_AGENT)
    about = "wait for a program that you start yourself, on this port or on any"
    be_claude.add_argument("--listen", type=whole, nargs="?", const=0, metavar="PORT", help=about)
    add_own_agent_flags(be_claude)

    grade = command("grade", "say which stage an agent of your own has reached")
    grade.add_argument("file", nargs="?", metavar="FILE", help=f"your agent, {ANY_LANGUAGE}")
    add_own_agent_flags(grade)
    about = "1 is the walkthrough, and 2 is docs/part-two.md (1)"
    grade.add_argument("--part", type=int, choices=[1, 2], default=1, help=about)
    grade.add_argument("--stage", **NUMBER, help="run only this one")

    check = command("check", "check that all is ready for a talk", "--workspace --model")
    check.add_argument("--offline", action="store_true", help="send no request")


def parse(words: list[str]) -> Namespace:
    if words and words[0] in LESSONS:
        return Namespace(command=words[0], words=words[1:])
    ours, own_agents_command = split_at_dashes(words)
    flags = parser().parse_args(
        ours if words[:1] in (["grade"], ["demo"], ["be-claude"]) else words
    )
    if flags.command and words[0] != flags.command:
        raise AgentError(f"Put the flags after the command: full-agent {flags.command} --help")
    flags.arguments = own_agents_command
    return flags


def split_at_dashes(words: list[str]) -> tuple[list[str], list[str]]:
    """What follows a -- is for another program."""
    end = words.index("--") if "--" in words else len(words)
    return words[:end], words[end + 1 :]
