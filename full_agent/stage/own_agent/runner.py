"""One run of an agent against the stand-in. As a person would, we wait, and only then type."""

import re
import threading
import time
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from typing import Self

from full_agent.events import AgentError, Reply
from full_agent.stage.api.inbox import Arrival
from full_agent.stage.copies.project import Copy
from full_agent.stage.own_agent.process import Process

TIMEOUT = 60  # Seconds that an agent may be busy without sending a request.
MAX_OUTPUT = 1_000_000  # Characters that it may print meanwhile.


class Stuck(AgentError):
    """The agent hangs, or floods the screen."""


@dataclass
class Runner:
    copy: Copy
    piped: list[str] | None = None  # For an agent that reads all of its input first: that input.
    timeout: float = TIMEOUT
    cancelled: threading.Event = field(default_factory=threading.Event)

    def __enter__(self) -> Self:
        self.inbox = self.copy.inbox
        self.printed_before_answer = 0
        self.process = Process(self.copy, self.piped is not None)
        if self.piped is not None:
            for line in self.piped:
                self.process.type(line)
            self.process.keys.close()
        return self

    def __exit__(self, *_: object) -> None:
        self.process.end()
        self.inbox.drop_unanswered()

    def meanwhile(self) -> None:
        """Called often, while we wait."""
        if self.cancelled.is_set():
            raise CancelledError

    def answer(self, reply: Reply | AgentError) -> None:
        self.printed_before_answer = self.process.printed
        self.inbox.respond(reply)

    def type(self, line: str) -> None:
        self.inbox.held = None
        self.process.type(line)

    def spelled(self, answer: str) -> str:
        """A "y" or an "n", as its question asks for it."""
        question = self.process.output.rstrip().lower().splitlines()[-2:]
        words = re.findall(r"\w+", " ".join(question))
        return {"y": "yes", "n": "no"}[answer] if "yes" in words and "y" not in words else answer

    def wait(self, silence: float = 0) -> Arrival | None:
        """The agent's next request. None: it has ended, or it is waiting for a line."""
        deadline = time.monotonic() + self.timeout
        printed = self.process.printed
        while time.monotonic() < deadline:
            arrival = self.inbox.next()
            self.meanwhile()
            if arrival:
                return arrival
            if self.inbox.open_requests:
                self.process.last_sign = time.monotonic()
                deadline = time.monotonic() + self.timeout
            elif self.process.has_ended() or (self.is_waiting(silence) and not self.may_retry()):
                self.meanwhile()
                return None
            if self.process.printed - printed > MAX_OUTPUT:
                raise Stuck("Your agent kept printing. Have it wait for a line of input.")
        raise Stuck(
            f"Your agent sent no request for {self.timeout:g} s. It may hang, or this machine may "
            "be slow: give it longer with --timeout."
        )

    def may_retry(self) -> bool:
        """If we kept it waiting, its SDK may have given up, and be asleep until its next try."""
        return bool(self.inbox.held) and self.process.printed == self.printed_before_answer

    def is_waiting(self, silence: float) -> bool:
        """A line that was left open is most likely a prompt or a question, so we wait less."""
        is_open = self.process.printed and not self.process.output.endswith("\n")
        return self.process.silence() > max(silence, 0.14 if is_open else 1)
