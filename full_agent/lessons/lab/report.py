"""Running pytest, and learning the outcome of each test. An exit status is too easy to fake."""

import json
import time
import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from full_agent.events import AgentError
from full_agent.lessons.lab.executor import Executor
from full_agent.lessons.lab.sandbox import MARK

RUN_PYTEST = Path(__file__).with_name("run_pytest.py").read_text()
START = "conftest.py"  # Stands for all that pytest loads before it looks for tests.


@dataclass
class Report:
    # By id: "passed", "failed", "skipped", "not run", or for a file, "uncollected".
    tests: dict[str, str] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)  # An error, or the files that skipped it.
    xfailed: set[str] = field(default_factory=set)  # Those skipped ones that mark a known bug.
    status: int | None = None  # Pytest's, if it came to its end.
    tampered: bool = False
    timed_out: bool = False
    last_wait: float = 0  # Seconds from its last sign of progress to its end.
    output: str = ""

    def note(self, name: str, outcome: str, detail: Any) -> None:
        if outcome == "ended":
            self.status = detail
        elif outcome == "tampered":
            self.tampered = True
        elif outcome == "xfailed":
            self.xfailed.add(name)
            self.note(name, "skipped", detail)
        elif outcome == "loaded":
            if self.tests.get(name) == "running":
                del self.tests[name]
        elif self.tests.get(name) not in ("failed", "uncollected"):  # A later subtest may pass.
            self.tests[name] = outcome
            self.details[name] = detail

    def end(self) -> None:
        """What was still running has hung, or has ended the process."""
        for name in self.named("running"):
            self.tests[name] = "failed" if "::" in name else "uncollected"
            self.details[name] = "it ran out of time" if self.timed_out else "it ended the run"

    def named(self, *outcomes: str) -> list[str]:
        return [name for name in self.tests if self.tests[name] in outcomes]

    @property
    def failing(self) -> list[str]:
        return self.named("failed", "uncollected")

    def counts(self) -> str:
        counts = Counter(self.tests.values())
        return f"{counts['passed']} passed, {len(self.failing)} failed, {counts['skipped']} skipped"


def run_tests(
    executor: Executor,
    folder: Path,
    timeout: float,
    targets: Sequence[str] = (),
    more: Sequence[str] = (),
    unusual_names: Sequence[str] = (),
    scripts: Sequence[str] = (),
) -> Report:
    """Run the `targets`, or else what pytest finds, and then `more`.

    `unusual_names` are files of tests that pytest would not know by their names. Each of the
    `scripts` is one test, made of plain asserts.
    """
    report = Report()
    mark = MARK + uuid.uuid4().hex
    last_line = time.monotonic()

    def listen(line: str) -> None:
        nonlocal last_line
        if mark in line:
            report.note(*json.loads(line.partition(mark)[2]))
            last_line = time.monotonic()

    job = {
        "mark": mark,
        "start": START,
        "more": more,
        "unusual_names": unusual_names,
        "scripts": scripts,
    }
    job["targets"] = [f"./{target}" for target in targets]  # So that none is taken for a flag.
    python = [executor.sandbox.python, "-I", "-B", "-X", "utf8", "-c", RUN_PYTEST]
    ran = executor.run([*python, json.dumps(job)], folder, timeout, listen=listen)
    report.output = ran.output
    report.timed_out = ran.timed_out
    report.last_wait = time.monotonic() - last_line
    report.end()
    return report


def need_pytest(executor: Executor) -> None:
    ran = executor.sandbox.probe("import importlib.util as u; exit(not u.find_spec('pytest'))")
    if ran.status and ran.output:
        raise AgentError(f"Python does not start in the sandbox:\n{ran}", "Try another --python.")
    if ran.status:
        problem = 'The sandbox has no pytest. In the clone, run: pip install ".[lessons]".'
        raise AgentError(problem, "Or name a Python that has it, with --python or --image.")
