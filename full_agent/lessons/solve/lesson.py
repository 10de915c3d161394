"""A workflow, the contrast to an agent: our code fixes the order, and the model has no tools."""

from pathlib import Path

from full_agent.events import AgentError
from full_agent.lessons.lab import Lab
from full_agent.lessons.lab.executor import open_executor
from full_agent.lessons.lab.folders import deliver_run, start_run
from full_agent.lessons.lab.outcome import Outcome, report
from full_agent.lessons.lab.report import need_pytest
from full_agent.lessons.solve.run import Run
from full_agent.lessons.solve.versions import tampering, version_in
from full_agent.stage import copies

SYSTEM = "You solve a programming task in Python, one step at a time. Answer briefly."
PLAN = "{task}\n\nGive a short plan, with no code yet."
FORM = (
    "Give two ```python blocks: all of solution.py, which does not use pytest, "
    "then all of test_solution.py, which imports from solution."
)
WRITE = f"Write it, with pytest tests. Use only the standard library. {FORM}"
FIX = f"{{output}}\n\nFix it. Change a test only if the test is wrong. {FORM}"
NO_CODE = f"That reply did not hold the two files. {FORM}"
EXPLAIN = "{verdict} Explain in a few sentences how the code works, and what is still wrong if any."
MAX_FIXES = 5
TIMEOUT = 10


def workflow(run: Run, task: str, max_fixes: int) -> None:
    run.save("plan.md", run.ask("Plan", PLAN.format(task=task)))
    prompt = WRITE
    for number in range(1, max_fixes + 2):
        reply = run.ask(f"Attempt {number}", prompt)
        if version := version_in(reply, run.versions):
            prompt = FIX.format(output=run.test(version))
        else:
            prompt = NO_CODE
        if run.passed:
            break
    explain(run)


def explain(run: Run) -> None:
    try:
        run.save("explanation.md", run.ask("Explanation", EXPLAIN.format(verdict=run.verdict)))
    except AgentError as error:  # The verdict stands without it.
        run.lab.display.say(f"There is no explanation. {error}", "red")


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
    run = Run(lab, lab.agent(SYSTEM, tools=[]), executor, start_run(lab, "solve").root, timeout)
    try:
        workflow(run, task, max_fixes)
    finally:  # Ctrl-C and a failed request also leave a result.
        summary = " ".join([run.verdict, *tampering(run.versions)])
        outcome = report(lab, Outcome(run.passed, summary, run.folder))
        deliver_run(run.folder, output if run.versions else None)
    return outcome
