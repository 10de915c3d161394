"""The terminal's own state: keys that wait in it, its echo, and its modes after a kill."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
lazy import termios

lazy from prompt_toolkit.application import get_app_or_none, get_app_session
lazy from prompt_toolkit.input.typeahead import clear_typeahead
lazy from prompt_toolkit.key_binding import KeyPress

SHOW_CURSOR = b"\x1b[?25h"
AT_KILL: list[Callable[[], None]] = []


def drop_typed_keys() -> list[KeyPress]:
    """Returns what was dropped."""
    keyboard = get_app_session().input
    clear_typeahead(keyboard)
    with keyboard.raw_mode():
        return keyboard.read_keys()


def is_ours() -> bool:
    """Whether we run at a POSIX terminal, and not in its background."""
    try:
        return os.name == "posix" and os.isatty(1) and os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False


@contextlib.contextmanager
def echo(on: bool) -> Iterator[None]:
    """Whether keys show as they are pressed. Those that nobody has read by the end are dropped."""
    if not is_ours():
        yield
        return
    usual, changed = termios.tcgetattr(0), termios.tcgetattr(0)
    changed[3] = usual[3] | termios.ECHO if on else usual[3] & ~termios.ECHO
    termios.tcsetattr(0, termios.TCSANOW, changed)
    try:
        yield
    finally:
        if is_ours():
            termios.tcsetattr(0, termios.TCSAFLUSH, usual)


@contextlib.contextmanager
def undone_if_killed(undo: Callable[[], None]) -> Iterator[None]:
    AT_KILL.append(undo)
    try:
        yield
    finally:
        AT_KILL.remove(undo)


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
            if is_ours():  # After Ctrl-Z, the terminal is the shell's.
                termios.tcsetattr(0, termios.TCSANOW, modes)
                os.write(1, SHOW_CURSOR)
                if app := get_app_or_none():  # The prompt.
                    app.renderer.erase()
                for undo in list(AT_KILL):
                    undo()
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
