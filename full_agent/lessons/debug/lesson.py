"""Repairing a crashing script with a weak model: short reports, fresh starts, and guards."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

from full_agent.console.text import fold
from full_agent.events import AgentError, End, Reply, Request, ToolResult
from full_agent.lessons.debug import preparation
from full_agent.lessons.debug.crash import end_of
from full_agent.lessons.debug.investigation import Investigation
from full_agent.lessons.debug.runner import ScriptRunner
from full_agent.lessons.lab import Lab, Outcome
from full_agent.lessons.lab.editing import editing_tools
from full_agent.lessons.lab.executor import open_executor
from full_agent.lessons.lab.outcome import NOT_JUDGED, hand_over
from full_agent.loop import Agent
from full_agent.safety.advice import ContextFull
from full_agent.stage import copies
from full_agent.tools import Tool
from full_agent.toolsets.edit import LINE, TEXT
from full_agent.workspace import MAX_BYTES

SYSTEM = (
    "You repair a crashing Python script. Use relative paths. Fix the cause with a small "
    "edit_file, then call run_script. Never hide the error. Guards refuse an edit that does not "
    "parse, removes a function, changes library code or has failed before. "
    "If it can't be fixed here, say why and call no tool."
)
ASK = "Fix it. In edit_file, old is the wrong text and new is the right text."
BYTES_A_TOKEN = 2  # A token is about three, so this leaves a third of the context for the reply.
MAX_STEPS = 25
TIMEOUT = 600


def debug(
    script: str | Path,
    arguments: Sequence[str] = (),
    *,
    project: str | Path | None = None,
    env: Sequence[str] = (),
    context: int | None = None,
    protect: Sequence[str | Path] = (),
    cache: bool = False,
    output: str | Path | None = None,
    max_steps: int = MAX_STEPS,
    timeout: float = TIMEOUT,
    lab: Lab | None = None,
) -> Outcome:
    """Repair a copy of the script's folder, until the script exits 0."""
    lab = lab or Lab()
    script = Path(script)
    copies.check_output(output)
    home = Path(project or script.parent).resolve()
    command = preparation.command(script, arguments, home)
    given = preparation.given_variables(env, home)
    folders, files = preparation.prepare(lab, script, home, protect)
    executor = open_executor(lab)
    executor.sandbox.given = given
    executor.trusted = folders.original
    runner = ScriptRunner(lab, executor, folders, command, timeout, cache)
    investigation = Investigation(files, runner)
    lab.display.say(investigation.check())
    if investigation.crash:
        preparation.stop_if_the_copy_is_at_fault(investigation.crash, script, runner)
    try:
        make_attempts(lab, investigation, max_steps, (context or math.inf) * BYTES_A_TOKEN)
    except AgentError as error:
        if not investigation.edits:
            raise
        lab.display.complain(error)
    finally:  # However the work ended, we judge the files as they then are.
        outcome = conclude(lab, investigation, output)
    return outcome


def conclude(lab: Lab, investigation: Investigation, output: str | Path | None) -> Outcome:
    runner = investigation.runner
    result = investigation.files.root
    outcome = Outcome(False, NOT_JUDGED, result)
    try:
        investigation.run_if_edited()
        if investigation.crash and runner.cache:
            investigation.crash = runner.once()
        if not investigation.crash and investigation.edits:
            printed = "\n".join(fold(runner.output, most=20)) or "(nothing)"
            lab.display.say(f"The script now prints:\n{printed}")
        outcome = Outcome(not investigation.crash, investigation.summary(), result)
    finally:
        best = ("passed", investigation.last_green)
        outcome = hand_over(lab, outcome, runner.folders, "debug.patch", best)
        copies.deliver(result, output if outcome.diff or outcome.ok else None)
    return outcome


def tools(investigation: Investigation, most: int) -> list[Tool]:
    run_script = Tool(
        name="run_script",
        description="Run the script.",
        input_schema={"type": "object", "properties": {}},
        function=investigation.check,
    )
    run_command = Tool(
        name="run_command",
        description="Run a shell command. Its changes are discarded.",
        input_schema={"type": "object", "properties": {"command": TEXT}, "required": ["command"]},
        function=lambda command: end_of(str(investigation.runner.shell(command)), most),
    )
    restore_file = Tool(
        name="restore_file",
        description="Go back to a version; 0 is the original.",
        input_schema={"type": "object", "properties": {"path": TEXT, "version": LINE}},
        function=investigation.files.restore_file,
    )
    every = [*editing_tools(investigation.files, most), run_script, run_command, restore_file]
    return [investigation.files.unrepeated(tool) for tool in every]


def make_attempts(lab: Lab, investigation: Investigation, max_steps: int, room: float) -> None:
    """Attempt after attempt, each with a fresh history. `room` is the most bytes in a request."""
    sizes: list[int] = []  # Of each request so far.
    while investigation.crash and len(sizes) < max_steps and not investigation.last_words:
        result_room = int(min(room / 4.5, MAX_BYTES))
        agent = lab.agent(SYSTEM, tools(investigation, result_room), max_steps - len(sizes))
        try:
            attempt(lab, investigation, agent, room, sizes)
        except ContextFull:
            if len(sizes) > 1 and sizes[-1] == sizes[-2]:
                raise AgentError("Even a fresh start does not fit the model's context.") from None
            room = sizes[-1] * 2 / 3
            investigation.last_look = ""
            lab.display.say("The server says that the context is full, so we send less.", "bold")
        investigation.run_if_edited()


def attempt(
    lab: Lab, investigation: Investigation, agent: Agent, room: float, sizes: list[int]
) -> None:
    """One history, until the model ends its turn or the context is full."""
    edits = investigation.edits
    unsent = 0
    prompt = f"{investigation.briefing()}\n\n{ASK}"
    for event in lab.run(agent, prompt, investigation.files):
        match event:
            case Request(again=""):
                sizes.append(request_bytes(agent))
            case Reply() as reply:
                unsent = 0
            case ToolResult(call):
                investigation.note(event)
                unsent += len(json.dumps(event.block))
                if call == reply.calls[-1] and request_bytes(agent) + unsent > room:
                    lab.display.say("The context is full: this attempt ends.", "bold")
                    return
            case End("model_context_window_exceeded"):
                raise ContextFull("The reply was cut off.")
            case End(reason) if reason != "max_steps" and investigation.edits == edits:
                investigation.last_words = reply.text or f"({reason})"  # So we stop trying.


def request_bytes(agent: Agent) -> int:
    blocks = [*message["content"] for message in agent.messages[1:]]
    signatures = sum(len(block.get("signature", "")) for block in blocks)  # These cost no tokens.
    return len(json.dumps(agent.request())) - signatures
