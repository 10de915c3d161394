"""An agent that tests what it wrote: the chat's loop, with tools that run code."""

import re
from pathlib import Path

from full_agent.events import AgentError, ToolResult
from full_agent.lessons import copies
from full_agent.lessons.editing import editing_tools
from full_agent.lessons.judge import Judge
from full_agent.lessons.lab import MAX_FILE, Lab, Outcome
from full_agent.loop import MAX_STEPS
from full_agent.tools import Tool
from full_agent.workspace import Workspace, is_private

SYSTEM = (
    "You fix a bug in the Python code in a workspace folder. Use relative paths. Read the code, "
    "find the cause, make the smallest change that fixes it, then call run_tests. Only changes to "
    ".py files count, and none to the user's tests. Answer briefly."
)
NO_TESTS = "There are no tests. First write test_bug.py, which shows the bug, and call run_tests."
USAGE_ERROR = 4  # Pytest's exit status.
WEB_SEARCH = {"type": "web_search_20250305", "name": "web_search", "max_uses": 5}


def fix(
    path: str | Path,
    problem: str,
    *,
    tests: str | Path | None = None,
    output: str | Path | None = None,
    max_cycles: int = 5,
    max_steps: int = MAX_STEPS,
    timeout: float = 60,
    search: bool = True,
    lab: Lab | None = None,
) -> Outcome:
    """Fix a copy of a file or folder, until its tests pass."""
    lab, path = lab or Lab(), Path(path)
    copies.check_output(output, path)
    judge = prepare(lab, path, Path(tests) if tests else None, timeout)
    cycles: list[bool] = []  # Whether each was green.

    def run_tests() -> str:
        if judge.needs_tests:
            return judge.accept_tests()
        report = judge.verdict()
        cycles.append(bool(judge.last_changes) and not report.objection(judge.baseline))
        return f"{report.output}\n{report.summary(judge.baseline)} {judge.left_out()}"

    def execute_code(code: str) -> str:
        return str(lab.run([lab.box.python, "-c", code], judge.work, timeout, code))

    code = {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]}
    nothing = {"type": "object", "properties": {}}
    workspace = Workspace(judge.work, MAX_FILE)
    tools = [
        *editing_tools(workspace),
        Tool("execute_code", "Run Python in the workspace, with no network.", code, execute_code),
        Tool("run_tests", f"Run the tests. You have {max_cycles} runs.", nothing, run_tests),
    ]
    agent = lab.agent(SYSTEM, tools, max_steps)
    agent.server_tools = [WEB_SEARCH] if search else []
    state = NO_TESTS if judge.needs_tests else f"The tests say:\n{judge.baseline.output}"
    prompt = f"{problem}\n\nFiles:\n{workspace.list_files()}\n\n{state}"

    ok, summary = False, "Stopped before a verdict."
    try:
        for event in lab.turn(agent, prompt, workspace):
            if isinstance(event, ToolResult) and (any(cycles) or len(cycles) >= max_cycles):
                break
        ok, summary = conclude(judge)
    finally:  # Ctrl-C and a failed request also leave a result.
        result = judge.work.with_name("result")
        judge.assemble(result, judge.changes())
        kept = result / within(path)
        outcome = lab.report(Outcome(ok, summary, kept, copies.diff(judge.original, result)))
        copies.deliver(kept, output if outcome.diff else None)
    return outcome


def prepare(lab: Lab, path: Path, tests: Path | None, timeout: float) -> Judge:
    """Copy the code twice, once to keep and once to work on, and run the tests as they are."""
    if not (path.is_file() or path.is_dir()) or is_private(path.name):
        raise AgentError(f"There is no code at {path}. Name the file or folder with the bug.")
    if tests and not tests.is_file():
        raise AgentError(f"There is no file {tests}. Give --tests a file of pytest tests.")
    lab.need_pytest()
    original = lab.keep_original("fix", path, within(path))
    targets = [place_tests(tests.resolve(), path.resolve(), original)] if tests else []
    copies.copy(original, original.with_name("work"))
    lab.trust(original)
    lab.display.say(f"Testing the original, for up to {timeout:g} s.", "dim")
    judge = Judge(lab, original, original.with_name("work"), targets, timeout, path.is_file())
    said = judge.baseline.output
    if judge.baseline.status == USAGE_ERROR and "conftest" not in said:  # That may be the bug.
        raise AgentError(f"{said}Pytest can't start. Name your own environment with --python.")
    if missing := re.search(r"No module named \S+", said):
        hint = "Unless that is the bug, press Ctrl-C, and use --python or name the whole folder."
        lab.display.say(f"{missing[0]}. {hint}", "red")
    return judge


def within(path: Path) -> str:
    """A lone file or a package keeps its name in the copy, since imports need it."""
    if path.is_file():
        return path.name
    return path.resolve().name if (path / "__init__.py").is_file() else ""


def place_tests(tests: Path, path: Path, original: Path) -> str:
    inside = path.is_dir() and tests.is_relative_to(path)
    name = Path(within(path), tests.relative_to(path)).as_posix() if inside else tests.name
    if not inside and (original / name).exists():
        raise AgentError(f"The code has a {name} too. Give the tests a file with another name.")
    copies.copy_file(tests, original / name)
    return name


def conclude(judge: Judge) -> tuple[bool, str]:
    if judge.needs_tests:
        return False, "Verdict: failed, since the agent wrote no test that shows the bug."
    report = judge.verdict()
    notes = [report.summary(judge.baseline), judge.left_out()]
    if judge.baseline.green:
        notes.append("The tests passed before too, so they do not show this bug.")
        if not judge.last_changes:
            return False, " ".join(["Verdict: failed, since no source was changed.", *notes[1:]])
    if judge.own_tests:
        notes.append("The tests are the agent's own, so read them too.")
    if judge.targets and not judge.lone_file:
        notes.append(f"Only {judge.targets[0]} was run.")
    return not report.objection(judge.baseline), " ".join(filter(None, notes))
