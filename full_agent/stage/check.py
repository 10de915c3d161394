"""The preflight, for five minutes before a talk. Each check returns good news or raises."""

import shutil
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable

from full_agent.claude import connect, default_model
from full_agent.console.display import Display
from full_agent.console.text import at_terminal
from full_agent.events import AgentError, ToolResult
from full_agent.loop import Agent
from full_agent.options.settings import load_settings
from full_agent.tools import Tool


def main(flags: Namespace) -> bool:
    display = Display()

    def attempt(name: str, test: Callable[[], str]) -> bool:
        try:
            display.say(f"ok    {name:<12}{test()}", "green")
        except AgentError as error:
            display.say(f"FAIL  {name:<12}{error}", "red")
            return False
        return True

    passed = [
        attempt("workspace", lambda: writable(flags.workspace)),
        attempt("credentials", credentials),
    ]
    chosen = flags.model or default_model()
    if flags.offline or not all(passed):
        display.say(f"skip  {'model':<12}{chosen} was not asked", "dim")
    else:
        display.say(f"...   {'model':<12}asking {chosen}, for up to 30 s a request", "dim")
        passed.append(attempt("model", lambda: round_trip(chosen)))
    passed += [attempt("terminal", terminal), attempt("colour", lambda: colour(display))]
    return all(passed)


def writable(name: str | None) -> str:
    root = load_settings(name).root
    try:
        tempfile.TemporaryFile(dir=root).close()
    except OSError as error:
        raise AgentError(f"Can't write to {root}. Name another with --workspace.") from error
    return f"{root} is writable"


def credentials() -> str:
    return f"found, for {connect().base_url.host}"


def round_trip(model: str) -> str:
    ping = Tool("ping", "Answers pong.", {"type": "object", "properties": {}}, lambda: "pong")
    client = connect().with_options(timeout=30, max_retries=0)
    agent = Agent([ping], "Be brief.", model, max_tokens=2000, max_steps=2, client=client)
    start = time.perf_counter()
    events = list(agent.run("Call ping once, then say what it answered."))
    if not any(isinstance(event, ToolResult) and not event.is_error for event in events):
        raise AgentError(f"{model} answered, but did not use the tool. Set another AGENT_MODEL.")
    return f"a tool round trip took {time.perf_counter() - start:.1f} s"


def terminal() -> str:
    if not at_terminal():
        raise AgentError("This is no terminal. Run the check where you will give the talk.")
    columns, lines = shutil.get_terminal_size()
    if columns < 60 or lines < 24:
        raise AgentError(f"{columns}x{lines} is under 60x24. Enlarge it, or shrink the font.")
    return f"{columns}x{lines}"


def colour(display: Display) -> str:
    if display.console.no_color:
        return "off, as NO_COLOR asks"
    if not display.console.color_system:
        raise AgentError("None. Use a terminal with TERM=xterm-256color, or set NO_COLOR=1.")
    return display.console.color_system
