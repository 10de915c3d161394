"""This lesson's scene. The replies are scripted, and all else is real."""

from full_agent.lessons.lab import Lab, Lesson
from full_agent.lessons.solve.lesson import solve
from full_agent.stage.api.stand_in import scripted, text
from full_agent.stage.script import Scene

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


def build(scene: Scene, lab: Lab) -> Lesson:
    """a workflow: plan, write, test, fix, explain"""
    scene.turn(
        "Binary search: the index of a value in a sorted list, or -1.",
        scripted(text("Keep two bounds, and halve the range between them. Test the edges.")),
        scripted(text(SEARCH)),
        scripted(text(SEARCH.replace("low < high", "low <= high").partition("\n\n")[0])),
        scripted(text("Each round halves the range. `<=` lets it look at a range of one.")),
    )
    return lambda: solve(scene.turns[0].prompt.text, lab=lab).ok
