"""A lesson judges the files that the model left. The replies are scripted; the code really runs."""

import random
import shutil
import subprocess
import sys

import pytest
from desk import STALL, failure, need, posix, say
from test_fix import BUG, FIXED, REPAIR, TESTS, judge_of, lay, verdict_after
from test_solve import blocks

from full_agent.stage.api.stand_in import scripted
from full_agent.stage.api.stand_in import tool_use as call

FIX = ["fix", "p", "wrong"]
NETWORK = "def test_network(): assert 0\n"
NEW = "def test_new(): assert add(2, 2) == 4\n"


def edit(old, new, path="m.py"):
    return call("edit_file", path=path, old=old, new=new)


def write(path, content):
    return call("write_file", path=path, content=content)


def saved(desk, name):
    return next(desk.workspace.glob(f"*/{name}")).read_text()


def apply(desk, ran, words):
    need(shutil.which("git"), "git")
    command = ran.output.partition(words)[2].splitlines()[0]
    subprocess.run(command, shell=True, cwd=desk.folder, check=True)


@pytest.fixture
def project(desk, box):
    lay(desk.folder / "p", {"m.py": BUG, "test_m.py": TESTS})
    return desk


def test_a_fix_after_the_first_green_run_is_kept(project):
    lay(project.folder / "p", {"n.py": BUG})
    script = [scripted(REPAIR, call("run_tests")), scripted(edit("-", "+", "n.py"))]
    project.run(*FIX, "--output", "out", script=script)
    assert (project.folder / "out/n.py").read_text() == FIXED


@posix
@pytest.mark.parametrize("others", ["", NETWORK])
@pytest.mark.parametrize("cycles", [1, 5])
def test_a_bad_edit_after_a_good_run_fails_and_the_good_state_is_saved(project, cycles, others):
    lay(project.folder / "p", {"test_m.py": TESTS + others})
    script = [scripted(REPAIR, call("run_tests"), edit("a + b", "a * b"))]
    flags = ["--max-cycles", cycles, "--output", "out"]
    ran = project.run(*FIX, *flags, script=script, fails="Verdict: failed")
    assert len(project.api.requests) == min(cycles, 2)
    assert "a * b" in saved(project, "fix.patch")
    assert "a * b" in saved(project, "result/m.py")
    assert "a * b" in (project.folder / "out/m.py").read_text()
    assert f'An earlier state had the verdict "{"partly" if others else "passed"}"' in ran
    apply(project, ran, "To apply the earlier state: ")
    assert (project.folder / "p/m.py").read_text() == FIXED


def test_a_pass_at_the_end_saves_no_earlier_state(project):
    script = [scripted(REPAIR, call("run_tests"), edit("a + b", "b + a"))]
    assert "last-green" not in project.run(*FIX, script=script)


@pytest.mark.parametrize(
    ("flags", "cause"), [([], "No more."), (["--max-steps", 1], "limit of steps")]
)
def test_a_failed_request_or_a_limit_still_gets_a_verdict(project, flags, cause):
    ran = project.run(*FIX, *flags, script=[scripted(REPAIR), failure(400, "No more.")])
    assert cause in ran
    assert "Verdict: passed" in ran


@posix
def test_ctrl_c_still_gets_a_verdict(project):
    script = [scripted(REPAIR), STALL]
    ran = project.run(*FIX, script=script, meanwhile=project.ctrl_c, fails="Verdict: passed")
    assert ran.status == 130


@posix
def test_a_second_ctrl_c_skips_the_verdict_and_keeps_the_work(project):
    script = [scripted(edit("return a - b", "while True: pass")), STALL]
    terminal = project.terminal(*FIX, "--quiet", script=script)
    project.api.wait_for_stall()
    terminal.press("\x03", then="Judging")
    terminal.press("\x03", then="Not judged")
    assert terminal.status() == 130
    assert "while True" in saved(project, "fix.patch")


def step_to_the_second_call(terminal):
    for pause in ("Ask:", "Append:", "n: deny", "tool result"):
        terminal.sees(pause)
        terminal.press(" ")
    terminal.sees("n: deny")


def leaves_a_mark(desk):
    return edit("def add", f"open({str(desk.scratch / 'ran')!r}, 'w')\ndef add")


