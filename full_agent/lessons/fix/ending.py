"""What the user is told and given at the end of a run."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from full_agent.console.text import safe, short
from full_agent.lessons.fix.judge import Judge
from full_agent.lessons.fix.patch import patch
from full_agent.lessons.fix.preparation import home, within
from full_agent.lessons.fix.verdict import Verdict
from full_agent.lessons.lab import Lab, Outcome, copies
from full_agent.lessons.lab.outcome import report


def not_counted(names: list[str]) -> str:
    if not names:
        return ""
    return f"Changes to these files don't count, as they are not source: {', '.join(names[:10])}."


def conclude(judge: Judge, path: Path, named: Sequence[str | Path]) -> Outcome:
    result = judge.folders.result
    if judge.needs_tests:
        no_test = "Verdict: failed. No test shows the bug, and the agent wrote none that does."
        return Outcome(False, no_test, result)
    changes, ignored = judge.changes()
    verdict = judge.verdict(changes)
    (judge.folders.root / "verdict.txt").write_text(verdict.summary(most=None) + "\n", "utf-8")
    notes = [verdict.summary(), not_counted(ignored)]
    partly = verdict.word == "partly"
    if partly:
        notes.append("We can't know whether what still fails belongs to this bug.")
    if judge.own_tests:
        notes.append(f"The agent wrote {', '.join(judge.own_tests)} itself, so read that too.")
    if judge.targets and not judge.lone_file:
        notes.append(f"Only these were run: {', '.join(judge.targets)}.")
    advice = without_failures(verdict, judge, path, named) if partly else ""
    summary = "\n".join(filter(None, notes))
    return Outcome(verdict.word == "passed", summary, result, partly=partly, in_terminal=advice)


def without_failures(
    verdict: Verdict, judge: Judge, path: Path, named: Sequence[str | Path]
) -> str:
    """The flags for the fixed tests: each one's whole file, unless something in it still fails."""
    failing_files = {name.partition("::")[0] for name in verdict.still_failing}
    pairs = zip(judge.targets, named, strict=True)
    places = {target.partition("::")[0]: str(name).partition("::")[0] for target, name in pairs}
    flags = []
    for name in verdict.fixed:
        file, colons, test = name.partition(" (doctest")[0].partition("::")
        shown = users_path(file, places, path)
        flags.append(shlex.quote(f"{shown}{colons}{test}" if file in failing_files else shown))
    return f"If it does not, leave it out with: --tests {' --tests '.join(dict.fromkeys(flags))}"


def users_path(file: str, places: dict[str, str], path: Path) -> str:
    for target, name in places.items():
        if Path(file).is_relative_to(target):
            return os.path.normpath(name / Path(file).relative_to(target))
    return str(short(home(path) / file))


def hand_over(lab: Lab, judge: Judge, path: Path, outcome: Outcome) -> Outcome:
    folders = judge.folders
    judge.assemble(folders.result, judge.changes()[0])
    diff, file = copies.diff(folders.original, folders.result), folders.root / "fix.patch"
    if diff:
        file.write_bytes(patch(folders.original, folders.result))
    outcome = replace(
        outcome, result=folders.result / within(path), diff=diff, patch=file if diff else None
    )
    report(lab, outcome)
    if diff:
        command = shlex.join(["git", "-C", str(short(home(path))), "apply", str(file)])
        lab.display.console.out(
            safe(f"To apply it{'' if outcome.ok else ' all the same'}: {command}")
        )
    return outcome
