"""This lesson's scene. The replies are scripted, and all else is real."""

from full_agent.lessons.fix.lesson import fix
from full_agent.lessons.lab import Lab, Lesson
from full_agent.stage.api.stand_in import scripted, text
from full_agent.stage.script import Scene

MEDIAN = """\
def median(numbers):
    ordered = sorted(numbers)
    return ordered[len(ordered) // 2]
"""
MEDIAN_TESTS = """\
from stats import median


def test_odd():
    assert median([3, 1, 2]) == 2


def test_even():
    assert median([4, 1, 3, 2]) == 2.5
"""


def build(scene: Scene, lab: Lab) -> Lesson:
    """find a bug, fix it, and run the tests in a sandbox"""
    (lab.root / "stats.py").write_text(MEDIAN)
    (lab.root / "test_stats.py").write_text(MEDIAN_TESTS)
    probe = "from stats import median; print(median([1, 2, 3, 4]))"
    old = "return ordered[len(ordered) // 2]"
    new = "middle = len(ordered) // 2\n    return (ordered[middle] + ordered[-middle - 1]) / 2"
    scene.turn(
        "The median of an even count is wrong.",
        scripted(scene.call("read_file", path="stats.py", expect=MEDIAN)),
        scripted(scene.call("execute_code", code=probe, expect="3\n")),
        scripted(
            text("It takes the upper middle number, where it should average the two."),
            scene.call("edit_file", path="stats.py", old=old, new=new, expect="Wrote"),
        ),
        scripted(scene.call("run_tests", expect="passed")),
        scripted(text("It now averages the two middle numbers.")),
    )
    problem, tests = scene.turns[0].prompt.text, lab.root / "test_stats.py"
    return lambda: fix(lab.root / "stats.py", problem, tests=tests, lab=lab).ok
