"""A stand-in whose requests wait in line, for a thread that has other things to do too."""

import contextlib
import queue
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field

from full_agent.events import AgentError, Json, Reply
from full_agent.stage.api.fields import sdk_types
from full_agent.stage.api.stand_in import StandIn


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


class Inbox(StandIn):
    def __init__(self, port: int = 0) -> None:
        self.arrivals: queue.SimpleQueue[Arrival] = queue.SimpleQueue()
        self.current = Arrival({})
        self.held: Arrival | None = None  # The last one, if we kept the agent waiting.
        super().__init__(self.hold, on_refusal=self.hold, port=port)
        # The first request needs the SDK's types, which take over a second to import.
        threading.Thread(target=sdk_types, daemon=True).start()

    def hold(self, body: Json, refusal: AgentError | None = None) -> Reply:
        """Runs in the server's thread, and hands the request to ours."""
        self.arrivals.put(arrival := Arrival(body, refusal))
        answer = arrival.answer.result()
        if isinstance(answer, AgentError):
            raise answer
        return answer

    def next(self) -> Arrival | None:
        """None, unless a request comes within a moment."""
        with contextlib.suppress(queue.Empty):
            arrival = self.arrivals.get(timeout=0.03)
            while self.held and self.held.body == arrival.body:  # Its SDK has tried again.
                arrival.answer.set_result(self.held.answer.result())
                arrival = self.arrivals.get(timeout=0.03)
            self.current = arrival
            return arrival
        return None

    def respond(self, reply: Reply | AgentError) -> None:
        self.current.answer.set_result(reply)
        self.held = self.current if time.monotonic() - self.current.time > 0.5 else None

    def drop_unanswered(self) -> None:
        """For when the agent that sent them has ended."""
        self.held = None
        self.current.answer.cancel()
        while not self.arrivals.empty():
            self.arrivals.get().answer.cancel()
