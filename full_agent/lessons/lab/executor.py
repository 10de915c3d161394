"""Running a lesson's code: in a sandbox or, on a machine with none, once the user has seen it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from full_agent.events import AgentError, Closed, News, ToolCall, ToolResult
from full_agent.lessons.lab import Lab, engines
from full_agent.lessons.lab.sandbox import Ran, Sandbox
from full_agent.safety.text_files import contents, decode
from full_agent.stage import copies

RUN_ALL = ("run_tests", "run_script")  # The tools that run what our verdict would run.
RUN_CODE = (*RUN_ALL, "execute_code", "run_command")


@dataclass
class Executor:
    sandbox: Sandbox
    ask: Callable[[str], bool] | None = None  # If there is no sandbox, and each piece needs a yes.
    trusted: Path | None = None  # The user's own files need none.
    approved: set[tuple[str, bytes]] = field(default_factory=set)
    refused: bool = False  # The user said no to a run, so we must not start one of our own.
    waiting: str = ""  # With --step: the tool of a call that has not begun to run its code.
    denied: bool = False  # The user has denied such a call, and allowed none of RUN_ALL since.

    def run(
        self, command: list[str], folder: Path, timeout: float, code: str = "", **options: Any
    ) -> Ran:
        """`code` is the part of the command that the model wrote, if any."""
        if self.refused:
            raise KeyboardInterrupt  # As Ctrl-C would, so that the result is kept.
        self.denied = self.denied and self.waiting not in RUN_ALL
        self.waiting = ""
        if self.ask:
            self.need_approval(self.ask, folder, code)
        return self.sandbox.run(command, folder, timeout, **options)

    def need_approval(self, ask: Callable[[str], bool], folder: Path, code: str) -> None:
        pieces = {name: (folder / name).read_bytes() for name in copies.files(folder)}
        for name, data in (pieces | {"the code to run": code.encode()}).items():
            old = (self.trusted and contents(self.trusted / name)) or b""
            if data != old and (name, data) not in self.approved:
                change = copies.text_diff(decode(old), decode(data), name)
                self.refused = True  # Ctrl-C at the question is a no as well.
                if not ask(f"{change}Allow this, with no sandbox? No stops the run."):
                    raise KeyboardInterrupt
                self.refused = False
                self.approved.add((name, data))

    def watch(self, news: News) -> None:
        """Under --step, a call that runs code is refused if the user denies it or quits at it."""
        match news:
            case ToolCall(name=name) if name in RUN_CODE:
                self.waiting = name
                self.refused = False
            case ToolResult() if self.waiting:
                self.waiting = ""
                self.denied |= news.denied
            case Closed() if self.waiting or self.denied:
                self.refused = True


def open_executor(lab: Lab) -> Executor:
    try:
        executor = Executor(engines.find(lab.sandbox, lab.python, lab.image))
    except engines.NoSandbox as missing:
        if not lab.ask(f"{missing}\nGo on without one, and approve each new piece of code?"):
            raise AgentError(f"{missing}\nTo run code without one, pass --sandbox none.") from None
        executor = Executor(engines.on_this_machine("none", lab.python), lab.ask)
    if executor.sandbox.image:
        share(executor.sandbox, lab.root)
    if lab.watchers.stepper.on:
        lab.watchers.others.append(executor.watch)
    lab.watch(executor.sandbox)
    if executor.sandbox.kind == "none":
        lab.display.say("No sandbox: code runs with all of your rights.", "bold red")
    else:
        lab.display.say(f"Code runs in a sandbox: {executor.sandbox.kind}.", "dim")
    return executor


def share(sandbox: Sandbox, workspace: Path) -> None:
    """On a Mac, containers run in a virtual machine. A folder that it lacks is mounted empty."""
    sandbox.scratch_parent = workspace
    if (ran := sandbox.probe("pass")).status:
        advice = "If it does not share that folder, name one in your home folder with --workspace."
        raise AgentError(f"{ran}\n{sandbox.kind.title()} can't run a file in {workspace}. {advice}")
