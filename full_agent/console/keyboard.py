"""The prompt: reading what a person types, while the SDK loads behind it."""

import functools
import signal
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Self

lazy from anthropic import Anthropic
lazy from genai_prices.data_snapshot import get_snapshot
lazy from prompt_toolkit import PromptSession

from full_agent.console.commands import Commands
from full_agent.console.text import at_terminal, safe, short
from full_agent.safety.ctrl_c import TurnStopper


class Keyboard:
    def __init__(self, commands: Commands) -> None:
        self.commands = commands
        self.display = commands.display
        self.ctrl_c = TurnStopper()
        agent = commands.agent
        self.loading = functools.cache(lambda: load_in_background(agent.connect))
        self.read_line = line_editor(on_shown=self.loading) if at_terminal() else read_plain_line
        folder = short(commands.workspace.root)
        self.display.say(f"Model: {agent.model}. Workspace: {folder}. Try /help.", "dim")

    def __enter__(self) -> Self:
        self.usual = signal.signal(signal.SIGINT, self.ctrl_c)
        return self

    def __exit__(self, *_: object) -> None:
        signal.signal(signal.SIGINT, self.usual)

    def read(self) -> str:
        """The next line that is not blank. Raises EOFError when the user leaves."""
        self.ctrl_c.armed = not at_terminal()  # At a terminal, the line editor reads Ctrl-C itself.
        line = ""
        while not line:
            line = self.read_line().strip()
        if line == "exit":
            raise EOFError
        if self.commands.sends_a_request(line):
            if not self.loading().done():
                self.display.say("Loading the SDK...", "dim")
            self.ctrl_c.armed = True
            wait([self.loading()])
        return line

    def after_ctrl_c(self) -> None:
        self.ctrl_c.armed = False
        self.display.say("Stopped. Type exit to leave.", "dim")


def load_in_background(new_client: Callable[[], Anthropic]) -> Future[Anthropic]:
    """The SDK and the price list take two seconds to load, which nobody should wait for."""

    def load() -> Anthropic:
        client = new_client()
        _ = client.messages  # The SDK loads each of its parts when that is first used.
        get_snapshot()  # The price list.
        return client

    return ThreadPoolExecutor(1).submit(load)


def line_editor(on_shown: Callable[[], object]) -> Callable[[], str]:
    """Editing, history and multi-line paste all come with prompt_toolkit."""

    def shown(_: object) -> None:
        on_shown()

    session: PromptSession[str] = PromptSession([("bold", "you> ")])
    session.app.after_render += shown
    return session.prompt


def read_plain_line() -> str:
    print("you> ", end="", flush=True)
    line = sys.stdin.readline()
    print(safe(line.rstrip()))
    if not line:
        raise EOFError
    return line.removeprefix("\ufeff")
