"""Running a command where it can do no harm: no network, no key, and one folder to write to."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory, gettempdir

from full_agent.lessons.lab import wrappers
from full_agent.stage.copies import SCRATCH

INSIDE = "/lesson"  # Where the folder's parent seems to be, so that "../name" works everywhere.
KEPT = 4000  # Bytes from each end of the output.
LINE = 2**20
ENVIRONMENT = {
    "LANG": "C.UTF-8",
    "PYTHONUTF8": "1",
    "PYTHONUNBUFFERED": "1",
    "PYTHONHASHSEED": "0",
    "USER": "user",
    # An edit of the same size within a second would run stale bytecode.
    "PYTHONDONTWRITEBYTECODE": "1",
}
MARK = "@@glassloop@@"  # From here to its end, a line is a message to us and not output.
# Sees each line of output, and may return an answer for the program's stdin.
Listener = Callable[[str], str | None]


@dataclass(frozen=True)
class Ran:
    output: str
    status: int
    timed_out: bool

    def __str__(self) -> str:
        ending = "It ran out of time." if self.timed_out else f"Exit status {self.status}."
        return f"{self.output.rstrip()}\n{ending}".lstrip("\n")


@dataclass
class Sandbox:
    kind: str  # "bubblewrap", "podman", "docker" or "none"
    python: str = "python3"
    prefixes: list[str] = field(default_factory=list)  # Where that Python is installed.
    image: str = ""
    cancelled: threading.Event = field(default_factory=threading.Event)  # Acts as Ctrl-C does.
    imports: list[str] = field(default_factory=list)  # Folders of the working folder, for Python.
    top: str = INSIDE
    given: dict[str, str] = field(default_factory=dict)  # Variables that the user has named.
    scratch_parent: Path | None = None  # If none, the system's folder for temporary files.

    def run(
        self,
        command: list[str],
        folder: Path,
        timeout: float,
        beside: Mapping[str, str] | None = None,
        listen: Listener | None = None,
        answers: bool = False,
    ) -> Ran:
        """`beside` names what else it may see in the folder's parent, each as "ro" or "rw".

        Its stdin is empty, unless `answers` says that the listener will write to it.
        """
        name = f"glassloop-{uuid.uuid4().hex}"
        process = subprocess.Popen(
            [*self.wrapper(name, folder, {folder.name: "rw", **(beside or {})}), *command],
            cwd=folder,
            env=self.environment(folder),
            stdin=subprocess.PIPE if answers else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        with (
            contextlib.suppress(BrokenPipeError),
            process,
            self.limit(process, name, timeout) as late,
        ):
            output = collect(process, listen)
            process.wait()
        if self.cancelled.is_set():
            raise KeyboardInterrupt
        return Ran(self.anonymous(output, folder), process.returncode, late.is_set())

    def scratch(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(SCRATCH, dir=self.scratch_parent, ignore_cleanup_errors=True)

    def probe(self, code: str) -> Ran:
        """Run a few lines of our own, as a file in a new folder."""
        with self.scratch() as folder:
            Path(folder, "probe.py").write_text(code)
            return self.run([self.python, "-I", "probe.py"], Path(folder), timeout=60)

    @contextlib.contextmanager
    def limit(
        self, process: subprocess.Popen[bytes], name: str, timeout: float
    ) -> Iterator[threading.Event]:
        """End the process when its time is up, or when this block is left. Yields: was it late?"""
        late = threading.Event()
        left = threading.Event()
        deadline = time.monotonic() + timeout

        def watch() -> None:
            while not left.wait(0.05):
                if self.cancelled.is_set() or time.monotonic() > deadline:
                    late.set()
                    return self.kill(process, name)

        try:
            threading.Thread(target=watch, daemon=True).start()
            yield late
        finally:  # Also on Ctrl-C.
            left.set()
            self.kill(process, name)

    def variables(self, folder: Path) -> dict[str, str]:
        seen_as = str(folder) if self.kind == "none" else f"{self.top}/{folder.name}"
        paths = [f"{seen_as}/{name}" for name in self.imports]
        return ENVIRONMENT | {"PYTHONPATH": (":" if self.image else os.pathsep).join(paths)}

    def wrapper(self, name: str, folder: Path, modes: dict[str, str]) -> list[str]:
        mounts = [
            wrappers.Mount(folder.parent / path, PurePosixPath(self.top, path), mode == "rw")
            for path, mode in modes.items()
        ]
        if self.kind == "bubblewrap":
            return wrappers.bubblewrap(self.python, self.prefixes, mounts)
        if self.kind == "none":
            return wrappers.limits() if shutil.which("prlimit") else []
        ours = self.variables(folder) | {"HOME": "/tmp"}
        settings = [f"--env={variable}={value}" for variable, value in ours.items()]
        # By name alone, so that no value of the user's stands on a command line.
        settings += [f"--env={variable}" for variable in self.given]
        return [*wrappers.container(self.kind, name, mounts), *settings, self.image]

    def environment(self, folder: Path) -> dict[str, str]:
        if self.image:  # For the container's client. The container inherits none of it.
            return {k: v for k, v in os.environ.items() if "ANTHROPIC" not in k} | self.given
        # Even bubblewrap itself starts without our variables: /proc/1/environ would show them.
        path = os.pathsep.join([os.path.dirname(self.python), os.defpath])
        home = str(folder) if self.kind == "none" else "/tmp"
        ours = self.variables(folder) | {"PATH": path, "HOME": home}
        if os.name == "nt":
            ours |= {"USERPROFILE": home, "SYSTEMROOT": os.environ["SYSTEMROOT"]}
            ours["TEMP"] = gettempdir()
        return ours | self.given

    def kill(self, process: subprocess.Popen[bytes], name: str) -> None:
        """End the command and all that it started."""
        if self.image and process.poll() is None:
            subprocess.run([self.kind, "kill", name], capture_output=True)
        if os.name == "posix":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        elif process.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)

    def anonymous(self, text: str, folder: Path) -> str:
        """The output goes to the model, which is told no local path."""
        # Python 3.15 names each editable install that it can't see from in there.
        text = re.sub(r"(?m)^In .*\.pth: .* skipping sys\.path.*\n", "", text)
        for prefix in sorted(self.prefixes, key=len, reverse=True):
            text = text if prefix.startswith("/usr") else text.replace(prefix + os.sep, "/python/")
        text = text.replace(f"{folder}{os.sep}", "").replace(f"{INSIDE}/{folder.name}/", "")
        return text.replace(str(folder), ".").replace(str(folder.parent), INSIDE)


def collect(process: subprocess.Popen[bytes], listen: Listener | None) -> str:
    """Read all of the output, and keep its head and its tail."""
    assert process.stdout
    kept = bytearray()
    dropped = 0
    while line := process.stdout.readline(LINE).replace(b"\r\n", b"\n"):
        kept += line.partition(MARK.encode())[0]
        dropped += max(len(kept) - 2 * KEPT, 0)
        del kept[KEPT:-KEPT]
        if listen and (answer := listen(line.decode(errors="replace"))) and process.stdin:
            with contextlib.suppress(BrokenPipeError):
                process.stdin.write(answer.encode())
                process.stdin.flush()
    if dropped:
        kept[KEPT:KEPT] = f"\n[{dropped} bytes left out]\n".encode()
    return kept.decode(errors="replace")
