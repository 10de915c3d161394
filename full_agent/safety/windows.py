"""The two things that Windows needs and other systems don't: a higher wall, and a way to stop."""

import functools
import os
import re
from collections.abc import Callable, Generator
from pathlib import PurePath, PureWindowsPath
from typing import ParamSpec, TypeVar

from full_agent.safety.ctrl_c import in_a_thread

HERE = os.name == "nt"
DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\..*)?", re.IGNORECASE)
Piece = TypeVar("Piece")
Last = TypeVar("Last")
Arguments = ParamSpec("Arguments")


def refuse_odd_path(root: PurePath, path: str) -> None:
    """This looks only at the text. To open //host/share, Windows would log in to that host."""
    if not HERE:
        return
    asked = PureWindowsPath(path)
    if asked.drive.lower() not in ("", root.drive.lower()):
        raise ValueError(f"{path} is outside the workspace. Use a path inside it.")
    for name in asked.parts[1:] if asked.anchor else asked.parts:
        is_alias = ":" in name or (name != ".." and name.endswith((".", " ")))
        if is_alias or DEVICE.fullmatch(name):  # ".git." and ".git::$DATA" both open .git.
            raise ValueError(f"On Windows, {name} is no plain file name. Choose another.")


def interruptible(
    function: Callable[Arguments, Generator[Piece, None, Last]],
) -> Callable[Arguments, Generator[Piece, None, Last]]:
    """On Windows, Ctrl-C can't end a wait on a socket. Elsewhere this changes nothing."""

    @functools.wraps(function)
    def start(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Generator[Piece, None, Last]:
        pieces = function(*args, **kwargs)
        return in_a_thread(pieces) if HERE else pieces

    return start
