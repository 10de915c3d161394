"""Running the script for `debug`. Each run gets a fresh copy, so nothing that it changes lasts."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from full_agent.events import AgentError
from full_agent.lessons import copies, inside
from full_agent.lessons.crash import Crash
from full_agent.lessons.lab import Lab
from full_agent.lessons.sandbox import Ran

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
    work: Path
    script: list[str]  # Its name and its arguments.
    timeout: float
    cache: bool
    errors: set[str] = field(default_factory=set)  # Those that an uncached run has shown.
    missing: list[str] = field(default_factory=list)  # The packages that we have asked about.
    recorded: list[bytes] | None = None  # The other edited files, when the cache was filled.

    def run(self, command: list[str], code: str = "", crash: Crash | None = None) -> Ran:
        folder = self.work.with_name("last-run")
        shutil.rmtree(folder, ignore_errors=True)
        copies.copy(self.work, folder)
        beside = {"packages": "ro"} | ({"cache": "rw"} if crash else {})
        beside = {name: beside[name] for name in beside if folder.with_name(name).exists()}

        def listen(line: str) -> None:
            if crash:
                crash.listen(self.lab.box.anonymous(line, folder))

        return self.lab.run(command, folder, self.timeout, code, beside=beside, listen=listen)

    def shell(self, command: str) -> Ran:
        windows = os.name == "nt" and not self.lab.box.image
        return self.run(["cmd", "/c", command] if windows else ["sh", "-c", command], command)

    def once(self, cached: bool = False) -> Crash | None:
        """None if the script exits 0."""
        wrapper = ["-c", inside.source("run_cached.py")] if cached else []
        crash = Crash()
        self.lab.display.say(f"Running {self.script[0]}{', with the cache' * cached}.", "dim")
        ran = self.run([self.lab.box.python, *wrapper, *self.script], crash=crash)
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
        edited = copies.changed(self.work.with_name("original"), self.work)
        others = [(self.work / name).read_bytes() for name in edited if name != self.script[0]]
        if stale := others != self.recorded:
            shutil.rmtree(self.work.with_name("cache"), ignore_errors=True)
            self.work.with_name("cache").mkdir()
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
        if self.lab.box.image or not self.lab.ask(question):
            self.lab.display.say(need, "red")
            return False
        target = self.work.with_name("packages")
        # Wheels only: building a package would run its code outside the sandbox.
        pip = [self.lab.box.python, "-I", "-m", "pip", "install", "-q", "--only-binary", ":all:"]
        if subprocess.run([*pip, "--target", str(target), package]).returncode:
            raise AgentError(f"The install failed. {need}")
        return True
