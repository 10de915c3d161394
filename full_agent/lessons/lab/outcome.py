"""How a run ended."""

from dataclasses import dataclass, replace
from pathlib import Path

from rich.text import Text

from full_agent.console import views
from full_agent.console.text import safe
from full_agent.lessons.lab.folders import Folders
from full_agent.lessons.lab.patch import save_patch
from full_agent.lessons.lab.settings import Lab
from full_agent.stage import copies
from full_agent.stage.copies import Files

NOT_JUDGED = "Not judged: you stopped or refused the run that would test these files."
RANKS = {"passed": 2, "partly": 1, "failed": 0, "untested": 0}
type State = tuple[str, Files]  # A verdict, such as "passed", and the changes that got it.


@dataclass(frozen=True)
class Outcome:
    ok: bool
    summary: str
    result: Path
    diff: str = ""
    patch: Path | None = None
    word: str = "failed"  # For `fix`, also "passed", "partly" or "untested".
    in_terminal: str = ""  # Advice that names a flag, which a web page leaves out.
    last_green: Path | None = None  # The patch of an earlier state, if that did better.


def hand_over(lab: Lab, outcome: Outcome, folders: Folders, name: str, best: State) -> Outcome:
    """Report, with a patch of this name. The `best` earlier state is saved, if it is better."""
    advice = []
    if diff := copies.diff(folders.original, folders.result):
        outcome = replace(outcome, diff=diff, patch=folders.root / name)
        command = save_patch(folders.root / name, folders.edits(), folders)
        advice.append(f"To apply it{'' if outcome.ok else ' all the same'}: {command}")
    word, files = best
    if files and not outcome.ok and RANKS[word] > RANKS[outcome.word]:
        file = folders.root / "last-green.patch"
        note = f'An earlier state had the verdict "{word}". It is saved as {file.name}.'
        outcome = replace(outcome, summary=f"{outcome.summary}\n{note}", last_green=file)
        advice.append(f"To apply the earlier state: {save_patch(file, files, folders)}")
    return report(lab, outcome, *advice)


def report(lab: Lab, outcome: Outcome, *advice: str) -> Outcome:
    lab.watch(outcome)
    if outcome.diff:
        show_diff(lab, outcome.diff)
    words = f"{outcome.summary}\n{outcome.in_terminal}".strip()
    summary = Text(safe(words), "bold green" if outcome.ok else "bold red")
    lab.display.console.print(summary, soft_wrap=True)  # A test's id can be copied in one piece.
    lab.display.console.out(f"The result is in {outcome.result}", *map(safe, advice), sep="\n")
    return outcome


def show_diff(lab: Lab, diff: str) -> None:
    lab.display.console.print(*views.diff(diff.splitlines()), sep="\n")
