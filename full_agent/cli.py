"""The command `full-agent`. This is the last of the seven files, which begin with events.py."""

import importlib
import sys
from argparse import Namespace

from full_agent.claude import default_model
from full_agent.console.terminal import errors_in_words
from full_agent.conversation import chat
from full_agent.loop import Agent
from full_agent.options.flags import LESSON_SCENES, parse
from full_agent.options.settings import open_settings
from full_agent.toolsets import with_tools

COMMANDS = {  # Each is the function `main` of a module, which is imported only when it is run.
    "demo": "stage.demo",
    "talk": "stage.talk",
    "export": "stage.handout",
    "be-claude": "stage.be_claude",
    "grade": "stage.grader",
    "check": "stage.check",
    "fix": "lessons.fix",
    "web": "lessons.fix.web",
    "solve": "lessons.solve",
    "debug": "lessons.debug",
    "mcp": "lessons.mcp_chat",
    "codemode": "lessons.codemode",
}


def main() -> None:
    with errors_in_words():  # In place of a traceback.
        flags = parse(sys.argv[1:])
        if flags.command:
            sys.exit(0 if run_command(flags) else 1)
        workspace = open_settings(flags.workspace)  # Also loads the key from .env.
        tools = with_tools(workspace, flags.tools)  # The three file tools, and any of your own.
        model = flags.model or default_model()
        agent = Agent(tools, flags.system, model, flags.max_tokens, flags.max_steps)
        agent.effort = flags.effort
        all_well = chat(
            agent,
            workspace,
            prompt=flags.prompt,
            quiet=flags.quiet,
            step=flags.step,
            record=flags.record,
            resume=flags.resume,
            max_cost=flags.max_cost,
        )
        sys.exit(0 if all_well else 1)


def run_command(flags: Namespace) -> bool:
    module = COMMANDS[flags.command]
    if flags.command == "demo" and (flags.list or flags.scene in LESSON_SCENES):
        module = "lessons.scenes"
    return bool(importlib.import_module(f"full_agent.{module}").main(flags))
