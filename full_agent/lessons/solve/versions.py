"""One attempt's two files, and what each fix did to the tests."""

import ast
import itertools
import re
from typing import NamedTuple

from full_agent.lessons.lab.replies import code_in
from full_agent.lessons.lab.syntax import parse, shape


class Version(NamedTuple):
    program: str
    tests: str


def version_in(reply: str, earlier: list[Version]) -> Version | None:
    """Of a file's drafts, we take the last whole one. A fix may leave out a file."""
    blocks, old = code_in(reply), earlier[-1] if earlier else Version("", "")
    drafts = [code for code in blocks if re.search(r"(?m)^(from|import) (solution|pytest)", code)]
    tests = max(reversed(drafts), key=lambda code: "def test" in code, default=old.tests)
    programs = (code for code in reversed(blocks) if code not in drafts)
    used = set(re.findall(r"\w+", tests))
    program = max(programs, key=lambda code: len(used & defined(code)), default=old.program)
    return Version(program, tests) if blocks and program and tests else None


def defined(code: str) -> set[str]:
    return set(re.findall(r"\b(?:def|class) (\w+)", code))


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