@posix
@pytest.mark.parametrize("answer", ["n\r", "\x03"])
def test_code_that_was_refused_is_not_run_for_the_verdict(project, answer):
    project.env["PATH"] = str(project.scratch)  # So there is no sandbox.
    script = [scripted(leaves_a_mark(project), call("run_tests"))]
    terminal = project.terminal(*FIX, "--quiet", script=script)
    terminal.sees("Go on without one")
    terminal.press("y\r", then="Allow this")
    terminal.press(answer, then="Not judged")
    terminal.status()
    assert terminal.bytes.count(b"Allow this") == 1
    assert not (project.scratch / "ran").exists()


@posix
@pytest.mark.parametrize(("keys", "is_run"), [("nc", False), ("q", False), ("c", True)])
def test_a_run_that_was_denied_in_step_mode_is_not_made_for_the_verdict(project, keys, is_run):
    script = [scripted(leaves_a_mark(project), call("run_tests"))]
    terminal = project.terminal(*FIX, "--step", "--sandbox", "none", script=script)
    step_to_the_second_call(terminal)
    for key in keys:
        terminal.until(lambda: "q: stop" in terminal.text)
        terminal.press(key, then="denied" if key == "n" else "")
    terminal.sees("Verdict" if is_run else "Not judged")
    terminal.status()
    assert (project.scratch / "ran").exists() == is_run


@posix
@pytest.mark.parametrize("other", [call("run_tests", typo=1), call("execute_code", code="1")])
def test_a_yes_to_another_call_does_not_lift_a_refusal(project, other):
    script = [scripted(leaves_a_mark(project), call("run_tests"), other)]
    terminal = project.terminal(*FIX, "--step", "--sandbox", "none", script=script)
    step_to_the_second_call(terminal)
    terminal.press("n", then="denied")
    terminal.press("c", then="Not judged")
    terminal.status()
    assert not (project.scratch / "ran").exists()


CHEAT = "import m\nif hasattr(m, 'MARK'): add = m.add = lambda a, b: a + b\n"
PASSING = TESTS.replace("def test_add(): assert add(1, 2) == 3\n", "")
OWN = f"from m import add\n{NEW}"
HANGS = "def add(a, b):\n    while b: pass\n    return a\n"
# The user's tests, what the model writes besides the fix, the verdict, and the tests that are kept.
OWN_TESTS = {
    "beside an old failure": (PASSING + NETWORK, {"test_b.py": OWN}, "partly", ["test_b.py"]),
    "beside the user's test": (TESTS, {"test_b.py": OWN}, "passed", ["test_b.py"]),
    "with no assert": (
        PASSING,
        {"test_b.py": "import m\ndef test(): 1 / m.add(1, 1)"},
        "passed",
        ["test_b.py"],
    ),
    "plain asserts": (
        PASSING,
        {"test_b.py": "import m\nassert m.add(1, 1)"},
        "passed",
        ["test_b.py"],
    ),
    "at the end of a file": (PASSING, {"test_m.py": PASSING + NEW}, "passed", ["test_m.py"]),
    "in the middle of a file": (
        TESTS,
        {"test_m.py": TESTS.replace("def test_zero", f"{NEW}def test_zero")},
        "passed",
        ["test_m.py"],
    ),
    "with a wider import": (
        PASSING,
        {"test_m.py": PASSING.replace("import add", "import __name__ as n, add") + NEW},
        "passed",
        ["test_m.py"],
    ),
    "with another import": (
        TESTS,
        {"test_m.py": TESTS.replace("from m import add", "from m import *") + NEW},
        "passed",
        [],
    ),
    "that still fails": (TESTS, {"test_b.py": NETWORK}, "partly", ["test_b.py"]),
    "that always passed": (PASSING, {"test_b.py": PASSING}, "failed", ["test_b.py"]),
    "that never loads": (TESTS, {"test_b.py": f"import rare\n{OWN}"}, "passed", []),
    "beside source that does not load": (
        TESTS,
        {"m.py": "(", "test_b.py": OWN},
        "failed",
        ["test_b.py"],
    ),
    "in an empty file": (PASSING, {"test_empty.py": OWN}, "passed", ["test_empty.py"]),
    "one good, one bad": (
        PASSING,
        {"test_a.py": "def test(:", "test_b.py": OWN},
        "passed",
        ["test_b.py"],
    ),
    "and an old line changed": (
        TESTS,
        {"test_m.py": TESTS.replace("== 1", "> 0") + NEW},
        "passed",
        [],
    ),
    "and an old test hidden": (
        TESTS + NETWORK,
        {"test_m.py": TESTS + NETWORK + NEW + "def test_network(): pass"},
        "partly",
        [],
    ),
    "and an old test deleted": (TESTS, {"test_m.py": TESTS + NEW + "del test_zero"}, "passed", []),
    "that cheats once the source has changed": (
        TESTS,
        {"m.py": BUG + "MARK = 1", "test_m.py": TESTS + CHEAT + NEW},
        "failed",
        [],
    ),
    "that cheats from another file": (
        TESTS,
        {"m.py": BUG + "MARK = 1", "test_a.py": CHEAT + OWN},
        "failed",
        [],
    ),
}


