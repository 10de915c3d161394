"""The lines that differ between two texts, in the form of a unified diff."""

import difflib
from collections.abc import Iterator
from typing import Any

# Each is a kind, such as "equal", then a start and an end in the old text, and then in the new.
Changes = list[tuple[Any, int, int, int, int]]
LONG = 1000  # Lines. Beyond this, difflib can take seconds if many lines are alike.


class Matcher(difflib.SequenceMatcher[str]):
    """For a long text, rapidfuzz lines the two up: far faster, though less neatly."""

    a: list[str]
    b: list[str]

    def get_opcodes(self) -> Changes:
        if len(self.a) + len(self.b) <= 2 * LONG:
            return super().get_opcodes()
        from rapidfuzz.distance import Levenshtein

        return Levenshtein.opcodes(self.a, self.b, score_hint=1).as_list()


def hunks(old: list[str], new: list[str], context: int) -> Iterator[str]:
    """For each changed place, a line that starts with "@@" and then its lines, each marked."""
    for group in Matcher(None, old, new).get_grouped_opcodes(context):
        yield header(group)
        for kind, old_start, old_end, new_start, new_end in group:
            if kind == "equal":
                yield from (f" {line}" for line in old[old_start:old_end])
            else:
                yield from (f"-{line}" for line in old[old_start:old_end])
                yield from (f"+{line}" for line in new[new_start:new_end])


def header(group: Changes) -> str:
    _, old_start, _, new_start, _ = group[0]
    _, _, old_end, _, new_end = group[-1]
    return f"@@ -{span(old_start, old_end)} +{span(new_start, new_end)} @@"


def span(start: int, end: int) -> str:
    """The first line and the number of lines. An empty span names the line before it."""
    if end == start + 1:
        return str(end)
    return f"{min(start + 1, end)},{end - start}"


def changed_lines(old: str, new: str) -> list[str]:
    return list(hunks(lines_of(old), lines_of(new), context=2))


def lines_of(text: str) -> list[str]:
    """A carriage return is spelled out, so that a changed line end shows in a diff."""
    return text.replace("\r", "\\r").removesuffix("\n").split("\n") if text else []
