"""How a run ended."""

from dataclasses import dataclass
from pathlib import Path

from full_agent.console import views
from full_agent.lessons.lab.settings import Lab


@dataclass(frozen=True)
class Outcome:
    ok: bool
    summary: str
    result: Path
    diff: str = ""
    patch: Path | None = None


def report(lab: Lab, outcome: Outcome) -> Outcome:
    lab.watch(outcome)
    if outcome.diff:
        show_diff(lab, outcome.diff)
    lab.display.say(outcome.summary, "bold green" if outcome.ok else "bold red")
    lab.display.console.out(f"The result is in {outcome.result}")
    return outcome


def show_diff(lab: Lab, diff: str) -> None:
    lab.display.console.print(*views.diff(diff.splitlines()), sep="\n")
