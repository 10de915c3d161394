"""How a run ended."""

from dataclasses import dataclass
from pathlib import Path

from rich.text import Text

from full_agent.console import views
from full_agent.console.text import safe
from full_agent.lessons.lab.settings import Lab


@dataclass(frozen=True)
class Outcome:
    ok: bool
    summary: str
    result: Path
    diff: str = ""
    patch: Path | None = None
    partly: bool = False  # Some tests are fixed, none is broken, and some still fail.
    in_terminal: str = ""  # Advice that names a flag, which a web page leaves out.


def report(lab: Lab, outcome: Outcome) -> Outcome:
    lab.watch(outcome)
    if outcome.diff:
        show_diff(lab, outcome.diff)
    words = f"{outcome.summary}\n{outcome.in_terminal}".strip()
    summary = Text(safe(words), "bold green" if outcome.ok else "bold red")
    lab.display.console.print(summary, soft_wrap=True)  # A test's id can be copied in one piece.
    lab.display.console.out(f"The result is in {outcome.result}")
    return outcome


def show_diff(lab: Lab, diff: str) -> None:
    lab.display.console.print(*views.diff(diff.splitlines()), sep="\n")