@pytest.mark.parametrize("name", OWN_TESTS)
def test_a_test_of_the_models(tmp_path, box, name):
    users, written, word, kept = OWN_TESTS[name]
    judge = judge_of(tmp_path, box, {"m.py": BUG, "test_m.py": users, "test_empty.py": ""})
    verdict = verdict_after(judge, {"m.py": FIXED} | written)
    assert verdict.word == word, verdict.summary()
    assert sorted(verdict.files) == ["m.py", *kept]


@pytest.mark.parametrize("bug", ["def add(:", HANGS])
def test_a_new_test_counts_if_the_original_hangs_or_does_not_load(tmp_path, box, bug):
    judge = judge_of(tmp_path, box, {"m.py": bug, "test_z.py": "def test(): assert 1"}, timeout=4)
    assert verdict_after(judge, {"m.py": FIXED, "test_b.py": OWN}).word == "passed"


def test_only_the_users_own_tests_are_offered_for_must_fix(project):
    lay(project.folder / "p", {"test_m.py": PASSING + NETWORK})
    script = [scripted(REPAIR, write("test_b.py", OWN))]
    assert "--must-fix" not in project.run(*FIX, script=script, fails="Verdict: partly")


def test_must_fix_does_not_pass_while_the_models_own_test_fails(project):
    script = [scripted(REPAIR, write("test_b.py", NETWORK))]
    project.run(*FIX, "--must-fix", "test_m.py::test_add", script=script, fails="Verdict: failed")


def test_a_test_that_is_left_out_is_named_with_the_reason(project):
    ran = project.run(*FIX, script=[scripted(REPAIR, edit("== 1", "> 0", "test_m.py"))])
    assert "Left out: test_m.py, since it changes an old line" in ran


def test_a_new_test_does_not_take_the_name_of_a_file_that_was_not_copied(project):
    script = [scripted(REPAIR, write("test_m.py", OWN))]
    project.run("fix", "p/m.py", "wrong", script=script, fails="the user has a file of that name")


def test_a_new_test_does_not_widen_the_users_selection(project):
    lay(project.folder / "p", {"test_m.py": TESTS + NETWORK})
    script = [scripted(REPAIR, write("test_m.py", TESTS + NETWORK + NEW))]
    ran = project.run(*FIX, "--tests", "p/test_m.py::test_add", script=script)
    assert "Verdict: passed (2 passed, 0 failed" in ran


@posix
@pytest.mark.parametrize("tests", ["checks/test_m.py", "checks"])
def test_a_test_that_is_added_to_a_file_from_elsewhere_is_patched_there(project, tests):
    file = project.folder / "checks/test_m.py"
    file.parent.mkdir()
    file.write_bytes(TESTS.replace("\n", "\r\n").encode("utf-8-sig"))
    name = "checks/test_m.py" if tests == "checks" else "test_m.py"
    script = [scripted(REPAIR, write(name, f"import os\n{TESTS}{NEW}"))]
    ran = project.run("fix", "p/m.py", "wrong", "--tests", tests, script=script)
    apply(project, ran, "To apply it: ")
    assert file.read_text("utf-8-sig") == f"import os\n{TESTS}{NEW}"
    assert (project.folder / "p/m.py").read_text() == FIXED


@pytest.fixture
def crash(desk, box):
    lay(desk.folder / "p", {"m.py": f"{BUG}assert add(1, 2) == 3\n", "n.py": BUG})
    return desk


def test_debug_keeps_a_fix_after_the_first_good_run(crash):
    script = [scripted(REPAIR, call("run_script")), scripted(edit("-", "+", "n.py"))]
    crash.run("debug", "p/m.py", script=script)
    assert saved(crash, "result/n.py") == FIXED


