"""Read a line, run it, and hand each event to the watchers.

`Watchers.run` matters most. A typed line gets there from `chat`, through `Conversation.enter`.
"""

import sys
from collections.abc import Generator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from full_agent.console.budget import MAX_COST, Budget
from full_agent.console.commands import Commands
from full_agent.console.display import Display
from full_agent.console.keyboard import Keyboard
from full_agent.console.step.stepper import Stepper
from full_agent.console.terminal import restored_if_killed
from full_agent.console.text import at_terminal
from full_agent.console.undo import Journal
from full_agent.events import AgentError, Closed, End, Event, Watcher
from full_agent.loop import Agent
from full_agent.recording.read import resume_from
from full_agent.recording.write import Recorder
from full_agent.safety import ctrl_c
from full_agent.workspace import Workspace

MAX_PROMPT = 1_000_000


@dataclass
class Watchers:
    """Each is told of all that happens in a turn. By raising, it stops the turn."""

    display: Display = field(default_factory=Display)  # Draws.
    budget: Budget = field(default_factory=Budget)  # Asks before spending more.
    stepper: Stepper = field(default_factory=Stepper)  # With --step, waits for a key.
    others: list[Watcher] = field(default_factory=list)  # Such as the recorder.

    def run(self, agent: Agent, prompt: str, workspace: Workspace) -> Generator[Event]:
        """The same as agent.run, but watched."""
        watchers = [
            *self.others,  # First, so that no watcher below can keep an event from the recorder.
            self.budget.watch,
            self.display.draw,
            self.stepper.watcher(agent, workspace, self.display),
            self.display.animate,  # Last, once no other watcher has a question for the user.
        ]
        earlier = workspace.watchers
        workspace.watchers = earlier + watchers  # The workspace itself tells of reads and writes.
        ending = Closed()
        try:
            for event in agent.run(prompt):
                for watch in watchers:
                    watch(event)
                yield event
        except AgentError as error:
            ending = Closed(error.message)
            raise
        finally:
            with ctrl_c.held_back():
                agent.close_turn()
                workspace.watchers = earlier
                for watch in watchers:
                    watch(ending)


class Conversation:
    """An agent and its watchers, with what lasts from one line to the next."""

    def __init__(
        self, agent: Agent, workspace: Workspace, watchers: Watchers, recorder: Recorder
    ) -> None:
        self.agent = agent
        self.workspace = workspace
        self.display = watchers.display
        self.journal = Journal(agent, recorder)  # Keeps each turn, for /undo and the recording.
        self.watchers = replace(watchers, others=[self.journal.watch, *watchers.others])
        run = partial(self.watchers.run, workspace=workspace)
        self.commands = Commands(self.journal, workspace, self.display, watchers.stepper, run)

    def enter(self, line: str) -> bool:
        """Act on a /command or a prompt, and say whether that went well."""
        self.watchers.budget.reset()
        stopped = False
        try:
            if self.commands.is_command(line):
                return self.commands.run(line)
            return self.run_prompt(line)
        except KeyboardInterrupt:
            stopped = True
            raise
        finally:
            self.journal.end_turn(stopped)  # If stopped, this calls agent.note_stop.

    def run_prompt(self, prompt: str) -> bool:
        if not prompt.strip() or len(prompt) > MAX_PROMPT:
            self.display.say(f"A prompt needs from 1 to {MAX_PROMPT:,} characters.", "red")
            return False
        self.journal.start_turn(prompt)
        finished = False
        try:
            for event in self.watchers.run(self.agent, prompt, self.workspace):
                finished = isinstance(event, End) and event.ok
        except AgentError as error:
            self.display.complain(error)
        finally:
            if not self.journal.has_new_history():  # agent.repair has taken the prompt out.
                self.display.say("That prompt was dropped, and will not be sent again.", "dim")
        return finished and self.journal.has_new_history()


def chat(
    agent: Agent,
    workspace: Workspace,
    *,
    prompt: str | None = None,
    quiet: bool = False,
    step: bool = False,
    record: str | Path | None = None,
    resume: str | Path | None = None,
    max_cost: float = MAX_COST,
) -> bool:
    """Chat in the console, or run one prompt there. Returns whether all went well."""
    watchers = Watchers(Display(quiet=quiet), Budget(max_cost), Stepper(on=step))
    return chat_with(watchers, agent, workspace, prompt, record, resume)


@restored_if_killed()  # The terminal gets its cursor and its echo back.
def chat_with(
    watchers: Watchers,
    agent: Agent,
    workspace: Workspace,
    prompt: str | None = None,
    record: str | Path | None = None,
    resume: str | Path | None = None,
) -> bool:
    """The same, for a lesson or a command that has watchers of its own."""
    earlier = resume_from(Path(resume), agent, workspace, watchers.display) if resume else None
    with Recorder(workspace, watchers.display, record, earlier) as recorder:
        if agent.messages:
            recorder.start_from(agent.messages)
        conversation = Conversation(agent, workspace, watchers, recorder)
        conversation.commands.table["/save"] = recorder.save  # A replay must not have this one.
        all_well = enter_typed_lines(conversation) if prompt is None else conversation.enter(prompt)
    return all_well and not recorder.failed


def enter_typed_lines(conversation: Conversation) -> bool:
    all_well = True
    with Keyboard(conversation.commands) as keyboard:
        while True:
            try:
                all_well &= conversation.enter(keyboard.read())
            except EOFError:  # Ctrl-D, or "exit".
                return all_well or at_terminal()  # A person there has seen each failure already.
            except KeyboardInterrupt:
                if not sys.stdin.isatty():  # A file of prompts must not run on.
                    raise
                keyboard.after_ctrl_c()
                all_well = False
