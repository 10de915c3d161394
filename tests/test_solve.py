"""`solve`. The replies are scripted; the code really runs."""

import pytest
from desk import failure, say

PROGRAM = "def add(a, b):\n    return a - b\n"
TESTS = """from solution import add
CASES = [(1, 0, 1), (1, 2, 3)]
def test_add():
    for a, b, total in CASES: assert add(a, b) == total
"""
RIGHT = PROGRAM.replace("-", "+")


def blocks(*codes):
    return say("\n".join(f"```python\n{code}```" for code in codes))


def test_it_keeps_each_version_and_delivers_the_program_alone(desk, box):
    script = [say("Plan."), say("No code."), blocks(PROGRAM, TESTS), blocks(RIGHT), say()]
    assert desk.run("solve", "add", "--output", "out", script=script).status == 0
    out = desk.folder / "out"
    assert (out / "solution.py").read_text() == (out / "attempt_02.py").read_text() == RIGHT
    assert "1 failed" in (out / "attempt_01.txt").read_text()
    assert not (out / ".gitignore").exists()
    assert not desk.api.requests[0]["tools"]


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [(", (1, 2, 3)", "", "changed CASES"), ("== total", "< 9", "changed test_add")],
)
def test_a_fix_that_changes_the_tests_is_pointed_out(desk, box, old, new, note):
    script = [say("Plan."), blocks(PROGRAM, TESTS), blocks(PROGRAM, TESTS.replace(old, new))]
    assert f"Version 2 {note}." in desk.run("solve", "add", script=script)


def test_a_test_that_returns_false_fails(desk, box):
    tests = "from solution import add\ndef test(): return add(1, 2) == 3\n"
    desk.run(
        "solve", "add", "--max-fixes", 0, script=[say(), blocks(PROGRAM, tests)], fails="1 failed"
    )


def test_a_failed_explanation_leaves_the_verdict(desk, box):
    script = [say(), blocks(RIGHT, TESTS), failure(400, "no")]
    assert desk.run("solve", "add", script=script).status == 0


def test_it_fails_without_a_test_and_asks_for_task_after_task(desk, box):
    script = [say("Plan."), blocks(RIGHT, "import solution\n"), say(), failure(400, "second task")]
    ran = desk.run(
        "solve", "--max-fixes", 0, script=script, typed="one\n\ntwo\n", fails="no test passed"
    )
    assert "second task" in ran
