"""Read a line, run it, and hand each event to the watchers.

A turn is one prompt and all that follows from it. An event is one thing that happens in a turn,
such as a request or a tool call: events.py lists them.
"""

import sys
from collections.abc import Generator
from dataclasses import dataclass, field, replace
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
from full_agent.recording.resume import resume_from
from full_agent.recording.write import Recorder
from full_agent.safety import ctrl_c
from full_agent.workspace import Workspace

MAX_PROMPT = 1_000_000


@dataclass
class Watchers:
    """A watcher is a function that is told of each event. By raising, it stops the turn."""

    display: Display = field(default_factory=Display)  # Draws.
    budget: Budget = field(default_factory=Budget)  # Asks before spending more.
    stepper: Stepper = field(default_factory=Stepper)  # With --step, waits for a key.
    others: list[Watcher] = field(default_factory=list)  # Such as the recorder.

    def __post_init__(self) -> None:
        self.stepper.display = self.display

    def run(self, agent: Agent, prompt: str, workspace: Workspace) -> Generator[Event]:
        """The same as agent.run, but watched."""
        pause = self.stepper.watcher(agent, workspace)
        # The animation of a wait starts last, once no other watcher has a question for the user.
        watchers = [*self.others, self.budget.watch, self.display.draw, pause, self.display.animate]
        usual = workspace.watchers
        workspace.watchers = usual + watchers  # Reads and writes are told by the workspace.
        failure = ""
        try:
            for event in agent.run(prompt):
                for watch in watchers:
                    watch(event)
                yield event
        except AgentError as error:
            failure = error.message
            raise
        finally:
            with ctrl_c.held_back():
                agent.close_turn()
                workspace.watchers = usual
                for watch in watchers:
                    watch(Closed(failure))


class Conversation:
    """An agent and its watchers, with what lasts from one line to the next."""

    def __init__(
        self, agent: Agent, workspace: Workspace, watchers: Watchers, recorder: Recorder
    ) -> None:
        self.agent, self.workspace, self.recorder = agent, workspace, recorder
        self.journal = Journal()  # /undo takes back its last writes, and rewinds the agent.
        # These two come first, since a watcher that stops the turn hides the event from the rest.
        others = [self.journal.watch, recorder.watch, *watchers.others]
        self.watchers = replace(watchers, others=others)
        self.display = watchers.display
        self.commands = Commands(
            agent,
            workspace,
            self.display,
            watchers.stepper,
            self.journal,
            recorder.start_turn,
            self.watchers.run,
        )

    def enter(self, line: str, stopped: bool = False) -> bool:
        """Act on a /command or a prompt, and say whether that went well.

        A replay passes `stopped` for a turn that ended with Ctrl-C.
        """
        self.watchers.budget.reset()
        earlier_turns = len(self.journal.turns)
        try:
            if self.commands.is_command(line):
                return self.commands.run(line)
            return self.run_prompt(line)
        except KeyboardInterrupt:
            stopped = True
            raise
        finally:
            with ctrl_c.held_back():
                self.end_turn(stopped, undoable=len(self.journal.turns) > earlier_turns)

    def end_turn(self, stopped: bool, undoable: bool) -> None:
        if stopped and undoable and self.was_answered():
            self.agent.note_stop()
        self.recorder.end_turn(self.agent.messages, stopped, undoable)

    def run_prompt(self, prompt: str) -> bool:
        if not prompt.strip() or len(prompt) > MAX_PROMPT:
            self.display.say(f"A prompt needs from 1 to {MAX_PROMPT:,} characters.", "red")
            return False
        self.commands.start_turn(prompt)
        finished = False
        try:
            for event in self.watchers.run(self.agent, prompt, self.workspace):
                finished = isinstance(event, End) and event.ok
        except AgentError as error:
            self.display.complain(error)
        finally:
            if not self.was_answered():
                self.display.say("That prompt was dropped, and will not be sent again.", "dim")
        return finished and self.was_answered()

    def was_answered(self) -> bool:
        """A prompt that got no answer is taken out again, which leaves the history as it was."""
        return self.agent.messages != self.agent.checkpoints[-1]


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


@restored_if_killed()
def chat_with(
    watchers: Watchers,
    agent: Agent,
    workspace: Workspace,
    prompt: str | None = None,
    record: str | Path | None = None,
    resume: str | Path | None = None,
) -> bool:
    earlier = resume_from(Path(resume), agent, workspace, watchers.display) if resume else None
    with Recorder(workspace, watchers.display, record, earlier) as recorder:
        if agent.messages:
            recorder.start_from(agent.messages)
        conversation = Conversation(agent, workspace, watchers, recorder)
        conversation.commands.add("/save", recorder.save)
        if prompt is not None:
            return conversation.enter(prompt) and not recorder.failed
        all_well = True
        with Keyboard(conversation.commands) as keyboard:
            while True:
                try:
                    all_well &= conversation.enter(keyboard.read())
                except EOFError:  # Ctrl-D, or "exit".
                    break
                except KeyboardInterrupt:
                    if not sys.stdin.isatty():  # A file of prompts must not run on.
                        raise
                    keyboard.after_ctrl_c()
                    all_well = False
    # A person at a terminal has seen each failure. A script needs the exit status.
    return (all_well or at_terminal()) and not recorder.failed
