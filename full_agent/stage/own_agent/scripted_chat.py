"""Typing some prompts to an agent, and answering its requests from a script."""

import itertools
import math
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from full_agent.events import AgentError, Json, Reply
from full_agent.safety.history import blocks
from full_agent.stage.api.inbox import Arrival
from full_agent.stage.api.stand_in import scripted
from full_agent.stage.copies.project import Copy
from full_agent.stage.own_agent.runner import Runner, Stuck

MAX_REQUESTS = 100
LAST_WORDS = "That is all from the stand-in."  # The reply once a script has run out.
Script = Iterable[Reply | AgentError]  # An AgentError is a 400.


@dataclass
class ScriptedChat:
    timeout: float
    piped: bool = False
    cancelled: threading.Event = field(default_factory=threading.Event)
    # Asked while the first prompt brings no request. If it says yes, we wait no longer.
    gives_up: Callable[[], bool] = lambda: False

    def __post_init__(self) -> None:
        self.prompts: list[str] = []
        self.requests: list[Json] = []  # The valid ones.
        self.replies: list[Reply | AgentError] = []
        self.refused: Arrival | None = None  # That ends the chat.
        self.stuck: Stuck | None = None
        self.faults: list[str] = []  # Settings that the API would refuse, and we let pass.
        self.answers_given: list[str] = []  # To its questions.
        self.output = ""
        self.status: int | None = None  # Its exit status, if it ended by itself.

    @property
    def bodies(self) -> list[Json]:
        """Of all requests, valid or not."""
        return [*self.requests, *([self.refused.body] if self.refused else [])]

    def run(
        self, copy: Copy, prompts: list[str], script: Script, answers: Iterable[str] | None = None
    ) -> None:
        """`answers` are for the agent's questions. By default, each gets a "y"."""
        self.prompts = prompts
        self.script = iter(script)
        self.folder = copy.folder
        self.answers: Iterator[str] = itertools.repeat("y") if answers is None else iter(answers)
        copy.inbox.let_pass = self.faults.append
        with Runner(copy, prompts if self.piped else None, self.timeout, self.cancelled) as runner:
            try:
                self.type_prompts(runner)
            except Stuck as stuck:
                self.stuck = stuck
            self.output = runner.process.output
            self.status = runner.process.popen.poll()

    def type_prompts(self, runner: Runner) -> None:
        if self.piped:
            self.serve(runner, runner.wait(silence=math.inf))
            return
        goes_on = self.serve(runner, runner.wait())  # It may send a request before it reads.
        for prompt in self.prompts:
            if not (goes_on and self.serve(runner, agree(runner))):
                return
            runner.type(prompt)
            goes_on = self.serve(runner, self.request_for_prompt(runner) or agree(runner))

    def request_for_prompt(self, runner: Runner) -> Arrival | None:
        """Until its first request, we don't know how slow the agent is."""
        arrival = runner.wait(silence=2)
        if arrival or self.requests or runner.process.has_ended():
            return arrival
        if self.gives_up() and runner.inbox.arrivals.empty():
            return None
        return runner.wait(silence=math.inf)

    def serve(self, runner: Runner, arrival: Arrival | None) -> bool:
        """Answer until the agent wants its next prompt. Returns whether the chat can go on."""
        answer = ""
        while arrival:
            if answer and last_words(arrival.body) == answer:  # That was no question, but a prompt.
                if arrival.refusal:
                    return False
                reply: Reply | AgentError = scripted("OK.")
            elif arrival.refusal:
                self.refused = arrival
                return False
            else:
                self.requests.append(arrival.body)
                if len(self.requests) > MAX_REQUESTS:
                    return False
                self.replies.append(reply := next(self.script, scripted(LAST_WORDS)))
            runner.answer(reply)
            arrival = runner.wait()
            for _ in range(calls_in_question(reply, runner) if not self.piped else 0):
                if not arrival and not runner.process.has_ended():
                    if not (answer := next(self.answers, "")):
                        return False
                    answer = runner.spelled(answer)
                    self.answers_given.append(answer)
                    runner.type(answer)
                    arrival = runner.wait()
        return not runner.process.has_ended()


def calls_in_question(reply: Reply | AgentError, runner: Runner) -> int:
    """How many questions may come: one for each call. A cut-off call counts if y/n is showing."""
    if isinstance(reply, AgentError):
        return 0
    return len(reply.calls) or int(reply.stop_reason == "max_tokens" and asks_yes_or_no(runner))


def asks_yes_or_no(runner: Runner) -> bool:
    last_line = runner.process.output.rpartition("\n")[2]
    return bool(re.search(r"(?i)\by(es)?/n", last_line))


def agree(runner: Runner) -> Arrival | None:
    """Say yes to a question that is about no call, such as "Summarise the chat? [y/n]"."""
    if not asks_yes_or_no(runner):
        return None
    runner.type(runner.spelled("y"))
    return runner.wait()


def last_words(request: Json) -> str:
    users = [message for message in request["messages"] if message["role"] == "user"]
    last = blocks(users[-1]) if users else []
    return str(last[-1].get("text", "")).strip() if last else ""
