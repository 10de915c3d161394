"""This lesson's scene. The replies are scripted, and all else is real."""

from full_agent.lessons.codemode.lesson import codemode
from full_agent.lessons.lab import Lab, Lesson
from full_agent.lessons.mcp_chat.scene import SHOP
from full_agent.stage.api.stand_in import scripted, text
from full_agent.stage.script import Scene

PROGRAM = """\
One program can ask for every order.

```python
from LIB import *

totals = [int(order_total(number=int(n))) for n in list_orders().split()]
print(len(totals), "orders, worth", sum(totals))
```"""


def build(scene: Scene, lab: Lab) -> Lesson:
    """one program makes 13 tool calls"""
    title = "Add up all of the orders."
    done = text("DONE: The 12 orders are worth $286.")
    scene.turn(title, scripted(text(PROGRAM)), scripted(done))
    return lambda: codemode(mcp_command=SHOP, issue_title=title, execute=True, lab=lab).ok
