"""All that comes before the first request, so that none is paid for a run that can't work."""

import ast
import re
import subprocess
import sys
import unicodedata
from pathlib import Path

from full_agent.events import AgentError
from full_agent.lessons.fix.judge import Judge, holds_tests
from full_agent.lessons.fix.verdict import has_test, is_among
from full_agent.lessons.lab import Lab
from full_agent.lessons.lab.editing import MAX_FILE
from full_agent.lessons.lab.executor import open_executor
from full_agent.lessons.lab.folders import Folders, start_with_copy
from full_agent.lessons.lab.report import START, Report, need_pytest
from full_agent.lessons.lab.sandbox import Sandbox
from full_agent.lessons.lab.syntax import parse
from full_agent.safety.text_files import contents, decode
from full_agent.stage import copies
from full_agent.workspace import is_private

RAN = (0, 1, 5)  # Pytest's exit statuses, if it got to the tests.
UNLESS = "Unless that is the bug, stop the run."
WHERE_IT_IS = "For a package, give --python your environment. For a file, name its folder."
# Where a Python imports from. Setuptools keeps some editable installs in a table of its own.
IMPORT_PATHS = """
import os, sys
tables = [getattr(m, "MAPPING", {}) for n, m in list(sys.modules.items()) if "__editable__" in n]
print(*sys.path, *(os.path.dirname(p) for table in tables for p in table.values()), sep="\\n")
"""


class MissingPackage(AgentError):
    """The code or its tests import what the sandbox does not have."""


def prepare(lab: Lab, path: Path, tests: list[str], timeout: float, must_fix: list[str]) -> Judge:
    """Copy the code twice, once to keep and once to work on, and run the tests as they are."""
    check_path(path)
    executor = open_executor(lab)
    need_pytest(executor)
    folders = start_with_copy(lab, "fix", path, within(path))
    targets = [place_tests(name, path, folders) for name in tests]
    copies.copy(folders.original, folders.work)
    executor.trusted = folders.original
    executor.sandbox.imports = import_folders(executor.sandbox, folders.home, folders.original)
    lab.display.say(f"Testing the original, for up to {timeout:g} s.", "dim")
    judge = Judge(executor, folders, targets, timeout, path.is_file(), must_fix)
    check_baseline(judge, path)
    check_named_tests(judge)
    check_imports(lab, judge, path)
    return judge


def within(path: Path) -> str:
    """A lone file or a package keeps its name in the copy, since imports need it."""
    if path.is_file():
        return path.name
    return path.resolve().name if (path / "__init__.py").is_file() else ""


def check_path(path: Path) -> None:
    if not (path.is_file() or path.is_dir()) or is_private(path.name):
        raise AgentError(f"There is no code at {path}. Name the file or folder with the bug.")
    if path.is_dir():
        return
    check_text(path)
    if path.suffix != ".py":
        raise AgentError(f"Python imports only names that end in .py. Rename {path.name}.")
    if not path.read_bytes().strip():
        raise AgentError(f"{path.name} is empty. Name the file with the bug.")
    if holds_tests(path):
        raise AgentError(
            f"{path.name} holds tests, which we never change. Put them in their own file."
        )
    if path.stem in sys.stdlib_module_names:
        raise AgentError(f"A test would import Python's own {path.stem}. Rename {path.name}.")


def check_text(file: Path) -> None:
    with file.open("rb") as stream:
        data = stream.read(MAX_FILE)
    if b"\0" in data:
        raise AgentError(f"{file.name} is binary or UTF-16. Python needs it saved as UTF-8.")
    if data.decode(errors="replace").encode() != data:
        raise AgentError(f"{file.name} is not UTF-8, so the agent can't edit it. Save it as UTF-8.")


def importable(name: str) -> str:
    """The name that Python would look for, for such as test_a.v2.py, A.PY or a loose accent."""
    return re.sub(r"\W", "_", unicodedata.normalize("NFKC", Path(name).stem)) + ".py"


def place_tests(tests: str, path: Path, folders: Folders) -> str:
    """The name in the copy of a file, a folder or a test id. Tests from outside are copied in."""
    name, colons, test = tests.partition("::")
    named = Path(name)
    original = folders.original
    source = named.parent.resolve() / named.name if named.is_file() else named.resolve()
    if not source.exists():
        raise AgentError(f"There is no {name}. Give --tests a file or a folder of tests.")
    if path.is_dir() and source.is_relative_to(path.resolve()):
        target = original / source.relative_to(folders.home)
    else:
        is_python = source.suffix.lower() == ".py"
        target = original / (importable(source.name) if is_python else source.name)
        if target.is_file() and target.read_bytes() != source.read_bytes():
            raise AgentError(f"The code has a {source.name} too. Give the tests another name.")
    if not target.exists():
        copies.copy(source, target)
        folders.outside[target.relative_to(original).as_posix()] = source.resolve()
    return f"{target.relative_to(original).as_posix()}{colons}{test}"


