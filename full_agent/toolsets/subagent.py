"""A sub-agent is a tool whose function is a second loop. Only its last words come back."""

from collections.abc import Generator
from functools import partial

from full_agent.events import End, Nested, Reply
from full_agent.loop import Agent
from full_agent.tools import Tool, file_tools
from full_agent.workspace import Workspace

SYSTEM = "You look through a workspace folder to answer one question. Answer briefly."
MAX_STEPS = 20


def delegate(workspace: Workspace, agent: Agent, task: str) -> Generator[Nested, None, str]:
    read_file, _, list_files = file_tools(workspace)
    helper = agent.copy(  # The same model, with an empty history and no way to write.
        system=SYSTEM,
        tools=[read_file, list_files],
        server_tools=[],
        messages=[],
        max_steps=MAX_STEPS,
    )
    answer = ""
    for event in helper.run(task):
        yield Nested(event)  # So that the console can draw it, and count its cost.
        if isinstance(event, Reply):
            answer = event.text
        if isinstance(event, End) and not event.ok:
            raise ValueError(f"The sub-agent stopped early ({event.reason}). Give it less.")
    return answer or "The sub-agent gave no answer."


def tools(workspace: Workspace) -> list[Tool]:
    tool = Tool(
        name="delegate",
        description="Hand a question that needs much reading to a sub-agent, and get its answer. "
        "It can't write, and knows only what you put in the task.",
        input_schema={
            "type": "object",
            "properties": {"task": {"type": "string"}},
            "required": ["task"],
        },
        function=partial(delegate, workspace),
        runs_agent=True,
    )
    return [tool]
