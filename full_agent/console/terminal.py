"""The terminal and the streams: setting them up, and leaving them as we found them."""

import contextlib
import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
lazy import termios

lazy from prompt_toolkit.application import get_app_or_none, get_app_session
lazy from prompt_toolkit.input.typeahead import clear_typeahead
lazy from prompt_toolkit.key_binding import KeyPress

from full_agent.console.text import safe
from full_agent.events import AgentError

EXTRAS = {"mcp": "lessons", "streamlit": "web"}
SHOW_CURSOR = b"\x1b[?25h"
AT_KILL: list[Callable[[], None]] = []  # What else must be undone, such as the step screen.


@contextlib.contextmanager
def errors_in_words() -> Iterator[None]:
    """Around a whole command."""
    set_up_streams()
    try:
        with restored_if_killed():
            yield
    except KeyboardInterrupt:
        print("\nStopped.", file=sys.stderr)
        sys.exit(130)
    except BrokenPipeError:  # Whoever read our output, such as `head`, has seen enough.
        os._exit(1)
    except ModuleNotFoundError as error:
        if not (extra := EXTRAS.get((error.name or "").split(".")[0])):
            raise
        sys.exit(f'This needs the extra "{extra}". In the clone, run: pip install ".[{extra}]"')
    except (AgentError, OSError) as error:
        sys.exit(safe(str(error)))
    finally:  # Python may yet wait for the SDK to finish loading. Ctrl-C then just leaves.
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def set_up_streams() -> None:
    """A closed stream counts as an empty one, and an odd character becomes "?"."""
    sys.stdin = sys.stdin or io.StringIO()
    sys.stdout = sys.stdout or io.StringIO()
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def drop_typed_keys() -> list[KeyPress]:
    """Returns what was dropped."""
    keyboard = get_app_session().input
    clear_typeahead(keyboard)
    with keyboard.raw_mode():
        return keyboard.read_keys()


def in_foreground() -> bool:
    """Whether we run at a POSIX terminal, and not in its background."""
    try:
        return os.name == "posix" and os.isatty(1) and os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False


@contextlib.contextmanager
def echo(on: bool) -> Iterator[None]:
    """Whether keys show as they are pressed. Those that nobody has read by the end are dropped."""
    if not in_foreground():
        yield
        return
    usual = termios.tcgetattr(0)
    changed = termios.tcgetattr(0)
    changed[3] = usual[3] | termios.ECHO if on else usual[3] & ~termios.ECHO
    termios.tcsetattr(0, termios.TCSANOW, changed)
    try:
        yield
    finally:
        if in_foreground():
            termios.tcsetattr(0, termios.TCSAFLUSH, usual)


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
            if in_foreground():  # After Ctrl-Z, the terminal is the shell's.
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
