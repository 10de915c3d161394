"""Runs the agents as real processes in a scratch folder, against a scripted API on loopback.

The processes are forked from one that has imported the SDK, which saves each test two seconds.
"""

import contextlib
import json
import multiprocessing
import os
import runpy
import select
import signal
import sys
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
lazy import resource
lazy import termios

import pyte
import pytest

from full_agent.events import Reply
from full_agent.stage.api import stand_in
from full_agent.stage.api.rules import objections
from full_agent.stage.api.stand_in import scripted, text, tool_use

ROOT = Path(__file__).parent.parent
KEY = "sk-ant-test-0123456789"
PATIENCE = 90  # Seconds to wait for what must come. Only a hang takes this long, on any machine.
INHERITED = ["PATH"] if os.name == "posix" else list(os.environ)  # Windows needs many of its own.
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX terminals, signals or files")

PROCESSES = multiprocessing.get_context("forkserver" if os.name == "posix" else "spawn")
if os.name == "posix":
    PROCESSES.set_forkserver_preload(
        [
            *("anthropic.resources.messages", "httpcore2", "genai_prices", "prompt_toolkit"),
            *("rich.markdown", "rich.live", "mcp", "dotenv", "pytest", "pyte"),
        ]
    )


def say(words="Done."):
    return scripted(text(words))


def read(path="a.txt"):
    return scripted(tool_use("read_file", path=path))


def write(path="a.txt", content="new\n"):
    return scripted(tool_use("write_file", path=path, content=content))


def counted(reply, fresh=100, cached=900, model="claude-sonnet-5-6"):
    usage = {"input_tokens": fresh, "cache_read_input_tokens": cached, "output_tokens": 50}
    return Reply(reply.message | {"model": model, "usage": usage})


@dataclass
class Http:
    status: int
    body: str
    content_type: str = "application/json"
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})


def failure(status, message, **more):
    error = {"type": "e", "message": message, **more}
    return Http(status, json.dumps({"type": "error", "error": error}))


def streamed(reply, change):
    """A reply whose list of events is first passed through `change`."""
    message = {"model": "m", "usage": {"input_tokens": 1, "output_tokens": 1}} | reply.message
    events = change(list(stand_in.stream(message)))
    body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Http(200, body, "text/event-stream")


@dataclass
class Broken:
    """A reply whose delivery stops just before its end."""

    reply: Reply


STALL = object()  # This outlasts PATIENCE, so a test needs no clock to show that a wait was ended.
CTRL_C = "\x03"  # It is pressed once a request has met a STALL.


class Handler(stand_in.Handler):
    def do_POST(self):
        api = self.server
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        api.requests.append(request)
        api.keys.add(self.headers["x-api-key"] or self.headers["authorization"])
        api.headers.append(dict(self.headers))
        api.ports.add(self.client_address[1])
        api.times.append(time.monotonic())
        api.refused += objections(request)
        step = api.script.pop(0) if api.script else say()
        step = step(request) if callable(step) else step
        if step is STALL:
            api.stalling.set()
            time.sleep(3 * PATIENCE)
            api.stalling.clear()
        elif isinstance(step, Http):
            self.more_headers = step.headers
            self.send(step.status, step.content_type, [step.body])
        elif isinstance(step, Broken):
            self.broken = True
            self.reply(request, step.reply)
        else:
            self.reply(request, step)

    def send(self, status, content_type, parts, seconds=0):
        if vars(self).pop("broken", False):
            parts = parts[:-2] or [parts[0][:-10]]
        super().send(status, content_type, parts, seconds)

    def end_headers(self):
        for name, value in vars(self).pop("more_headers", {}).items():
            self.send_header(name, value)
        super().end_headers()


class Api(stand_in.StandIn):
    def __init__(self, *script):
        super().__init__(answer=None)
        self.RequestHandlerClass = Handler
        self.script = list(script)
        self.requests, self.refused, self.keys = [], [], set()
        self.headers, self.times, self.ports = [], [], set()
        self.stalling = threading.Event()

    def wait_for_stall(self):
        assert self.stalling.wait(PATIENCE)

    @property
    def messages(self):
        return self.requests[-1]["messages"]

    @property
    def prompts(self):
        return [m["content"] for m in self.messages if isinstance(m["content"], str)]

    @property
    def errors(self):
        return [result["is_error"] for result in self.results]

    @property
    def results(self):
        lists = [m["content"] for m in self.messages if isinstance(m["content"], list)]
        return [block for blocks in lists for block in blocks if block["type"] == "tool_result"]


