"""This lesson's scene. The replies are scripted, and all else is real."""

from full_agent.lessons.debug.lesson import debug
from full_agent.lessons.lab import Lab, Lesson
from full_agent.stage.api.stand_in import scripted, text
from full_agent.stage.script import Scene

SALES = """\
def total(rows):
    return sum(row["price"] * row["quantity"] for row in rows)


print(total([{"price": 3, "quantity_sold": 2}]))
"""


def build(scene: Scene, lab: Lab) -> Lesson:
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
        scripted(edit('["quantity"]', '["quantity_sold"', "Guard 2")),
        scripted(edit("def total", "def fixed_total", "Guard 6")),
        scripted(edit('["quantity"]', '["quantity_sold"]', "Wrote")),
        scripted(scene.call("run_script", expect="exits 0")),
        scripted(text("The key is called quantity_sold.")),
    )
    return lambda: debug(lab.root / "project/sales.py", lab=lab).ok
