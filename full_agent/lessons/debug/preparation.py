"""Copying a script's folder, and not blaming the script for what the copy lacks."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from full_agent.events import AgentError
from full_agent.lessons.debug.crash import Crash
from full_agent.lessons.debug.guards import Guarded
from full_agent.lessons.lab import copies
from full_agent.lessons.lab.folders import Folders, start_with_copy
from full_agent.lessons.lab.settings import Lab

ALONE = "The script runs in a copy of its own folder, with no stdin and none of your variables."


def prepare(lab: Lab, script: Path, protect: Sequence[str | Path]) -> tuple[Folders, Guarded]:
    if not script.is_file():
        raise AgentError(f"There is no file {script}. Name the script that crashes.")
    home = script.parent.resolve()
    protected = []
    for name in protect:
        folder = (home / name if (home / name).exists() else Path(name)).resolve()
        if not (folder.exists() and folder.is_relative_to(home)):
            raise AgentError(f"--protect {name} is not in the script's folder. Check its name.")
        protected.append(folder.relative_to(home).as_posix())
    folders = start_with_copy(lab, "debug", home)
    (folders.original / script.name).unlink(missing_ok=True)
    copies.copy_file(script, folders.original / script.name)  # Even if it is a link.
    copies.copy(folders.original, folders.result)
    lab.display.say(ALONE, "dim")
    return folders, Guarded(folders.result, protected)


def in_the_copy(argument: str, home: Path) -> str:
    """An argument that names a file, also as --flag=FILE, must name the copy of it."""
    flag, equals, name = argument.rpartition("=") if argument[:1] == "-" else ("", "", argument)
    if not name or not os.path.exists(name):
        return argument
    if not Path(name).resolve().is_relative_to(home.resolve()):
        raise AgentError(f"{ALONE} Put {name} in that folder.")
    return flag + equals + os.path.relpath(Path(name).resolve(), home.resolve())


def stop_if_the_copy_is_at_fault(crash: Crash, home: Path) -> None:
    """Else the model would "repair" code that works for the user."""
    name = "".join(re.findall(r"'(.+)'", crash.error)[:1])
    has_file = os.path.exists(name) or os.path.exists(home / name)
    has_module = any(Path(folder, f"{name}.py").exists() for folder in (".", home / ".."))
    if name and (
        (crash.error.startswith("FileNotFoundError") and has_file)
        or (crash.error.startswith("ModuleNotFoundError") and has_module)
    ):
        raise AgentError(f"{ALONE} Put {name} in that folder, as a real file and not a link.")
    from_environ = crash.frames and crash.frames[-1][0].endswith(("<frozen os>", "/os.py"))
    if crash.error.startswith("EOFError: EOF when") or (from_environ and name in os.environ):
        raise AgentError(f"{ALONE} Give it what it needs as an argument, after a --.")
