"""An agent whose output shows on our screen, for `demo` and `be-claude`."""

import contextlib
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass

from full_agent.console.display import Display
from full_agent.console.step.steps import MINIMAL_AGENT
from full_agent.console.text import at_terminal, safe
from full_agent.events import AgentError, Reply
from full_agent.recording.write import Recorder
from full_agent.stage.api.inbox import Arrival
from full_agent.stage.copies.mirror import Mirror, carry
from full_agent.stage.copies.project import alone, open_project
from full_agent.stage.own_agent.habits import Habits, find_habits
from full_agent.stage.own_agent.runner import TIMEOUT, Runner
from full_agent.stage.own_agent.scripted_chat import ScriptedChat
from full_agent.stage.own_agent.tools import find_tools
from full_agent.tools import file_tools
from full_agent.workspace import Workspace


def habits_of(flags: Namespace, workspace: Workspace) -> Habits:
    """We try out the agent that the flags name. We already know how minimal_agent.py behaves."""
    if not (flags.agent or flags.arguments):
        tools = find_tools([tool.schema() for tool in file_tools(workspace)], [])
        project = alone(MINIMAL_AGENT, sys.executable)
        return Habits(project, ScriptedChat(TIMEOUT), tools, "workspace")
    project = open_project(flags.agent, flags.arguments)
    if at_terminal():
        print("Starting your agent...")
    return find_habits(project, flags.tool, flags.timeout)


@contextlib.contextmanager
def on_screen(habits: Habits, recorder: Recorder, prompts: list[str]) -> Iterator[OnScreen]:
    """Only an agent that reads all of its input first gets the `prompts` at once."""
    workspace = recorder.workspace
    display = recorder.display
    piped = prompts if habits.chat.piped else None
    with habits.project.copy() as copy:
        mirror = Mirror(workspace, Workspace(copy.folder / (habits.place or "workspace")))
        recorder.roots.append(mirror.copied.root)
        if habits.project.emptied:  # Otherwise a file might replace its source before it starts.
            mirror.update()
        elif (workspace.root / "AGENTS.md").is_file():  # It may read this one as it starts.
            carry("AGENTS.md", workspace, mirror.copied)
        with OnScreen(copy, piped, habits.chat.timeout, mirror=mirror, display=display) as runner:
            try:
                yield runner
            finally:
                mirror.update()


@dataclass(kw_only=True)
class OnScreen(Runner):
    mirror: Mirror
    display: Display
    shown: int = 0  # Characters.
    awaits_echo: bool = False  # Of a line that we have shown already.

    def meanwhile(self) -> None:
        output, printed = self.process.since(self.shown)
        if self.awaits_echo:
            if "\n" not in output:
                return
            output = output.partition("\n")[2]
        self.shown = printed
        self.awaits_echo = False
        self.display.console.out(safe(output.replace(f"{self.copy.folder}{os.sep}", "")), end="")

    def type(self, line: str) -> None:
        self.mirror.update()
        self.awaits_echo = self.process.echoes
        super().type(line)

    def answer(self, reply: Reply | AgentError) -> None:
        self.mirror.update()
        super().answer(reply)

    def wait(self, silence: float = 0) -> Arrival | None:
        arrival = super().wait(silence)
        self.mirror.update()
        return arrival
