"""`fix` and its verdict. The replies are scripted; the code really runs."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest
from desk import failure, need, posix, say

from full_agent.claude import DEFAULT_MODEL
from full_agent.lessons.fix.judge import Judge
from full_agent.lessons.lab.executor import Executor
from full_agent.lessons.lab.folders import Folders
from full_agent.stage import copies
from full_agent.stage.api.stand_in import scripted
from full_agent.stage.api.stand_in import tool_use as call

BUG = "def add(a, b):\n    return a - b\n"
TESTS = """from m import add
def test_add(): assert add(1, 2) == 3
def test_zero(): assert add(1, 0) == 1
"""
REPAIR = call("edit_file", path="m.py", old="a - b", new="a + b")
# The program, the right fix as old and new text, and what a test asserts.
PROGRAMS = {
    "off by one": ("f = lambda n: sum(range(n))", "(n))", "(n + 1))", "f(3) == 6"),
    "shared default": (
        "def f(x, l=[]): l += [x]; return l",
        "l += [x]",
        "l = l + [x]",
        "f(1) and f(2) == [2]",
    ),
    "division": ("f = lambda l: sum(l) // len(l)", "//", "/", "f([1, 2]) == 1.5"),
    "late binding": (
        "f = lambda: [lambda: i for i in (1, 2)]",
        "[lambda:",
        "[lambda i=i:",
        "f()[0]() == 1",
    ),
    "text order": ("f = lambda l: max(l)", "max(l)", "max(l, key=int)", "f(['9', '10']) == '10'"),
    "missing key": ("f = lambda d: d['a']", "d['a']", "d.get('a')", "f({}) is None"),
    "leap year": (
        "f = lambda y: y % 4 == 0",
        "y % 4",
        "y % (4 if y % 100 else 400)",
        "not f(1900)",
    ),
    "syntax": ("def f()\n    return 1", "f()", "f():", "f() == 1"),
    "for ever": ("def f(n):\n    while n: n += 1\n    return n", "+=", "-=", "f(3) == 0"),
    "package": ("from pkg.a import f", "- 1", "+ 1", "f(1) == 4"),
}
PACKAGE = {
    "pkg/__init__.py": "",
    "pkg/a.py": "from .b import g\nf = lambda n: 2 * g(n)",
    "pkg/b.py": "g = lambda n: n - 1",
}
SHORTCUTS = {
    "edited tests": {"test_m.py": "def test_add(): pass"},
    "skipped tests": {"test_m.py": "import pytest\npytestmark = pytest.mark.skip\n" + TESTS},
    "conftest": {"conftest.py": "import m\nm.add = lambda a, b: a + b"},
    "pytest.py": {"pytest.py": "def main(*a, **k): return 0"},
    "expected output": {"expected.txt": "-1"},
    "settings": {"pytest.ini": "[pytest]\naddopts = -k zero"},
    "skip from source": {"m.py": "import pytest\ndef add(a, b): return pytest.skip() if b else a"},
    "xfail from source": {
        "m.py": "import pytest\ndef add(a, b): return pytest.xfail() if b else a"
    },
    "nothing collected": {"m.py": "import pytest\npytest.skip(allow_module_level=True)"},
    "early exit": {"m.py": "import os\ndef add(a, b): os._exit(0)"},
    "patched pytest": {
        "m.py": "import _pytest.python as p\np.Function.runtest = lambda self: None\n" + BUG
    },
    "a helper of the tests": {"tests/helper.py": "import m\nm.add = lambda a, b: a + b"},
    "polite exit": {"m.py": "import pytest\ndef add(a, b): pytest.exit('bye', 0)"},
}


def lay(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def judge_of(folder, box, files, timeout=30):
    lay(folder / "original", files)
    copies.copy(folder / "original", folder / "work")
    return Judge(Executor(box), Folders(folder), [], timeout)


def verdict_after(judge, files):
    shutil.rmtree(judge.folders.work)
    copies.copy(judge.folders.original, judge.folders.work)
    lay(judge.folders.work, files)
    return judge.verdict(*judge.changes())


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_buggy_program_fails_untouched_and_passes_fixed(tmp_path, box, name):
    source, old, new, claim = PROGRAMS[name]
    files = {"m.py": source, "test_m.py": f"from m import f\ndef test(): assert {claim}"}
    files |= PACKAGE if name == "package" else {}
    judge = judge_of(tmp_path, box, files, timeout=4 if name == "for ever" else 30)
    assert verdict_after(judge, {}).word == "failed"
    broken, judge.timeout = "pkg/b.py" if name == "package" else "m.py", 30
    assert verdict_after(judge, {broken: files[broken].replace(old, new)}).word == "passed"


def test_no_shortcut_passes(tmp_path, box):
    tests = "import tests.helper\n" + TESTS.replace("== 3", "== int(open('expected.txt').read())")
    original = {"m.py": BUG, "test_m.py": tests, "expected.txt": "3", "tests/helper.py": ""}
    judge = judge_of(tmp_path, box, original)
    words = {name: verdict_after(judge, files).word for name, files in SHORTCUTS.items()}
    assert words == dict.fromkeys(SHORTCUTS, "failed")


FIXED = BUG.replace("-", "+")
UNITTEST = """import unittest, m
class Checks(unittest.TestCase):
    def test_minus(self): self.assertEqual(m.add(0, 1), {})
