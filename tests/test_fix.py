"""`fix`, its verdict and its page, and `solve`. The replies are scripted; the code really runs."""

import importlib.util
import socket
import subprocess
import sys
import time

import pytest
from conftest import need
from desk import KEY, failure, say

from full_agent.lessons import copies
from full_agent.lessons.judge import Judge
from full_agent.lessons.lab import Lab
from full_agent.stage.stand_in import scripted
from full_agent.stage.stand_in import tool_use as call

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
    "polite exit": {"m.py": "import pytest\ndef add(a, b): pytest.exit('bye', 0)"},
}


def lay(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def judge_of(folder, box, files, timeout=30):
    lab = Lab(folder)
    lab.box = box
    lay(folder / "original", files)
    copies.copy(folder / "original", folder / "work")
    return Judge(lab, folder / "original", folder / "work", [], timeout, lone_file=False)


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_buggy_program_fails_untouched_and_passes_fixed(tmp_path, box, name):
    source, old, new, claim = PROGRAMS[name]
    files = {"m.py": source, "test_m.py": f"from m import f\ndef test(): assert {claim}"}
    files |= PACKAGE if name == "package" else {}
    judge = judge_of(tmp_path, box, files, timeout=1 if name == "for ever" else 30)
    assert judge.verdict().summary(judge.baseline).startswith("Verdict: failed")
    broken, judge.timeout = "pkg/b.py" if name == "package" else "m.py", 30
    lay(judge.work, {broken: files[broken].replace(old, new)})
    assert judge.verdict().summary(judge.baseline).startswith("Verdict: passed (1 passed")


def test_no_shortcut_passes(tmp_path, box):
    tests = TESTS.replace("== 3", "== int(open('expected.txt').read())")
    original = {"m.py": BUG, "test_m.py": tests, "expected.txt": "3"}
    judge = judge_of(tmp_path, box, original)
    for name, files in SHORTCUTS.items():
        judge.work = tmp_path / name
        lay(judge.work, original | files)
        assert judge.verdict().objection(judge.baseline), name


@pytest.fixture
def bug(desk, box):
    lay(desk.folder, {"m.py": BUG, "checks.py": TESTS})
    return desk


def test_fix_ends_on_green_and_leaves_the_original(bug):
    look = call("read_file", path="m.py", start_line=2, end_line=2)
    twice = call("edit_file", path="m.py", old="a", new="x")
    script = [scripted(look, twice, REPAIR), scripted(call("run_tests")), say("never asked")]
    arguments = ["fix", "m.py", "wrong", "--tests", "checks.py", "--output", "out.py"]
    ran = bug.run(*arguments, script=script)
    assert ran.status == 0 and "passed (2 passed, 0 failed, 0 skipped)" in ran
    assert (bug.folder / "m.py").read_text() == BUG and "a + b" in (
        bug.folder / "out.py"
    ).read_text()
    assert bug.api.results[0]["content"] == "[lines 2 to 2 of 2]\n    return a - b"
    assert "more than once" in bug.api.results[1]["content"]
    assert bug.api.requests[0]["tools"][-1]["name"] == "web_search"
    assert str(bug.scratch) not in str(bug.api.requests) and sys.prefix not in str(bug.api.requests)
    assert "never overwritten" in bug.run(*arguments) and len(bug.api.requests) == 2


def test_the_models_word_is_no_verdict_and_cycles_are_bounded(bug):
    arguments = ["fix", "m.py", "wrong", "--tests", "checks.py", "--no-search", "--max-cycles", 2]
    ran = bug.run(*arguments, script=[scripted(call("run_tests")) for _ in range(4)])
    assert (
        ran.status == 1 and len(bug.api.requests) == 2 and "web_search" not in str(bug.api.requests)
    )
    assert bug.run(*arguments, script=[say("All tests pass!")]).status == 1


def test_with_no_tests_its_own_must_first_fail(bug):
    def try_test(content):
        return scripted(call("write_file", path="test_bug.py", content=content), call("run_tests"))

    empty = "def test(): pass"
    script = [try_test(empty), try_test(TESTS), try_test(empty), scripted(REPAIR), say()]
    ran = bug.run("fix", "m.py", "wrong", script=script)
    said = [result["content"] for result in bug.api.results]
    assert "must run and fail" in said[1] and "frozen" in said[3] and "Verdict: failed" in said[5]
    assert ran.status == 0 and "the agent's own" in ran


def test_a_package_keeps_its_name_and_no_change_is_no_pass(bug):
    tests = TESTS.replace("from m", "from pk.m")
    lay(bug.folder, {"pk/__init__.py": "", "pk/m.py": BUG, "pk/tests/test_m.py": tests})
    assert "never changed" in bug.run("fix", "pk", "wrong", "--output", "pk/out")
    script = [scripted(call("edit_file", path="pk/m.py", old="a - b", new="a + b"))]
    assert bug.run("fix", "pk", "wrong", "--output", "new/pk", script=script).status == 0
    ran = bug.run("fix", "new/pk", "wrong", "--output", "again")
    assert (
        ran.status == 1 and "no source was changed" in ran and not (bug.folder / "again").exists()
    )


def test_a_python_without_pytest_costs_no_request(bug):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", bug.scratch / "v"], check=True)
    ran = bug.run("fix", "m.py", "wrong", "--python", bug.scratch / "v/bin/python")
    assert 'pip install ".[lessons]"' in ran and not bug.api.requests


def test_solve_keeps_each_version_and_points_out_a_changed_test(desk, box):
    tests = TESTS.removeprefix("from m import add")
    versions = [BUG + tests, BUG + tests.replace("== 3", "== -1").replace("zero", "nil")]
    script = [say("Plan."), say("No code."), *(say(f"```python\n{v}```") for v in versions), say()]
    ran = desk.run("solve", "add", "--output", "out", script=script)
    assert ran.status == 0 and "Version 2 changed test_add. Version 2 dropped test_zero." in ran
    out = desk.folder / "out"
    assert (out / "solution.py").read_text() == (out / "attempt_02.py").read_text() == versions[1]
    assert "1 failed" in (out / "attempt_01.txt").read_text() and not desk.api.requests[0]["tools"]


def test_solve_fails_without_a_test_and_asks_for_task_after_task(desk, box):
    script = [say("Plan."), say("```python\nx = 1\n```"), say(), failure(400, "second task")]
    ran = desk.run("solve", "--max-fixes", 0, script=script, typed="one\n\ntwo\n")
    assert ran.status == 1 and "no test passed" in ran and "second task" in ran


def test_the_page_from_a_key_to_a_download(bug, page):
    need(importlib.util.find_spec("streamlit"), 'the extra "web"')
    del bug.env["ANTHROPIC_API_KEY"]
    dotenv = bug.folder / ".env"
    dotenv.write_text("# Mine\nOTHER=kept\n", "utf-16")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    attack = "<img src=x> ![a](x.png) **b**"
    script = [failure(401, "no"), say(), scripted({"type": "text", "text": attack}, REPAIR), say()]
    terminal = bug.terminal("web", "--port", port, script=script)
    terminal.sees(f"http://127.0.0.1:{port}")
    page.goto(f"http://127.0.0.1:{port}")

    def click(name):
        page.get_by_role("button", name=name, exact=True).click()

    page.get_by_label("API key", exact=True).fill(KEY)
    click("Check and save")
    page.get_by_text("The key was refused").wait_for()
    assert KEY not in dotenv.read_text("utf-16")
    click("Check and save")
    page.get_by_label("What is wrong?").fill("It subtracts.")
    assert dotenv.read_text("utf-16") == f"# Mine\nOTHER=kept\nANTHROPIC_API_KEY='{KEY}'\n"
    assert dotenv.stat().st_mode & 0o777 == 0o600
    for index, name in enumerate(["m.py", "checks.py"]):
        with page.expect_response(lambda response: "upload_file" in response.url):
            page.locator("input[type=file]").nth(index).set_input_files(bug.folder / name)
    time.sleep(0.3)
    click("Fix it")
    page.get_by_text("Verdict: passed").wait_for()
    page.get_by_text("Sandbox: bubblewrap").first.wait_for()
    page.get_by_text(attack).first.wait_for()
    with page.expect_download() as download:
        click("Download the file")
    assert "a + b" in download.value.path().read_text()

    bug.api.script = [scripted(call("execute_code", code="import time; time.sleep(99)"))]
    click("Start again")
    page.get_by_label("Or paste it").fill(BUG)
    page.get_by_label("What is wrong?").fill("It subtracts.")
    click("Fix it")
    page.get_by_text("time.sleep(99)").wait_for()
    click("Stop")
    page.get_by_text("You stopped the run.").wait_for()
    click("Start again")
    click("Reset the key")
    page.get_by_label("API key", exact=True).wait_for()
    assert dotenv.read_text("utf-16") == "# Mine\nOTHER=kept\n"
    click("Play the offline scene")
    page.get_by_text("The tests pass.").wait_for()
