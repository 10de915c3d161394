"""The judge of `fix` tests a fresh copy of the original, plus only the changed source."""

import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from full_agent.lessons import copies
from full_agent.lessons.lab import Lab
from full_agent.lessons.verdict import Report, run_tests

TEST = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test)\.py")
HELPER = re.compile(r"(?i)(.*/)?(tests?/.*|tests?\.py|conftest\.py)")
NO_TESTS_FOUND = 5  # Pytest's exit status.
TAKEN = {*sys.stdlib_module_names, "pytest", "_pytest", "pluggy", "sitecustomize"}


@dataclass
class Judge:
    """A new judge first runs the tests on the original. That report is its baseline."""

    lab: Lab
    original: Path
    work: Path
    targets: list[str]  # What pytest is pointed at. If empty, it looks for tests itself.
    timeout: float
    lone_file: bool

    def __post_init__(self) -> None:
        self.own_tests: dict[str, bytes] = {}
        self.baseline = self.last = self.test({})
        self.last_changes: dict[str, bytes] = {}

    @property
    def needs_tests(self) -> bool:
        return not self.targets and self.baseline.status == NO_TESTS_FOUND

    def changes(self) -> dict[str, bytes]:
        names = self.sources(copies.changed(self.original, self.work))
        return {name: (self.work / name).read_bytes() for name in names}

    def sources(self, names: list[str]) -> list[str]:
        tests = [test for test in self.baseline.tests if "::test" in test.lower()]
        tested = {*self.targets, *(test.partition("::")[0] for test in tests)}
        return [name for name in names if name not in tested and self.is_source(name)]

    def is_source(self, name: str) -> bool:
        if TEST.fullmatch(name) or HELPER.fullmatch(name):
            return False
        if not name.endswith(".py"):  # It could be a test's expected output, or pytest's settings.
            return False
        if (self.original / name).is_file():
            return True
        # A new module is welcome, unless an import could mistake it for one that exists.
        module = name.removeprefix("src/").split("/")[0].removesuffix(".py")
        return module not in TAKEN and not self.lone_file

    def left_out(self) -> str:
        changed = copies.changed(self.original, self.work)
        names = sorted(set(changed) - {*self.sources(changed), *self.own_tests})
        return f"Left out, as no source that may change: {', '.join(names[:10])}." if names else ""

    def verdict(self) -> Report:
        changes = self.changes()
        if changes != self.last_changes:
            self.last, self.last_changes = self.test(changes), changes
        return self.last

    def accept_tests(self) -> str:
        """The agent's own tests count only if they fail on the original. Then they are frozen."""
        names = list(filter(TEST.fullmatch, copies.changed(self.original, self.work)))
        if not names:
            raise ValueError("There is no test yet. Write test_bug.py, which shows the bug.")
        tests = {name: (self.work / name).read_bytes() for name in names}
        report = self.test(tests)
        if not (report.named("failed") or report.timed_out):
            raise ValueError(f"{report.output}\nA test must run and fail on the original code.")
        self.own_tests, self.baseline, self.last, self.last_changes = tests, report, report, {}
        return (
            f"{report.output}\nYour tests fail on the original, and are now frozen. Fix the code."
        )

    def test(self, changes: dict[str, bytes]) -> Report:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            folder = Path(scratch).resolve() / "work"
            self.assemble(folder, changes)
            return run_tests(self.lab, folder, self.targets, self.timeout)

    def assemble(self, folder: Path, changes: dict[str, bytes]) -> None:
        copies.copy(self.original, folder)
        for name, data in (changes | self.own_tests).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
