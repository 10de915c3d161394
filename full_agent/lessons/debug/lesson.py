"""Repairing a crashing script with a weak model: short reports, fresh starts, and guards."""

import json
from collections.abc import Sequence
from pathlib import Path

from full_agent.console.text import one_line
from full_agent.events import AgentError, End, Reply, ToolResult
from full_agent.history import tool_result
from full_agent.lessons.debug.investigation import Investigation
from full_agent.lessons.debug.preparation import in_the_copy, prepare, stop_if_the_copy_is_at_fault
from full_agent.lessons.debug.runner import Runner
from full_agent.lessons.lab import copies
from full_agent.lessons.lab.editing import editing_tools
from full_agent.lessons.lab.executor import open_executor
from full_agent.lessons.lab.outcome import Outcome, report
from full_agent.lessons.lab.settings import Lab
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
MAX_STEPS = 25
TIMEOUT = 600


def debug(
    script: str | Path,
    arguments: Sequence[str] = (),
    *,
    protect: Sequence[str | Path] = (),
    cache: bool = False,
    output: str | Path | None = None,
    max_steps: int = MAX_STEPS,
    timeout: float = TIMEOUT,
    lab: Lab | None = None,
) -> Outcome:
    """Repair a copy of the script's folder, until the script exits 0."""
    lab, script = lab or Lab(), Path(script)
    copies.check_output(output)
    command = [script.name, *(in_the_copy(word, script.parent) for word in arguments)]
    folders, files = prepare(lab, script, protect)
    executor = open_executor(lab)
    executor.trust(folders.original)
    investigation = Investigation(files, Runner(lab, executor, folders, command, timeout, cache))
    ok, summary = False, "Stopped before a verdict."
    try:
        lab.display.say(investigation.check())
        if investigation.crash:
            stop_if_the_copy_is_at_fault(investigation.crash, script.parent)
        steps = 0
        while investigation.crash and steps < max_steps:
            steps += attempt(lab, investigation, max_steps - steps)
        if investigation.crash and cache:
            investigation.crash = investigation.runner.once()
        ok, summary = not investigation.crash, investigation.summary()
    finally:
        diff = copies.diff(folders.original, files.root)
        outcome = report(lab, Outcome(ok, summary, files.root, diff))
        copies.deliver(files.root, output if diff or ok else None)
    return outcome


def tools(investigation: Investigation) -> list[Tool]:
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
        function=lambda command: str(investigation.runner.shell(command))[-MAX_RESULT:],
    )
    restore_file = Tool(
        name="restore_file",
        description="Go back to a version; 0 is the original.",
        input_schema={"type": "object", "properties": {"path": TEXT, "version": LINE}},
        function=investigation.files.restore_file,
    )
    every = [*editing_tools(investigation.files, MAX_RESULT), run_script, run_command, restore_file]
    return [investigation.files.unrepeated(tool) for tool in every]


def attempt(lab: Lab, investigation: Investigation, max_steps: int) -> int:
    """One history, until the script runs or the context is full. Returns the requests spent."""
    agent = lab.agent(SYSTEM, tools(investigation), max_steps)
    steps = unsent = 0  # Results join the history only when all of a reply's calls have run.
    for event in lab.display.run(
        agent, f"{investigation.briefing()}\n\n{ASK}", investigation.files
    ):
        if isinstance(event, Reply):
            steps, unsent = steps + 1, 0
        if event == End("refusal"):
            raise AgentError("The model refused, and would only do so again.")
        if isinstance(event, ToolResult):
            investigation.note(event)
            if not investigation.crash:
                break
            unsent += len(json.dumps(tool_result(event.call.id, event.content, event.is_error)))
            if request_bytes(agent) + unsent > MAX_REQUEST:
                lab.display.say("The context is full: the next attempt starts afresh.", "bold")
                break
    if investigation.crash and investigation.files.state({}) not in investigation.files.failed:
        try:
            investigation.check()  # It edited, and did not run.
        except ValueError as guard:
            lab.display.say(str(guard), "red")
            investigation.tried.append(one_line(str(guard))[:200])
    return steps


def request_bytes(agent: Agent) -> int:
    blocks = [block for message in agent.messages[1:] for block in message["content"]]
    signatures = sum(len(block.get("signature", "")) for block in blocks)  # These cost no tokens.
    return len(json.dumps(agent.request())) - signatures
