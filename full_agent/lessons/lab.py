"""What every lesson needs: a model, a screen, a sandbox, and a new folder for each run."""

import functools
import itertools
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from full_agent.claude import default_model
from full_agent.console import views
from full_agent.console.cost import Budget
from full_agent.console.display import Display
from full_agent.console.markdown import PARSER
from full_agent.console.text import confirm
from full_agent.events import AgentError, End, Event, Reply
from full_agent.lessons import copies, engines
from full_agent.lessons.sandbox import Ran, Sandbox
from full_agent.loop import MAX_COST, MAX_STEPS, MAX_TOKENS, Agent
from full_agent.tools import Tool
from full_agent.workspace import Workspace, decode

if TYPE_CHECKING:
    from anthropic import Anthropic

MAX_FILE = 5_000_000


@dataclass(frozen=True)
class Outcome:
    ok: bool
    summary: str
    result: Path
    diff: str = ""


@dataclass
class Lab:
    workspace: str | Path = "workspace"
    sandbox: str = "auto"
    python: str | None = None
    image: str | None = None
    model: str = field(default_factory=default_model)
    max_tokens: int = MAX_TOKENS
    client: "Anthropic | None" = None
    display: Display = field(default_factory=Display)
    ask: Callable[[str], bool] = confirm
    max_cost: float = MAX_COST

    def __post_init__(self) -> None:
        self.root = Workspace(self.workspace).root
        self.sandbox_in_use = ""
        self.outcome: Outcome | None = None  # The last run's, even if Ctrl-C ended it.
        self.approving = False
        self.approved: dict[str, list[bytes]] = {}  # The versions of each file that may run.

    @functools.cached_property
    def box(self) -> Sandbox:
        box = engines.find(self.sandbox, self.python, self.image)
        if not box:
            missing = f"This machine has no sandbox that works. {engines.HOW}"
            if not self.ask(f"{missing}\nGo on without one, and approve each new piece of code?"):
                raise AgentError(f"{missing} To run code without one, pass --sandbox none.")
            box, self.approving = engines.on_this_machine("none", self.python), True
        self.sandbox_in_use = box.kind
        if box.kind == "none":
            self.display.say("No sandbox: code runs with all of your rights.", "bold red")
        else:
            self.display.say(f"Code runs in a sandbox: {box.kind}.", "dim")
        return box

    def new_folder(self, lesson: str, name: str | None = None) -> Path:
        """Start a run. Each has a folder and a budget of its own."""
        self.display.budget = Budget(self.max_cost, self.ask)
        stamp = time.strftime("%Y%m%d-%H%M%S")
        names = (f"{lesson}-{stamp}" + (f"-{n}" if n > 1 else "") for n in itertools.count(1))
        folder = self.root / (name or next(new for new in names if not (self.root / new).exists()))
        folder.mkdir()
        (folder / copies.RUN_SIGN).touch()
        return folder

    def keep_original(self, lesson: str, path: Path, within: str = "") -> Path:
        """Start a run with a copy of the user's file or folder, at original/`within`."""
        if Path.home().resolve().is_relative_to(path.resolve()):
            raise AgentError(
                "That would show the model your home folder. Move the code to its own."
            )
        self.display.say(f"The model can read a copy of {path}.", "dim")
        original = self.new_folder(lesson) / "original"
        if path.is_dir():
            copies.copy(path.resolve(), original / within, without=self.root)
        else:
            copies.copy_file(path, original / within)
        return original

    def agent(self, system: str, tools: list[Tool], max_steps: int = MAX_STEPS) -> Agent:
        return Agent(tools, system, self.model, self.max_tokens, max_steps, client=self.client)

    def turn(self, agent: Agent, prompt: str, workspace: Workspace) -> Iterator[Event]:
        return self.display.run(agent, prompt, workspace)

    def answer(self, agent: Agent, prompt: str, folder: Path) -> str:
        """One request, for an agent that has no tools."""
        text = ""
        for event in self.turn(agent, prompt, Workspace(folder)):
            if isinstance(event, Reply):
                text = event.text
            elif isinstance(event, End) and not event.ok:
                raise AgentError("The run can't go on without a whole reply.")
        return text

    def run(
        self, command: list[str], folder: Path, timeout: float, code: str = "", **options: Any
    ) -> Ran:
        """`code` is the part of the command that the model wrote, if any."""
        box = self.box
        if self.approving:
            self.approve(folder, code)
        return box.run(command, folder, timeout, **options)

    def trust(self, folder: Path) -> None:
        """The user's own files need no approval."""
        if self.box and self.approving:
            self.approved = {name: [(folder / name).read_bytes()] for name in copies.files(folder)}

    def approve(self, folder: Path, code: str) -> None:
        pieces = {name: (folder / name).read_bytes() for name in copies.files(folder)}
        for name, data in (pieces | {"the code to run": code.encode()}).items():
            seen = self.approved.setdefault(name, [b""])
            if data not in seen:
                change = copies.text_diff(decode(seen[0]), decode(data), name)
                if not self.ask(f"{change}Allow this, with no sandbox? No stops the run."):
                    raise KeyboardInterrupt  # As Ctrl-C would, so that the result is kept.
                seen.append(data)

    def need_pytest(self) -> None:
        probe = "import importlib.util as u; raise SystemExit(not u.find_spec('pytest'))"
        with tempfile.TemporaryDirectory() as folder:
            ran = self.box.run([self.box.python, "-I", "-c", probe], Path(folder), timeout=60)
        if ran.status and ran.output:
            raise AgentError(f"Python does not start in the sandbox:\n{ran}\nTry another --python.")
        if ran.status:
            raise AgentError(
                'The sandbox has no pytest. In the clone, run: pip install ".[lessons]". '
                "Or name a Python that has it, with --python or --image."
            )

    def show_diff(self, diff: str) -> None:
        self.display.console.print(*views.diff(diff.splitlines()), sep="\n")

    def report(self, outcome: Outcome) -> Outcome:
        self.outcome = outcome
        if outcome.diff:
            self.show_diff(outcome.diff)
        self.display.say(outcome.summary, "bold green" if outcome.ok else "bold red")
        self.display.console.out(f"The result is in {outcome.result}")
        return outcome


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