def import_folders(sandbox: Sandbox, home: Path, original: Path) -> list[str]:
    """An editable install leads to the user's own folder. Each run must import the copy instead."""
    found = [*original.glob("src"), *original.glob("*/src")]
    if not sandbox.image:
        paths = subprocess.check_output([sandbox.python, "-I", "-c", IMPORT_PATHS], text=True)
        inside = [p for p in map(Path, paths.splitlines()) if p.resolve().is_relative_to(home)]
        found[:0] = [original / path.resolve().relative_to(home) for path in inside]
    usable = (f for f in found if f.is_dir() and not (f / "__init__.py").exists())
    return list(dict.fromkeys([".", *(f.relative_to(original).as_posix() for f in usable)]))


def check_baseline(judge: Judge, path: Path) -> None:
    report = judge.baseline
    original = judge.folders.original
    sources = [original / name for name in copies.files(original) if name.endswith(".py")]
    if not sources:
        raise AgentError(f"There is no .py file in {path}. Name the folder with the bug.")
    if report.timed_out and report.last_wait < judge.timeout / 2:
        problem = f"The tests were still going after {judge.timeout:g} s ({report.counts()})."
        fewer = "Or choose fewer with --tests, which takes a folder too."
        raise AgentError(f"{problem} Raise --timeout.", in_terminal=fewer)
    if pytest_could_not_start(report):
        raise AgentError(f"{report.output}Pytest can't start.", "Try --python, or check --tests.")
    failing = {original / name.partition("::")[0] for name in report.failing}
    said = report.output + "".join(decode(contents(file) or b"") for file in failing)
    words = set(re.findall(r"\w+", said))
    for file in sources:
        if file.stem in words:  # Another file, such as a sample, may be in any encoding.
            check_text(file)


def pytest_could_not_start(report: Report) -> bool:
    if report.failing == [START]:  # If the user's conftest.py fails or hangs, that may be the bug.
        return not report.timed_out and START not in report.output
    return report.status not in RAN and not report.failing


def check_named_tests(judge: Judge) -> None:
    report = judge.baseline
    for target in judge.targets:
        if target in report.failing and not parse(contents(judge.folders.original / target) or b""):
            raise AgentError(f"{target} has a syntax error, and we never change tests. Mend it.")
        is_found = any(is_among(name, [target]) or has_test(name, target) for name in report.tests)
        if target.endswith(".py") and not is_found:
            raise AgentError(f"Pytest finds no test in {target}. Start each one's name with test_.")
    failing = [*report.failing, *sorted(report.xfailed)]
    for id in judge.must_fix:
        if not any(is_among(name, [id]) or has_test(name, id) for name in failing):
            names = ", ".join(failing[:20]) or "none"
            raise AgentError(f"--must-fix {id} names no test that fails. These fail: {names}")


def check_imports(lab: Lab, judge: Judge, path: Path) -> None:
    """What can't be loaded may be the bug, so the run goes on, unless only the tests need it."""
    unloaded = judge.baseline.named("uncollected")
    own = try_imports(judge.executor.sandbox, path) if judge.lone_file else ""
    missing = re.search(r"No module named '(\w+)", own + judge.baseline.output)
    if missing and unloaded and judge.lone_file and not imports(path, missing[1]):
        problem = f"{unloaded[0]} imports {missing[1]}, which is not installed."
        raise MissingPackage(f"{problem} If that means your code, import {path.stem}.", WHERE_IT_IS)
    if missing:
        problem = f"The code imports {missing[1]}, which is not installed."
        lab.display.complain(MissingPackage(f"{problem} {UNLESS}", WHERE_IT_IS))
    elif unloaded:
        why = judge.baseline.details[unloaded[0]].removeprefix("E").strip()
        lab.display.complain(AgentError(f"{unloaded[0]} can't be loaded ({why}). {UNLESS}"))


def imports(file: Path, module: str) -> bool:
    return bool(re.search(rf"(import|from) .*\b{module}\b", decode(file.read_bytes())))


def try_imports(sandbox: Sandbox, file: Path) -> str:
    """A lone file may have no test that would show what it lacks."""
    statements = (parse(file.read_bytes()) or ast.parse("")).body
    imports = [ast.unparse(s) for s in statements if isinstance(s, ast.Import | ast.ImportFrom)]
    return sandbox.probe("\n".join(imports)).output
