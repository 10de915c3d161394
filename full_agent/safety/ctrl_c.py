"""Ctrl-C can land on any line. The history survives that, but a half-drawn screen would not."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from types import FrameType


@contextlib.contextmanager
def held_back() -> Iterator[None]:
    """Ctrl-C takes effect once this block is done."""
    if threading.current_thread() is not threading.main_thread():
        yield  # Signals reach only the main thread.
        return
    presses: list[int] = []
    usual = signal.signal(signal.SIGINT, lambda number, _: presses.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
    if presses:
        signal.raise_signal(signal.SIGINT)


class TurnStopper:
    """The chat's handler. A held key repeats, and only its first press may stop a turn."""

    armed = False
    last = 0.0

    def __call__(self, _: int, frame: FrameType | None) -> None:
        if frame and frame.f_code.co_name == "__del__":
            return  # From there, Python would print the exception and carry on.
        before, self.last = self.last, time.monotonic()
        if self.armed and self.last - before > 0.1:
            raise KeyboardInterrupt
