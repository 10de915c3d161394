"""Running the script for `debug`. Each run gets a fresh copy, so nothing that it changes lasts."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from full_agent.events import AgentError
from full_agent.lessons.debug.crash import Crash
from full_agent.lessons.lab import copies
from full_agent.lessons.lab.executor import Executor
from full_agent.lessons.lab.folders import Folders
from full_agent.lessons.lab.sandbox import Ran
from full_agent.lessons.lab.settings import Lab

RUN_CACHED = Path(__file__).with_name("run_cached.py").read_text("utf-8")
PACKAGES = {
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "dateutil": "python-dateutil",
    "dotenv": "python-dotenv",
    "PIL": "pillow",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}


@dataclass
class Runner:
    lab: Lab
    executor: Executor
    folders: Folders
    script: list[str]  # Its name and its arguments.
    timeout: float
    cache: bool
    errors: set[str] = field(default_factory=set)  # Those that an uncached run has shown.
    missing: list[str] = field(default_factory=list)  # The packages that we have asked about.
    recorded: list[bytes] | None = None  # The other edited files, when the cache was filled.

    def __post_init__(self) -> None:
        if self.cache and self.executor.sandbox.kind == "none":
            raise AgentError(
                "--cache loads pickles, which is safe only in a sandbox. Leave it out."
            )

    def run(self, command: list[str], code: str = "", crash: Crash | None = None) -> Ran:
        folder = self.folders.last_run
        shutil.rmtree(folder, ignore_errors=True)
        copies.copy(self.folders.result, folder)
        beside = {"packages": "ro"} | ({"cache": "rw"} if crash else {})
        beside = {name: beside[name] for name in beside if (self.folders.root / name).exists()}

        def listen(line: str) -> None:
            if crash:
                crash.listen(self.executor.sandbox.anonymous(line, folder))

        return self.executor.run(command, folder, self.timeout, code, beside=beside, listen=listen)

    def shell(self, command: str) -> Ran:
        windows = os.name == "nt" and not self.executor.sandbox.image
        return self.run(["cmd", "/c", command] if windows else ["sh", "-c", command], command)

    def once(self, cached: bool = False) -> Crash | None:
        """None if the script exits 0."""
        wrapper = ["-c", RUN_CACHED] if cached else []
        crash = Crash()
        how = ", with the cache" if cached else ""
        self.lab.display.say(f"Running {self.script[0]}{how}.", "dim")
        ran = self.run([self.executor.sandbox.python, *wrapper, *self.script], crash=crash)
        if ran.status == 0:
            return None
        if ran.status != 1:
            crash = Crash()  # No exception ended it, so any traceback was one that it survived.
        crash.tail = str(ran)[-800:]
        return self.once(cached) if self.install_missing(crash.error) else crash

    def run_script(self) -> Crash | None:
        """The cache skips side effects, so neither a success nor a new error is taken from it."""
        if not self.cache:
            return self.once()
        nothing_skipped = self.empty_stale_cache()
        crash = self.once(cached=True)
        if not (crash and (nothing_skipped or crash.error in self.errors)):
            crash = self.once()
        if crash and crash.error:
            self.errors.add(crash.error)
        return crash

    def empty_stale_cache(self) -> bool:
        """A cached function may import or read any other file, so an edit to one spoils it all."""
        edited = copies.changed(self.folders.original, self.folders.result)
        others = [
            (self.folders.result / name).read_bytes() for name in edited if name != self.script[0]
        ]
        if stale := others != self.recorded:
            shutil.rmtree(self.folders.cache, ignore_errors=True)
            self.folders.cache.mkdir()
            self.recorded = others
        return stale

    def install_missing(self, error: str) -> bool:
        """Into a folder of this run, and only if the user agrees. Else the model gets the error."""
        missing = re.match(r"ModuleNotFoundError: No module named '(\w+)'", error)
        if not missing or (package := PACKAGES.get(missing[1], missing[1])) in self.missing:
            return False
        self.missing.append(package)
        need = f"The script needs {missing[1]}. To install it yourself: pip install {package}"
        question = f"{need}\nThat name is a guess. Install {package} for this run alone?"
        if self.executor.sandbox.image or not self.lab.ask(question):
            self.lab.display.say(need, "red")
            return False
        target = self.folders.packages
        # Wheels only: building a package would run its code outside the sandbox.
        pip = [
            self.executor.sandbox.python,
            "-I",
            "-m",
            "pip",
            "install",
            "-q",
            "--only-binary",
            ":all:",
        ]
        if subprocess.run([*pip, "--target", str(target), package]).returncode:
            raise AgentError(f"The install failed. {need}")
        return True
