"""The agent as a process: on a terminal of its own where the system has one, else on pipes."""

import codecs
import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil

from full_agent.events import AgentError

if sys.platform != "win32":
    import fcntl
    import termios

INTERPRETERS = {".py": sys.executable, ".js": "node", ".mjs": "node", ".cjs": "node"}
ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[=>78])|[\r\x01\x02]")


def command_for(file: str | None, words: list[str]) -> list[str]:
    """The agent runs in another folder, so each file that its command names gets its full path."""
    if bool(file) == bool(words) or (file and Path(file).suffix not in INTERPRETERS):
        raise AgentError("Name a Python or JavaScript file, or give a command: -- ruby agent.rb")
    if file and not os.path.isfile(file):
        raise AgentError(f"There is no file {file}. Create it: an empty one will do to start.")
    program, *arguments = [INTERPRETERS[Path(file).suffix], file] if file else words
    if not (found := shutil.which(program)):
        raise AgentError(f"There is no program {program}. Check its name, and that it can be run.")
    full_paths = [os.path.abspath(word) if os.path.isfile(word) else word for word in arguments]
    return [os.path.abspath(found), *full_paths]


class Process:
    def __init__(
        self, command: list[str], folder: Path, environment: dict[str, str], piped: bool
    ) -> None:
        environment = environment | {"PYTHONUNBUFFERED": "1", "NO_COLOR": "1", "TERM": "dumb"}
        self.popen, screen, keys = start(command, folder, environment, piped)
        self.keys = open(keys, "wb", buffering=0)  # noqa: SIM115  # `end` closes it.
        self.echoes = self.keys.isatty()
        self.pieces: list[str] = []
        self.printed = 0  # Characters.
        self.last_sign, self.cpu_seconds = time.monotonic(), 0.0
        self.reader = threading.Thread(target=self.read, args=[screen], daemon=True)
        self.reader.start()

    def read(self, screen: int) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as stream:
            while data := stream.read(65536):
                self.pieces.append(ESCAPES.sub("", decoder.decode(data)))
                self.printed += len(data)
                self.last_sign = time.monotonic()

    @property
    def output(self) -> str:
        """Without its colours."""
        return "".join(self.pieces)

    def type(self, line: str) -> None:
        enter = "\r" if self.echoes else "\n"
        with contextlib.suppress(OSError):  # It may have ended.
            self.keys.write((" ".join(line.splitlines()) + enter).encode(errors="replace"))
        self.last_sign = time.monotonic()

    def has_ended(self) -> bool:
        if self.popen.poll() is None:
            return False
        self.reader.join(0.5)  # For its last words.
        return True

    def silence(self) -> float:
        """Seconds since it printed or computed. On a slow machine, silent need not mean idle."""
        with contextlib.suppress(psutil.Error):
            if self.is_computing():
                self.last_sign = time.monotonic()
        return time.monotonic() - self.last_sign

    def is_computing(self) -> bool:
        parent = psutil.Process(self.popen.pid)
        if wants_to_run(parent):
            return True
        family = [parent, *parent.children(recursive=True)]
        before, self.cpu_seconds = self.cpu_seconds, sum(sum(m.cpu_times()[:2]) for m in family)
        return self.cpu_seconds != before or any(map(wants_to_run, family))

    def end(self) -> None:
        """End the process and, where the system has groups of processes, all that it started."""
        with contextlib.suppress(AttributeError, OSError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.kill()
        self.popen.wait()
        self.keys.close()


def wants_to_run(process: psutil.Process) -> bool:
    """Other systems call a process "running" even while it waits for a key."""
    return psutil.LINUX and process.status() in ("running", "disk-sleep")


def start(
    command: list[str], folder: Path, environment: dict[str, str], piped: bool
) -> tuple[subprocess.Popen[bytes], int, int]:
    """The process, the descriptor that has its output, and the one to type into."""
    is_posix = os.name == "posix"
    screen, output = open_terminal() if is_posix else os.pipe()
    typed, keys = (os.dup(output), os.dup(screen)) if is_posix and not piped else os.pipe()
    try:
        popen = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=typed,
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=take_terminal if is_posix else None,
        )
    finally:
        os.close(typed)
        os.close(output)
    return popen, screen, keys


def open_terminal() -> tuple[int, int]:
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, shutil.get_terminal_size().columns))
    return ours, theirs


def take_terminal() -> None:
    """Runs in the agent. If we are killed, its terminal closes, and the system then ends it."""
    fcntl.ioctl(1, termios.TIOCSCTTY, 0)
