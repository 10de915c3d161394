"""A run of `fix` in a thread of its own, and what the page shows of it."""

import io
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from full_agent.console.display import Display
from full_agent.console.text import fold, new_console, safe
from full_agent.console.views import sources
from full_agent.events import AgentError, Event, Reply, ToolCall, ToolResult
from full_agent.lessons.lab import Lab


@dataclass
class Entry:
    time: str
    who: str
    input: str
    output: str = ""


class Job:
    def __init__(self, lab: Lab, lesson: Callable[[Lab], object]) -> None:
        self.lab = lab
        self.log: list[Entry] = []
        self.problem = self.question = ""
        self.stopping = False
        self.answers: queue.Queue[bool] = queue.Queue()
        lab.display = Display(new_console(file=io.StringIO()), quiet=True, watchers=[self.watch])
        lab.ask = self.ask
        self.thread = threading.Thread(target=self.work, args=[lesson], daemon=True)
        self.thread.start()

    def work(self, lesson: Callable[[Lab], object]) -> None:
        try:
            lesson(self.lab)
        except (AgentError, OSError) as error:
            self.problem = safe(str(error))
        except KeyboardInterrupt:
            self.problem = "You stopped the run."

    def watch(self, event: Event) -> None:
        if self.stopping:
            raise KeyboardInterrupt
        match event:
            case Reply():
                for call in event.server_calls:
                    self.watch(call)
                if event.text:
                    self.add("Claude", "\nSource: ".join([event.text, *sources(event)]))
            case ToolCall():
                self.add(event.name, "\n".join(f"{k}: {v}" for k, v in event.input.items()))
            case ToolResult():
                self.log[-1].output = "\n".join(fold(event.content, most=30))

    def add(self, who: str, text: str) -> None:
        self.log.append(Entry(time.strftime("%H:%M:%S"), safe(who), safe(text)))

    def ask(self, question: str) -> bool:
        self.question = safe(question)
        return self.answers.get()

    def answer(self, yes: bool) -> None:
        self.question = ""
        self.answers.put(yes)

    def stop(self) -> None:
        self.stopping = True
        self.answer(False)
        if self.lab.sandbox_in_use:
            self.lab.box.stop()
