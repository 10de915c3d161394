"""A traceback, boiled down to what a small model needs: the error, the place, the likely typo."""

import ast
import contextlib
import difflib
import re
from dataclasses import dataclass, field
from pathlib import Path

from full_agent.lessons.lab import sandbox
from full_agent.lessons.lab.syntax import parse
from full_agent.safety.text_files import decode
from full_agent.stage import copies

MARK = f"{sandbox.MARK}crash"
FRAME = re.compile(r'[ |]+File "(.+)", line (\d+)')
MISSPELT = ["KeyError", "NameError", "AttributeError"]  # What a typo raises.
Frames = list[tuple[str, int]]  # Each is a file and a line.
AROUND = 4
WIDTH = 120
MAX_ERROR = 1500


@dataclass
class Crash:
    """Filled line by line, since the frame that matters may be in the middle of a long output."""

    frames: Frames = field(default_factory=list)  # The outermost first.
    error: str = ""
    kind: str = ""  # The exception's class, as run_script.py reports it.
    missing: str = ""  # The key, file, module, name or attribute that it did not find.
    more: str = ""  # What came after the error's line: the rest of its message, say.
    chained: bool = False  # Whether the next traceback follows from this one.
    cause: str = ""
    tail: str = ""

    def listen(self, line: str) -> None:
        if MARK in line:
            with contextlib.suppress(SyntaxError, ValueError):  # The script may print the mark too.
                self.kind, self.missing = ast.literal_eval(line.partition(MARK)[2])
        elif frame := FRAME.match(line):
            if self.error:  # Of several tracebacks, the last is the one that ended the script.
                name, number = self.frames[-1]
                self.cause = f"{self.error} at {Path(name).name}:{number}" if self.chained else ""
                self.frames = []
                self.error = ""
                self.more = ""
                self.chained = False
            name = Path(frame[1]).as_posix()
            self.frames = [*self.frames[-200:], (name, int(frame[2]))]
        elif self.error:
            self.more = (self.more + line)[: 2 * MAX_ERROR]
            self.chained |= "above exception" in line
        elif self.frames and re.match(r"[\w.]+(:|$)", line):
            self.error = start_of(line.strip(), MAX_ERROR)

    def __str__(self) -> str:
        cause = f"Caused by {self.cause}" if self.cause else ""
        parts = [self.error, start_of(self.more.strip(), MAX_ERROR), cause]
        return "\n".join(filter(None, parts)) or self.tail


def start_of(text: str, most: int) -> str:
    return text if len(text) <= most else re.sub(r"\s\S*$", "", text[:most]) + " ..."


def end_of(text: str, most: int) -> str:
    return text if len(text) <= most else "... " + re.sub(r"^\S*\s", "", text[-most:])


def crash_report(crash: Crash, own_frames: Frames, work: Path) -> str:
    if not own_frames:
        return crash.tail
    name, number = own_frames[-1]
    source = decode((work / name).read_bytes())
    parts = [str(crash), f"at {name}, line {number}:"]
    if own_frames[-1] != crash.frames[-1]:
        parts[1] = f"raised in library code, which is called from {name}, line {number}:"
    lines = re.split(r"\r\n|\r|\n", source.rstrip())
    for at in range(max(number - AROUND, 1), min(number + AROUND, len(lines)) + 1):
        parts.append(f"{'>' if at == number else ' '}{at}| {lines[at - 1][:WIDTH]}")
    if callers := [f"{file}:{line}" for file, line in own_frames[-4:-1]]:
        parts.append(f"Reached through {', '.join(callers)}.")
    if crash.kind in MISSPELT and crash.missing and (tree := parse(source)):
        others = [work / n for n in copies.files(work) if n.endswith(".py") and n != name]
        if names := closest(crash.missing, crash.kind, tree, number, others):
            parts.append(f"Closest names in the code: {', '.join(names)}")
    return "\n".join(parts)


def closest(missing: str, kind: str, tree: ast.AST, line: int, others: list[Path]) -> list[str]:
    """From the same function first, then its file, then the files beside it."""
    every = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    functions = [node for node in every if node.lineno <= line <= (node.end_lineno or 0)]
    neighbours = filter(None, (parse(decode(file.read_bytes())) for file in others[:50]))
    found: list[str] = []
    for scope in [*functions[::-1], tree, *neighbours]:
        names = {name_of(node, keys=kind == "KeyError") for node in ast.walk(scope)}
        found += difflib.get_close_matches(missing, names - {missing, *found})
    return [name[:60] for name in found[:4]]


def name_of(node: ast.AST, keys: bool) -> str:
    match node:
        case ast.Constant(value=str(name)) | ast.keyword(arg=str(name)) if keys:
            return name
        case ast.Name(id=name) | ast.arg(arg=name) | ast.Attribute(attr=name) if not keys:
            return name
        case ast.FunctionDef() | ast.ClassDef() | ast.alias() if not keys:
            return node.name
    return ""
