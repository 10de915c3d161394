"""Ctrl-C can land on any line. The history survives that, but a half-drawn screen would not."""

import contextlib
import signal
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import Future, wait
from types import FrameType
from typing import Any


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


def in_a_thread[Item, Result](
    items: Generator[Item, None, Result], stopped: threading.Event | None = None
) -> Generator[Item, None, Result]:
    """A thread waits for each item, so that Ctrl-C or `stopped` ends even a wait on a socket."""

    def advance(coming: Future[Any]) -> None:
        try:
            coming.set_result(next(items))
        except Exception as ending:  # A StopIteration too, which holds the result.
            coming.set_exception(ending)

    while True:
        coming: Future[Any] = Future()
        threading.Thread(target=advance, args=[coming], daemon=True).start()
        while not wait([coming], timeout=0.1).done:  # Between two waits, Python notices Ctrl-C.
            if stopped and stopped.is_set():
                raise KeyboardInterrupt
        if isinstance(ending := coming.exception(), StopIteration):
            result: Result = ending.value
            return result
        yield coming.result()


class TurnStopper:
    """The chat's handler. A held key repeats, and only its first press may stop a turn."""

    armed = False
    last = 0.0

    def __call__(self, _: int, frame: FrameType | None) -> None:
        if frame and frame.f_code.co_name == "__del__":
            return  # From there, Python would print the exception and carry on.
        is_repeat = time.monotonic() - self.last <= 0.1
        self.last = time.monotonic()
        if self.armed and not is_repeat:
            raise KeyboardInterrupt
