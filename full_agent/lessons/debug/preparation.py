"""Copying a script's folder, and not blaming the script for what the copy lacks."""

import io
import os
import re
from collections.abc import Sequence
from pathlib import Path

from dotenv import dotenv_values

from full_agent.events import AgentError
from full_agent.lessons.debug.crash import Crash
from full_agent.lessons.debug.guards import GuardedWorkspace
from full_agent.lessons.debug.runner import ScriptRunner
from full_agent.lessons.lab import Lab
from full_agent.lessons.lab.folders import Folders, start_with_copy
from full_agent.lessons.lab.sandbox import ENVIRONMENT, INSIDE
from full_agent.safety.text_files import decode
from full_agent.stage import copies

ALONE = "The script runs in a copy of its folder, without your stdin, variables or .env."


def prepare(
    lab: Lab, script: Path, home: Path, protect: Sequence[str | Path]
) -> tuple[Folders, GuardedWorkspace]:
    protected = []
    for name in protect:
        folder = (home / name if (home / name).exists() else Path(name)).resolve()
        if not (folder.exists() and folder.is_relative_to(home)):
            raise AgentError(f"--protect {name} is not in the script's folder. Check its name.")
        protected.append(folder.relative_to(home).as_posix())
    folders = start_with_copy(lab, "debug", home)
    copy = folders.original / script_name(script, home)
    copy.unlink(missing_ok=True)
    copies.copy_file(script, copy)  # Even if it is a link.
    copies.copy(folders.original, folders.result)
    lab.display.say(ALONE, "dim")
    return folders, GuardedWorkspace(folders.result, protected)


def command(script: Path, arguments: Sequence[str], home: Path) -> list[str]:
    return [script_name(script, home), *(in_the_copy(word, home) for word in arguments)]


def script_name(script: Path, home: Path) -> str:
    if not script.is_file():
        raise AgentError(f"There is no file {script}. Name the script that crashes.")
    if not script.parent.resolve().is_relative_to(home):
        raise AgentError(f"{script} is not in {home}. Give --project a folder that holds it.")
    return (script.parent.resolve() / script.name).relative_to(home).as_posix()


def in_the_copy(argument: str, home: Path) -> str:
    """An argument that names a file, also as --flag=FILE, must name the copy of it."""
    flag, equals, name = argument.rpartition("=") if argument[:1] == "-" else ("", "", argument)
    if not name or not os.path.exists(name):
        return argument
    if not Path(name).resolve().is_relative_to(home):
        raise AgentError(move_it(name))
    return flag + equals + os.path.relpath(Path(name).resolve(), home)


def move_it(name: str) -> str:
    if name.startswith("~"):
        return f"{ALONE} Put {name} in that folder, and have the script look for it there."
    return f"{ALONE} Put {name} in that folder, or give --project a folder that holds both."


def users_variables(home: Path) -> dict[str, str]:
    """What the script gets when the user runs it: the shell's, and a .env's at or above it."""
    files = [folder / ".env" for folder in (home, *home.parents) if (folder / ".env").is_file()]
    saved = dotenv_values(stream=io.StringIO(decode(files[0].read_bytes()) if files else ""))
    return {name: value or "" for name, value in saved.items()} | dict(os.environ)


def given_variables(named: Sequence[str], home: Path) -> dict[str, str]:
    known = users_variables(home)
    given = {}
    for word in named:
        name, equals, value = word.partition("=")
        if not equals and name not in known:
            raise AgentError(f"{name} is not set in your shell or .env. Use --env {name}=VALUE.")
        given[name] = value if equals else known[name]
    return given


def stop_if_the_copy_is_at_fault(crash: Crash, script: Path, runner: ScriptRunner) -> None:
    """Else the model would "repair" code that works for the user."""
    name = crash.missing
    home = runner.folders.home
    if crash.kind == "ModuleNotFoundError" and name and not runner.is_misspelt(name):
        raise AgentError(missing_module(name, home))
    if crash.error.startswith("EOFError: EOF when"):  # Only its words tell input() from pickle.
        raise AgentError(f"{ALONE} Give it what it needs as an argument, after a --.")
    code = code_of(script, home)
    files = re.findall(r"""["'](~/[^"']+)""", code)
    if crash.kind == "FileNotFoundError" and name:
        files += [name, "~/" + name.removeprefix("/tmp/")]  # Its home is /tmp.
        files.append(name.replace(f"{INSIDE}/", "../", 1))
    for file in files:
        if any(os.path.exists(folder / os.path.expanduser(file)) for folder in (Path(), home)):
            raise AgentError(move_it(file))
    quoted = set(re.findall(r"""["'](\w+)["']""", code)) - {*ENVIRONMENT, "HOME", "PATH", "_"}
    withheld = sorted(quoted & users_variables(home).keys() - runner.executor.sandbox.given.keys())
    if withheld and re.search("environ|getenv|dotenv", code):
        flags = " ".join(f"--env {name}" for name in withheld)
        raise AgentError(f"{ALONE} That may be why it fails. Pass {flags}, or NAME=VALUE for each.")


def missing_module(name: str, home: Path) -> str:
    nearby = (folder / file for folder in (Path(), home.parent) for file in (name, f"{name}.py"))
    if any(path.exists() for path in nearby):
        return move_it(name)
    return f"The script needs the module {name}. Give --python an environment that has it."


def code_of(script: Path, home: Path) -> str:
    """The text of the script, and of the project's modules that it seems to import."""
    unread = {home / name for name in copies.files(home) if name.endswith(".py")}
    code = ""
    found = [script]
    while found:
        code += "".join(decode(file.read_bytes()) for file in found)
        import_lines = " ".join(re.findall(r"(?m)^\s*(?:import|from) .*", code))
        imported = set(re.findall(r"\w+", import_lines))
        found = [
            f for f in unread if (f.parent.name if f.stem == "__init__" else f.stem) in imported
        ]
        unread -= set(found)
    return code
