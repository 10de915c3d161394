"""One attempt's two files, and what each fix did to the tests."""

import ast
import itertools
import re
from collections.abc import Callable
from typing import NamedTuple

from full_agent.lessons.lab.replies import code_in
from full_agent.lessons.lab.syntax import parse, shape

DEFINED = r"(?m)(?:\bdef |\bclass |^(?=\w+ =))(\w+)"  # A name that the code gives a meaning.


class Version(NamedTuple):
    program: str
    tests: str


def version_in(reply: str, earlier: list[Version]) -> Version | None:
    """A fix may leave out the file that stays the same."""
    blocks, old = code_in(reply), earlier[-1] if earlier else Version("", "")
    drafts = [code for code in blocks if re.search(r"(?m)^(from|import) (solution|pytest)", code)]
    tests = last_whole(drafts, lambda code: code.count("def test"), old.tests)
    others, used = [code for code in blocks if code not in drafts], set(re.findall(r"\w+", tests))
    program = last_whole(
        others, lambda code: len(used & set(re.findall(DEFINED, code))), old.program
    )
    return Version(program, tests) if blocks and program and tests else None


def last_whole(drafts: list[str], count: Callable[[str], int], old: str) -> str:
    """The last of those with the most parts. One with none is a snippet, and replaces no file."""
    best = max(reversed(drafts), key=count, default=old)
    return best if count(best) or not old else old


def tampering(versions: list[Version]) -> list[str]:
    """The easiest way to pass a test is to change it or its data, so say when a fix did."""
    parsed = [(number, parts(version.tests)) for number, version in enumerate(versions, 1)]
    notes = []
    for (_, before), (number, now) in itertools.pairwise(pair for pair in parsed if pair[1]):
        for name in before:
            if before[name] != now.get(name):
                notes.append(f"Version {number} {'changed' if name in now else 'dropped'} {name}.")
    return notes


def parts(code: str) -> dict[str, str]:
    """Each statement at the top of a file, by its name: a test, a fixture, a list of cases."""
    tree, found = parse(code), dict[str, str]()
    for node in tree.body if tree else []:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            first_word = re.split(r"[\s:(=]", ast.get_source_segment(code, node) or "")[0]
            name = getattr(node, "name", first_word)
            found[name] = found.get(name, "") + shape(node)
    return found
