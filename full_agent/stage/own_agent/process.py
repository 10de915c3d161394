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

import psutil

from full_agent.stage.copies.project import Copy

if sys.platform != "win32":
    import fcntl
    import termios

SETTINGS = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8", "NO_COLOR": "1", "TERM": "dumb"}
MARK = "GLASSLOOP_RUN"  # In the environment, which even a process that detaches takes along.
MAX_KEPT = 1_000_000  # Characters of its output.
ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[=>78])|[\r\x01\x02]")


class Process:
    def __init__(self, copy: Copy, piped: bool) -> None:
        self.mark = os.urandom(8).hex()
        environment = copy.environment | SETTINGS | {MARK: self.mark}
        self.popen, screen, keys = start(copy, environment, piped)
        self.keys = open(keys, "wb", buffering=0)  # noqa: SIM115  # `end` closes it.
        self.echoes = self.keys.isatty()
        self.output = ""  # Its end, without colours.
        self.printed = 0  # Characters.
        self.lock = threading.Lock()  # For `output` and `printed`.
        self.last_sign = time.monotonic()
        self.cpu_seconds = 0.0
        self.reader = threading.Thread(target=self.read, args=[screen], daemon=True)
        self.reader.start()

    def read(self, screen: int) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as stream:
            while data := stream.read(65536):
                new = ESCAPES.sub("", decoder.decode(data))
                with self.lock:
                    self.output = (self.output + new)[-MAX_KEPT:]
                    self.printed += len(new)
                self.last_sign = time.monotonic()

    def since(self, printed: int) -> tuple[str, int]:
        """What it has printed after that many characters, and the new count."""
        with self.lock:
            return self.output[max(0, len(self.output) - self.printed + printed) :], self.printed

    def type(self, line: str) -> None:
        """To a terminal UI, a line that arrives together with its Enter is a paste."""
        self.press(" ".join(line.splitlines()))
        deadline = time.monotonic() + 1
        while self.echoes and self.silence() < 0.1 and time.monotonic() < deadline:
            time.sleep(0.02)
        self.press("\r" if self.echoes else "\n")

    def press(self, keys: str) -> None:
        with contextlib.suppress(OSError):  # It may have ended.
            self.keys.write(keys.encode(errors="replace"))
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
        if wants_to_run(psutil.Process(self.popen.pid)):
            return True
        family = self.family()
        before = self.cpu_seconds
        self.cpu_seconds = sum(sum(m.cpu_times()[:2]) for m in family)
        return self.cpu_seconds != before or any(map(wants_to_run, family))

    def end(self) -> None:
        """End the process, and all that it has started."""
        for process in [*self.family(), *filter(self.has_our_mark, psutil.process_iter())]:
            with contextlib.suppress(psutil.Error):
                process.kill()
        with contextlib.suppress(AttributeError, OSError):
            os.killpg(self.popen.pid, signal.SIGKILL)  # For any that has started just now.
        self.popen.wait()
        self.keys.close()

    def family(self) -> list[psutil.Process]:
        with contextlib.suppress(psutil.Error):
            if self.popen.poll() is None:
                parent = psutil.Process(self.popen.pid)
                return [parent, *parent.children(recursive=True)]
        return []

    def has_our_mark(self, process: psutil.Process) -> bool:
        with contextlib.suppress(psutil.Error, OSError):
            return process.environ().get(MARK) == self.mark
        return False


def wants_to_run(process: psutil.Process) -> bool:
    """Other systems call a process "running" even while it waits for a key."""
    return psutil.LINUX and process.status() in ("running", "disk-sleep")


def start(
    copy: Copy, environment: dict[str, str], piped: bool
) -> tuple[subprocess.Popen[bytes], int, int]:
    """The process, the descriptor that has its output, and the one to type into."""
    is_posix = os.name == "posix"
    screen, output = open_terminal() if is_posix else os.pipe()
    typed, keys = (os.dup(output), os.dup(screen)) if is_posix and not piped else os.pipe()
    try:
        popen = subprocess.Popen(
            copy.command,
            cwd=copy.folder,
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
    termios.tcsetwinsize(theirs, (24, shutil.get_terminal_size().columns - 2))  # We indent it.
    return ours, theirs


def take_terminal() -> None:
    """Runs in the agent. If we are killed, its terminal closes, and the system then ends it."""
    fcntl.ioctl(1, termios.TIOCSCTTY, 0)
