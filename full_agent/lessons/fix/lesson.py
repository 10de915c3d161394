"""An agent that tests what it wrote: the chat's loop, with tools that run code."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from full_agent.events import ToolResult
from full_agent.lessons.fix.ending import after_a_stop, conclude, not_counted
from full_agent.lessons.fix.judge import Judge
from full_agent.lessons.fix.preparation import home, prepare, within
from full_agent.lessons.lab import Lab, Outcome, copies
from full_agent.lessons.lab.editing import MAX_FILE, editing_tools, list_files
from full_agent.lessons.lab.outcome import hand_over
from full_agent.loop import MAX_STEPS
from full_agent.tools import Tool
from full_agent.toolsets import edit
from full_agent.workspace import Workspace

SYSTEM = (
    "You fix a bug in the Python code in a workspace folder. Use relative paths. Read the code, "
    "find the cause, make the smallest change that fixes it, then call run_tests. Only changes to "
    ".py files count, and none to the user's tests. Answer briefly."
)
NO_FAILURE = "No test fails. First write test_bug.py, which shows the bug, and call run_tests."
WEB_SEARCH = {"type": "web_search_20250305", "name": "web_search", "max_uses": 5}
MAX_CYCLES = 5
TIMEOUT = 60


def fix(
    path: str | Path,
    problem: str,
    *,
    tests: str | Path | Sequence[str | Path] | None = None,
    output: str | Path | None = None,
    max_cycles: int = MAX_CYCLES,
    max_steps: int = MAX_STEPS,
    timeout: float = TIMEOUT,
    search: bool = False,
    must_fix: Sequence[str] = (),
    lab: Lab | None = None,
) -> Outcome:
    """Fix a copy of a file or folder, until its tests pass."""
    lab, path = lab or Lab(), Path(path)
    copies.check_output(output, path)
    named = [tests] if isinstance(tests, str | Path) else tests or []
    judge = prepare(lab, path, [str(name) for name in named], timeout, must_fix)
    verdict = None
    try:
        work(lab, judge, problem, max_cycles, max_steps, search)
        verdict = conclude(judge)
    finally:  # Ctrl-C and a failed request also leave a result.
        outcome = replace(
            verdict or after_a_stop(judge), result=judge.folders.result / within(path)
        )
        judge.assemble(judge.folders.result, judge.changes()[0])
        outcome = hand_over(lab, outcome, judge.folders, "fix.patch", home(path))
        copies.deliver(outcome.result, output if outcome.diff else None)
    return outcome


def work(lab: Lab, judge: Judge, problem: str, cycles: int, steps: int, search: bool) -> None:
    """Claude chooses each step. We stop it once our own verdict is a pass."""
    workspace, verdicts = Workspace(judge.folders.work, MAX_FILE), list[str]()
    agent = lab.agent(SYSTEM, tools(judge, workspace, verdicts, cycles), steps)
    agent.server_tools = [WEB_SEARCH] if search else []
    prompt = f"{problem}\n\nFiles:\n{list_files(workspace)}\n\n{state_of_tests(judge)}"
    for event in lab.run(agent, prompt, workspace):
        if isinstance(event, ToolResult) and ("passed" in verdicts or len(verdicts) >= cycles):
            break


def state_of_tests(judge: Judge) -> str:
    if judge.needs_tests:
        return NO_FAILURE
    state = f"The tests say:\n{judge.baseline.output}"
    if judge.must_fix:
        return f"{state}Make these pass, and break no other: {', '.join(judge.must_fix)}"
    if not judge.baseline.failing:
        known = ", ".join(sorted(judge.baseline.xfailed)[:20])
        return f"{state}These are marked xfail: {known}. If none shows the bug, write test_bug.py."
    return state


def tools(judge: Judge, workspace: Workspace, verdicts: list[str], cycles: int) -> list[Tool]:
    def execute_code(code: str) -> str:
        command = [judge.executor.sandbox.python, "-c", code]
        return str(judge.executor.run(command, workspace.root, judge.timeout, code))

    def run_tests(only: str = "") -> str:
        taken = judge.take_own_tests()
        changes, ignored = judge.changes()
        if taken and not changes:
            return f"{taken} Now fix the code."
        if only:
            return f"{judge.test(changes, only=only).output}{not_counted(ignored)}"
        verdict = judge.verdict(changes)
        verdicts.append(verdict.word)
        return f"{verdict.after.output}\n{verdict.summary()}\n{not_counted(ignored)}"

    code = {"type": "object", "properties": {"code": edit.TEXT}, "required": ["code"]}
    only = {"type": "object", "properties": {"only": edit.TEXT}}
    about = f"Run all tests, up to {cycles} times. Or, as often as you like, only one path or id."
    *_, search = edit.tools(workspace)
    return [
        *editing_tools(workspace),
        search,
        Tool("execute_code", "Run Python in the workspace, with no network.", code, execute_code),
        Tool("run_tests", about, only, run_tests),
    ]
