"""The start and the end of the command: its streams, and its last words."""

import contextlib
import io
import os
import signal
import sys
from collections.abc import Iterator

from full_agent.console.terminal import restored_if_killed
from full_agent.console.text import safe
from full_agent.events import AgentError

EXTRAS = {"mcp": "lessons", "streamlit": "web"}


@contextlib.contextmanager
def errors_in_words() -> Iterator[None]:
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
