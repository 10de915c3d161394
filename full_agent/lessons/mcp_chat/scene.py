"""This lesson's scene. The replies are scripted, and all else is real."""

import shlex
import sys
from pathlib import Path

from full_agent.lessons.lab import Lab, Lesson
from full_agent.lessons.mcp_chat.lesson import mcp_chat
from full_agent.stage.api.stand_in import scripted, text
from full_agent.stage.script import Scene

SHOP = shlex.join([Path(sys.executable).as_posix(), "-P", "-m", "full_agent.lessons.mcp_chat.shop"])


def build(scene: Scene, lab: Lab) -> Lesson:
    """a real MCP server's tools join the chat"""
    scene.turn(
        "What is order 3 worth?",
        scripted(scene.call("mcp_order_total", number=3, expect="26")),
        scripted(text("Order 3 is worth $26.")),
    )

    def allow(question: str) -> bool:
        lab.display.say(f"{question} y (scripted)")
        return True

    lab.ask = allow
    return lambda: mcp_chat(mcp_command=SHOP, prompt=scene.turns[0].prompt.text, lab=lab)
