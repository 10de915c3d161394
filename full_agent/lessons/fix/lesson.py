"""An agent that tests what it wrote: the chat's loop, with tools that run code."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from full_agent.events import AgentError, Reply, ToolResult
from full_agent.lessons.fix.judge import Judge
from full_agent.lessons.fix.preparation import prepare, within
from full_agent.lessons.fix.verdict import Verdict
from full_agent.lessons.lab import Lab, Outcome
from full_agent.lessons.lab.editing import MAX_FILE, editing_tools, list_files
from full_agent.lessons.lab.outcome import NOT_JUDGED, RANKS, hand_over
from full_agent.loop import MAX_STEPS
from full_agent.stage import copies
from full_agent.tools import Tool
from full_agent.toolsets import edit
from full_agent.workspace import Workspace

SYSTEM = (
    "You fix a bug in the Python code in a workspace folder. Use relative paths. Read the code, "
    "find the cause, make the smallest change that fixes it, then call run_tests. If no test shows "
    "the bug, add one, in a file of tests or beside one. Only changes to .py files count, and none "
    "to a line of the user's tests. We judge the files that you leave. Answer briefly."
)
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
    lab = lab or Lab()
    path = Path(path)
    copies.check_output(output, path)
    named = [tests] if isinstance(tests, str | Path) else tests or []
    judge = prepare(lab, path, [str(name) for name in named], timeout, list(must_fix))
    try:
        work(lab, judge, problem, max_cycles, max_steps, search)
    except AgentError as error:
        if not any(judge.changes()):  # There is nothing to judge, as after a wrong key.
            raise
        lab.display.complain(error)
    finally:  # However the turn ended, we judge the files as they then are.
        outcome = conclude(lab, judge, judge.folders.result / within(path), output)
    return outcome


def work(lab: Lab, judge: Judge, problem: str, cycles: int, steps: int, search: bool) -> None:
    """Claude chooses each step. After its last cycle, we run the rest of that reply and stop."""
    workspace = Workspace(judge.folders.work, MAX_FILE)
    agent = lab.agent(SYSTEM, tools(judge, workspace, cycles), steps)
    agent.server_tools = [WEB_SEARCH] if search else []
    prompt = f"{problem}\n\nFiles:\n{list_files(workspace)}\n\n{state_of_tests(judge)}"
    for event in lab.run(agent, prompt, workspace):
        match event:
            case Reply():
                calls = event.calls
            case ToolResult(call) if call == calls[-1] and len(judge.cycles) >= cycles:
                lab.display.say("Stopped at the limit of test runs, which is --max-cycles.")
                break


def state_of_tests(judge: Judge) -> str:
    state = f"The tests say:\n{judge.baseline.output}"
    if judge.must_fix:
        return f"{state}Make these pass, and break no other: {', '.join(judge.must_fix)}"
    if judge.baseline.failing:
        return state
    if known := sorted(judge.baseline.xfailed):
        return f"{state}These are marked xfail: {', '.join(known[:20])}."
    return "No test fails, so add one that shows the bug."


def tools(judge: Judge, workspace: Workspace, cycles: int) -> list[Tool]:
    def execute_code(code: str) -> str:
        command = [judge.executor.sandbox.python, "-c", code]
        return str(judge.executor.run(command, workspace.root, judge.timeout, code))

    def run_tests(only: str = "") -> str:
        source, tests, ignored = judge.changes()
        if only:
            return judge.run(source | tests, [only]).output
        verdict = judge.verdict(source, tests, ignored)
        if source or not tests:  # A run that only shows a new test failing uses no cycle.
            judge.cycles.append(verdict)
        return f"{verdict.after.output}\n{verdict.summary()}"

    code = {"type": "object", "properties": {"code": edit.TEXT}, "required": ["code"]}
    only = {"type": "object", "properties": {"only": edit.TEXT}}
    about = f"Run all tests, up to {cycles} times. Or, as often as you like, only one path or id."
    *_, search_files = edit.tools(workspace)
    return [
        *editing_tools(workspace),
        search_files,
        Tool("execute_code", "Run Python in the workspace, with no network.", code, execute_code),
        Tool("run_tests", about, only, run_tests),
    ]


def conclude(lab: Lab, judge: Judge, result: Path, output: str | Path | None) -> Outcome:
    lab.display.say("Judging the files as they are now.", "dim")
    judge.executor.sandbox.cancelled.clear()  # Or the page's Stop would also end these tests.
    source, tests, ignored = judge.changes()
    files = source | tests
    outcome = Outcome(False, NOT_JUDGED, result, word="untested")
    try:
        verdict = judge.verdict(source, tests, ignored)
        files = verdict.files
        outcome = explained(judge, verdict, result)
    finally:
        judge.assemble(judge.folders.result, files)
        latest_first = [(cycle.word, cycle.files) for cycle in reversed(judge.cycles)]
        best = max(latest_first, key=lambda state: RANKS[state[0]], default=("failed", {}))
        outcome = hand_over(lab, outcome, judge.folders, "fix.patch", best)
        copies.deliver(result, output if outcome.diff else None)
    return outcome


def explained(judge: Judge, verdict: Verdict, result: Path) -> Outcome:
    is_part = bool(judge.targets) and not judge.lone_file
    (judge.folders.root / "verdict.txt").write_text(verdict.summary(None, is_part) + "\n")
    notes = [verdict.summary(is_part=is_part)]
    advice = ""
    if verdict.word == "partly" and verdict.own.isdisjoint(verdict.still_failing):
        notes.append("We can't know whether what still fails belongs to this bug.")
        if users := [name for name in verdict.fixed if name not in verdict.own]:
            flags = shlex.join(*("--must-fix", name) for name in users)
            advice = f"If it does not, run again with: {flags}"
    if marked := sorted(judge.baseline.xfailed.intersection(verdict.fixed)):
        notes.append(f"Take the xfail mark off {', '.join(marked)}, since it passes now.")
    if written := sorted({name.partition("::")[0] for name in verdict.own}):
        notes.append(f"The agent wrote tests in {', '.join(written)}, so read those too.")
    ok = verdict.word == "passed"
    return Outcome(ok, "\n".join(notes), result, word=verdict.word, in_terminal=advice)
