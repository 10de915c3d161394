"""A workflow, the contrast to an agent: our code fixes the order, and the model has no tools."""

from pathlib import Path

from full_agent.console.text import fold
from full_agent.events import AgentError
from full_agent.lessons.lab import copies
from full_agent.lessons.lab.executor import Executor, open_executor
from full_agent.lessons.lab.folders import deliver_run, start_run
from full_agent.lessons.lab.outcome import Outcome, report, show_diff
from full_agent.lessons.lab.replies import answer
from full_agent.lessons.lab.report import Report, need_pytest, run_tests
from full_agent.lessons.lab.settings import Lab
from full_agent.lessons.solve.versions import Version, tampering, version_in
from full_agent.workspace import Workspace

SYSTEM = "You solve a programming task in Python, one step at a time. Answer briefly."
PLAN = "{task}\n\nGive a short plan, with no code yet."
FORM = (
    "Give two ```python blocks: all of solution.py, which does not use pytest, "
    "then all of test_solution.py, which imports from solution."
)
WRITE = f"Write it, with pytest tests. Use only the standard library. {FORM}"
FIX = f"{{output}}\n\nFix it. Change a test only if the test is wrong. {FORM}"
NO_CODE = f"That reply did not hold the two files. {FORM}"
# Pytest would only warn of a test that returns False in place of asserting.
PYTEST_INI = """[pytest]
filterwarnings =
    error::pytest.PytestReturnNotNoneWarning
    error:It is deprecated to return a value:DeprecationWarning
"""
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

    ok, verdict, versions = False, "Stopped before a verdict.", list[Version]()
    try:
        (folder / "plan.md").write_text(ask("Plan", PLAN.format(task=task)), "utf-8")
        prompt = WRITE
        for number in range(1, max_fixes + 2):
            if not (version := version_in(ask(f"Attempt {number}", prompt), versions)):
                verdict, prompt = "Verdict: failed, since the reply lacked a file.", NO_CODE
                continue
            versions.append(version)
            tests = attempt(lab, executor, folder, versions, timeout)
            ok, verdict = not objection(tests), verdict_on(tests)
            if ok:
                break
            prompt = FIX.format(output=f"{tests.output}\n{verdict}".strip())
        try:
            explanation = ask("Explanation", EXPLAIN.format(verdict=verdict))
            (folder / "explanation.md").write_text(explanation, "utf-8")
        except AgentError as error:  # The verdict stands without it.
            lab.display.say(f"There is no explanation. {error}", "red")
    finally:
        summary = " ".join([verdict, *tampering(versions)])
        outcome = report(lab, Outcome(ok, summary, folder))
        deliver_run(folder, output if versions else None)
    return outcome


def attempt(
    lab: Lab, executor: Executor, folder: Path, versions: list[Version], timeout: float
) -> Report:
    """Keep the newest version, show how it differs, and test it."""
    name, (program, test_code) = f"attempt_{len(versions):02}", versions[-1]
    files = {"solution.py": program, "test_solution.py": test_code}
    for file, code in (files | {f"{name}.py": program, f"{name}_tests.py": test_code}).items():
        (folder / file).write_text(code, "utf-8")
    if len(versions) > 1:
        show_diff(lab, "".join(map(copies.text_diff, versions[-2], versions[-1], files)))
    # It runs elsewhere, where it can't touch the versions that we keep.
    with executor.scratch() as scratch:
        work = Path(scratch).resolve()
        for file, code in (files | {"pytest.ini": PYTEST_INI}).items():
            (work / file).write_text(code, "utf-8")
        tests = run_tests(executor, work, timeout, ["test_solution.py"])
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
