"""The lessons' scenes. The replies are scripted, and the code in them really runs."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path

from full_agent.events import AgentError
from full_agent.lessons import engines
from full_agent.lessons.debug import debug
from full_agent.lessons.fix import fix
from full_agent.lessons.lab import Lab, Outcome
from full_agent.lessons.solve import solve
from full_agent.stage.script import Playback, Scene
from full_agent.stage.stand_in import StandIn, scripted, text
from full_agent.workspace import Workspace

Lesson = Callable[[Lab], Outcome]
SHOP = shlex.join([Path(sys.executable).as_posix(), "-P", "-m", "full_agent.lessons.shop"])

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
SEARCH = """\
```python
def search(items, value):
    low, high = 0, len(items) - 1
    while low < high:
        middle = (low + high) // 2
        if items[middle] == value:
            return middle
        low, high = (middle + 1, high) if items[middle] < value else (low, middle - 1)
    return -1


def test_finds_the_last():
    assert search([1, 3, 5], 5) == 2


def test_misses():
    assert search([1, 3, 5], 4) == -1
```"""
SALES = """\
def total(rows):
    return sum(row["price"] * row["quantity"] for row in rows)


print(total([{"price": 3, "quantity_sold": 2}]))
"""
PROGRAM = """\
One program can ask for every order.

```python
from LIB import *

totals = [int(order_total(number=int(n))) for n in list_orders().split()]
print(len(totals), "orders, worth", sum(totals))
```"""


def fix_scene(scene: Scene, folder: Path) -> Lesson:
    """find a bug, fix it, and run the tests in a sandbox"""
    (folder / "stats.py").write_text(MEDIAN)
    (folder / "test_stats.py").write_text(MEDIAN_TESTS)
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
    )
    problem, tests = scene.turns[0].prompt, folder / "test_stats.py"
    return lambda lab: fix(folder / "stats.py", problem, tests=tests, search=False, lab=lab)


def solve_scene(scene: Scene, folder: Path) -> Lesson:
    """a workflow: plan, write, test, fix, explain"""
    scene.turn(
        "Binary search: the index of a value in a sorted list, or -1.",
        scripted(text("Keep two bounds, and halve the range between them. Test the edges.")),
        scripted(text(SEARCH)),
        scripted(text(SEARCH.replace("low < high", "low <= high"))),
        scripted(text("Each round halves the range. `<=` lets it look at a range of one.")),
    )
    return lambda lab: solve(scene.turns[0].prompt, lab=lab)


def debug_scene(scene: Scene, folder: Path) -> Lesson:
    """guards steer a clumsy model to the fix"""
    (folder / "project").mkdir()
    (folder / "project/sales.py").write_text(SALES)

    def edit(old: str, new: str, expect: str) -> dict[str, object]:
        refused = expect != "Wrote"
        return scene.call(
            "edit_file", path="sales.py", old=old, new=new, expect=expect, error=refused
        )

    scene.turn(
        "sales.py crashes.",
        scripted(edit('["quantity"]', '["quantity_sold"', "Guard 2")),
        scripted(edit("def total", "def fixed_total", "Guard 6")),
        scripted(edit('["quantity"]', '["quantity_sold"]', "Wrote")),
        scripted(scene.call("run_script", expect="exits 0")),
    )
    return lambda lab: debug(folder / "project/sales.py", lab=lab)


def mcp_scene(scene: Scene, folder: Path) -> Lesson:
    """a real MCP server's tools join the chat"""
    from full_agent.lessons.mcp_chat import mcp_chat

    scene.turn(
        "What is order 3 worth?",
        scripted(scene.call("order_total", number=3, expect="26")),
        scripted(text("Order 3 is worth $26.")),
    )

    def lesson(lab: Lab) -> Outcome:
        def allow(question: str) -> bool:
            lab.display.say(f"{question} y (scripted)")
            return True

        lab.ask = allow
        ok = mcp_chat(mcp_command=SHOP, prompt=scene.turns[0].prompt, lab=lab)
        return Outcome(ok, "", folder)

    return lesson


def codemode_scene(scene: Scene, folder: Path) -> Lesson:
    """one program makes 13 tool calls"""
    from full_agent.lessons.codemode import codemode

    title = "Add up all of the orders."
    scene.turn(title, scripted(text(PROGRAM)), scripted(text("The 12 orders are worth $286.")))
    return lambda lab: codemode(mcp_command=SHOP, issue_title=title, execute=True, lab=lab)


SCENES = {
    "fix": fix_scene,
    "solve": solve_scene,
    "debug": debug_scene,
    "mcp": mcp_scene,
    "codemode": codemode_scene,
}


def play(name: str, lab: Lab, paced: bool) -> Outcome:
    """We wrote a scene's code, so it alone may run with no sandbox and no question."""
    scene = Scene()
    lesson = SCENES[name](scene, lab.root)
    playback = Playback(scene, Workspace(lab.root), list(scene.turns[0].steps))
    lab.display.label, lab.model = scene.label, scene.model
    lab.display.say("The replies are scripted. The code really runs.", "bold")
    lab.display.say(f"you> {scene.turns[0].prompt}")
    # Building a container's image would need the network.
    lab.sandbox = "bubblewrap" if engines.working_bubblewrap(None) else "none"
    with StandIn(playback.answer, paced) as stand_in:
        lab.client = stand_in.client()
        outcome = lesson(lab)
    if playback.surprise or (playback.steps and not playback.denied):
        raise AgentError(playback.surprise or "The lesson stopped before the scene's end.")
    return outcome
