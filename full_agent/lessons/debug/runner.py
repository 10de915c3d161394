"""Running the script for `debug`. Each run gets a fresh copy, so nothing that it changes lasts."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from full_agent.events import AgentError
from full_agent.lessons.debug.crash import MARK, Crash, end_of
from full_agent.lessons.lab import Lab
from full_agent.lessons.lab.executor import Executor
from full_agent.lessons.lab.folders import Folders
from full_agent.lessons.lab.sandbox import Ran
from full_agent.stage import copies

RUN_SCRIPT = Path(__file__).with_name("run_script.py").read_text()
RUN_CACHED = Path(__file__).with_name("run_cached.py")
# Exits 0 if a module that is there has this name but for one letter, or for two that are swapped.
# A letter in front or a digit at the end makes another package: ujson and urllib3 are no slips.
IS_MISSPELT = """
import importlib, pkgutil, sys
def is_slip(a, b):
    if a[1:] == b or a == b[1:] or a.rstrip("0123456789") == b.rstrip("0123456789"):
        return False
    while a and a[:1] == b[:1]:
        a, b = a[1:], b[1:]
    return a[1:] == b[1:] or a[1:] == b or a == b[1:] or a == b[1::-1] + b[2:]
package, _, wanted = sys.argv[2].rpartition(".")
sys.path[0] = sys.argv[1]
names = [*sys.stdlib_module_names, *(module.name for module in pkgutil.iter_modules())]
if package:
    found = importlib.import_module(package)
    names = [*dir(found), *(m.name for m in pkgutil.iter_modules(getattr(found, "__path__", [])))]
sys.exit(not any(is_slip(wanted, name) for name in names if not name.startswith("_")))
"""


@dataclass
class ScriptRunner:
    lab: Lab
    executor: Executor
    folders: Folders
    script: list[str]  # Its name and its arguments.
    timeout: float
    cache: bool
    recorded: list[bytes] | None = None  # The other edited files, when the cache was filled.
    output: str = ""  # Of the last run.

    def __post_init__(self) -> None:
        if self.cache and self.executor.sandbox.kind == "none":
            raise AgentError("--cache loads pickles, so it needs a sandbox. Leave it out.")
        if self.cache:
            copies.copy_file(RUN_CACHED, self.folders.root / RUN_CACHED.name)

    def run(self, command: list[str], code: str = "", crash: Crash | None = None) -> Ran:
        folder = self.folders.last_run
        shutil.rmtree(folder, ignore_errors=True)
        copies.copy(self.folders.result, folder)
        beside = {"cache": "rw", RUN_CACHED.name: "ro"} if crash and self.cache else {}

        def listen(line: str) -> None:
            if crash:
                crash.listen(self.executor.sandbox.anonymous(line, folder))

        return self.executor.run(command, folder, self.timeout, code, beside=beside, listen=listen)

    def shell(self, command: str) -> Ran:
        windows = os.name == "nt" and not self.executor.sandbox.image
        return self.run(["cmd", "/c", command] if windows else ["sh", "-c", command], command)

    def is_misspelt(self, module: str) -> bool:
        folder = os.path.dirname(self.script[0]) or "."
        command = [self.executor.sandbox.python, "-c", IS_MISSPELT, folder, module]
        return self.run(command).status == 0

    def once(self, cached: bool = False) -> Crash | None:
        """None if the script exits 0."""
        wrapper = ["-c", RUN_SCRIPT, MARK]
        if cached:
            wrapper.append(f"../{RUN_CACHED.name}")
        crash = Crash()
        how = ", with the cache" if cached else ""
        self.lab.display.say(f"Running {self.script[0]}{how}.", "dim")
        ran = self.run([self.executor.sandbox.python, *wrapper, *self.script], crash=crash)
        self.output = ran.output
        if ran.status == 0:
            return None
        if ran.status != 1:
            crash = Crash()  # No exception ended it, so any traceback was one that it survived.
        crash.tail = end_of(str(ran), 1500)
        return crash

    def run_script(self) -> Crash | None:
        """A success with the cache is tried again without: only that one counts."""
        if not self.cache:
            return self.once()
        self.empty_stale_cache()
        return self.once(cached=True) or self.once()

    def empty_stale_cache(self) -> None:
        """A cached function may import or read any other file, so an edit to one spoils it all."""
        others = [data for name, data in self.folders.edits().items() if name != self.script[0]]
        if others != self.recorded:
            shutil.rmtree(self.folders.cache, ignore_errors=True)
            self.folders.cache.mkdir()
            self.recorded = others
