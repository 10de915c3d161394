"""Our end of bridge.py: it runs a program, and carries out what the program asks for.

The program's folder is read-only in the sandbox. Each write passes through our wall, so the program
can't plant a git repository, whose settings would run its code on the host.
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from full_agent.console.text import fold
from full_agent.events import Json
from full_agent.lessons.lab.executor import Executor
from full_agent.lessons.lab.sandbox import INSIDE, MARK, Ran
from full_agent.lessons.mcp_chat.client import Server
from full_agent.safety.results import describe
from full_agent.workspace import Workspace


@dataclass
class Relay:
    server: Server
    workspace: Workspace
    started_here: bool  # Whether the server's current folder is the program's.
    calls: int = 0

    def run(self, executor: Executor, file: Path, timeout: float) -> Ran:
        work = self.workspace.root
        if os.name == "posix":  # Then a path can mean the same inside as it does outside.
            executor.sandbox.top = str(work.parent)
        beside = dict.fromkeys([work.name, file.name, "LIB.py", "bridge.py"], "ro")
        command = [executor.sandbox.python, f"../{file.name}"]
        code = file.read_text()
        ran = executor.run(
            command, work, timeout, code, beside=beside, listen=self.listen, answers=True
        )
        file.with_suffix(".log").write_text(f"{ran}\n")
        self.server.display.say("\n".join(fold(str(ran), most=12)))
        return ran

    def listen(self, line: str) -> str | None:
        if MARK not in line:
            return None
        if os.name == "nt":  # A container can't have the folder at its Windows path.
            work = self.workspace.root
            line = line.replace(f"{INSIDE}/{work.name}", work.as_posix())
        try:
            receiver, name, arguments = json.loads(line.partition(MARK)[2])
            answer = (self.call if receiver == "server" else self.change)(name, arguments), False
        except Exception as error:
            answer = describe(error), True
        return json.dumps(answer) + "\n"

    def call(self, name: str, arguments: Json) -> str:
        self.calls += 1
        if not self.started_here:  # To that server, "." may be the user's own repository.
            here = str(self.workspace.root)
            arguments = {key: here if v in (".", "./") else v for key, v in arguments.items()}
        return self.server.call(name, arguments)

    def change(self, name: str, arguments: Json) -> str:
        file = self.workspace.resolve(arguments["path"])
        if file.name.upper() == "HEAD":
            raise ValueError("A file named HEAD could make its folder a git repository. Rename it.")
        if name == "save_file":
            return self.workspace.write_file(**arguments)
        if os.path.islink(self.workspace.root / arguments["path"]):
            raise ValueError("That is a link. Leave it as it is.")
        file.unlink()
        return "Removed."
