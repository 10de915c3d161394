"""`solve`. The replies are scripted; the code really runs."""

from desk import failure, say
from test_fix import BUG, TESTS


def test_solve_keeps_each_version_and_points_out_a_changed_test(desk, box):
    tests = TESTS.removeprefix("from m import add")
    versions = [BUG + tests, BUG + tests.replace("== 3", "== -1").replace("zero", "nil")]
    script = [say("Plan."), say("No code."), *(say(f"```python\n{v}```") for v in versions), say()]
    ran = desk.run("solve", "add", "--output", "out", script=script)
    assert ran.status == 0 and "Version 2 changed test_add. Version 2 dropped test_zero." in ran
    out = desk.folder / "out"
    assert not (out / ".gitignore").exists()
    assert (out / "solution.py").read_text() == (out / "attempt_02.py").read_text() == versions[1]
    assert "1 failed" in (out / "attempt_01.txt").read_text() and not desk.api.requests[0]["tools"]


def test_solve_fails_without_a_test_and_asks_for_task_after_task(desk, box):
    script = [say("Plan."), say("```python\nx = 1\n```"), say(), failure(400, "second task")]
    ran = desk.run("solve", "--max-fixes", 0, script=script, typed="one\n\ntwo\n")
    assert ran.status == 1 and "no test passed" in ran and "second task" in ran
