"""How a run ended."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from rich.text import Text

from full_agent.console import views
from full_agent.console.text import safe, short
from full_agent.lessons.lab import copies
from full_agent.lessons.lab.folders import Folders
from full_agent.lessons.lab.patch import patch
from full_agent.lessons.lab.settings import Lab


@dataclass(frozen=True)
class Outcome:
    ok: bool
    summary: str
    result: Path
    diff: str = ""
    patch: Path | None = None
    word: str = "failed"  # For `fix`, also "passed", "partly" or "untested".
    in_terminal: str = ""  # Advice that names a flag, which a web page leaves out.


def hand_over(lab: Lab, outcome: Outcome, folders: Folders, name: str, home: Path) -> Outcome:
    """Report, with a patch of this name for the user's folder `home`."""
    file = folders.root / name
    if not (diff := copies.diff(folders.original, folders.result)):
        return report(lab, outcome)
    file.write_bytes(patch(folders.original, folders.result))
    outcome = report(lab, replace(outcome, diff=diff, patch=file))
    command = shlex.join(["git", "-C", str(short(home)), "apply", str(file)])
    lab.display.console.out(safe(f"To apply it{'' if outcome.ok else ' all the same'}: {command}"))
    return outcome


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
