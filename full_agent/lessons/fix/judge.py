"""The judge tests a fresh copy of the original, plus only the model's changes that count."""

import ast
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from full_agent.lessons.fix.verdict import Verdict, compare
from full_agent.lessons.lab.executor import Executor
from full_agent.lessons.lab.folders import Folders
from full_agent.lessons.lab.report import Report, run_tests
from full_agent.lessons.lab.syntax import parse
from full_agent.safety.text_files import contents, decode
from full_agent.stage import copies
from full_agent.stage.copies import Files

RUN_ON_IMPORT = (ast.Assert, ast.For, ast.With, ast.Try)
ELSEWHERE = "New tests can go in a file of their own."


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
        self.scratch = self.executor.sandbox.scratch()
        self.reports: dict[object, Report] = {}  # So that the same files are never tested twice.
        self.cycles: list[Verdict] = []  # The verdicts that the model has asked for.
        self.baseline = self.test({})
        collected = (name for name in self.baseline.tests if "(doctest " not in name)
        self.collected = {name.partition("::")[0] for name in collected if "::" in name}
        self.test_files |= self.collected

    def verdict(self, source: Files, tests: Files, ignored: dict[str, str]) -> Verdict:
        """The verdict on what `changes` found. How the files came to be so does not matter."""
        kept = {} if self.objection(source, tests) else tests  # First try all test files at once.
        for name in sorted(tests.keys() - kept.keys()):  # If that fails, try each in turn.
            if why := self.objection(source, kept | {name: tests[name]}):
                ignored[name] = why
            else:
                kept[name] = tests[name]
        before = self.results({}, kept)
        after = self.results(source, kept)
        own = after.tests.keys() - self.test(source).tests.keys()
        return compare(before, Verdict(after, source | kept, ignored, own, self.must_fix), source)

    def changes(self) -> tuple[Files, Files, dict[str, str]]:
        """The changed source, the files with new tests, and why each other change doesn't count."""
        source = {}
        tests = {}
        ignored = {}
        for name in copies.changed(self.folders.original, self.folders.work):
            old = self.folders.original / name
            new = self.folders.work / name
            if old.resolve() != old:
                ignored[name] = "it is a link, which may lead to a test"
            elif not old.exists() and self.folders.users_file(name).exists():
                ignored[name] = "the user has a file of that name"
            elif self.is_test_file(name) and has_lost_lines(old, new):
                ignored[name] = f"it changes an old line. {ELSEWHERE}"
            elif self.is_test_file(name):
                tests[name] = new.read_bytes()
            elif self.is_source(name):
                source[name] = new.read_bytes() or b"\n"  # A patch can't hold an empty file.
            else:
                ignored[name] = "only source and new tests count"
        return source, tests, ignored

    def is_test_file(self, name: str) -> bool:
        if contents(self.folders.original / name):
            return name in self.test_files
        return is_named_test(name) or holds_tests(self.folders.work / name)

    def is_source(self, name: str) -> bool:
        path = PurePosixPath(name)
        if path.suffix != ".py":  # It could be a test's expected output, or pytest's settings.
            return False
        if path.name == "conftest.py" or {"test", "tests"} & set(path.parent.parts):
            return False  # The tests' helpers.
        return (self.folders.original / name).exists() or not self.lone_file

    def objection(self, source: Files, tests: Files) -> str:
        """Each file must add a test that pytest collects, and change no old test's result."""
        try:
            before = self.results({}, tests)
            after = self.results(source, tests)
        except ValueError as why:
            return str(why)
        outcomes = [*before.tests.items(), *after.tests.items()]
        old = self.baseline.tests | self.test(source).tests
        added = [id for id, outcome in outcomes if id not in old and outcome != "uncollected"]
        if empty := sorted(tests.keys() - {id.partition("::")[0] for id in added}):
            return f"pytest collects no new test in it. {after.details.get(empty[0], '')}".strip()
        return ""

    def results(self, code: Files, tests: Files) -> Report:
        """Each old and new test's result. Raises ValueError if `tests` change an old one's."""
        # Both runs must cover the old tests of each file, even those that `targets` leaves out.
        left_out = self.test_files if self.targets else self.test_files - self.collected
        without = self.test(code, more=sorted(tests.keys() & left_out))
        with_new = self.test(code | tests, more=sorted(tests))
        for id, outcome in without.tests.items():
            if with_new.tests.get(id) not in (outcome, "not run"):  # A new test may hang first.
                raise ValueError(f"with it, the result of {id} differs. {ELSEWHERE}")
        added = {id: outcome for id, outcome in with_new.tests.items() if id not in without.tests}
        old = self.test(code)  # Only those that the user chose.
        return replace(with_new, tests=old.tests | added, details=with_new.details | old.details)

    def test(self, files: Files, more: Sequence[str] = ()) -> Report:
        key = (frozenset(files.items()), *more)
        if key not in self.reports:
            self.reports[key] = self.run(files, self.targets, more)
        return self.reports[key]

    def run(self, files: Files, targets: list[str], more: Sequence[str] = ()) -> Report:
        unusual = sorted(n for n in self.test_files if not Path(n).name.startswith("test_"))
        folder = Path(self.scratch.name).resolve() / "work"  # Always the same: an id may hold it.
        self.discard(folder)
        self.assemble(folder, files)
        scripts = self.scripts + [name for name in more if is_script_of_asserts(folder / name)]
        return run_tests(self.executor, folder, self.timeout, targets, more, unusual, scripts)

    def assemble(self, folder: Path, files: Files) -> None:
        copies.copy(self.folders.original, folder)
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)

    def discard(self, folder: Path) -> None:
        """A TemporaryDirectory removes even what a test has made read-only."""
        with tempfile.TemporaryDirectory(dir=self.scratch.name, ignore_cleanup_errors=True) as old:
            if folder.exists():
                folder.rename(Path(old, "work"))


def has_lost_lines(old: Path, new: Path) -> bool:
    rest = iter(decode(new.read_bytes()).splitlines())  # Each search goes on from the last one.
    lines = decode(contents(old) or b"").splitlines()
    return not all(any(is_kept(line, now) for now in rest) for line in lines)


def is_kept(line: str, now: str) -> bool:
    """An import may gain a name, for a new test to use."""
    if line.startswith("from ") and now.startswith("from "):
        return set(re.findall(r"[\w.*]+", line)) <= set(re.findall(r"[\w.*]+", now))
    return line == now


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
