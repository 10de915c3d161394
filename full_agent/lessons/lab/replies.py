"""For the lessons whose model has no tools: one reply, and the code in it."""

import re

from full_agent.console.markdown import PARSER
from full_agent.events import AgentError, End, Reply
from full_agent.lessons.lab.settings import Lab
from full_agent.loop import Agent
from full_agent.workspace import Workspace


def answer(lab: Lab, agent: Agent, prompt: str, workspace: Workspace) -> str:
    text = ""
    for event in lab.display.run(agent, prompt, workspace):
        if isinstance(event, Reply):
            text = event.text
        elif isinstance(event, End) and not event.ok:
            raise AgentError("The run can't go on without a whole reply.")
    return text


def code_in(reply: str) -> str:
    """The longest block of a reply that is fenced as Python, or is unlabelled and looks it."""
    blocks = [
        token.content
        for token in PARSER.parse(reply)
        if token.type == "fence"
        if token.info.strip().lower() in ("python", "python3", "py")
        or (not token.info.strip() and re.match(r"\s*(import|from|def|class) ", token.content))
    ]
    return max(blocks, key=len, default="")
