"""What the user is told at the end of a run."""

import shlex

from full_agent.lessons.fix.judge import Judge
from full_agent.lessons.lab import Outcome, copies
from full_agent.safety.text_files import decode


def not_counted(names: list[str]) -> str:
    if not names:
        return ""
    return f"Changes to these files don't count, as they are not source: {', '.join(names[:10])}."


def conclude(judge: Judge) -> Outcome:
    try:
        judge.take_own_tests()
    except ValueError:
        if judge.needs_tests:
            no_test = "Verdict: failed. No test shows the bug, and the agent wrote none that does."
            return Outcome(False, no_test, judge.folders.result)
    return judged(judge)


def after_a_stop(judge: Judge) -> Outcome:
    """No more code runs now. But if the last run tested these changes, its verdict stands."""
    changes, _ = judge.changes()
    if changes and changes == judge.last_changes:
        return judged(judge)
    summary = "Stopped before a verdict" + (", so the edit is untested." if changes else ".")
    return Outcome(False, summary, judge.folders.result, word="untested" if changes else "failed")


def judged(judge: Judge) -> Outcome:
    changes, ignored = judge.changes()
    verdict, is_part = judge.verdict(changes), bool(judge.targets) and not judge.lone_file
    (judge.folders.root / "verdict.txt").write_text(verdict.summary(None, is_part) + "\n")
    notes, advice = [verdict.summary(is_part=is_part), not_counted(ignored)], ""
    if verdict.word == "partly":
        notes.append("We can't know whether what still fails belongs to this bug.")
        flags = shlex.join(*("--must-fix", name) for name in verdict.fixed)
        advice = f"If it does not, run again with: {flags}"
    if marked := sorted(judge.baseline.xfailed.intersection(verdict.fixed)):
        notes.append(f"Take the xfail mark off {', '.join(marked)}, since it passes now.")
    for name, first in judge.first_own_tests.items():
        notes.append(f"The agent wrote {name} itself, so read that too.")
        if change := copies.text_diff(decode(first), decode(judge.own_tests[name]), name):
            notes.append(f"It changed that test later, like this:\n{change.rstrip()}")
    summary, ok = "\n".join(filter(None, notes)), verdict.word == "passed"
    return Outcome(ok, summary, judge.folders.result, word=verdict.word, in_terminal=advice)
