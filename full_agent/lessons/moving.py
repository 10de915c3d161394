"""Moving a script into its copy for `debug`, and not blaming it for what the move broke."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from full_agent.events import AgentError
from full_agent.lessons import copies
from full_agent.lessons.crash import Crash
from full_agent.lessons.guards import Guarded
from full_agent.lessons.lab import Lab

ALONE = "The script runs in a copy of its own folder, with no stdin and none of your variables."


def prepare(lab: Lab, script: Path, protect: Sequence[str | Path], cache: bool) -> Guarded:
    if not script.is_file():
        raise AgentError(f"There is no file {script}. Name the script that crashes.")
    home = script.parent.resolve()
    if cache and lab.box.kind == "none":
        raise AgentError("--cache loads pickles, which is safe only in a sandbox. Leave it out.")
    protected = []
    for name in protect:
        folder = (home / name if (home / name).exists() else Path(name)).resolve()
        if not (folder.exists() and folder.is_relative_to(home)):
            raise AgentError(f"--protect {name} is not in the script's folder. Check its name.")
        protected.append(folder.relative_to(home).as_posix())
    original = lab.keep_original("debug", home)
    copies.copy_file(script, original / script.name)  # Even if it is a link.
    copies.copy(original, original.with_name("result"))
    lab.trust(original)
    lab.display.say(ALONE, "dim")
    return Guarded(original.with_name("result"), protected)


def in_the_copy(argument: str, home: Path) -> str:
    """An argument that names a file, also as --flag=FILE, must name the copy of it."""
    flag, equals, name = argument.rpartition("=") if argument[:1] == "-" else ("", "", argument)
    if not name or not os.path.exists(name):
        return argument
    if not Path(name).resolve().is_relative_to(home.resolve()):
        raise AgentError(f"{ALONE} Put {name} in that folder.")
    return flag + equals + os.path.relpath(Path(name).resolve(), home.resolve())


def blame_the_copy(crash: Crash, home: Path) -> None:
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