def become(module, arguments, folder, environment, stdin, stdout, file_limit):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if stdin == stdout:
        os.login_tty(os.open(stdin, os.O_RDWR))
    else:
        os.dup2(os.open(stdin, os.O_RDONLY), 0)
        os.dup2(os.open(stdout, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
        os.dup2(1, 2)
    if file_limit:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
    sys.stdin = open(0, errors="surrogateescape", closefd=False)  # noqa: SIM115
    sys.stdout = sys.stderr = open(1, "w", 1, closefd=False)  # noqa: SIM115
    sys.path.insert(0, str(ROOT))
    sys.argv = [module, *arguments]
    (runpy.run_path if module.endswith(".py") else runpy.run_module)(module, run_name="__main__")


@dataclass
class Ran:
    output: str
    status: int

    def __contains__(self, words):
        """Whether the output says this, wherever the lines were wrapped."""
        return " ".join(words.split()) in " ".join(self.output.split())


class Desk(contextlib.ExitStack):
    def __init__(self, tmp_path):
        super().__init__()
        self.module = "full_agent"
        self.scratch = tmp_path.resolve()
        self.folder = self.scratch / "desk"
        self.workspace = self.folder / "workspace"
        self.workspace.mkdir(parents=True)
        self.api = self.enter_context(Api())
        self.file_limit = None
        self.env = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self.env |= {
            "HOME": str(self.scratch / "home"),
            "USERPROFILE": str(self.scratch / "home"),
            "TEMP": str(self.scratch),
            "TMPDIR": str(self.scratch),
            "TERM": "xterm-256color",
            "PROMPT_TOOLKIT_NO_CPR": "1",
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.api.url,
        }

    def put(self, name, data):
        file = self.workspace / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data if isinstance(data, bytes) else data.encode())
        return file

    def start(self, arguments, stdin, stdout):
        arguments = [str(argument) for argument in arguments]
        process = PROCESSES.Process(
            target=become,
            args=(self.module, arguments, self.folder, self.env, stdin, stdout, self.file_limit),
        )
        process.start()
        self.callback(process.kill)
        return process

    def run(self, *arguments, script=(), typed="first\n", meanwhile=None, fails=None):
        """Every run must end by itself, show no traceback or key, and send valid requests.

        It must also succeed, unless `fails` holds words that name the cause of its failure.
        The input is a file, or a terminal if CTRL_C is among what is `typed`.
        """
        self.api.script = list(script)
        stdin, stdout = self.scratch / "stdin", self.scratch / "stdout"
        if isinstance(typed, str) and CTRL_C in typed:
            process = self.type_and_interrupt(arguments, stdout, *typed.split(CTRL_C))
        else:
            stdin.write_bytes(typed if isinstance(typed, bytes) else typed.encode())
            process = self.start(arguments, stdin, stdout)
        if meanwhile:
            meanwhile(process)
        process.join(PATIENCE if os.name == "posix" else 600)
        ran = Ran(stdout.read_text(), process.exitcode)
        assert ran.status is not None, ran.output
        assert 'cli.py", line' not in ran, ran.output
        assert "runpy" not in ran, ran.output
        assert KEY not in ran.output
        assert not self.api.refused
        if fails is None:
            assert ran.status == 0, ran.output
        else:
            assert fails in ran, ran.output
            # The minimal agent's status says nothing of a turn that failed.
            assert ran.status != 0 or self.module == "minimal_agent", ran.output
        return ran

    def type_and_interrupt(self, arguments, stdout, before, after):
        keyboard, terminal = os.openpty()
        self.callback(os.close, keyboard)
        self.callback(os.close, terminal)
        process = self.start(arguments, os.ttyname(terminal), stdout)
        os.write(keyboard, before.encode())
        self.ctrl_c(process)
        wait_for(lambda: "Stopped." in stdout.read_text())
        asked = len(self.api.requests)
        os.write(keyboard, after.encode())
        wait_for(lambda: not after or len(self.api.requests) > asked)
        os.write(keyboard, b"\x04")
        return process

    def ctrl_c(self, process):
        self.api.wait_for_stall()
        time.sleep(0.1)  # CPython misses a signal that comes just as it enters a blocking call.
        os.kill(process.pid, signal.SIGINT)

    def tools(self, *calls):
        """Ask for these calls in one reply, and return the results."""
        self.run(script=[scripted(*calls)])
        assert len(self.api.results) == len(calls)
        return self.api.results

    def terminal(self, *arguments, script=(), columns=80):
        self.api.script = list(script)
        return Terminal(self, arguments, columns)


class Terminal:
    """A real pseudo-terminal, and the screen that a person would see on it."""

    def __init__(self, desk, arguments, columns):
        self.master, slave = os.openpty()
        desk.callback(os.close, self.master)
        desk.callback(os.close, slave)
        self.screen = pyte.Screen(columns, 24)
        self.stream = pyte.ByteStream(self.screen)
        self.bytes = b""
        self.resize(columns, 24)
        self.process = desk.start(arguments, os.ttyname(slave), os.ttyname(slave))

    def resize(self, columns, lines):
        self.screen.resize(lines, columns)
        termios.tcsetwinsize(self.master, (lines, columns))

    @property
    def text(self):
        return "\n".join(self.screen.display)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while True:
            while select.select([self.master], [], [], 0.02)[0]:
                self.bytes += (data := os.read(self.master, 65536))
                self.stream.feed(data)
                if time.monotonic() > deadline:
                    break
            if condition():
                return self.text
            assert time.monotonic() < deadline, self.text

    def sees(self, words):
        return self.until(lambda: words in " ".join(self.text.split()))

    def press(self, keys, then=""):
        os.write(self.master, keys.encode())
        return self.sees(then)

    def at(self, prompt):
        """Wait until the line with the cursor is this prompt, and nothing else."""
        self.until(lambda: self.screen.display[self.screen.cursor.y].strip() == prompt)

    def enter(self, line, then="", prompt="you>"):
        self.at(prompt)
        seen = len(self.bytes)
        os.write(self.master, line.encode() + b"\r")
        self.until(lambda: b"\n" in self.bytes[seen:])
        return self.sees(then)

    def status(self):
        self.until(lambda: self.process.exitcode is not None)
        self.sees("")
        assert b"runpy" not in self.bytes, self.text
        return self.process.exitcode


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def need(found, what):
    """Skip a test that needs what this machine lacks. Our own CI must have it all."""
    if not found:
        (pytest.fail if os.getenv("GLASSLOOP_NO_SKIPS") else pytest.skip)(f"needs {what}")
    return found
