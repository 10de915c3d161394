"""The lines that differ between two texts, in the form of a unified diff."""

import difflib
from collections.abc import Iterator
from typing import Any

from full_agent.safety.history import equal_start

# Each is a kind, such as "equal", then a start and an end in the old text, and then in the new.
Changes = list[tuple[Any, int, int, int, int]]
WINDOW = 1000  # Lines. On more at once, difflib can take seconds.


class Matcher(difflib.SequenceMatcher[str]):
    """Of a long text, it matches the equal ends first, and then one window at a time."""

    a: list[str]
    b: list[str]

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> difflib.Match:
        old = self.a[alo:ahi]
        new = self.b[blo:bhi]
        if len(old) <= WINDOW:
            return super().find_longest_match(alo, ahi, blo, bhi)
        if size := equal_start(old, new):
            return difflib.Match(alo, blo, size)
        if size := equal_start(old[::-1], new[::-1]):
            return difflib.Match(alo + len(old) - size, blo + len(new) - size, size)
        near = super().find_longest_match(alo, alo + WINDOW, blo, blo + min(len(new), WINDOW))
        return near if near.size else super().find_longest_match(alo, ahi, blo, bhi)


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
