"""The settings that every lesson takes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from full_agent.claude import default_model
from full_agent.console.budget import MAX_COST
from full_agent.console.display import Display
from full_agent.console.text import confirm
from full_agent.conversation import Watchers
from full_agent.events import Event
from full_agent.loop import MAX_STEPS, MAX_TOKENS, Agent
from full_agent.tools import Tool
from full_agent.workspace import Workspace

if TYPE_CHECKING:
    from anthropic import Anthropic


@dataclass
class Lab:
    workspace: str | Path = "workspace"
    sandbox: str = "auto"
    python: str | None = None
    image: str | None = None
    model: str = field(default_factory=default_model)
    max_tokens: int = MAX_TOKENS
    client: "Anthropic | None" = None
    watchers: Watchers = field(default_factory=Watchers)
    ask: Callable[[str], bool] = confirm
    max_cost: float = MAX_COST
    effort: str | None = None
    # Gets the Sandbox once one is chosen, and the Outcome, even if Ctrl-C ended the run.
    watch: Callable[[object], None] = lambda _: None

    @property
    def root(self) -> Path:
        return Workspace(self.workspace).root

    @property
    def display(self) -> Display:
        return self.watchers.display

    def run(self, agent: Agent, prompt: str, workspace: Workspace) -> Iterator[Event]:
        return self.watchers.run(agent, prompt, workspace)

    def agent(self, system: str, tools: list[Tool], max_steps: int = MAX_STEPS) -> Agent:
        return Agent(
            tools,
            system,
            self.model,
            self.max_tokens,
            max_steps,
            client=self.client,
            effort=self.effort,
        )
