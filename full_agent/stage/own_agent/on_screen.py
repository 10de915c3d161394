"""An agent whose output shows on our screen, for `demo` and `be-claude`."""

import contextlib
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from full_agent.console.display import Display
from full_agent.console.step.steps import MINIMAL_AGENT
from full_agent.console.text import at_terminal, safe
from full_agent.events import AgentError
from full_agent.stage.own_agent.habits import Habits, find_habits
from full_agent.stage.own_agent.process import command_for
from full_agent.stage.own_agent.runner import TIMEOUT, Runner
from full_agent.stage.own_agent.scripted_chat import ScriptedChat
from full_agent.stage.own_agent.tools import find_tools
from full_agent.tools import file_tools
from full_agent.workspace import Workspace


def habits_of(flags: Namespace, workspace: Workspace) -> Habits:
    """Of the agent that the flags name. We need not try our own out."""
    if not (flags.agent or flags.arguments):
        chat = ScriptedChat([sys.executable, str(MINIMAL_AGENT)], workspace.root, TIMEOUT)
        tools = find_tools([tool.schema() for tool in file_tools(workspace)], [])
        return Habits(chat, tools, "workspace", answered=True)
    command = command_for(flags.agent, flags.arguments)
    if at_terminal():
        print("Starting your agent...")
    habits = find_habits(command, flags.tool, flags.timeout)
    if habits.answered and not habits.place and habits.tools.can("write"):
        raise AgentError(
            "Your agent works neither in its current folder nor in ./workspace, so it might write "
            "among your own files. Have it use one of those two."
        )
    return habits


@contextlib.contextmanager
def on_screen(
    habits: Habits, workspace: Workspace, display: Display, prompts: list[str]
) -> Iterator[Runner]:
    """Only an agent that reads all of its input first gets the `prompts` at once."""
    shown, typed = 0, 0

    def show_output() -> None:
        nonlocal shown, typed
        output = "".join(pieces := runner.process.pieces[shown:])
        if runner.typed > typed:  # We have shown that line already, so we leave its echo out.
            if "\n" not in output and runner.process.echoes:
                return
            output = output.partition("\n")[2] if runner.process.echoes else output
        shown, typed = shown + len(pieces), runner.typed
        display.console.out(safe(output), end="")

    chat, settings = habits.chat, {"AGENT_WORKSPACE": str(workspace.root)}
    with (
        start_folder(habits, workspace.root) as folder,
        Runner(
            chat.command,
            folder,
            prompts if chat.piped else None,
            chat.timeout,
            settings,
            show_output,
        ) as runner,
    ):
        yield runner


@contextlib.contextmanager
def start_folder(habits: Habits, workspace: Path) -> Iterator[Path]:
    """The workspace itself, or a folder that has no .env and in which it is ./workspace."""
    if habits.place == ".":
        yield workspace
    elif workspace.name == "workspace" and not workspace.with_name(".env").exists():
        yield workspace.parent
    else:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty:
            with contextlib.suppress(OSError):  # If links are forbidden, AGENT_WORKSPACE must do.
                Path(empty, "workspace").symlink_to(workspace, target_is_directory=True)
            yield Path(empty)
