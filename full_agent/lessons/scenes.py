"""Playing a lesson's scene. The replies are scripted, and the code in them really runs."""

import shlex
import sys
from argparse import Namespace
from pathlib import Path

from full_agent.console.display import Display
from full_agent.console.step.stepper import Stepper
from full_agent.console.terminal import echo
from full_agent.conversation import Watchers
from full_agent.events import AgentError
from full_agent.lessons.codemode.lesson import codemode
from full_agent.lessons.debug.lesson import debug
from full_agent.lessons.fix.lesson import fix
from full_agent.lessons.lab import Lab, Lesson, engines
from full_agent.lessons.mcp_chat.lesson import mcp_chat
from full_agent.lessons.solve.lesson import solve
from full_agent.stage import demo, scenes
from full_agent.stage.api.stand_in import StandIn, scripted
from full_agent.stage.script import MODEL, Playback, Scene
from full_agent.workspace import Workspace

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
        if items[middle] < value:
            low = middle + 1
        else:
            high = middle - 1
    return -1
```

```python
from solution import search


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
SHOP = shlex.join([Path(sys.executable).as_posix(), "-P", "-m", "full_agent.lessons.mcp_chat.shop"])
PROGRAM = """\
One program can ask for every order.

```python
from LIB import *

totals = [int(order_total(number=int(n))) for n in list_orders().split()]
print(len(totals), "orders, worth", sum(totals))
```"""


def main(flags: Namespace) -> bool:
    """The command `demo`, where it needs to know of the lessons."""
    if flags.list:
        for name, build in [*scenes.SCENES.items(), *SCENES.items()]:
            print(f"{name:<11} {build.__doc__}")
        return True
    if flags.minimal or flags.agent or flags.arguments or flags.record:
        raise AgentError("A lesson runs code, so it has no --minimal, --agent or --record.")
    watchers = Watchers(Display(quiet=flags.quiet), stepper=Stepper(on=flags.step))
    lab = Lab(demo.new_folder(flags.workspace), watchers=watchers)
    with echo(on=False):
        return play(flags.scene, lab, sys.stdout.isatty() and not flags.step)


def play(name: str, lab: Lab, paced: bool) -> bool:
    """We wrote a scene's code, so it alone may run with no sandbox and no question."""
    scene = Scene()
    lesson = SCENES[name](scene, lab)
    playback = Playback(scene, Workspace(lab.root), list(scene.turns[0].exchanges))
    lab.watchers.others.append(playback.watch)
    lab.display.label = "scripted"
    lab.model = MODEL
    lab.display.say("The replies are scripted. The code really runs.", "bold")
    lab.display.say(f"you> {scene.turns[0].prompt.text}")
    # Building a container's image would need the network.
    lab.sandbox = "bubblewrap" if engines.working_bubblewrap(None) else "none"
    with StandIn(playback.answer, paced) as stand_in:
        lab.client = stand_in.client()
        all_well = lesson()
    if playback.surprise or (playback.coming and not playback.denied):
        raise AgentError(playback.surprise or "The lesson stopped before the scene's end.")
    return all_well


def fix_scene(scene: Scene, lab: Lab) -> Lesson:
    """find a bug, fix it, and run the tests in a sandbox"""
    (lab.root / "stats.py").write_text(MEDIAN)
    (lab.root / "test_stats.py").write_text(MEDIAN_TESTS)
    probe = "from stats import median; print(median([1, 2, 3, 4]))"
    old = "return ordered[len(ordered) // 2]"
    new = "middle = len(ordered) // 2\n    return (ordered[middle] + ordered[-middle - 1]) / 2"
    scene.turn(
        "The median of an even count is wrong.",
        scene.call("read_file", path="stats.py", expect=MEDIAN),
        scene.call("execute_code", code=probe, expect="3\n"),
        scripted(
            "It takes the upper middle number, where it should average the two.",
            scene.call("edit_file", path="stats.py", old=old, new=new, expect="Wrote"),
        ),
        scene.call("run_tests", expect="passed"),
        "It now averages the two middle numbers.",
    )
    problem = scene.turns[0].prompt.text
    tests = lab.root / "test_stats.py"
    return lambda: fix(lab.root / "stats.py", problem, tests=tests, lab=lab).ok


def solve_scene(scene: Scene, lab: Lab) -> Lesson:
    """a workflow: plan, write, test, fix, explain"""
    scene.turn(
        "Binary search: the index of a value in a sorted list, or -1.",
        "Keep two bounds, and halve the range between them. Test the edges.",
        SEARCH,
        SEARCH.replace("low < high", "low <= high").partition("\n\n")[0],
        "Each round halves the range. `<=` lets it look at a range of one.",
    )
    return lambda: solve(scene.turns[0].prompt.text, lab=lab).ok


def debug_scene(scene: Scene, lab: Lab) -> Lesson:
    """guards steer a clumsy model to the fix"""
    (lab.root / "project").mkdir()
    (lab.root / "project/sales.py").write_text(SALES)

    def edit(old: str, new: str, expect: str) -> dict[str, object]:
        refused = expect != "Wrote"
        return scene.call(
            "edit_file", path="sales.py", old=old, new=new, expect=expect, error=refused
        )

    scene.turn(
        "sales.py crashes.",
        edit('["quantity"]', '["quantity_sold"', "Guard 2"),
        edit("def total", "def fixed_total", "Guard 6"),
        edit('["quantity"]', '["quantity_sold"]', "Wrote"),
        scene.call("run_script", expect="exits 0"),
        "The key is called quantity_sold.",
    )
    return lambda: debug(lab.root / "project/sales.py", lab=lab).ok


def mcp_scene(scene: Scene, lab: Lab) -> Lesson:
    """a real MCP server's tools join the chat"""
    scene.turn(
        "What is order 3 worth?",
        scene.call("mcp_order_total", number=3, expect="26"),
        "Order 3 is worth $26.",
    )

    def allow(question: str) -> bool:
        lab.display.say(f"{question} y (scripted)")
        return True

    lab.ask = allow
    return lambda: mcp_chat(mcp_command=SHOP, prompt=scene.turns[0].prompt.text, lab=lab)


def codemode_scene(scene: Scene, lab: Lab) -> Lesson:
    """one program makes 13 tool calls"""
    title = "Add up all of the orders."
    scene.turn(title, PROGRAM, "DONE: The 12 orders are worth $286.")
    return lambda: codemode(mcp_command=SHOP, issue_title=title, execute=True, lab=lab).ok


SCENES = {
    "fix": fix_scene,
    "solve": solve_scene,
    "debug": debug_scene,
    "mcp": mcp_scene,
    "codemode": codemode_scene,
}
