"""Running a lesson's code: in a sandbox or, on a machine with none, once the user has seen it."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from full_agent.events import AgentError
from full_agent.lessons.lab import copies, engines
from full_agent.lessons.lab.sandbox import Ran, Sandbox
from full_agent.lessons.lab.settings import Lab
from full_agent.safety.text_files import decode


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
    scratch_parent: Path | None = None  # If none, the system's folder for temporary files.

    def scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(dir=self.scratch_parent, ignore_cleanup_errors=True)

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
            raise AgentError(f"{missing}\nTo run code without one, pass --sandbox none.") from None
        executor = Executor(engines.on_this_machine("none", lab.python), Approval(lab.ask))
    if executor.sandbox.image:
        executor.scratch_parent = lab.root
        check_shared(executor, lab.root)
    lab.watch(executor.sandbox)
    if executor.sandbox.kind == "none":
        lab.display.say("No sandbox: code runs with all of your rights.", "bold red")
    else:
        lab.display.say(f"Code runs in a sandbox: {executor.sandbox.kind}.", "dim")
    return executor


def check_shared(executor: Executor, workspace: Path) -> None:
    """On a Mac, containers run in a virtual machine. A folder that it lacks is mounted empty."""
    sandbox = executor.sandbox
    with executor.scratch() as folder:
        Path(folder, "probe.py").touch()
        ran = sandbox.run([sandbox.python, "probe.py"], Path(folder), timeout=60)
    if ran.status:
        raise AgentError(
            f"{ran}\n{sandbox.kind.title()} could not run a file from {workspace}. If it does not "
            "share that folder, name one in your home folder with --workspace."
        )
