"""The chat: prompts go to the loop, and /commands look at it or rewind it."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from rich.text import Text

from full_agent.console import cost, views, wire
from full_agent.console.boxes import cropped
from full_agent.console.compact import compact
from full_agent.console.display import Display
from full_agent.console.step import beats
from full_agent.console.step.narration import AFTER_COMMAND
from full_agent.console.text import count, need_terminal, safe, size, weight
from full_agent.console.undo import Journal, Turn
from full_agent.events import AgentError, End, Json
from full_agent.loop import Agent
from full_agent.safety.ctrl_c import held_back
from full_agent.safety.history import note_stop
from full_agent.workspace import Workspace

MAX_PROMPT = 1_000_000
COMMAND = re.compile(r"(/[a-z]+)(?: +(.*))?")


@dataclass
class Chat:
    agent: Agent
    workspace: Workspace
    display: Display
    # Told of all that a recording needs from the user: prompts, some commands, and stops.
    log: Callable[[Json], None] = lambda _: None

    def __post_init__(self) -> None:
        self.journal = Journal(self.workspace)
        self.workspace.watchers.append(self.journal.note)
        # A command gets the rest of its line, and its docstring is its help.
        self.commands: dict[str, Callable[[str], None]] = {
            "/help": self.help,
            "/history": self.history,
            "/raw": self.raw,
            "/cost": self.cost,
            "/step": self.step,
            "/undo": self.undo,
            "/compact": self.compact,
            "/clear": self.clear,
        }

    def enter(self, line: str) -> bool:
        """Act on one line, and say whether that went well. No failure ends the chat."""
        if not (command := COMMAND.fullmatch(line)):
            return self.turn(line)
        with self.failure_shown():
            if command[1] not in self.commands:
                raise AgentError(f"There is no {command[1]}. Try /help.")
            self.commands[command[1]](command[2] or "")
            return True
        return False

    def turn(self, prompt: str) -> bool:
        if len(prompt) > MAX_PROMPT:
            self.display.say(f"A prompt has at most {MAX_PROMPT:,} characters. Send less.", "red")
            return False
        start, finished = len(self.agent.messages), False
        self.journal.turns.append(Turn(start))
        self.log({"type": "prompt", "text": prompt})
        self.display.budget.reset()
        try:
            with self.failure_shown():
                for event in self.display.run(self.agent, prompt, self.workspace):
                    finished = isinstance(event, End) and event.ok
        except KeyboardInterrupt:
            self.note_stop()
            raise
        finally:
            if len(self.agent.messages) == start:
                self.display.say("That prompt was dropped, and will not be sent again.", "dim")
        return finished and len(self.agent.messages) > start

    def note_stop(self) -> None:
        if len(self.agent.messages) > self.journal.turns[-1].start:
            note_stop(self.agent.messages)
            self.log({"type": "stop"})

    @contextlib.contextmanager
    def failure_shown(self) -> Iterator[None]:
        try:
            yield
        except AgentError as error:
            self.display.say(str(error), "red")
        except BrokenPipeError:
            raise
        except OSError as error:
            self.display.say(f"{error}. Put that right and try again.", "red")

    def help(self, _: str) -> None:
        """show this list"""
        for name, command in self.commands.items():
            self.display.say(f"{name:<9} {command.__doc__}")
        self.display.say("exit      leave (or Ctrl-D). Ctrl-C stops a turn.")

    def history(self, _: str) -> None:
        """show the messages that the next request will carry"""
        messages = self.agent.messages
        rows = [row for index in range(len(messages)) for row in views.rows(messages, index)]
        self.display.console.print(cropped(*map(Text, rows or ["The history is empty."])))

    def raw(self, rest: str) -> None:
        """show the JSON that was new in the last exchange; /raw all: the whole"""
        display = self.display
        request, reply = display.request, display.reply
        if not request:
            raise AgentError("Nothing has been sent yet. Type a prompt first.")
        if rest == "all":
            whole = {
                "request": request.body | {"stream": True},
                "response": reply and reply.message,
            }
            display.console.out(safe(json.dumps(whole, indent=2, ensure_ascii=False)))
            return
        width, height = display.console.size
        answer = wire.on_one_screen(reply and wire.of_reply(reply), width, height // 3)
        display.say(f"POST {display.url}", "bold")
        display.console.print(
            cropped(*wire.on_one_screen(display.new, width, height - 4 - len(answer)))
        )
        display.say("The response (/raw all shows everything):", "bold")
        display.console.print(cropped(*answer))

    def cost(self, _: str) -> None:
        """chart the input of each request, cached against fresh"""
        self.log({"type": "prompt", "text": "/cost"})
        self.display.console.print(cost.chart(self.display.ledger, self.display.console.width))

    def step(self, _: str) -> None:
        """pause at each move of the loop, or stop doing so"""
        need_terminal("Stepping")
        self.display.stepper.on = not self.display.stepper.on
        self.display.say(f"Stepping is {'on' if self.display.stepper.on else 'off'}.")

    def undo(self, _: str) -> None:
        """take back the last turn: its files and its messages"""
        if not self.journal.turns:
            raise AgentError("There is no turn to undo.")
        before = list(self.agent.messages)
        report = self.journal.undo(self.agent.messages)
        self.agent.seen_from = len(self.agent.messages)
        self.log({"type": "prompt", "text": "/undo"})
        if self.agent.messages != before:
            report.append(f"The history is back to {count(len(self.agent.messages), 'message')}.")
        else:
            report.append("That turn had left the history already. /undo again for the one before.")
        self.display.say("\n".join(report))

    def compact(self, _: str) -> None:
        """go on from a summary of the history; /undo brings it back"""
        old = list(self.agent.messages)
        if not old:
            raise AgentError("The history is empty, so there is nothing to summarise.")
        self.log({"type": "prompt", "text": "/compact"})
        self.display.budget.reset()
        text, left_out = compact(self.agent, partial(self.display.run, workspace=self.workspace))
        with held_back():
            self.journal.turns.append(Turn(start=0, replaced=old))
            self.agent.messages[:] = [{"role": "user", "content": text}]
            self.agent.seen_from = 0
            self.log({"type": "summary", "text": text})
        before, after = size(weight(old)), size(weight(self.agent.messages))
        self.display.say(
            f"The history went from {before} to {after}. /undo brings it back.", "bold"
        )
        if left_out:
            self.display.say(
                f"{left_out:.0%} of it, from its middle, did not fit and was left out."
            )
        self.pause("/compact")

    def clear(self, _: str) -> None:
        """start afresh; the files stay"""
        self.agent.messages.clear()
        for turn in self.journal.turns:
            turn.replaced = []
        self.agent.seen_from = 0
        self.log({"type": "prompt", "text": "/clear"})
        self.display.say("The history is empty.")
        self.pause("/clear")

    def pause(self, command: str) -> None:
        stepper, sentence = self.display.stepper, AFTER_COMMAND[command]
        if stepper.on:
            stepper.start_turn()
            beat = beats.between_turns(command, sentence, self.agent.messages, self.workspace)
            stepper.pause(beat)
