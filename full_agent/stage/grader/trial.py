"""One run of an agent, as a real process in a folder of its own, and what came of it."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from full_agent.events import AgentError, Json, Reply
from full_agent.safety.history import blocks
from full_agent.stage.api.stand_in import StandIn, scripted, text

# Seconds without a request, after which the agent counts as hung. On Windows, a virus scanner may
# read each of the SDK's thousands of files as it loads.
PATIENCE = 60 if os.name == "nt" else 10
MAX_OUTPUT = 1_000_000
MAX_REQUESTS = 100
LAST_WORDS = "That is all from the stand-in."  # The reply once a script has run out.


class Failed(Exception):
    """The message says what was expected of the agent."""


class Stuck(Failed):
    """The agent hung or flooded us, and would probably do so again in each later stage."""


class Skipped(Exception):
    """This machine can't set the stage up. The message says why."""


def expect(condition: object, expected: str) -> None:
    if not condition:
        raise Failed(expected)


@dataclass
class Trial:
    command: list[str]
    folder: Path
    cancelled: threading.Event
    prompts: list[str] = field(default_factory=list)
    requests: list[Json] = field(default_factory=list)  # The valid ones.
    replies: list[Reply | AgentError] = field(default_factory=list)
    output: str = ""
    errors: str = ""  # What it wrote to stderr.

    def __post_init__(self) -> None:
        self.workspace = self.folder / "workspace"
        self.workspace.mkdir()

    def put(self, path: str, content: str) -> Path:
        file = self.workspace / path
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content.encode())
        return file

    def chat(self, prompts: list[str], script: Iterable[Reply | AgentError]) -> None:
        """Type these lines, and answer each request from the script. An AgentError is a 400."""
        self.prompts, self.requests, self.replies = prompts, [], []
        answers = iter(script)

        def answer(request: Json) -> Reply:
            self.requests.append(request)
            self.replies.append(reply := next(answers, scripted(text(LAST_WORDS))))
            if isinstance(reply, AgentError):
                raise reply
            return reply

        with StandIn(answer) as stand_in:
            try:
                self.run(stand_in)
            finally:  # A refused request is the cause of whatever came after it.
                if refusals := stand_in.refusals:
                    raise Failed(f"A request that the API accepts. It would answer: {refusals[0]}")
        expect(
            self.requests,
            "A request to ANTHROPIC_BASE_URL, but your agent ended without sending one. "
            "Read a line from standard input, and send it as a user message.",
        )

    def run(self, stand_in: StandIn) -> None:
        typed, output, errors = (self.folder / name for name in ("stdin", "stdout", "stderr"))
        typed.write_text("".join(f"{prompt}\n" for prompt in self.prompts), "utf-8")
        with typed.open("rb") as stdin, output.open("wb") as stdout, errors.open("wb") as stderr:
            process = subprocess.Popen(
                self.command,
                cwd=self.folder,
                env=stand_in.environment() | {"PYTHONUNBUFFERED": "1", "NO_COLOR": "1"},
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        try:
            self.watch(process, stand_in, [output, errors])
        finally:
            kill(process)
            self.output, self.errors = last_part(output), last_part(errors)

    def watch(self, process: subprocess.Popen[bytes], stand_in: StandIn, logs: list[Path]) -> None:
        """Return when the agent has ended, or raise if it shows no sign of ending."""
        known, last_request = 0, time.monotonic()
        while process.poll() is None and not self.cancelled.wait(0.01):
            if (sent := len(self.requests) + len(stand_in.refusals)) > known:
                known, last_request = sent, time.monotonic()
            expect(sent <= MAX_REQUESTS, f"At most {MAX_REQUESTS} requests, but it sent more.")
            if sum(log.stat().st_size for log in logs) > MAX_OUTPUT:
                raise Stuck("An end, but it kept printing. Exit when the input ends.")
            if time.monotonic() - last_request > PATIENCE:
                raise Stuck(
                    f"A request or an end, but it hung for {PATIENCE} s. "
                    "Read the prompts from standard input, and exit when that ends."
                )

    def results_for(self, *calls: Json) -> list[Json]:
        """The tool_result that came back for each of these calls."""
        sent = [block for request in self.requests for block in blocks_in(request)]
        results = {block["tool_use_id"]: block for block in sent if block["type"] == "tool_result"}
        for call in calls:
            expect(
                call["id"] in results,
                f"Another request, which answers the call of {call['name']} with a "
                f'tool_result block whose tool_use_id is "{call["id"]}".',
            )
        return [results[call["id"]] for call in calls]


def blocks_in(request: Json, role: str = "user") -> list[Json]:
    return [
        b for message in request["messages"] if message["role"] == role for b in blocks(message)
    ]


def kill(process: subprocess.Popen[bytes]) -> None:
    """End the process and, where the system has groups of processes, all that it started."""
    with contextlib.suppress(AttributeError, OSError):
        os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


def last_part(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - MAX_OUTPUT, 0))
        return file.read().decode(errors="replace")
