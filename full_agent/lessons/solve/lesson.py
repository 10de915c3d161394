"""A workflow, the contrast to an agent: our code fixes the order, and the model has no tools."""

from dataclasses import dataclass, field
from pathlib import Path

from full_agent.console.text import fold
from full_agent.events import AgentError
from full_agent.lessons.lab import Lab, Outcome
from full_agent.lessons.lab.executor import Executor, open_executor
from full_agent.lessons.lab.folders import deliver_run, start_run
from full_agent.lessons.lab.outcome import NOT_JUDGED, report, show_diff
from full_agent.lessons.lab.report import Report, need_pytest, run_tests
from full_agent.lessons.solve.versions import Version, tampering, version_in
from full_agent.loop import Agent
from full_agent.stage import copies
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
EXPLAIN = "{verdict} Explain in a few sentences how the code works, and what is still wrong if any."
MAX_FIXES = 5
TIMEOUT = 10
# Pytest would only warn of a test that returns False in place of asserting.
PYTEST_INI = """[pytest]
filterwarnings =
    error::pytest.PytestReturnNotNoneWarning
    error:It is deprecated to return a value:DeprecationWarning
"""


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
    ask_for_explanation(run)


def ask_for_explanation(run: Run) -> None:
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


@dataclass
class Run:
    lab: Lab
    agent: Agent
    executor: Executor
    folder: Path
    timeout: float
    versions: list[Version] = field(default_factory=list)
    passed: bool = False
    verdict: str = "Verdict: failed, since no reply held both files."

    def ask(self, step: str, prompt: str) -> str:
        self.lab.display.say(f"== {step}", "bold")
        return self.lab.answer(self.agent, prompt, Workspace(self.folder))

    def save(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text)

    def test(self, version: Version) -> str:
        """Keep this version, show how it differs, and test it. Returns what the tests said."""
        files = {"solution.py": version.program, "test_solution.py": version.tests}
        name = f"attempt_{len(self.versions) + 1:02}"
        kept = {f"{name}.py": version.program, f"{name}_tests.py": version.tests}
        for file, code in (files | kept).items():
            self.save(file, code)
        if self.versions:
            diffs = map(copies.text_diff, self.versions[-1], version, files, strict=True)
            show_diff(self.lab, "".join(diffs))
        self.versions.append(version)
        self.verdict = NOT_JUDGED  # The last verdict was on other files.
        tests = self.test_elsewhere(files)
        word = judge(tests)
        self.passed = word == "passed"
        self.verdict = f"Verdict: {word} ({tests.counts()})."
        log = f"{tests.output}{self.verdict}\n"
        self.save(f"{name}.txt", log)
        self.lab.display.say("\n".join(fold(log, most=12)))
        return log.strip()

    def test_elsewhere(self, files: dict[str, str]) -> Report:
        """In a scratch folder, the code can't touch the versions that we keep."""
        with self.executor.sandbox.scratch() as scratch:
            work = Path(scratch).resolve()
            for file, code in (files | {"pytest.ini": PYTEST_INI}).items():
                (work / file).write_text(code)
            return run_tests(self.executor, work, self.timeout, targets=["test_solution.py"])


def judge(tests: Report) -> str:
    if tests.timed_out:
        return "failed, since the tests ran out of time"
    if tests.named("uncollected"):
        return "failed, since the file could not be loaded"
    if tests.failing or tests.tampered:
        return "failed, since a test failed"
    if tests.named("skipped", "not run"):
        return "failed, since a test was skipped"
    return "passed" if tests.named("passed") else "failed, since no test passed"
