"""Our end of bridge.py: it runs a program, and carries its calls to the MCP server."""

import json
from dataclasses import dataclass
from pathlib import Path

from full_agent.console.text import fold
from full_agent.lessons.codemode import task
from full_agent.lessons.lab.executor import Executor
from full_agent.lessons.lab.folders import Folders
from full_agent.lessons.lab.sandbox import INSIDE, MARK, Ran
from full_agent.lessons.lab.settings import Lab
from full_agent.lessons.mcp_chat.client import Server


@dataclass
class Relay:
    lab: Lab
    server: Server
    folders: Folders
    work: Path  # The one that programs run in.
    calls: int = 0

    def run(self, executor: Executor, file: Path, timeout: float) -> Ran:
        beside = dict.fromkeys([file.name, "LIB.py", "bridge.py"], "ro")
        if self.git:  # A hook planted there would run on the host.
            beside["repo/.git"] = "ro"
        command, code = [executor.sandbox.python, f"../{file.name}"], file.read_text("utf-8")
        ran = executor.run(
            command, self.work, timeout, code, beside=beside, listen=self.listen, answers=True
        )
        file.with_suffix(".log").write_text(f"{ran}\n", "utf-8")
        self.lab.display.say("\n".join(fold(str(ran), most=12)))
        return ran

    def listen(self, line: str) -> str | None:
        if MARK not in line:
            return None
        try:
            if warning := self.warning():
                raise ValueError(f"No call is forwarded.{warning}")
            name, arguments = json.loads(line.partition(MARK)[2])
            real = {key: self.on_host(value) for key, value in arguments.items()}
            self.calls += 1
            answer = self.server.call(name, real), False
        except (ValueError, TypeError, AttributeError) as error:
            answer = str(error), True
        return json.dumps(answer) + "\n"

    def on_host(self, value: object) -> object:
        there = f"{INSIDE}/{self.work.name}"
        if value == ".":  # To the server, that would be the user's own folder.
            return str(self.work)
        if isinstance(value, str) and (value == there or value.startswith(f"{there}/")):
            return str(self.work) + value.removeprefix(there)
        return value

    @property
    def git(self) -> Path | None:
        return self.work / ".git" if self.work == self.folders.repo else None

    def warning(self) -> str:
        if place := task.planted_git(self.work, self.git):
            return f" {place}/ holds another git repository: delete it, and run no git there."
        return ""
