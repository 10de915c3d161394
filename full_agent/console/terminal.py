"""The terminal's own state: keys that wait in it, and its modes after a kill."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator
lazy import termios

lazy from prompt_toolkit.application import get_app_or_none, get_app_session
lazy from prompt_toolkit.input.typeahead import clear_typeahead

SHOW_CURSOR = b"\x1b[?25h"


def drop_typed_keys() -> None:
    keyboard = get_app_session().input
    clear_typeahead(keyboard)
    with keyboard.raw_mode():
        keyboard.read_keys()


@contextlib.contextmanager
def restored_if_killed() -> Iterator[None]:
    """A kill runs no `finally`, so it would leave the terminal with no echo and no cursor."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not (os.name == "posix" and is_main_thread and os.isatty(0) and os.isatty(1)):
        yield
        return
    modes = termios.tcgetattr(0)

    def restore_and_die(number: int, _: object) -> None:
        try:
            if os.tcgetpgrp(0) == os.getpgrp():  # After Ctrl-Z, the terminal is the shell's.
                termios.tcsetattr(0, termios.TCSANOW, modes)
                os.write(1, SHOW_CURSOR)
                if app := get_app_or_none():  # The prompt, or the step screen.
                    app.renderer.erase()
        finally:  # The terminal may be gone.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    # One that is ignored, as under nohup, or that a program handles itself, is left alone.
    fatal = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) is signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, restore_and_die)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