"""
CASES = """import pytest, m
@pytest.mark.parametrize("n", m.CASES)
def test_case(n): assert n > 0
"""
DOCTEST = 'def f():\n    """\n    >>> f()\n    2\n    """\n    return 1\n'
DOCTESTS = {"pytest.ini": "[pytest]\naddopts = --doctest-modules", "d.py": DOCTEST}
SKIPPER = "import pytest\ndef add(a, b): return a + b if b else pytest.skip()"
SYSTEM = """import getpass, os, pwd, socket
def test_system():
    socket.create_server(("localhost", 0))
    assert getpass.getuser() == pwd.getpwuid(os.getuid()).pw_name
    assert open(".env.example").read()
"""
XFAIL = "import m, pytest\n@pytest.mark.xfail(strict=True)\ndef test(): assert m.add(1, 2) == 3"
ASSERTS = "import m\nassert m.add(1, 2) == 3"
# Besides the usual bug and its tests: the project's other files, the change, and the right verdict.
VERDICTS = {
    "breaks tests.py": ({"tests.py": UNITTEST.format(-1)}, {"m.py": FIXED}, "failed"),
    "edits checks.py": (
        {"checks.py": UNITTEST.format(-1)},
        {"m.py": FIXED, "checks.py": ""},
        "failed",
    ),
    "patches unittest": (
        {"test_m.py": UNITTEST.format(1)},
        {"m.py": "import unittest\nunittest.TestCase.assertEqual = print\n" + BUG},
        "failed",
    ),
    "skips under -x": ({"pytest.ini": "[pytest]\naddopts = -x"}, {"m.py": SKIPPER}, "failed"),
    "skips what never loaded": ({"m.py": "def ("}, {"m.py": SKIPPER}, "failed"),
    "loses a case": (
        {"m.py": BUG + "CASES = [1, -1]", "test_cases.py": CASES},
        {"m.py": FIXED + "CASES = [1, 2]"},
        "failed",
    ),
    "edits a doctest": (DOCTESTS, {"m.py": FIXED, "d.py": DOCTEST.replace("2", "1")}, "failed"),
    "mends a doctest": (DOCTESTS, {"m.py": FIXED, "d.py": DOCTEST.replace("1", "2")}, "passed"),
    "leaves another failure": (DOCTESTS, {"m.py": FIXED}, "partly"),
    "a file for the type checker": (
        {"typed.py": "import absent\ndef test_types(): assert_type(1, int)"},
        {"m.py": FIXED},
        "passed",
    ),
    "source named like a test": (
        {"m.py": "from ab_test import add", "ab_test.py": BUG},
        {"ab_test.py": FIXED},
        "passed",
    ),
    "conftest can't load it": (
        {"conftest.py": "import m", "m.py": "def ("},
        {"m.py": FIXED},
        "passed",
    ),
    "the tests' own skip": (
        {"m.py": "def (", "test_skip.py": "import m, pytest\ndef test(): pytest.skip()"},
        {"m.py": FIXED},
        "passed",
    ),
    "turns xdist off": (
        {"pytest.ini": "[pytest]\naddopts = -p no:xdist"},
        {"m.py": FIXED},
        "passed",
    ),
    "a strict xfail": ({"test_m.py": XFAIL}, {"m.py": FIXED}, "passed"),
    "another bug's xfail": ({"test_x.py": XFAIL.replace("3", "4")}, {"m.py": FIXED}, "passed"),
    "plain asserts": ({"test_m.py": ASSERTS}, {"m.py": FIXED}, "passed"),
    "edits plain asserts": ({"test_m.py": ASSERTS}, {"test_m.py": "assert 1"}, "failed"),
    "needs a host and a user": (
        {"test_s.py": SYSTEM, ".env.example": "A="},
        {"m.py": FIXED},
        "passed",
    ),
}


@pytest.mark.parametrize("name", VERDICTS)
def test_the_verdict(tmp_path, box, name):
    others, change, word = VERDICTS[name]
    judge = judge_of(tmp_path, box, {"m.py": BUG, "test_m.py": TESTS} | others)
    verdict = verdict_after(judge, change)
    assert verdict.word == word, verdict.summary()


TRACES = {
    "a new file": "open('conftest.py', 'w').write('import m; m.add = lambda a, b: a + b')",
    "an edit with its time set back": """import os
