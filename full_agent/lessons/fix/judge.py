"""The judge tests a fresh copy of the original, plus only the source that the model changed."""

import ast
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from full_agent.lessons.fix.verdict import Verdict, compare
from full_agent.lessons.lab import copies
from full_agent.lessons.lab.executor import Executor
from full_agent.lessons.lab.folders import Folders
from full_agent.lessons.lab.report import Report, run_tests
from full_agent.lessons.lab.syntax import parse

Files = dict[str, bytes]
RUN_ON_IMPORT = (ast.Assert, ast.For, ast.With, ast.Try)


@dataclass
class Judge:
    """A new judge first runs the tests on the original. That report is its baseline."""

    executor: Executor
    folders: Folders
    targets: list[str]  # What pytest is pointed at. If empty, it looks for tests itself.
    timeout: float
    lone_file: bool = False
    must_fix: Sequence[str] = ()

    def __post_init__(self) -> None:
        original = self.folders.original
        names = copies.files(original)
        named = [name for name in names if name in self.targets or is_named_test(name)]
        self.scripts = [name for name in named if is_script_of_asserts(original / name)]
        self.test_files = {name for name in names if holds_tests(original / name)}
        self.test_files.update(self.scripts)
        self.scratch = self.executor.scratch()
        self.own_tests: Files = {}
        self.first_own_tests: Files = {}
        self.last_changes: Files = {}
        self.baseline = self.last = self.test({})
        collected = (name for name in self.baseline.tests if "(doctest " not in name)
        self.test_files |= {name.partition("::")[0] for name in collected if "::" in name}

    @property
    def needs_tests(self) -> bool:
        return not (self.baseline.failing or self.baseline.xfailed)

    def changes(self) -> tuple[Files, list[str]]:
        """The changed source, and the names of the other changed files, which don't count."""
        changed = copies.changed(self.folders.original, self.folders.work)
        source = {n: (self.folders.work / n).read_bytes() for n in changed if self.is_source(n)}
        return source, [name for name in changed if name not in source | self.own_tests]

    def is_source(self, name: str) -> bool:
        path, original = PurePosixPath(name), self.folders.original / name
        if path.suffix != ".py":  # It could be a test's expected output, or pytest's settings.
            return False
        if name in self.test_files or path.name == "conftest.py":
            return False
        if {"test", "tests"} & set(path.parent.parts) or original.resolve() != original:
            return False  # The tests' helpers, or a link, which may lead to a test.
        return original.exists() or not (self.lone_file or holds_tests(self.folders.work / name))

    def verdict(self, changes: Files) -> Verdict:
        if changes != self.last_changes:
            self.last, self.last_changes = self.test(changes), changes
        return compare(self.baseline, self.last, changes, self.must_fix)

    def take_own_tests(self) -> str:
        """Where no test of the user's fails, the agent's count if they fail on the original.

        It may change them later, as long as each one that failed there still does.
        """
        original, work = self.folders.original, self.folders.work
        if self.baseline.failing and not self.own_tests:
            return ""
        new = [name for name in copies.changed(original, work) if not (original / name).exists()]
        tests = {name: (work / name).read_bytes() for name in new if holds_tests(work / name)}
        tests |= {name: (work / name).read_bytes() for name in self.own_tests if name in new}
        if not tests and self.needs_tests:
            raise ValueError("There is no new test with an assert. Write test_bug.py for the bug.")
        if tests.items() <= self.own_tests.items():
            return ""
        tests = self.own_tests | tests
        report = self.test(tests, more=list(tests))
        if lost := [
            n for n in self.baseline.failing if report.tests.get(n) != self.baseline.tests[n]
        ]:
            raise ValueError(
                f"Your test's change is not taken: {lost[0]} must fail on the original."
            )
        if not any(name.partition("::")[0] in tests for name in report.failing):
            raise ValueError(f"{report.output}\nA test must run and fail on the original code.")
        self.own_tests, self.baseline, self.last, self.last_changes = tests, report, report, {}
        self.first_own_tests = tests | self.first_own_tests
        return f"{report.output}\nYour tests fail on the original, as they should."

    def test(self, changes: Files, more: list[str] | None = None, only: str = "") -> Report:
        targets, more = ([only], []) if only else (self.targets, more or list(self.own_tests))
        unusual = sorted(n for n in self.test_files if not Path(n).name.startswith("test_"))
        folder = Path(self.scratch.name).resolve() / "work"  # Always the same: an id may hold it.
        self.discard(folder)
        self.assemble(folder, changes)
        return run_tests(self.executor, folder, self.timeout, targets, more, unusual, self.scripts)

    def assemble(self, folder: Path, changes: Files) -> None:
        copies.copy(self.folders.original, folder)
        for name, data in (self.own_tests | changes).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data or b"\n")  # A patch can't hold an empty file.

    def discard(self, folder: Path) -> None:
        """A TemporaryDirectory removes even what a test has made read-only."""
        with tempfile.TemporaryDirectory(dir=self.scratch.name, ignore_cleanup_errors=True) as old:
            if folder.exists():
                folder.rename(Path(old, "work"))


def holds_tests(file: Path) -> bool:
    """Whatever its name: does it have a test function that checks something, or a test class?"""
    source = file.read_bytes() if file.suffix == ".py" else b""
    tree = parse(source) if b"def test" in source else None
    return any(map(is_test, tree.body if tree else []))


def is_named_test(name: str) -> bool:
    return PurePosixPath(name).match("test_*.py") or PurePosixPath(name).match("*_test.py")


def is_script_of_asserts(file: Path) -> bool:
    """Its asserts run when it is imported."""
    tree = parse(file.read_bytes()) if file.suffix == ".py" else None
    run = (node for node in (tree.body if tree else []) if isinstance(node, RUN_ON_IMPORT))
    return any(isinstance(inner, ast.Assert) for node in run for inner in ast.walk(node))


def is_test(node: ast.stmt) -> bool:
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
            return name.startswith("test") and any(map(is_check, ast.walk(node)))
        case ast.ClassDef(name=name, bases=bases, body=body):
            is_case = name.startswith("Test") or any("TestCase" in ast.unparse(b) for b in bases)
            return is_case and any(getattr(m, "name", "").startswith("test") for m in body)
    return False


def is_check(node: ast.AST) -> bool:
    name = getattr(node, "id", "") or getattr(node, "attr", "")
    is_helper = name.startswith("assert") and name != "assert_type"  # That is for a type checker.
    return isinstance(node, ast.Assert) or is_helper or name == "pytest"
