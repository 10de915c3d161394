"""A run of `fix` in a thread of its own, and what the page shows of it."""

import io
import queue
import secrets
import threading
import time
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from full_agent.console import views
from full_agent.console.display import Display
from full_agent.console.text import fold, new_console, safe
from full_agent.conversation import Watchers
from full_agent.events import AgentError, Event, Reply, ToolCall, ToolResult
from full_agent.lessons.fix.preparation import MissingPackage
from full_agent.lessons.lab import Lab, Outcome
from full_agent.lessons.lab.sandbox import Sandbox
from full_agent.safety.advice import KeyRefused

READING_TIME = 1  # Seconds. A yes that comes sooner was a second click on the question before.
NO_INSTALL = (
    "This page can't install a package or take a second file. Start again with code that works "
    "without it, or have it installed in the Python that serves this page."
)


type Upload = tuple[str, bytes]  # A file's name and content.


@dataclass
class Form:
    pasted: str = ""
    problem: str = ""
    search: bool = False
    code: Upload | None = None
    tests: Upload | None = None

    @property
    def name(self) -> str:
        return self.code[0] if self.code else "program.py"


@dataclass
class Entry:
    who: str
    input: str
    output: str = ""
    time: str = field(default_factory=lambda: time.strftime("%H:%M:%S"))


@dataclass
class Question:
    text: str
    asked: float = field(default_factory=time.monotonic)
    answers: queue.Queue[bool] = field(default_factory=queue.Queue)

    def answer(self, yes: bool) -> None:
        if not yes or time.monotonic() - self.asked > READING_TIME:
            self.answers.put(yes)


@dataclass
class PageDisplay(Display):
    """Keeps the warnings that a terminal would show in red."""

    warnings: list[str] = field(default_factory=list)

    def complain(self, error: AgentError) -> None:
        self.warnings.append(for_the_page(error))


class Job:
    def __init__(self, lab: Lab, lesson: Callable[[Lab], object], form: Form) -> None:
        self.form = form
        self.log: list[Entry] = []
        self.problem = ""
        self.question: Question | None = None
        self.sandbox: Sandbox | None = None
        self.outcome: Outcome | None = None
        self.stopped = threading.Event()
        self.display = PageDisplay(new_console(file=io.StringIO()), quiet=True)
        watchers = Watchers(self.display, others=[self.watch])
        lab = replace(lab, watchers=watchers, ask=self.ask, watch=self.watch, stopped=self.stopped)
        self.thread = threading.Thread(target=self.work, args=[lesson, lab], daemon=True)
        self.thread.start()

    @property
    def running(self) -> bool:
        return self.thread.is_alive()

    def work(self, lesson: Callable[[Lab], object], lab: Lab) -> None:
        try:
            lesson(lab)
        except (AgentError, OSError) as error:
            self.problem = for_the_page(error)
        except KeyboardInterrupt:
            self.problem = "You stopped the run."

    def watch(self, event: object) -> None:
        match event:
            case Outcome():
                self.outcome = event
            case _ if self.stopped.is_set() and isinstance(event, Event | Sandbox):
                raise KeyboardInterrupt
            case Sandbox():
                self.sandbox = event
            case Reply():
                for call in views.server_calls(event):
                    self.watch(call)
                if event.text:
                    self.add("Claude", "\nSource: ".join([event.text, *views.sources(event)]))
            case ToolCall():
                self.add(event.name, "\n".join(f"{k}: {v}" for k, v in event.input.items()))
            case ToolResult():
                self.log[-1].output = "\n".join(fold(event.content, most=30))

    def add(self, who: str, text: str) -> None:
        self.log.append(Entry(safe(who), safe(text)))

    def ask(self, text: str) -> bool:
        self.question = Question(safe(text))
        yes = not self.stopped.is_set() and self.question.answers.get()
        self.question = None
        return yes

    def stop(self) -> None:
        if self.sandbox and not self.stopped.is_set():
            self.sandbox.cancelled.set()
        self.stopped.set()
        if question := self.question:
            question.answer(False)


def for_the_page(error: Exception) -> str:
    """Our advice, less what only a terminal can do."""
    if isinstance(error, KeyRefused):
        return f"{error.message} Enter another."
    if isinstance(error, MissingPackage):
        return f"{safe(error.message)} {NO_INSTALL}"
    return safe(error.message if isinstance(error, AgentError) else str(error))


@dataclass
class State:
    """What outlives a reload of the page. There is one user: whoever has the token."""

    lab: Lab
    flags: Namespace
    key_in_shell: bool
    token: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    form: Form = field(default_factory=Form)  # The last bug, which a new tab offers again.
    job: Job | None = None  # The last run, which a new tab shows.


state: State  # Streamlit runs the page afresh at each click, so it is kept here.
