"""What the lessons share. A Lab holds a lesson's settings, and an Outcome says how it ended."""

import threading
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from full_agent.claude import Client, ask, default_model
from full_agent.console.budget import MAX_COST
from full_agent.console.display import Display
from full_agent.console.text import confirm
from full_agent.conversation import Watchers
from full_agent.events import AgentError, End, Event, Reply
from full_agent.loop import MAX_STEPS, Agent
from full_agent.safety.ctrl_c import in_a_thread
from full_agent.tools import Tool
from full_agent.workspace import Workspace

type Lesson = Callable[[], bool]  # One that is ready to run. It returns whether all went well.


@dataclass(kw_only=True)
class StoppableAgent(Agent):
    """For the page, whose Stop button must also end a wait for the API."""

    stopped: threading.Event | None

    def ask(self) -> Generator[Event, None, Reply]:
        if not self.stopped:
            return super().ask()
        client = self.connect().with_middleware(self.unless_stopped)
        return in_a_thread(ask(client, self.request()), self.stopped)

    def unless_stopped(self, request: Any, send: Callable[[Any], Any]) -> Any:
        """The SDK calls this for each request, so a retry that was waiting at Stop is not sent."""
        if self.stopped and self.stopped.is_set():
            raise AgentError("The run was stopped.")
        return send(request)


@dataclass
class Lab:
    workspace: str | Path = "workspace"
    sandbox: str = "auto"
    python: str | None = None
    image: str | None = None
    model: str = field(default_factory=default_model)
    max_tokens: int | None = None
    client: Client | None = None
    watchers: Watchers = field(default_factory=Watchers)
    ask: Callable[[str], bool] = confirm
    max_cost: float = MAX_COST
    effort: str | None = None
    stopped: threading.Event | None = None  # Once it is set, the run ends as at Ctrl-C.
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

    def answer(self, agent: Agent, prompt: str, workspace: Workspace) -> str:
        """For an agent with no tools: the text of its one reply."""
        *_, reply, end = self.run(agent, prompt, workspace)
        if not (isinstance(reply, Reply) and isinstance(end, End) and end.ok):
            raise AgentError("The run can't go on without a whole reply.")
        return reply.text

    def agent(self, system: str, tools: list[Tool], max_steps: int = MAX_STEPS) -> Agent:
        return StoppableAgent(
            tools,
            system,
            self.model,
            self.max_tokens,
            max_steps,
            client=self.client,
            effort=self.effort,
            stopped=self.stopped,
        )


@dataclass(frozen=True)
class Outcome:
    ok: bool
    summary: str
    result: Path
    diff: str = ""
    patch: Path | None = None
    word: str = "failed"  # For `fix`, also "passed", "partly" or "untested".
    in_terminal: str = ""  # Advice that names a flag, which a web page leaves out.
    last_green: Path | None = None  # The patch of an earlier state, if that did better.
