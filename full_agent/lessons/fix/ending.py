"""The end of a run: the verdict on what the model left, and what the user is told."""

import shlex
from pathlib import Path

from full_agent.lessons.fix.judge import Judge
from full_agent.lessons.fix.verdict import Verdict
from full_agent.lessons.lab import Lab, Outcome
from full_agent.lessons.lab.outcome import NOT_JUDGED, RANKS, hand_over
from full_agent.stage import copies


def conclude(lab: Lab, judge: Judge, result: Path, output: str | Path | None) -> Outcome:
    lab.display.say("Judging the files as they are now.", "dim")
    judge.executor.sandbox.cancelled.clear()  # Or the page's Stop would also end these tests.
    source, tests, ignored = judge.changes()
    files, outcome = source | tests, Outcome(False, NOT_JUDGED, result, word="untested")
    try:
        verdict = judge.verdict(source, tests, ignored)
        files, outcome = verdict.files, explained(judge, verdict, result)
    finally:
        judge.assemble(judge.folders.result, files)
        latest_first = [(cycle.word, cycle.files) for cycle in reversed(judge.cycles)]
        best = max(latest_first, key=lambda state: RANKS[state[0]], default=("failed", {}))
        outcome = hand_over(lab, outcome, judge.folders, "fix.patch", best)
        copies.deliver(result, output if outcome.diff else None)
    return outcome


def explained(judge: Judge, verdict: Verdict, result: Path) -> Outcome:
    is_part = bool(judge.targets) and not judge.lone_file
    (judge.folders.root / "verdict.txt").write_text(verdict.summary(None, is_part) + "\n")
    notes, advice = [verdict.summary(is_part=is_part)], ""
    if verdict.word == "partly" and verdict.own.isdisjoint(verdict.still_failing):
        notes.append("We can't know whether what still fails belongs to this bug.")
        if users := [name for name in verdict.fixed if name not in verdict.own]:
            flags = shlex.join(*("--must-fix", name) for name in users)
            advice = f"If it does not, run again with: {flags}"
    if marked := sorted(judge.baseline.xfailed.intersection(verdict.fixed)):
        notes.append(f"Take the xfail mark off {', '.join(marked)}, since it passes now.")
    if written := sorted({name.partition("::")[0] for name in verdict.own}):
        notes.append(f"The agent wrote tests in {', '.join(written)}, so read those too.")
    summary, ok = "\n".join(notes), verdict.word == "passed"
    return Outcome(ok, summary, result, word=verdict.word, in_terminal=advice)
