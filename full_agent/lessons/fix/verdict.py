"""The verdict is ours, never the model's. It compares each test, by its id, before and after."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from full_agent.lessons.lab.report import START, Report
from full_agent.stage.copies import Files

MAX_NAMES = 20  # On the screen. The run's verdict.txt has them all.


@dataclass(frozen=True)
class Verdict:
    after: Report
    files: Files  # The changes that count.
    ignored: dict[str, str]  # Why each other one does not.
    own: set[str]  # The tests that the model added.
    must_fix: Sequence[str]  # If any are named, the user's other tests may go on failing.
    fixed: list[str] = field(default_factory=list)
    still_failing: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)  # Newly skipped, or gone.

    @property
    def word(self) -> str:
        if not self.fixed or self.broken or self.lost or self.after.tampered:
            return "failed"
        if not self.must_fix:
            return "partly" if self.still_failing else "passed"
        wanted = {name for name in self.after.tests if is_among(name, self.must_fix)}
        unfixed = (wanted | self.own) & {*self.still_failing, *self.after.xfailed}
        return "passed" if wanted and not unfixed else "failed"

    def summary(self, most: int | None = MAX_NAMES, is_part: bool = False) -> str:
        part = ", but only a part of the tests ran" if is_part else ""
        lines = [f"Verdict: {self.word} ({self.after.counts()}){part}."]
        if self.after.tampered:
            lines.append("A test of ours that must fail has passed: the code tampers with pytest.")
        if not self.fixed:
            lines.append("No test shows a fix: none fails on the original code and passes now.")
        groups = {
            "Fixed": self.fixed,
            "Still failing": self.still_failing,
            "Newly broken": self.broken,
            "Newly skipped or gone": self.lost,
            "Left out": [f"{name}, since {why}" for name, why in self.ignored.items()],
        }
        for heading, names in groups.items():
            lines += [f"{heading}:"] if names else []
            lines += [f"  {self.described(name)}" for name in names[:most]]
            lines += [f"  ... and {len(names) - most} more"] if most and names[most:] else []
        return "\n".join(lines)

    def described(self, name: str) -> str:
        why = "not run" if self.after.tests.get(name) == "not run" else self.after.details.get(name)
        return f"{name} ({why})" if why and isinstance(why, str) else name


def compare(before: Report, verdict: Verdict, changed: Collection[str]) -> Verdict:
    """Sort each test into the verdict's lists. `changed` names the model's changed source."""
    after = verdict.after
    unloaded = before.named("uncollected")
    for name in before.tests | after.tests:
        was = before.tests.get(name) or earlier_outcome(name, unloaded, before.status)
        now = after.tests.get(name, "gone")
        if now == "passed":
            if was in ("failed", "uncollected") or name in before.xfailed:
                verdict.fixed.append(name)
        elif now in ("failed", "uncollected"):
            is_new = was in ("passed", "skipped", "new")
            (verdict.broken if is_new else verdict.still_failing).append(name)
        elif now == "not run":
            never_ran = was in ("not run", "uncollected")
            (verdict.still_failing if never_ran else verdict.lost).append(name)
        elif now == "skipped":
            if is_newly_skipped(was, after.details[name], changed):
                verdict.lost.append(name)
        elif was != "uncollected" or not any(has_test(name, test) for test in after.tests):
            verdict.lost.append(name)
    return verdict


def earlier_outcome(name: str, unloaded: list[str], status: int | None) -> str:
    """A test that the first run did not list counts as failing if its file could not load."""
    collecting_stopped = status is None and bool(unloaded)
    if collecting_stopped or any(has_test(file, name) for file in unloaded):
        return "uncollected"
    return "new"


def is_among(name: str, ids: Sequence[str]) -> bool:
    """An id stands for all below it: a file for its tests, and a test for its cases."""
    return any(name == id or name.startswith((f"{id}::", f"{id}[", f"{id}/")) for id in ids)


def has_test(file: str, test: str) -> bool:
    return file == START or test.startswith((f"{file}::", f"{file}/"))


def is_newly_skipped(was: str, skipped_in: list[str], changed: Collection[str]) -> bool:
    if was in ("uncollected", "not run"):  # We never saw it run, so we ask whose code skipped it.
        return any(file.replace("\\", "/") in changed for file in skipped_in)
    return was != "skipped"
