"""One run of the workflow: its chat, its folder, and the versions of the program so far."""

from dataclasses import dataclass, field
from pathlib import Path

from full_agent.console.text import fold
from full_agent.lessons.lab import Lab
from full_agent.lessons.lab.executor import Executor
from full_agent.lessons.lab.outcome import NOT_JUDGED, show_diff
from full_agent.lessons.lab.replies import answer
from full_agent.lessons.lab.report import Report, run_tests
from full_agent.lessons.solve.versions import Version
from full_agent.loop import Agent
from full_agent.stage import copies
from full_agent.workspace import Workspace

# Pytest would only warn of a test that returns False in place of asserting.
PYTEST_INI = """[pytest]
filterwarnings =
    error::pytest.PytestReturnNotNoneWarning
    error:It is deprecated to return a value:DeprecationWarning
"""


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
        return answer(self.lab, self.agent, prompt, Workspace(self.folder))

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
        self.passed, self.verdict = word == "passed", f"Verdict: {word} ({tests.counts()})."
        log = f"{tests.output}{self.verdict}\n"
        self.save(f"{name}.txt", log)
        self.lab.display.say("\n".join(fold(log, most=12)))
        return log.strip()

    def test_elsewhere(self, files: dict[str, str]) -> Report:
        """There, the code can't touch the versions that we keep."""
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
