"""From the command line to the lessons' functions."""

import contextlib
import inspect
import json
import warnings
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from full_agent.console.display import Display
from full_agent.events import AgentError
from full_agent.lessons import copies
from full_agent.lessons.debug import debug
from full_agent.lessons.fix import fix
from full_agent.lessons.lab import Lab, Outcome
from full_agent.lessons.solve import EXAMPLES, solve


def run(flags: Namespace, workspace: Path, display: Display) -> bool:
    warnings.simplefilter("ignore", SyntaxWarning)  # About the code that we parse, not ours.
    settings = taken_by(Lab, flags)
    settings["workspace"] = str(workspace)
    if flags.command == "web":
        return web(flags.port, settings)
    lab = Lab(**settings, display=display)
    lesson: Callable[..., Outcome]
    match flags.command:
        case "solve" if not flags.task:
            return solve_several(flags, lab)
        case "mcp":
            from full_agent.lessons.mcp_chat import mcp_chat

            return mcp_chat(**taken_by(mcp_chat, flags), lab=lab)
        case "codemode":
            from full_agent.lessons.codemode import codemode as lesson
        case name:
            lessons: dict[str, Callable[..., Outcome]] = {
                "fix": fix,
                "solve": solve,
                "debug": debug,
            }
            lesson = lessons[name]
    return lesson(**taken_by(lesson, flags), lab=lab).ok


def taken_by(function: Callable[..., object], flags: Namespace) -> dict[str, Any]:
    """A flag has the name of the parameter that it sets. One left out keeps its default."""
    wanted = inspect.signature(function).parameters
    return {
        name: value for name, value in vars(flags).items() if name in wanted and value is not None
    }


def solve_several(flags: Namespace, lab: Lab) -> bool:
    def typed() -> str:
        with contextlib.suppress(EOFError):
            while not (task := input("task> ").strip()):
                pass
            return task
        return "exit"

    copies.check_output(flags.output)
    if not flags.examples:
        lab.display.say("Type a task, or exit.", "dim")
    passed = []
    for number, task in enumerate(EXAMPLES if flags.examples else iter(typed, "exit"), 1):
        output = flags.output and flags.output / str(number)
        try:
            passed.append(solve(task, **taken_by(solve, flags) | {"output": output}, lab=lab).ok)
        except AgentError as error:
            lab.display.say(str(error), "red")
            passed.append(False)
    return bool(passed) and all(passed)


def web(port: int, lab: dict[str, Any]) -> bool:
    from streamlit.web import cli

    options = {
        "server.address": "127.0.0.1",
        "server.port": port,
        "server.headless": True,
        "server.enableCORS": True,
        "server.enableXsrfProtection": True,
        "server.fileWatcherType": "none",
        "server.maxUploadSize": 5,
        "browser.gatherUsageStats": False,
        "client.toolbarMode": "minimal",
    }
    arguments = [f"--{name}={value}" for name, value in options.items()]
    # Else any web site could reach the page, by giving its own name our address.
    arguments += ["--server.allowedHosts=127.0.0.1", "--server.allowedHosts=localhost"]
    page = Path(__file__).parent / "web/page.py"
    cli.main(["run", str(page), *arguments, "--", json.dumps(lab)], standalone_mode=False)
    return True
