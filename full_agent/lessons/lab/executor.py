"""Running a lesson's code: in a sandbox or, on a machine with none, once the user has seen it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from full_agent.events import AgentError
from full_agent.lessons.lab import copies, engines
from full_agent.lessons.lab.sandbox import Ran, Sandbox
from full_agent.lessons.lab.settings import Lab
from full_agent.workspace import decode


@dataclass
class Approval:
    ask: Callable[[str], bool]
    approved: dict[str, list[bytes]] = field(default_factory=dict)  # The versions that may run.

    def require(self, folder: Path, code: str) -> None:
        pieces = {name: (folder / name).read_bytes() for name in copies.files(folder)}
        for name, data in (pieces | {"the code to run": code.encode()}).items():
            seen = self.approved.setdefault(name, [b""])
            if data not in seen:
                change = copies.text_diff(decode(seen[0]), decode(data), name)
                if not self.ask(f"{change}Allow this, with no sandbox? No stops the run."):
                    raise KeyboardInterrupt  # As Ctrl-C would, so that the result is kept.
                seen.append(data)


@dataclass
class Executor:
    sandbox: Sandbox
    approval: Approval | None = None

    def run(
        self, command: list[str], folder: Path, timeout: float, code: str = "", **options: Any
    ) -> Ran:
        """`code` is the part of the command that the model wrote, if any."""
        if self.approval:
            self.approval.require(folder, code)
        return self.sandbox.run(command, folder, timeout, **options)

    def trust(self, folder: Path) -> None:
        """The user's own files need no approval."""
        if self.approval:
            for name in copies.files(folder):
                self.approval.approved[name] = [(folder / name).read_bytes()]


def open_executor(lab: Lab) -> Executor:
    try:
        executor = Executor(engines.find(lab.sandbox, lab.python, lab.image))
    except engines.NoSandbox as missing:
        if not lab.ask(f"{missing}\nGo on without one, and approve each new piece of code?"):
            raise AgentError(f"{missing} To run code without one, pass --sandbox none.") from None
        executor = Executor(engines.on_this_machine("none", lab.python), Approval(lab.ask))
    lab.watch(executor.sandbox)
    if executor.sandbox.kind == "none":
        lab.display.say("No sandbox: code runs with all of your rights.", "bold red")
    else:
        lab.display.say(f"Code runs in a sandbox: {executor.sandbox.kind}.", "dim")
    return executor
