"""One run of an agent against the stand-in. As a person would, we wait, and only then type."""

import contextlib
import queue
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from full_agent.events import AgentError, Json, Reply
from full_agent.stage.api.stand_in import StandIn
from full_agent.stage.own_agent.process import Process

TIMEOUT = 60  # Seconds that an agent may be busy without sending a request.
MAX_OUTPUT = 1_000_000  # Bytes that it may print meanwhile.


class Stuck(AgentError):
    """The agent hangs, or floods the screen."""


@dataclass
class Arrival:
    """A request. The agent waits until we answer it."""

    body: Json
    refusal: AgentError | None = None  # If the API would not take it.
    time: float = field(default_factory=time.monotonic)
    answer: Future[Reply | AgentError] = field(default_factory=Future)

    @property
    def complaint(self) -> str:
        return f"The API would refuse that request. {self.refusal}"


@dataclass
class Runner:
    command: list[str]
    folder: Path
    piped: list[str] | None = None  # For an agent that reads all of its input first: that input.
    timeout: float = TIMEOUT
    settings: dict[str, str] = field(default_factory=dict)  # More for its environment.
    meanwhile: Callable[[], None] = lambda: None  # Called often, while we wait.

    def __enter__(self) -> Self:
        self.arrivals: queue.SimpleQueue[Arrival] = queue.SimpleQueue()
        self.held: Arrival | None = None  # The last one, if we kept the agent waiting.
        self.current = Arrival({})
        self.typed = 0  # Lines.
        self.printed_before_answer = 0
        self.stand_in = StandIn(self.hold, on_refusal=self.hold)
        environment = self.stand_in.environment() | self.settings
        self.process = Process(self.command, self.folder, environment, self.piped is not None)
        if self.piped is not None:
            for line in self.piped:
                self.process.type(line)
            self.process.keys.close()
        return self

    def __exit__(self, *_: object) -> None:
        self.process.end()
        self.current.answer.cancel()
        self.stand_in.close()

    def hold(self, body: Json, refusal: AgentError | None = None) -> Reply:
        """Runs in the server's thread, and hands the request to ours."""
        self.arrivals.put(arrival := Arrival(body, refusal))
        answer = arrival.answer.result()
        if isinstance(answer, AgentError):
            raise answer
        return answer

    def answer(self, reply: Reply | AgentError) -> None:
        self.printed_before_answer = self.process.printed
        self.current.answer.set_result(reply)
        self.held = self.current if time.monotonic() - self.current.time > 0.5 else None

    def type(self, line: str) -> None:
        self.held, self.typed = None, self.typed + 1
        self.process.type(line)

    def wait(self, silence: float = 0) -> Arrival | None:
        """The agent's next request. None: it has ended, or it is waiting for a line."""
        deadline, printed = time.monotonic() + self.timeout, self.process.printed
        while time.monotonic() < deadline:
            arrival = self.next_arrival()
            self.meanwhile()
            if arrival:
                self.current = arrival
                return arrival
            if self.stand_in.open_requests:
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

    def next_arrival(self) -> Arrival | None:
        with contextlib.suppress(queue.Empty):
            arrival = self.arrivals.get(timeout=0.03)
            if not (self.held and self.held.body == arrival.body):
                return arrival
            arrival.answer.set_result(self.held.answer.result())  # Its SDK has tried again.
        return None

    def may_retry(self) -> bool:
        """If we kept it waiting, its SDK may have given up, and be asleep until its next try."""
        return bool(self.held) and self.process.printed == self.printed_before_answer

    def is_waiting(self, silence: float) -> bool:
        """A line that was left open is most likely a prompt or a question, so we wait less."""
        is_open = not "".join(self.process.pieces[-9:]).endswith("\n") and self.process.printed
        return self.process.silence() > max(silence, 0.14 if is_open else 1)