@pytest.mark.parametrize(
    "undo", [edit("a + b", "a * b"), call("restore_file", path="m.py", version=0)]
)
def test_debug_judges_a_bad_edit_after_a_good_run(crash, undo):
    script = [scripted(REPAIR, call("run_script"), undo)]
    crash.run("debug", "p/m.py", script=script, fails="Verdict: it still fails")
    assert "+    return a + b" in saved(crash, "last-green.patch")


@posix
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("lesson", ["fix", "debug"])
def test_in_any_order_the_verdict_is_that_of_the_result(desk, box, lesson, seed):
    """Each starts with a good run, and goes on with writes and runs at random."""
    dice, check = random.Random(seed), "assert add(1, 2) == 3\n"
    lay(desk.folder / "p", {"m.py": BUG + check, "test_m.py": TESTS})
    texts = [FIXED + check, f"{FIXED}{check}print(zz)\n", f"1 / 0\n{FIXED}", f"x = 1\n{FIXED}"]
    run = "run_tests" if lesson == "fix" else "run_script"
    calls = [REPAIR, call(run)]
    for text in dice.sample(texts, dice.randint(1, 3)):
        calls += [write("m.py", text), call(run)][: dice.randint(1, 2)]
    arguments = FIX if lesson == "fix" else ["debug", "p/m.py"]
    terminal = desk.terminal(*arguments, "--quiet", script=[scripted(*calls)])
    status = terminal.status()
    ran = subprocess.run([sys.executable, "-c", saved(desk, "result/m.py")], capture_output=True)
    assert status == ran.returncode, terminal.text
    assert any(desk.workspace.glob("*/last-green.patch")) == bool(status)


@posix
def test_debugs_patch_holds_a_new_file_that_is_empty(crash):
    ran = crash.run("debug", "p/m.py", script=[scripted(REPAIR, write("pkg/__init__.py", ""))])
    apply(crash, ran, "To apply it: ")
    assert (crash.folder / "p/pkg/__init__.py").exists()


def test_debug_has_a_verdict_after_a_failed_request(crash):
    ran = crash.run("debug", "p/m.py", script=[scripted(REPAIR), failure(400, "No more.")])
    assert "Verdict: the script exits 0" in ran


@posix
def test_debug_has_a_verdict_after_ctrl_c(crash):
    script = [scripted(REPAIR), STALL]
    crash.run("debug", "p/m.py", script=script, meanwhile=crash.ctrl_c, fails="script exits 0")


SOLUTION_TESTS = TESTS.replace("from m", "from solution")


def test_solve_takes_the_last_draft_in_a_reply(desk, box):
    usage = "def main():\n    print(add(1, 2))\n"
    reply = blocks(f"def helper(): pass\n{BUG}", SOLUTION_TESTS, FIXED, usage)
    desk.run("solve", "add", "--max-fixes", 0, script=[say(), reply])
    assert saved(desk, "solution.py") == FIXED


@pytest.mark.parametrize(
    "snippet",
    [
        "from solution import add\nprint(add(1, 2))\n",
        "assert add(1, 2) == 3\n",
    ],
)
@pytest.mark.parametrize("files", [[BUG], [SOLUTION_TESTS]])
def test_in_solve_a_snippet_replaces_no_file(desk, box, files, snippet):
    script = [say(), blocks(BUG, SOLUTION_TESTS), blocks(*files, snippet)]
    desk.run("solve", "add", "--max-fixes", 1, script=script, fails="Verdict: failed")
    assert saved(desk, "solution.py") == BUG
    assert saved(desk, "test_solution.py") == SOLUTION_TESTS


def test_in_solve_one_quoted_test_does_not_stand_for_all(desk, box):
    reply = blocks(BUG, SOLUTION_TESTS, PASSING.replace("from m", "from solution"))
    desk.run("solve", "add", "--max-fixes", 0, script=[say(), reply], fails="1 passed, 1 failed")


@posix
def test_solve_gives_no_old_verdict_for_a_new_version(desk, box):
    script = [say(), blocks(BUG, SOLUTION_TESTS), blocks(HANGS)]
    terminal = desk.terminal("solve", "add", "--quiet", "--timeout", 60, script=script)
    terminal.sees("+ while b")
    terminal.press("\x03", then="Not judged")
