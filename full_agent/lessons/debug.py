"""Repairing a crashing script with a weak model: short reports, fresh starts, and guards."""

import json
from collections.abc import Sequence
from pathlib import Path

from full_agent.console.text import one_line
from full_agent.events import AgentError, End, Reply, ToolResult
from full_agent.history import tool_result
from full_agent.lessons import copies
from full_agent.lessons.case import Case
from full_agent.lessons.editing import editing_tools
from full_agent.lessons.lab import Lab, Outcome
from full_agent.lessons.moving import blame_the_copy, in_the_copy, prepare
from full_agent.lessons.runner import Runner
from full_agent.loop import Agent
from full_agent.tools import Tool
from full_agent.toolsets.edit import LINE, TEXT

SYSTEM = (
    "You repair a crashing Python script. Use relative paths. Fix the cause with a small "
    "edit_file, then call run_script. Never hide the error. Guards refuse an edit that does not "
    "parse, removes a function, changes library code or has failed before."
)
ASK = "Fix it. In edit_file, old is the wrong text and new is the right text."
MAX_REQUEST = 8000  # Bytes. At three to a token, this leaves room for a reply in 4,096 tokens.
MAX_RESULT = 1800


def debug(
    script: str | Path,
    arguments: Sequence[str] = (),
    *,
    protect: Sequence[str | Path] = (),
    cache: bool = False,
    output: str | Path | None = None,
    max_steps: int = 25,
    timeout: float = 600,
    lab: Lab | None = None,
) -> Outcome:
    """Repair a copy of the script's folder, until the script exits 0."""
    lab, script = lab or Lab(), Path(script)
    copies.check_output(output)
    command = [script.name, *(in_the_copy(word, script.parent) for word in arguments)]
    files = prepare(lab, script, protect, cache)
    case = Case(files, Runner(lab, files.root, command, timeout, cache))
    ok, summary = False, "Stopped before a verdict."
    try:
        lab.display.say(case.check())
        if case.crash:
            blame_the_copy(case.crash, script.parent)
        steps = 0
        while case.crash and steps < max_steps:
            steps += attempt(lab, case, max_steps - steps)
        if case.crash and cache:
            case.crash = case.runner.once()
        ok, summary = not case.crash, case.summary()
    finally:
        diff = copies.diff(files.root.with_name("original"), files.root)
        outcome = lab.report(Outcome(ok, summary, files.root, diff))
        copies.deliver(files.root, output if diff or ok else None)
    return outcome


def tools(case: Case) -> list[Tool]:
    run_script = Tool(
        name="run_script",
        description="Run the script.",
        input_schema={"type": "object", "properties": {}},
        function=case.check,
    )
    run_command = Tool(
        name="run_command",
        description="Run a shell command. Its changes are discarded.",
        input_schema={"type": "object", "properties": {"command": TEXT}, "required": ["command"]},
        function=lambda command: str(case.runner.shell(command))[-MAX_RESULT:],
    )
    restore_file = Tool(
        name="restore_file",
        description="Go back to a version; 0 is the original.",
        input_schema={"type": "object", "properties": {"path": TEXT, "version": LINE}},
        function=case.files.restore_file,
    )
    every = [*editing_tools(case.files, MAX_RESULT), run_script, run_command, restore_file]
    return [case.files.unrepeated(tool) for tool in every]


def attempt(lab: Lab, case: Case, max_steps: int) -> int:
    """One history, until the script runs or the context is full. Returns the requests spent."""
    agent = lab.agent(SYSTEM, tools(case), max_steps)
    steps = unsent = 0  # Results join the history only when all of a reply's calls have run.
    for event in lab.turn(agent, f"{case.briefing()}\n\n{ASK}", case.files):
        if isinstance(event, Reply):
            steps, unsent = steps + 1, 0
        if event == End("refusal"):
            raise AgentError("The model refused, and would only do so again.")
        if isinstance(event, ToolResult):
            case.note(event)
            if not case.crash:
                break
            unsent += len(json.dumps(tool_result(event.call.id, event.content, event.is_error)))
            if request_bytes(agent) + unsent > MAX_REQUEST:
                lab.display.say("The context is full: the next attempt starts afresh.", "bold")
                break
    if case.crash and case.files.state({}) not in case.files.failed:
        try:
            case.check()  # It edited, and did not run.
        except ValueError as guard:
            lab.display.say(str(guard), "red")
            case.tried.append(one_line(str(guard))[:200])
    return steps


def request_bytes(agent: Agent) -> int:
    blocks = [block for message in agent.messages[1:] for block in message["content"]]
    signatures = sum(len(block.get("signature", "")) for block in blocks)  # These cost no tokens.
    return len(json.dumps(agent.request())) - signatures
