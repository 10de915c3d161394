"""The two things that Windows needs and other systems don't: a higher wall, and a way to stop."""

import contextlib
import os
import queue
import re
import threading
from collections.abc import Callable, Generator
from pathlib import PurePath, PureWindowsPath
from typing import Any, TypeVar

HERE = os.name == "nt"
DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\..*)?", re.IGNORECASE)
Piece = TypeVar("Piece")
Result = TypeVar("Result")


def refuse_odd_path(root: PurePath, path: str) -> None:
    """This looks only at the text. To open //host/share, Windows would log in to that host."""
    asked = PureWindowsPath(path)
    if asked.drive.lower() not in ("", root.drive.lower()):
        raise ValueError(f"{path} is outside the workspace. Use a path inside it.")
    for name in asked.parts[1:] if asked.anchor else asked.parts:
        is_alias = ":" in name or (name != ".." and name.endswith((".", " ")))
        if is_alias or DEVICE.fullmatch(name):  # ".git." and ".git::$DATA" both open .git.
            raise ValueError(f"On Windows, {name} is no plain file name. Choose another.")


def interruptible(
    start: Callable[[threading.Event], Generator[Piece, None, Result]],
) -> Generator[Piece, None, Result]:
    """There, Ctrl-C can't end a wait on a socket. So a thread waits, and we only look in on it.

    `start` gets an event, which is set once nobody wants its pieces any more.
    """
    abandoned = threading.Event()
    news: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def work() -> None:
        try:
            with contextlib.closing(start(abandoned)) as pieces:
                while not abandoned.is_set():
                    news.put(next(pieces))
        except Exception as ending:  # A StopIteration too, which holds the result.
            news.put(ending)

    try:
        threading.Thread(target=work, daemon=True).start()
        while not isinstance(item := next_of(news), Exception):
            yield item
    finally:
        abandoned.set()
    if not isinstance(item, StopIteration):
        raise item
    result: Result = item.value
    return result


def next_of(news: "queue.SimpleQueue[Any]") -> Any:
    while True:
        with contextlib.suppress(queue.Empty):
            return news.get(timeout=0.1)  # Between two waits, Python notices a Ctrl-C.
