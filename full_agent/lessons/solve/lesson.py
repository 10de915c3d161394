"""A workflow, the contrast to an agent: our code fixes the order, and the model has no tools."""

import ast
import tempfile
from pathlib import Path

from full_agent.console.text import fold
from full_agent.lessons.lab import copies
from full_agent.lessons.lab.executor import Executor, open_executor
from full_agent.lessons.lab.folders import deliver_run, start_run
from full_agent.lessons.lab.outcome import Outcome, report, show_diff
from full_agent.lessons.lab.replies import answer, code_in
from full_agent.lessons.lab.report import Report, need_pytest, run_tests
from full_agent.lessons.lab.settings import Lab
from full_agent.lessons.lab.syntax import parse
from full_agent.workspace import Workspace

SYSTEM = "You solve a programming task in Python, one step at a time. Answer briefly."
PLAN = "{task}\n\nGive a short plan, with no code yet."
FORM = "Give the whole file in one ```python block."
WRITE = f"Write it, with its pytest tests, as one file. Use only the standard library. {FORM}"
FIX = f"{{output}}\n\nFix it. Change a test only if the test is wrong. {FORM}"
NO_CODE = f"That reply held no code. {FORM}"
EXPLAIN = "{verdict} Explain in a few sentences how the code works, and what is still wrong if any."
MAX_FIXES = 5
TIMEOUT = 10


def solve(
    task: str,
    *,
    output: str | Path | None = None,
    max_fixes: int = MAX_FIXES,
    timeout: float = TIMEOUT,
    lab: Lab | None = None,
) -> Outcome:
    """Plan, write, test and fix, explain."""
    lab = lab or Lab()
    copies.check_output(output)
    executor = open_executor(lab)
    need_pytest(executor)
    folder = start_run(lab, "solve").root
    agent = lab.agent(SYSTEM, tools=[])

    def ask(step: str, prompt: str) -> str:
        lab.display.say(f"== {step}", "bold")
        return answer(lab, agent, prompt, Workspace(folder))

    ok, verdict, versions = False, "Stopped before a verdict.", []
    try:
        (folder / "plan.md").write_text(ask("Plan", PLAN.format(task=task)), "utf-8")
        prompt = WRITE
        for number in range(1, max_fixes + 2):
            if not (code := code_in(ask(f"Attempt {number}", prompt))):
                verdict, prompt = "Verdict: failed, since the reply held no code.", NO_CODE
                continue
            versions.append(code)
            tests = attempt(lab, executor, folder, versions, timeout)
            ok, verdict = not objection(tests), verdict_on(tests)
            if ok:
                break
            prompt = FIX.format(output=f"{tests.output}\n{verdict}".strip())
        explanation = ask("Explanation", EXPLAIN.format(verdict=verdict))
        (folder / "explanation.md").write_text(explanation, "utf-8")
    finally:
        summary = " ".join([verdict, *tampering(versions)])
        outcome = report(lab, Outcome(ok, summary, folder))
        deliver_run(folder, output if versions else None)
    return outcome


def attempt(
    lab: Lab, executor: Executor, folder: Path, versions: list[str], timeout: float
) -> Report:
    """Keep the newest version, show how it differs, and test it."""
    name, code = f"attempt_{len(versions):02}", versions[-1]
    for file in (f"{name}.py", "solution.py"):
        (folder / file).write_text(code, "utf-8")
    if len(versions) > 1:
        show_diff(lab, copies.text_diff(versions[-2], code, "solution.py"))
    # It runs elsewhere, where it can't touch the versions that we keep.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        work = Path(scratch).resolve() / "work"
        copies.copy_file(folder / "solution.py", work / "solution.py")
        tests = run_tests(executor, work, timeout, ["solution.py"])
    log = f"{tests.output}{verdict_on(tests)}\n"
    (folder / f"{name}.txt").write_text(log, "utf-8")
    lab.display.say("\n".join(fold(log, most=12)))
    return tests


def objection(tests: Report) -> str:
    """Why this is no pass, if it is none."""
    if tests.timed_out:
        return "the tests ran out of time"
    if tests.named("uncollected"):
        return "the file could not be loaded"
    if tests.failing or tests.tampered:
        return "a test failed"
    if tests.named("skipped", "not run"):
        return "a test was skipped"
    return "" if tests.named("passed") else "no test passed"


def verdict_on(tests: Report) -> str:
    if why := objection(tests):
        return f"Verdict: failed, since {why} ({tests.counts()})."
    return f"Verdict: passed ({tests.counts()})."


def tampering(versions: list[str]) -> list[str]:
    """The easiest way to pass a test is to change it, so say when a fix did."""
    notes: list[str] = []
    before: dict[str, str] = {}
    for number, code in enumerate(versions, 1):
        if now := tests_in(code):
            for name in before:
                if before[name] != now.get(name):
                    notes.append(
                        f"Version {number} {'changed' if name in now else 'dropped'} {name}."
                    )
            before = now
    return notes


def tests_in(code: str) -> dict[str, str]:
    if not (tree := parse(code)):
        return {}
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    owners: list[ast.Module | ast.ClassDef] = [tree, *classes]
    return {
        f"{getattr(owner, 'name', '')}.{node.name}".lstrip("."): ast.dump(node)
        for owner in owners
        for node in owner.body
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test")
    }
