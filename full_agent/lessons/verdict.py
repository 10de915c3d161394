"""The verdict is ours, never the model's. It rests on a report of each test, not an exit status."""

import json
import uuid
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from full_agent.lessons import inside
from full_agent.lessons.lab import Lab
from full_agent.lessons.sandbox import MARK


@dataclass
class Report:
    tests: dict[str, str] = field(default_factory=dict)  # Each test's outcome.
    status: int | None = None  # Pytest's, if it came to its end.
    timed_out: bool = False
    output: str = ""

    def named(self, outcome: str) -> list[str]:
        return [name for name in self.tests if self.tests[name] == outcome]

    @property
    def whole(self) -> bool:
        """Whether every test was collected and has finished."""
        return self.status is not None and not self.named("unfinished") + self.named("uncollected")

    @property
    def green(self) -> bool:
        return not self.objection(original=self)

    def objection(self, original: "Report") -> str:
        """Why this is no pass, if it is none."""
        new_skips = sorted(set(self.named("skipped")) - set(original.named("skipped")))
        if self.timed_out:
            return "the tests ran out of time"
        if self.named("failed"):
            return "a test failed"
        if self.named("uncollected"):
            return "a test file could not be loaded"
        if not self.whole:
            return "the run ended before every test had finished"
        if not self.named("passed"):
            return "no test passed"
        if self.status != 0:
            return f"pytest ended with status {self.status}"
        if original.whole and new_skips:
            return f"newly skipped: {', '.join(new_skips)}"
        if original.whole and len(self.tests) < len(original.tests):
            return f"the original had {len(original.tests)} tests"
        return ""

    def summary(self, original: "Report") -> str:
        counts = Counter(self.tests.values())
        numbers = ", ".join(f"{counts[word]} {word}" for word in ("passed", "failed", "skipped"))
        if objection := self.objection(original):
            return f"Verdict: failed, since {objection} ({numbers})."
        skips = "" if original.whole else ", ".join(self.named("skipped"))
        return f"Verdict: passed ({numbers})." + (f" Skipped: {skips}." if skips else "")


def run_tests(lab: Lab, folder: Path, targets: list[str], timeout: float) -> Report:
    report, mark = Report(), MARK + uuid.uuid4().hex

    def listen(line: str) -> None:
        if mark not in line:
            return
        name, outcome = json.loads(line.partition(mark)[2])
        if isinstance(outcome, int):
            report.status = outcome
        elif report.tests.get(name) != "failed":  # One failed subtest fails the test.
            report.tests[name] = outcome

    python = [lab.box.python, "-I", "-B", "-X", "utf8", "-c", inside.source("run_pytest.py")]
    ran = lab.run(
        [*python, mark, *(f"./{name}" for name in targets)], folder, timeout, listen=listen
    )
    report.output, report.timed_out = ran.output, ran.timed_out
    return report
