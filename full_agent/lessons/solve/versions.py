"""One attempt's two files, and what each fix did to the tests."""

import ast
import itertools
import re
from collections.abc import Callable
from typing import NamedTuple

from full_agent.lessons.lab.syntax import code_in, parse, shape

IMPORT_OF_TESTS = r"(?m)^(from|import) (solution|pytest)"


class Version(NamedTuple):
    program: str
    tests: str


def version_in(reply: str, earlier: list[Version]) -> Version | None:
    """A fix may leave out the file that stays the same."""
    blocks = code_in(reply)
    old = earlier[-1] if earlier else Version("", "")
    test_drafts = [code for code in blocks if re.search(IMPORT_OF_TESTS, code)]
    tests = last_whole(test_drafts, lambda code: code.count("def test"), old.tests)
    program_drafts = [code for code in blocks if code not in test_drafts]
    used = set(re.findall(r"\w+", tests))
    program = last_whole(program_drafts, lambda code: len(used & defined(code)), old.program)
    return Version(program, tests) if blocks and program and tests else None


def defined(code: str) -> set[str]:
    """The names of its functions, classes and global variables."""
    return set(re.findall(r"(?m)(?:\bdef |\bclass |^(?=\w+ =))(\w+)", code))


def last_whole(drafts: list[str], count: Callable[[str], int], old: str) -> str:
    """The last draft with the highest count. If that is 0, it is a snippet, so `old` stays."""
    best = max(reversed(drafts), key=count, default=old)
    return best if count(best) or not old else old


def tampering(versions: list[Version]) -> list[str]:
    """The easiest way to pass a test is to change it or its data, so say when a fix did."""
    parsed = [(number, statements(version.tests)) for number, version in enumerate(versions, 1)]
    notes = []
    for (_, before), (number, now) in itertools.pairwise(pair for pair in parsed if pair[1]):
        for name in before:
            if before[name] != now.get(name):
                notes.append(f"Version {number} {'changed' if name in now else 'dropped'} {name}.")
    return notes


def statements(code: str) -> dict[str, str]:
    """Each statement at the top of a file, by its name: a test, a fixture, a list of cases."""
    tree = parse(code)
    found = dict[str, str]()
    for node in tree.body if tree else []:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            first_word = re.split(r"[\s:(=]", ast.get_source_segment(code, node) or "")[0]
            name = getattr(node, "name", first_word)
            found[name] = found.get(name, "") + shape(node)
    return found
