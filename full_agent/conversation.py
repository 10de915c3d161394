"""The chat on a terminal, for the command and for a program of your own.

The console is imported only when it is used, so that the library loads without it.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from full_agent.events import Json
from full_agent.loop import MAX_COST, Agent
from full_agent.workspace import Workspace

if TYPE_CHECKING:
    from full_agent.console.display import Display


def chat(
    agent: Agent,
    workspace: Workspace,
    *,
    prompt: str | None = None,
    quiet: bool = False,
    step: bool = False,
    record: str | Path | None = None,
    max_cost: float = MAX_COST,
) -> bool:
    """Chat with your agent in the console. The options are those of the command."""
    display = new_display(quiet, step)
    display.budget.limit = max_cost
    watchers = list(workspace.watchers)
    try:
        return talk(agent, workspace, display, prompt, Path(record) if record else None)
    finally:
        workspace.watchers[:] = watchers


def new_display(quiet: bool, step: bool) -> "Display":
    from full_agent.console.display import Display
    from full_agent.console.step.stepper import Stepper
    from full_agent.console.text import need_terminal

    if step:
        need_terminal("--step")
    return Display(quiet=quiet, stepper=Stepper(on=step))


def talk(
    agent: Agent,
    workspace: Workspace,
    display: "Display",
    prompt: str | None,
    record: Path | None,
    resume: Path | None = None,
) -> bool:
    """Returns whether all went well."""
    from full_agent.console.prompt import converse
    from full_agent.recording.write import recorded_chat

    earlier = resumed(agent, display, resume) if resume else None
    chat, recorder = recorded_chat(agent, workspace, display, record, earlier)
    chat.commands["/save"] = recorder.save  # A replay lacks this: it must write nowhere else.
    try:
        if prompt is not None:
            all_well = chat.enter(prompt)
        else:
            where = str(workspace.root).removeprefix(os.getcwd() + os.sep)
            display.say(f"Model: {agent.model}. Workspace: {where}. Try /help.", "dim")
            all_well = converse(chat)
    finally:
        recorder.finish()
    return all_well and not recorder.failed


def resumed(agent: Agent, display: "Display", file: Path) -> list[Json]:
    """Give the agent a recording's history, and return the recording's lines."""
    from full_agent.recording import read as recording

    lines = recording.read(file, lambda warning: display.say(warning, "red"))
    agent.messages = recording.as_history(recording.as_scene(lines))
    agent.seen_from = len(agent.messages)
    display.say(f"Resumed {len(agent.messages)} messages. Files are as they are now.", "dim")
    return lines
