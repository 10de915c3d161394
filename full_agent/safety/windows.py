"""The two things that Windows needs and other systems don't: a higher wall, and a way to stop."""

import ntpath
import os
from collections.abc import Generator
from pathlib import PurePath, PureWindowsPath

from full_agent.safety.ctrl_c import in_a_thread

HERE = os.name == "nt"


def refuse_odd_path(root: PurePath, path: str) -> None:
    """This looks only at the text. To open //host/share, Windows would log in to that host."""
    if not HERE:
        return
    asked = PureWindowsPath(path)
    if asked.drive.lower() not in ("", root.drive.lower()):
        raise ValueError(f"{path} is outside the workspace. Use a path inside it.")
    for name in asked.parts[1:] if asked.anchor else asked.parts:
        # NUL is a device, and ".git." and ".git::$DATA" both open .git. "c:" would pass as a drive.
        if ntpath.isreserved(name) or ":" in name:
            raise ValueError(f"On Windows, {name} is no plain file name. Choose another.")


def interruptible[Item, Last](pieces: Generator[Item, None, Last]) -> Generator[Item, None, Last]:
    """On Windows, Ctrl-C can't end a wait on a socket. Elsewhere this changes nothing."""
    return in_a_thread(pieces) if HERE else pieces
