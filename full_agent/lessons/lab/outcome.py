"""How a run ended, and its changes as a patch that `git apply` takes."""

import io
import os
import shlex
from dataclasses import replace
from pathlib import Path

from rich.text import Text

from full_agent.console import views
from full_agent.console.diff import hunks
from full_agent.console.text import safe, short
from full_agent.lessons.lab import Lab, Outcome
from full_agent.lessons.lab.folders import Folders
from full_agent.safety.text_files import contents
from full_agent.stage import copies
from full_agent.stage.copies import Files

NOT_JUDGED = "Not judged: you stopped or refused the run that would test these files."
RANKS = {"passed": 2, "partly": 1, "failed": 0, "untested": 0}
type State = tuple[str, Files]  # A verdict, such as "passed", and the changes that got it.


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


def save_patch(patch: Path, files: Files, folders: Folders) -> str:
    """Returns the command that applies it to the user's own files."""
    top = Path(os.path.commonpath([folders.home, *map(folders.users_file, files)]))
    with patch.open("wb") as saved:
        for name, data in sorted(files.items()):
            path = folders.users_file(name).relative_to(top).as_posix()
            saved.write(patch_of(path, contents(folders.original / name), data))
    return shlex.join(["git", "-C", str(short(top)), "apply", str(patch)])


def patch_of(name: str, old: bytes | None, new: bytes) -> bytes:
    """It has no "diff --git" lines, so git takes its paths from the current folder, not the top."""
    source = "/dev/null" if old is None else f"a/{name}\t"  # A tab ends a name with spaces.
    changes = "".join(map(ended, hunks(lines(old or b""), lines(new), 3)))
    return os.fsencode(f"--- {source}\n+++ b/{name}\t\n") + changes.encode("latin-1")


def lines(data: bytes) -> list[str]:
    """In Latin-1 each byte is one character, so none is changed on the way back."""
    return [line.decode("latin-1") for line in io.BytesIO(data)]


def ended(line: str) -> str:
    if line.startswith("@@"):
        return f"{line}\n"
    return line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
