"""The prompt: reading what a person types, while the SDK loads behind it."""

import functools
import signal
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING

from full_agent.claude import connect
from full_agent.console.commands import COMMAND, Chat
from full_agent.console.cost import load_prices
from full_agent.console.text import at_terminal, safe
from full_agent.safety.ctrl_c import TurnStopper

if TYPE_CHECKING:
    from anthropic import Anthropic


def converse(chat: Chat) -> bool:
    """Chat until the user leaves. With piped input, returns whether every line went well."""
    loading = functools.cache(lambda: load_in_background(lambda: chat.agent.client or connect()))
    read = line_editor(on_shown=loading) if at_terminal() else read_plain_line
    ctrl_c = TurnStopper()
    usual = signal.signal(signal.SIGINT, ctrl_c)
    all_well = True
    while True:
        try:
            if (line := read().strip()) == "exit":
                break
            if sends_a_request(line):
                if not loading().done():
                    chat.display.say("Loading the SDK...", "dim")
                ctrl_c.armed = True
                wait([loading()])
            if line:
                all_well &= chat.enter(line)
            ctrl_c.armed = False
        except EOFError:
            break
        except KeyboardInterrupt:
            ctrl_c.armed = all_well = False
            chat.display.say("Stopped. Type exit to leave.", "dim")
    signal.signal(signal.SIGINT, usual)
    return all_well or at_terminal()


def sends_a_request(line: str) -> bool:
    return line.startswith("/compact") or bool(line and not COMMAND.fullmatch(line))


def load_in_background(new_client: Callable[[], "Anthropic"]) -> "Future[Anthropic]":
    """The SDK and the price list take two seconds to load, which nobody should wait for."""

    def load() -> "Anthropic":
        client = new_client()
        _ = client.messages  # The SDK loads each of its parts when that is first used.
        load_prices()
        return client

    return ThreadPoolExecutor(1).submit(load)


def line_editor(on_shown: Callable[[], object]) -> Callable[[], str]:
    """Editing, history and multi-line paste all come with prompt_toolkit."""
    from prompt_toolkit import PromptSession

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
