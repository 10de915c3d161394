"""The command line's flags. cli.py acts on them."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

from full_agent import __version__
from full_agent.loop import MAX_STEPS, MAX_TOKENS


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def words(text: str) -> str:
    if not text.strip():
        raise ArgumentTypeError("it is empty: say what you want")
    return text


NUMBER = {"type": positive, "metavar": "N"}
FILE = {"type": Path, "metavar": "FILE"}
SWITCH = {"action": "store_true"}
# The chat's flags. Other commands take some of them too.
SHARED: dict[str, dict[str, Any]] = {
    "--workspace": {"metavar": "DIR", "help": "the only folder that the agent may touch"},
    "--model": {"help": "in place of AGENT_MODEL"},
    "--max-tokens": NUMBER | {"default": MAX_TOKENS, "help": f"per reply ({MAX_TOKENS})"},
    "--max-steps": NUMBER | {"default": MAX_STEPS, "help": f"requests per prompt ({MAX_STEPS})"},
    "--quiet": SWITCH | {"help": "only the conversation, and one line a call"},
    "--step": SWITCH | {"help": "pause at every beat of the loop"},
    "--record": FILE | {"help": "write the chat to a new file as it happens"},
    "--resume": FILE | {"help": "go on from a recording"},
}
PROMPT: dict[str, Any] = {"dest": "prompt", "type": words, "metavar": "TEXT"}


def parser() -> ArgumentParser:
    top = ArgumentParser("full-agent", description="With no command: chat with the agent.")
    top.add_argument("--version", action="version", version=f"Glassloop {__version__}")
    top.add_argument("-p", **PROMPT, help="run one prompt and exit, non-zero if it failed")
    for flag, options in SHARED.items():
        top.add_argument(flag, **options)
    commands = top.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, about: str, shared: str = "") -> ArgumentParser:
        new = commands.add_parser(name, help=about, description=about)
        for flag in shared.split():  # With no default here, it may also come before the command.
            new.add_argument(flag, **SHARED[flag]).default = SUPPRESS
        return new

    own_agent = "run your own copy of minimal_agent.py"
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

    be_claude = command("be-claude", "play the model yourself", "--workspace --quiet --record")
    be_claude.add_argument("--agent", metavar="FILE", help=own_agent)

    check = command("check", "check that all is ready for a talk", "--workspace --model")
    check.add_argument("--offline", action="store_true", help="send no request")
    return top
