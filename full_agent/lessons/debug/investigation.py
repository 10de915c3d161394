"""What `debug` knows of the crash so far. It outlives each attempt's history."""

import ast
import shlex
from collections import Counter

from full_agent.console.text import one_line, signature
from full_agent.events import ToolResult
from full_agent.lessons.debug.crash import Crash, Frames, crash_report, start_of
from full_agent.lessons.debug.guards import Guard, GuardedWorkspace, is_library
from full_agent.lessons.debug.runner import ScriptRunner
from full_agent.lessons.lab.syntax import parse
from full_agent.stage import copies


class Investigation:
    def __init__(self, files: GuardedWorkspace, runner: ScriptRunner) -> None:
        self.files = files
        self.runner = runner
        self.crash: Crash | None = None  # That of the last run, if it failed.
        self.report = ""
        self.tried: list[str] = []
        self.last_look = ""
        self.last_words = ""  # The model's, if it gave up.
        self.edits_checked = 0
        self.last_green: copies.Files = {}  # The changes with which it last exited 0.

    def check(self) -> str:
        """Run the script. This alone decides the verdict."""
        crash = self.runner.run_script()
        if not crash:
            self.crash = None
            self.edits_checked = self.edits
            self.last_green = self.runner.folders.edits()
            return "The script exits 0."
        self.files.note_failure()
        frames = self.own(crash)
        try:
            self.files.roll_back_if_earlier(self.own(self.crash) if self.crash else [], frames)
        except Guard as guard:
            explained = f"{guard} It gave: {crash.error}\nNow as before: {self.report}"
            raise ValueError(explained) from None
        finally:
            self.edits_checked = self.edits
        self.crash = crash
        self.report = crash_report(crash, frames, self.files.root)
        return self.report

    @property
    def edits(self) -> int:
        return sum(len(versions) - 1 for versions in self.files.versions.values())

    def run_if_edited(self) -> None:
        """A model may edit, and then forget to run the script."""
        if self.edits != self.edits_checked:
            try:
                self.check()
            except ValueError as guard:
                self.runner.lab.display.say(str(guard), "red")
                self.tried.append(start_of(one_line(str(guard)), 200))

    def own(self, crash: Crash) -> Frames:
        files = copies.files(self.files.root)
        protect = self.files.protect
        return [(f, line) for f, line in crash.frames if f in files and not is_library(f, protect)]

    def note(self, event: ToolResult) -> None:
        call = signature(event.call.name, event.call.input)[:130]
        self.tried.append(f"- {call} -> {one_line(event.content)[:60]}")
        looked = event.call.name in ("read_file", "run_command") and not event.is_error
        self.last_look = f"That last call gave:\n{event.content}" if looked else ""

    def briefing(self) -> str:
        tried = "\n".join(["Tried so far:", *self.tried[-5:]]) if self.tried else ""
        failure = f"`python {shlex.join(self.runner.script)}` fails:\n{self.report}"
        return "\n\n".join(filter(None, [failure, tried, self.last_look]))

    def summary(self) -> str:
        if self.crash:
            lines = [f"Verdict: it still fails. {self.crash}"]
            if self.last_words:
                lines.append(f"The model gave up: {one_line(self.last_words)}")
            if self.crash.kind == "ModuleNotFoundError" and (name := self.crash.missing):
                lines.append(f"If {name} is no typo, give --python an environment that has it.")
            return "\n".join(lines)
        notes = [
            f"It may only silence the error: {name} gained {what}."
            for name, versions in self.files.versions.items()
            for what in silencers(versions[-1] or "") - silencers(versions[0] or "")
        ]
        return " ".join(["Verdict: the script exits 0.", *notes])


def silencers(source: str) -> Counter[str]:
    """What hides an error without fixing it."""
    found: Counter[str] = Counter()
    for node in ast.walk(parse(source) or ast.Pass()):
        match node:
            case ast.ExceptHandler(type=None | ast.Name(id="Exception" | "BaseException")):
                found["an except that catches everything"] += 1
            case ast.ExceptHandler(body=[ast.Pass()]):
                found["an except that does nothing"] += 1
            case ast.Name(id=name) | ast.Attribute(attr=name):
                found["an early exit"] += name in ("exit", "_exit", "quit", "SystemExit")
                found["suppress"] += name == "suppress"
    return found
