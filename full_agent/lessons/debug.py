"""Repairing a crashing script with a weak model: short reports, fresh starts, and guards."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from full_agent.console.text import one_line, signature
from full_agent.events import AgentError, End, Reply, ToolResult
from full_agent.lessons import copies
from full_agent.lessons.crash import Crash, report
from full_agent.lessons.editing import LINE, TEXT, editing_tools
from full_agent.lessons.guards import Frames, Guard, Guarded, is_library, silencers
from full_agent.lessons.lab import Lab, Outcome
from full_agent.lessons.moving import blame_the_copy, in_the_copy, prepare
from full_agent.lessons.runner import Runner
from full_agent.loop import Agent
from full_agent.tools import Tool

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


def attempt(lab: Lab, case: "Case", max_steps: int) -> int:
    """One history, until the script runs or the context is full. Returns the requests spent."""
    agent = lab.agent(SYSTEM, case.tools(), max_steps)
    steps = 0
    for event in lab.turn(agent, case.briefing(), case.files.root):
        steps += isinstance(event, Reply)
        if event == End("refusal"):
            raise AgentError("The model refused, and would only do so again.")
        if isinstance(event, ToolResult):
            case.note(event)
            if not case.crash:
                break
            if weight(agent) > MAX_REQUEST:
                lab.display.say("The context is full: the next attempt starts afresh.", "bold")
                break
    if case.crash and case.files.state({}) not in case.files.failed:
        try:
            case.check()  # It edited, and did not run.
        except ValueError as guard:
            lab.display.say(str(guard), "red")
            case.tried.append(one_line(str(guard))[:200])
    return steps


def weight(agent: Agent) -> int:
    blocks = [block for message in agent.messages[1:] for block in message["content"]]
    signatures = sum(len(block.get("signature", "")) for block in blocks)  # These cost no tokens.
    return len(json.dumps(agent.request().body)) - signatures


class Case:
    """What we know so far. It outlives each attempt's history."""

    def __init__(self, files: Guarded, runner: Runner) -> None:
        self.files, self.runner = files, runner
        self.crash: Crash | None = None  # That of the last run, if it failed.
        self.report = ""
        self.tried: list[str] = []
        self.last_look = ""

    def check(self) -> str:
        """Run the script. This alone decides the verdict."""
        crash = self.runner.run_script()
        if not crash:
            self.crash = None
            return "The script exits 0."
        self.files.note_failure()
        try:
            self.files.roll_back_if_earlier(self.own(self.crash or crash), self.own(crash))
        except Guard as guard:
            raise ValueError(
                f"{guard} It gave: {crash.error}\nNow as before: {self.report}"
            ) from None
        self.crash, self.report = crash, report(crash, self.own(crash), self.files.root)
        return self.report

    def own(self, crash: Crash) -> Frames:
        mine = {
            name
            for name in copies.files(self.files.root)
            if not is_library(name, self.files.protect)
        }
        return [(name, line) for name, line in crash.frames if name in mine]

    def tools(self) -> list[Tool]:
        def run_command(command: str) -> str:
            shell = (
                ["cmd", "/c"] if os.name == "nt" and not self.runner.lab.box.image else ["sh", "-c"]
            )
            return str(self.runner.run([*shell, command], command))[-MAX_RESULT:]

        nothing = {"type": "object", "properties": {}}
        shell = {"type": "object", "properties": {"command": TEXT}, "required": ["command"]}
        version = {"type": "object", "properties": {"path": TEXT, "version": LINE}}
        tools = [
            *editing_tools(self.files, MAX_RESULT),
            Tool("run_script", "Run the script.", nothing, self.check),
            Tool(
                "run_command", "Run a shell command. Its changes are discarded.", shell, run_command
            ),
            Tool(
                "restore_file",
                "Go back to a version; 0 is the original.",
                version,
                self.files.restore_file,
            ),
        ]
        return [self.files.unrepeated(tool) for tool in tools]

    def note(self, event: ToolResult) -> None:
        call = signature(event.call.name, event.call.input)[:130]
        self.tried.append(f"- {call} -> {one_line(event.content)[:60]}")
        looked = event.call.name in ("read_file", "run_command") and not event.is_error
        self.last_look = f"That last call gave:\n{event.content}" if looked else ""

    def briefing(self) -> str:
        tried = "\n".join(["Tried so far:", *self.tried[-5:]]) if self.tried else ""
        parts = [f"{self.runner.script[0]} fails:\n{self.report}", tried, self.last_look, ASK]
        return "\n\n".join(filter(None, parts))

    def summary(self) -> str:
        if self.crash:
            return f"Verdict: it still fails. {self.crash}"
        notes = [
            f"It may only silence the error: {name} gained {what}."
            for name, versions in self.files.versions.items()
            for what in silencers(versions[-1] or "") - silencers(versions[0] or "")
        ]
        return " ".join(["Verdict: the script exits 0.", *notes])
