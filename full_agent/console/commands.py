"""The /commands, which look at the chat or rewind it."""

import inspect
import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from rich.text import Text

from full_agent.console import cost, views, wire
from full_agent.console.compact import Turns, compact
from full_agent.console.display import Display
from full_agent.console.step.stepper import Stepper
from full_agent.console.text import count, cropped, need_terminal, safe, size, weight
from full_agent.console.undo import Journal
from full_agent.events import AgentError
from full_agent.safety.ctrl_c import held_back
from full_agent.workspace import Workspace

COMMAND = re.compile(r"(/[a-z]+)(?: +(.*))?")


@dataclass
class Commands:
    journal: Journal
    workspace: Workspace
    display: Display
    stepper: Stepper
    run_watched: Turns

    def __post_init__(self) -> None:
        self.agent = self.journal.agent
        # A command with a parameter gets the rest of its line. Its docstring is its help.
        self.table: dict[str, Callable[..., None]] = {
            "/help": self.help,
            "/history": self.history,
            "/raw": self.raw,
            "/cost": self.cost,
            "/step": self.step,
            "/undo": self.undo,
            "/compact": self.compact,
            "/clear": self.clear,
        }

    def is_command(self, line: str) -> bool:
        """A lone /word may be a typo, and counts. "/tmp is full, why?" is a prompt."""
        found = COMMAND.fullmatch(line)
        return found is not None and (found[1] in self.table or not found[2])

    def sends_a_request(self, line: str) -> bool:
        return line.startswith("/compact") or not self.is_command(line)

    def run(self, line: str) -> bool:
        """Returns whether that went well. No failure ends the chat."""
        try:
            name, _, words = line.partition(" ")
            self.call(name, words.strip())
            return True
        except AgentError as error:
            self.display.complain(error)
        except BrokenPipeError:
            raise
        except OSError as error:
            self.display.complain(AgentError(f"{error}. Put that right and try again."))
        return False

    def call(self, name: str, words: str) -> None:
        if not (command := self.table.get(name)):
            raise AgentError(f"There is no {name}. Try /help.")
        if inspect.signature(command).parameters:
            command(words)
        elif words:
            raise AgentError(f"{name} takes no words, so nothing was done. Type just {name}.")
        else:
            command()

    def help(self) -> None:
        """show this list"""
        for name, command in self.table.items():
            self.display.say(f"{name:<9} {command.__doc__}")
        self.display.say("exit      leave (or Ctrl-D). Ctrl-C stops a turn.")

    def history(self) -> None:
        """show the messages that the next request will carry"""
        messages = self.agent.messages
        rows = [*views.rows(messages, index) for index in range(len(messages))]
        self.display.console.print(cropped(*map(Text, rows or ["The history is empty."])))

    def raw(self, rest: str) -> None:
        """show the JSON that was new in the last exchange; /raw all: the whole"""
        if rest not in ("", "all"):
            raise AgentError("/raw takes no words but one: /raw all")
        display = self.display
        reply = display.reply
        if not display.request:
            raise AgentError("Nothing has been sent yet. Type a prompt first.")
        if rest == "all":
            whole = {"request": display.request.body, "response": reply and reply.message}
            display.console.out(safe(json.dumps(whole, indent=2, ensure_ascii=False)))
            return
        width, height = display.console.size
        came = wire.of_reply(reply) if reply else "No whole reply came."
        answer = wire.on_one_screen(came, width, height // 3)
        server = self.agent.connect().base_url.copy_with(userinfo=b"")
        display.say(f"POST {str(server).rstrip('/')}/v1/messages", "bold")
        display.console.print(
            cropped(*wire.on_one_screen(display.new, width, height - 4 - len(answer)))
        )
        display.say("The response (/raw all shows everything):", "bold")
        display.console.print(cropped(*answer))

    def cost(self) -> None:
        """chart the input of each request, cached against fresh"""
        self.journal.start_turn("/cost", undoable=False)
        self.display.console.print(cost.chart(self.display.ledger, self.display.console.width))

    def step(self) -> None:
        """pause at each move of the loop, or stop doing so"""
        need_terminal("Stepping")
        self.stepper.on = not self.stepper.on
        self.display.say(f"Stepping is {'on' if self.stepper.on else 'off'}.")

    def undo(self) -> None:
        """take back the last turn with its files, or a /clear or /compact"""
        before = list(self.agent.messages)
        lines = self.journal.undo()
        if self.agent.messages != before:
            lines.append(f"The history is back to {count(len(self.agent.messages), 'message')}.")
        nothing = "That turn had changed nothing. /undo again for the one before."
        self.display.say("\n".join(lines) or nothing)
        self.pause("/undo")

    def compact(self, wishes: str) -> None:
        """go on from a summary of the history: /compact keep the plan"""
        old = list(self.agent.messages)
        if not old:
            raise AgentError("The history is empty, so there is nothing to summarise.")
        self.journal.start_turn(f"/compact {wishes}".strip())
        text, left_out = compact(self.agent, wishes, self.run_watched)
        self.agent.go_on_from([{"role": "user", "content": text}])
        sizes = f"from {size(weight(old))} to {size(weight(self.agent.messages))}"
        self.display.say(f"The history went {sizes}. /undo brings it back.", "bold")
        if left_out:
            self.display.say(
                f"{left_out:.0%} of it, from its middle, did not fit and was left out."
            )
        self.pause("/compact")

    def clear(self) -> None:
        """start afresh; the files stay"""
        with held_back():
            self.journal.start_turn("/clear")
            if self.journal.can_undo:
                self.agent.go_on_from([])
            else:
                self.agent.clear()
        self.display.say("The history is empty.")
        self.pause("/clear")

    def pause(self, command: str) -> None:
        self.stepper.start_turn(self.workspace, self.display)
        self.stepper.show_command(command, self.agent.messages)
