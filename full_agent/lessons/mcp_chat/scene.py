"""This lesson's scene. The replies are scripted, and all else is real."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path

from full_agent.lessons.lab import Lab, Outcome
from full_agent.lessons.mcp_chat.lesson import mcp_chat
from full_agent.stage.api.stand_in import scripted, text
from full_agent.stage.script import Scene

SHOP = shlex.join([Path(sys.executable).as_posix(), "-P", "-m", "full_agent.lessons.mcp_chat.shop"])


def build(scene: Scene, folder: Path) -> Callable[[Lab], Outcome]:
    """a real MCP server's tools join the chat"""
    scene.turn(
        "What is order 3 worth?",
        scripted(scene.call("mcp_order_total", number=3, expect="26")),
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