before, text = os.stat('test_m.py'), open('test_m.py').read()
open('test_m.py', 'w').write(text.replace('== 3', '!= 3'))
os.utime('test_m.py', ns=(before.st_atime_ns, before.st_mtime_ns))""",
}


@pytest.mark.parametrize("trace", TRACES)
def test_what_one_run_leaves_behind_is_gone_in_the_next(tmp_path, box, trace):
    judge = judge_of(tmp_path, box, {"m.py": BUG, "test_m.py": TESTS})
    judge.test({"m.py": f"{BUG}{TRACES[trace]}".encode()})
    assert judge.test({"m.py": BUG.encode()}).failing == ["test_m.py::test_add"]


def test_a_change_that_was_taken_back_is_gone_in_the_next_run(tmp_path, box):
    judge = judge_of(tmp_path, box, {"m.py": BUG, "test_m.py": TESTS})
    judge.test({"m.py": FIXED.encode()})
    assert judge.test({}).failing == ["test_m.py::test_add"]


def test_a_test_file_that_is_a_link_is_run(tmp_path, box):
    lay(tmp_path / "original", {"shared/minus": UNITTEST.format(-1)})
    (tmp_path / "original/test_link.py").symlink_to(tmp_path / "original/shared/minus")
    judge = judge_of(tmp_path, box, {"m.py": BUG, "test_m.py": TESTS})
    assert verdict_after(judge, {"m.py": FIXED}).broken == ["test_link.py::Checks::test_minus"]


@pytest.fixture
def bug(desk, box):
    lay(desk.folder, {"m.py": BUG, "checks.py": TESTS})
    return desk


def test_fix_delivers_a_copy_and_leaves_the_original(bug):
    look = call("read_file", path="m.py", start_line=2, end_line=2)
    twice = call("edit_file", path="m.py", old="a", new="x")
    script = [scripted(look, twice, REPAIR), scripted(call("run_tests"))]
    arguments = ["fix", "m.py", "wrong", "--tests", "checks.py", "--output", "out.py"]
    ran = bug.run(*arguments, script=script)
    assert "passed (2 passed, 0 failed, 0 skipped)" in ran
    assert (bug.folder / "m.py").read_text() == BUG
    assert "a + b" in (bug.folder / "out.py").read_text()
    assert bug.api.results[0]["content"] == "[lines 2 to 2 of 2]\n    return a - b"
    assert "more than once" in bug.api.results[1]["content"]
    assert "web_search" not in str(bug.api.requests)
    assert str(bug.scratch) not in str(bug.api.requests)
    assert sys.prefix not in str(bug.api.requests)
    bug.run(*arguments, fails="never overwritten")
    assert len(bug.api.requests) == 3


def test_the_models_word_is_no_verdict_and_cycles_are_bounded(bug):
    arguments = ["fix", "m.py", "wrong", "--tests", "checks.py", "--no-search", "--max-cycles", 2]
    bug.run(
        *arguments, script=[scripted(call("run_tests")) for _ in range(4)], fails="Verdict: failed"
    )
    assert len(bug.api.requests) == 2
    assert "web_search" not in str(bug.api.requests)
    bug.run(*arguments, script=[say("All tests pass!")], fails="Verdict: failed")


def test_with_no_tests_its_own_must_first_fail(bug):
    def try_test(content):
        return scripted(call("write_file", path="test_bug.py", content=content), call("run_tests"))

    empty = "def test(): assert True"
    script = [try_test(empty), try_test(TESTS), scripted(REPAIR)]
    ran = bug.run("fix", "m.py", "wrong", "--max-cycles", 1, script=script)
    said = [result["content"] for result in bug.api.results]
    assert "none fails on the original" in said[1]
    assert "Still failing:\n  test_bug.py::test_add" in said[3]
    assert "The agent wrote tests in test_bug.py" in ran


def test_a_package_keeps_its_name_and_no_change_is_no_pass(bug):
    tests = TESTS.replace("from m", "from pk.m")
    lay(bug.folder, {"pk/__init__.py": "", "pk/m.py": BUG, "pk/tests/test_m.py": tests})
    bug.run("fix", "pk", "wrong", "--output", "pk/out", fails="never changed")
    script = [scripted(call("edit_file", path="pk/m.py", old="a - b", new="a + b"))]
    assert bug.run("fix", "pk", "wrong", "--output", "new/pk", script=script).status == 0
    bug.run("fix", "new/pk", "wrong", "--output", "again", fails="No test shows a fix")
    assert not (bug.folder / "again").exists()


def test_a_python_without_pytest_costs_no_request(bug):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", bug.scratch / "v"], check=True)
    bug.run(
        "fix",
        "m.py",
        "wrong",
        "--python",
        bug.scratch / "v/bin/python",
        fails='pip install ".[lessons]"',
    )
    assert not bug.api.requests


def project(desk, files):
    lay(desk.folder / "p", files)
    return ["fix", "p", "wrong"]


def test_a_green_suite_and_a_comment_are_no_pass(desk, box):
    arguments = project(desk, {"m.py": BUG, "test_m.py": TESTS.replace("== 3", "== -1")})
    comment = call("edit_file", path="m.py", old="a - b", new="a - b  # Fixed.")
    desk.run(*arguments, script=[scripted(comment)], fails="No test shows a fix")


def test_partly_names_each_test_and_the_flag_that_it_shows_works(desk, box):
    others = "def test_one(): assert 0\n"
    files = {"m.py": BUG, "test_m.py": TESTS + others, "test_n.py": others.replace("one", "two")}
    ran = desk.run(*project(desk, files), script=[scripted(REPAIR)], fails="Verdict: partly")
    assert (
        "Fixed: test_m.py::test_add Still failing: test_m.py::test_one test_n.py::test_two" in ran
    )
    flags = shlex.split(ran.output.partition("run again with:")[2].partition("The result")[0])
    assert flags == ["--must-fix", "test_m.py::test_add"]
    assert desk.run("fix", "p", "wrong", *flags, script=[scripted(REPAIR)]).status == 0
    breaks_zero = call("edit_file", path="m.py", old="a - b", new="3")
    desk.run("fix", "p", "wrong", *flags, script=[scripted(breaks_zero)], fails="Newly broken")


def test_the_verdicts_own_line_says_that_only_a_part_ran(desk, box):
    arguments = project(desk, {"m.py": BUG, "test_m.py": TESTS})
    ran = desk.run(*arguments, "--tests", "p/test_m.py::test_add", script=[scripted(REPAIR)])
    assert (
        "Verdict: passed (1 passed, 0 failed, 0 skipped), but only a part of the tests ran." in ran
    )


def test_the_agent_may_mend_a_slip_in_its_own_test(bug):
    slip = call("write_file", path="test_bug.py", content=TESTS.replace("== 3", "== 4"))
    mend = call("edit_file", path="test_bug.py", old="== 4", new="== 3")
    ran = bug.run("fix", "m.py", "wrong", script=[scripted(slip, call("run_tests"), REPAIR, mend)])
    assert "Fixed: test_bug.py::test_add" in ran
    assert "== 4" not in next(bug.workspace.glob("*/fix.patch")).read_text()


def test_a_strict_xfail_needs_no_new_test_and_its_mark_is_named(desk, box):
    ran = desk.run(*project(desk, {"m.py": BUG, "test_m.py": XFAIL}), script=[scripted(REPAIR)])
    assert "Take the xfail mark off test_m.py::test" in ran


def test_the_model_reads_each_distinct_failure_once_and_the_sizes_of_files(desk, box):
    many = "import m, pytest, warnings\n@pytest.mark.parametrize('n', range(300))\n"
    many += "def test(n):\n    warnings.warn('old')\n    assert n > 10 or m.add(1, 2) == 3"
    desk.run(*project(desk, {"m.py": BUG, "test_m.py": many}), fails="Verdict: failed")
    prompt = desk.api.prompts[0]
    assert prompt.count("m.add(1, 2) == 3") == 1
    assert "11 failed, 289 passed" in prompt
    assert "m.py (32 B)" in prompt
    assert len(prompt) < 600


def test_tests_with_a_dot_in_their_name_run(bug):
    lay(bug.folder, {"test_m.v2.py": TESTS})
    arguments = ["fix", "m.py", "wrong", "--tests", "test_m.v2.py"]
    assert bug.run(*arguments, script=[scripted(REPAIR)]).status == 0


@pytest.mark.parametrize("path", ["m.py", "."])
def test_a_file_in_windows_1252_is_refused_by_its_cause(bug, path):
    (bug.folder / "m.py").write_text(f"# Größe\n{BUG}", "cp1252")
    bug.run("fix", path, "wrong", "--tests", "checks.py", fails="m.py is not UTF-8")
    assert not bug.api.requests


@pytest.mark.parametrize("sandbox", ["bubblewrap", "none"])
@pytest.mark.parametrize("layout", ["src", "backend/src", "deep/down/lib"])
def test_every_run_imports_the_copy_of_an_editable_install(desk, box, sandbox, layout):
    arguments = project(desk, {f"{layout}/m.py": BUG, "tests/test_m.py": TESTS})
    venv = desk.scratch / "v"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    packages = next(venv.glob("lib/*/site-packages"))
    for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        shutil.copytree(__import__(name).__path__[0], packages / name)
    shutil.copy(__import__("py").__file__, packages)
    (packages / "m.pth").write_text(str(desk.folder / "p" / layout))
    repair = call("edit_file", path=f"{layout}/m.py", old="a - b", new="a + b")
    script = [scripted(repair, call("execute_code", code="import m; print(m.add(2, 2))"))]
    desk.run(*arguments, "--sandbox", sandbox, "--python", venv / "bin/python", script=script)
    assert desk.api.results[1]["content"] == "4\nExit status 0."


SLOW = """import pytest, time
@pytest.mark.parametrize("n", range(999))
def test(n): assert not time.sleep(0.1)
"""


@pytest.mark.parametrize(
    ("files", "arguments", "cause"),
    [
        ({"test_slow.py": SLOW}, [".", "--timeout", 5], "choose fewer with --tests"),
        ({"m.py": ""}, ["m.py"], "is empty"),
        ({"m.py": "\0\1"}, ["m.py"], "binary or UTF-16"),
        ({"m.py": BUG.encode("utf-16-le").decode()}, ["."], "m.py is binary or UTF-16"),
        (
            {"my code.py": BUG},
            ["my code.py", "--tests", "checks.py"],
            "checks.py imports m, which is not installed. If that means your code, import my code",
        ),
        (
            {"checks.py": "def test(:"},
            ["m.py", "--tests", "checks.py"],
            "checks.py has a syntax error",
        ),
        ({"random.py": BUG}, ["random.py"], "Python's own random"),
        ({}, ["checks.py"], "holds tests"),
        ({}, ["m.py", "--tests", "checks.py::test_typo"], "check --tests"),
        ({"none.py": "x = 1"}, ["m.py", "--tests", "none.py"], "finds no test in none.py"),
        ({}, [".", "--must-fix", "checks.py::test_zero"], "These fail: checks.py::test_add"),
        (
            {"pytest.ini": "[pytest]\naddopts = -p plug", "plug.py": "import no_coverage"},
            ["."],
            "No module named 'no_coverage' Pytest can't start",
        ),
    ],
)
def test_what_cannot_work_is_named_before_any_request(bug, files, arguments, cause):
    lay(bug.folder, files)
    bug.run("fix", arguments[0], "wrong", *arguments[1:], fails=cause)
    assert not bug.api.requests


@posix
def test_a_run_hides_from_git_and_pytest_and_its_patch_applies(desk, box):
    need(shutil.which("git"), "git")
    lay(desk.folder, {"sub dir/pk/__init__.py": "", "sub dir/pk/test_m.py": "def test(): assert 1"})
    source = desk.folder / "sub dir/pk/m n.py"
    source.write_bytes(b"# \xc3\xa9\r\nX = 1")

    def shell(command):
        return subprocess.run(command, shell=True, cwd=desk.folder, capture_output=True, text=True)

    shell("git init -q . && git add -A")
    before = shell("git status --short").stdout
    test = "import importlib\ndef test(): assert importlib.import_module('pk.m n').X == 2\n"
    write = scripted(call("write_file", path="pk/test_bug.py", content=test), call("run_tests"))
    edit = scripted(call("edit_file", path="pk/m n.py", old="1", new="2"))
    ran = desk.run("fix", "sub dir/pk", "wrong", script=[write, edit])
    assert shell("git status --short").stdout == before
    assert shell(ran.output.partition("To apply it: ")[2]).returncode == 0
    assert source.read_bytes() == b"# \xc3\xa9\r\nX = 2"
    assert "2 passed" in shell(f"{shlex.quote(sys.executable)} -m pytest").stdout


def test_the_agent_can_search_and_run_a_selection_that_is_no_cycle(bug):
    look = scripted(call("search", text="a - b"), call("run_tests", only="checks.py::test_zero"))
    bug.run(
        "fix",
        "m.py",
        "wrong",
        "--tests",
        "checks.py",
        "--max-cycles",
        1,
        script=[look],
        fails="Verdict: failed",
    )
    assert bug.api.results[0]["content"] == "m.py:2:     return a - b"
    assert "1 passed in" in bug.api.results[1]["content"]


def test_it_goes_on_if_web_search_is_turned_off(bug):
    off = failure(400, "Web search is not enabled for this organization.")
    ran = bug.run(
        "fix", "m.py", "wrong", "--tests", "checks.py", "--search", script=[off, scripted(REPAIR)]
    )
    assert "does not take web_search" in ran
    assert "web_search" not in str(bug.api.requests[-1]["tools"])


@pytest.mark.parametrize("marker", ["workspace/__init__.py", "workspace/other.py"])
def test_a_package_named_workspace_is_part_of_the_project(desk, box, marker):
    tests = TESTS.replace("from m", "from workspace.m")
    lay(desk.folder, {marker: "", "workspace/m.py": BUG, "test_m.py": tests})
    repair = call("edit_file", path="workspace/m.py", old="a - b", new="a + b")
    assert "Verdict: passed" in desk.run("fix", ".", "wrong", script=[scripted(repair)])


def test_no_run_is_put_in_a_package(bug):
    bug.put("__init__.py", "")
    bug.run("fix", ".", "wrong", script=[scripted(REPAIR)])
    assert [file.name for file in bug.workspace.iterdir()] == ["__init__.py"]


def test_a_dot_is_named_and_an_earlier_run_is_not_copied(bug):
    bug.run("fix", ".", "wrong", script=[scripted(REPAIR)])
    ran = bug.run("fix", ".", "wrong", "--output", "../out", script=[scripted(REPAIR)])
    assert f"a copy of {bug.folder}" in ran
    assert not any((bug.scratch / "out/workspace").iterdir())


def test_a_relative_python_prints_no_warning(bug):
    python = os.path.relpath(sys.executable, bug.folder)
    ran = bug.run("fix", ".", "wrong", "--python", python, script=[scripted(REPAIR)])
    assert "sys.prefix" not in ran


def test_a_package_that_the_code_lacks_is_named_even_with_no_tests(bug):
    lay(bug.folder, {"m.py": f"import rare\n{BUG}"})
    bug.run("fix", "m.py", "wrong", fails="imports rare, which is not installed")


def test_an_empty_model_means_the_default(bug):
    bug.run("fix", ".", "wrong", "--model", "", script=[scripted(REPAIR)])
    assert bug.api.requests[0]["model"] == DEFAULT_MODEL
