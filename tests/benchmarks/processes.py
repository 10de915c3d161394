"""What is measured on whole processes: starts, steps, memory, cost and drawing. Linux only."""

import json
import os
import re
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

from full_agent.events import Reply
from full_agent.stage.api import stand_in
from full_agent.stage.api.stand_in import scripted, text, tool_use

AGENTS = Path(__file__).parent / "agents"
FULL = [str(Path(sys.executable).with_name("full-agent"))]
MINIMAL = [str(Path(sys.executable).with_name("minimal-agent"))]
STEPS = 200


class Handler(stand_in.Handler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.arrivals.append(time.perf_counter())
        request = json.loads(body)
        self.reply(request, self.server.answer(request))

    def send(self, *arguments):
        self.server.departures.append(time.perf_counter())
        super().send(*arguments)


class Server(stand_in.StandIn):
    """One server for every agent. The time that it takes itself is left out of each figure."""

    def __init__(self, folder):
        super().__init__(None)
        self.RequestHandlerClass, self.folder = Handler, folder
        for number in range(STEPS):
            (folder / f"{number}.py").write_text(f"value = {number}  # A line of code.\n" * 30)

    def start(self, command, answer, **options):
        self.answer, self.arrivals, self.departures = answer, [], []
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "TERM": "xterm-256color",
            "PROMPT_TOOLKIT_NO_CPR": "1",
            "ANTHROPIC_API_KEY": "a-dummy-key-for-the-benchmark",
            "ANTHROPIC_BASE_URL": self.url,
            "AGENT_WORKSPACE": ".",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # Or it would fetch its price list.
            "HF_HUB_OFFLINE": "1",
        }
        self.started = time.perf_counter()
        self.process = subprocess.Popen(command, cwd=self.folder, env=environment, **options)
        return self.process

    def terminal(self, command, answer):
        master, slave = os.openpty()
        termios.tcsetwinsize(master, (24, 80))
        self.start(command, answer, stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)
        return open(master, "r+b", buffering=0)

    def proc(self, name):
        return Path(f"/proc/{self.process.pid}/{name}").read_text()

    def cpu(self):
        return sum(map(int, self.proc("stat").split()[13:15])) / os.sysconf("SC_CLK_TCK")


def with_usage(reply, seconds=0):
    extra = {"model": "claude-sonnet-5-6", "usage": {"input_tokens": 1000, "output_tokens": 50}}
    return Reply(reply.message | extra, 0, seconds)


def chat(server, command, steps=STEPS, watch=lambda request: None):
    """A chat in which each step reads a file of 1 KB."""
    peak = []

    def answer(request):
        watch(request)
        step = len(server.arrivals)
        if step < steps:
            call = tool_use("read_file", path=f"{step}.py")
            return with_usage(scripted(text("I'll read the next file."), call))
        peak.append(int(re.search(r"VmHWM:\s+(\d+)", server.proc("status"))[1]) / 1024)
        formal = any(tool["name"] == "final_answer" for tool in request["tools"])
        return with_usage(scripted(tool_use("final_answer", answer="ok") if formal else text("ok")))

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    # The minimal agent stops after 50 steps, and goes on at the next prompt.
    output, _ = server.start(command, answer, **pipes).communicate(b"go\n" * 4)
    assert len(server.arrivals) == steps, output[-2000:].decode()
    gaps = [b - a for a, b in zip(server.departures, server.arrivals[1:], strict=False)]
    start = server.arrivals[0] - server.started
    return {"start": start, "step": sum(gaps) / len(gaps), "memory": peak[0]}


def read_until(terminal, words):
    seen = b""
    while words not in seen:
        seen = seen[-500:] + terminal.read(65536)
    return seen


def prompt(server):
    with server.terminal(FULL, lambda _: scripted(text("Finished"))) as terminal:
        read_until(terminal, b"you>")
        shown = time.perf_counter() - server.started
        for letter in b"Write fizzbuzz":
            terminal.write(bytes([letter]))
            time.sleep(3 / 14)
        entered = time.perf_counter()
        terminal.write(b"\r")
        read_until(terminal, b"Finished")
        server.process.kill()
    server.process.wait()
    enter = server.arrivals[0] - entered
    server.start([*FULL, "--help"], None, stdout=subprocess.DEVNULL).wait()
    return {"prompt": shown, "enter": enter, "help": time.perf_counter() - server.started}


def demo(server):
    """From launch to the demo's opening words and its first prompt."""
    folder = tempfile.mkdtemp(dir=server.folder)
    with server.terminal([*FULL, "demo", "--workspace", folder], None) as terminal:
        read_until(terminal, b"you>")
        shown = time.perf_counter() - server.started
        server.process.kill()
    server.process.wait()
    return {"demo": shown}


def drawing(server, kilobytes):
    """Processor time for a reply that arrives at 20 KB a second."""
    part = "Some **prose** with `code`.\n\n- one\n- two\n\n"
    part += "```python\nfor i in range(3):\n    f(i)\n```\n\n"
    before = []

    def answer(_):
        before.append(server.cpu())
        return with_usage(scripted(text(part * (kilobytes * 1000 // len(part)))), kilobytes / 20)

    server.paced = True
    with server.terminal(FULL, answer) as terminal:
        read_until(terminal, b"you>")
        terminal.write(b"go\r")
        read_until(terminal, b"response 1")
        seconds = server.cpu() - before[0]
        server.process.kill()
    server.process.wait()
    server.paced = False
    return seconds


def input_cost(server):
    """In bytes, weighted by the published cache prices: 1.25 to write and 0.05 to read."""
    requests = []
    chat(server, [*FULL, "-p", "go"], 20, requests.append)
    cached = uncached = 0
    earlier = ""
    for request in requests:
        whole = "".join(
            map(json.dumps, [request["tools"], request["system"], *request["messages"]])
        )
        hit = len(earlier) if whole.startswith(earlier) else 0
        cacheable = "cache_control" in request and len(whole) >= 512 * 4
        cached += 0.05 * hit + 1.25 * (len(whole) - hit) if cacheable else len(whole)
        uncached += len(whole)
        earlier = whole if cacheable else ""
    return {"cached": cached, "uncached": uncached}
