"""The terminal's second screen. We stay on it from key to key, while the loop moves behind it."""

import contextlib
import io
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TextIO, cast

from rich.console import Console, RenderableType
from rich.control import Control
from rich.screen import Screen
from rich.text import Text
lazy from prompt_toolkit.application import get_app_session
lazy from prompt_toolkit.key_binding import KeyPress

from full_agent.console.terminal import AT_KILL, drop_typed_keys
from full_agent.console.text import new_console
from full_agent.safety.ctrl_c import held_back

KEY_NAMES = {"c-m": "enter", "c-j": "enter", "c-c": "ctrl-c"}
type Picture = Callable[[int, int], RenderableType]  # For a width and a height.


class FullScreen:
    def __init__(self) -> None:
        self.stay: contextlib.ExitStack | None = None  # All that `leave` must undo.

    def enter(self, chat: Console | None) -> None:
        """What `chat` prints meanwhile is kept, and appears when we leave."""
        with held_back():
            self.stay = contextlib.ExitStack()
            self.console = new_console(file=sys.stdout)
            if chat:
                self.stay.callback(release, chat, chat.file)
                chat.file = io.StringIO()
            self.stay.enter_context(self.console.screen())
            AT_KILL.append(self.leave)
            self.stay.callback(AT_KILL.remove, self.leave)
            stdout: Any = WatchedOutput(self.leave, sys.stdout)
            self.stay.enter_context(contextlib.redirect_stdout(stdout))

    def leave(self) -> None:
        with held_back():
            if stay := self.stay:
                self.stay = None
                stay.close()

    def look(
        self, picture: Picture, press: Callable[[str], bool], chat: Console | None = None
    ) -> str:
        """Show the picture and hand each key to `press`, until that returns True for one."""
        keyboard = get_app_session().input
        with keyboard.raw_mode():
            # A click made before the room could see this picture must not skip it.
            keys = [key for key in named(drop_typed_keys()) if key == "ctrl-c"]
            is_drawn = False
            while not keyboard.closed:
                for key in keys:
                    if press(key):
                        return key
                if not self.stay:
                    self.enter(chat)
                    is_drawn = False
                if keys or not is_drawn or self.size() != self.console.size:
                    self.draw(picture)
                    is_drawn = True
                time.sleep(0.01)
                keys = named(keyboard.read_keys())
        raise SystemExit("The terminal is gone.")

    def size(self) -> tuple[int, int]:
        width, height = os.get_terminal_size(self.console.file.fileno())
        return width or 80, height or 24

    def draw(self, picture: Picture) -> None:
        self.console.size = self.size()
        self.console.print(Control.home(), Screen(picture(*self.console.size)), end="")

    def say(self, words: str) -> None:
        """In place of the last row."""
        if self.stay:
            row = Text(words, "dim")
            row.truncate(self.console.width - 1, pad=True)
            self.console.print(Control.move_to(0, self.console.height - 1), row, end="")


def named(presses: list[KeyPress]) -> list[str]:
    return [KEY_NAMES.get(press.key, press.key) for press in presses]


def release(chat: Console, file: Any) -> None:
    kept = cast(io.StringIO, chat.file).getvalue()
    chat.file = file
    print(kept, end="", file=file, flush=True)


@dataclass
class WatchedOutput:
    """Stands for sys.stdout, so that a tool that prints or asks first gets the chat back."""

    before_use: Callable[[], None]
    stdout: TextIO

    def __getattr__(self, name: str) -> Any:
        if name in ("write", "writelines", "flush", "buffer"):  # input() starts with a flush.
            self.before_use()
        return getattr(self.stdout, name)
