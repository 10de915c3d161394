"""Seven guards make a weak model usable. They live in the tools, where it can't argue with them."""

import ast
import builtins
import re
import sys
from dataclasses import replace
from pathlib import Path

from full_agent.console.diff import Changes, Matcher
from full_agent.lessons.debug.crash import Frames
from full_agent.lessons.lab.editing import MAX_FILE
from full_agent.lessons.lab.syntax import parse, shape
from full_agent.tools import Tool
from full_agent.workspace import Workspace

MAX_BLOCKED = 5


class Guard(ValueError):
    """To the loop this is a tool's error, so it reaches both the screen and the model."""

    def __init__(self, number: int, why: str) -> None:
        super().__init__(f"Guard {number}: {why}")


class GuardedWorkspace(Workspace):
    """A workspace in which each write must pass the guards."""

    def __init__(self, root: Path, protect: list[str]) -> None:
        super().__init__(root, MAX_FILE)
        self.protect = protect
        self.versions: dict[str, list[str | None]] = {}  # None: there was no such file.
        self.at_last_run: dict[str, int] = {}  # The version of each edited file.
        self.failed: set[frozenset[tuple[str, str | None]]] = set()
        self.last_call: object = None
        self.blocked = 0

    def write_file(self, path: str, content: str) -> str:
        refuse_library(path, self.protect)
        name = self.name(path)
        refuse_library(name, self.protect)
        old = self.read_file(name) if (self.root / name).exists() else None
        self.versions.setdefault(name, [old])
        if name.endswith(".py"):
            if old is None and name.removesuffix(".py") in sys.stdlib_module_names:
                raise Guard(3, f"{name} would replace a standard module. Fix the user's code.")
            refuse_broken_syntax(old or "", content)
            refuse_lost_function(old or "", content)
        self.refuse_known_failure(name, content)
        return self.keep_version(name, content or "\n")  # A patch can't hold an empty file.

    def keep_version(self, name: str, text: str | None) -> str:
        """Guard 1. Version 0 is the original."""
        if text is None:
            self.resolve(name).unlink(missing_ok=True)
        else:
            super().write_file(name, text)
        self.versions[name].append(text)
        number = len(self.versions[name]) - 1
        return f"Wrote {name}. Guard 1 keeps it as version {number}. Call run_script."

    def restore_file(self, path: str, version: int) -> str:
        name = self.name(path)
        versions = self.versions.get(name, [])
        if not 0 <= version < len(versions):
            raise Guard(1, f"{name} has {len(versions)} kept versions, counted from 0.")
        return self.keep_version(name, versions[version])

    def unrepeated(self, tool: Tool) -> Tool:
        """Guard 4."""

        def function(**arguments: object) -> object:
            is_repeat = self.last_call == (tool.name, arguments)
            self.last_call = (tool.name, arguments)
            try:
                if self.blocked >= MAX_BLOCKED and tool.name in ("write_file", "edit_file"):
                    raise Guard(4, "Five tries were blocked. Call read_file before you write.")
                if is_repeat:
                    raise Guard(4, "You just made this very call. Do something else.")
                result = tool.function(**arguments)
            except ValueError:
                self.blocked += 1
                raise
            self.blocked = 0 if tool.name == "read_file" else self.blocked
            return result

        return replace(tool, function=function)

    def roll_back_if_earlier(self, before: Frames, after: Frames) -> None:
        """Guard 5, after a run that failed."""
        edits = {
            name: (versions[self.at_last_run.get(name, 0)], versions[-1])
            for name, versions in self.versions.items()
        }
        worse = fails_earlier(before, after, edits)
        for name, (old, new) in edits.items():
            if worse and old != new:
                self.keep_version(name, old)
        self.at_last_run = {name: len(self.versions[name]) - 1 for name in self.versions}
        if worse:
            raise Guard(5, "Your edit made it fail earlier, in the new lines, and is rolled back.")

    def note_failure(self) -> None:
        self.failed.add(self.state({}))

    def refuse_known_failure(self, name: str, new: str) -> None:
        """Guard 7."""
        if self.state({name: new}) in self.failed:
            raise Guard(7, "This code has been run before, and failed. Try another fix.")

    def state(self, proposed: dict[str, str]) -> frozenset[tuple[str, str | None]]:
        """How the code differs from the original, apart from comments and spacing."""
        texts = {name: versions[-1] for name, versions in self.versions.items()} | proposed
        now = {(name, meaning(name, text)) for name, text in texts.items()}
        return frozenset(now - {(name, meaning(name, self.versions[name][0])) for name in texts})


def meaning(name: str, text: str | None) -> str | None:
    tree = parse(text) if text and name.endswith(".py") else None
    return shape(tree) if tree else text


def refuse_broken_syntax(old: str, new: str) -> None:
    """Guard 2. A file with several syntax errors may lose them one at a time."""
    try:
        compile(new, "edit", "exec", dont_inherit=True)
    except SyntaxError as error:
        line = new.split("\n")[(error.lineno or 1) - 1 :][:1]
        if parse(old) or not set(line) <= set(old.split("\n")):
            where = f"{error.msg}, line {error.lineno}"
            raise Guard(2, f"That does not parse: {where}. Nothing was changed.") from None


def is_library(path: str, protect: list[str]) -> bool:
    file = Path(path.lower())
    installed = file.anchor or {"site-packages", "dist-packages"} & set(file.parts)
    return bool(installed) or any(file.is_relative_to(folder.lower()) for folder in protect)


def refuse_library(path: str, protect: list[str]) -> None:
    """Guard 3."""
    if is_library(path, protect):
        raise Guard(3, f"{path} is not the user's code. Fix the calling line, by relative path.")


def refuse_lost_function(old: str, new: str) -> None:
    """Guard 6."""
    before = parse(old)
    after = parse(new)
    if before and after:
        lost = functions(before) - functions(after)
        if len(functions(after) - functions(before)) >= len(lost):  # They were only renamed.
            lost = {name for name in lost if is_left_dangling(name.rpartition(".")[2], after)}
    else:
        lost = set(re.findall(r"\bdef (\w+)", old)) - set(re.findall(r"\bdef (\w+)", new))
    if lost:
        raise Guard(
            6, f"That loses {min(lost)}. Fix it inside, or rename it and its callers in one write."
        )


def is_left_dangling(name: str, tree: ast.AST) -> bool:
    """Whether the code still uses this name, and neither Python nor an import gives it."""
    nodes = list(ast.walk(tree))
    imported = [node.asname or node.name for node in nodes if isinstance(node, ast.alias)]
    is_used = any(name in (getattr(node, "id", ""), getattr(node, "attr", "")) for node in nodes)
    return is_used and name not in imported and not hasattr(builtins, name)


def functions(tree: ast.AST) -> set[str]:
    """The full name of each function and class. No recursion: a chain of elifs is a deep tree."""
    found = set()
    pending = [(tree, "")]
    while pending:
        node, owner = pending.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            owner = f"{owner}.{node.name}".lstrip(".")
            found.add(owner)
        pending += [(child, owner) for child in ast.iter_child_nodes(node)]
    return found


def fails_earlier(
    before: Frames, after: Frames, edits: dict[str, tuple[str | None, str | None]]
) -> bool:
    """Two crashes part ways inside one function. The one on the smaller line came first.

    Through lines 9 then 2 is earlier than through 9 then 3, once we allow for lines that moved.
    """
    changes = {
        name: Matcher(None, (old or "").split("\n"), (new or "").split("\n")).get_opcodes()
        for name, (old, new) in edits.items()
    }
    for (name, old_line), (new_name, line) in zip(before, after, strict=False):
        same_place = moved(old_line, changes.get(name, []))
        if name != new_name or line != same_place:
            in_new_lines = any(is_new(number, changes.get(file, [])) for file, number in after)
            return name == new_name and line < same_place and in_new_lines
    return False


def moved(line: int, changes: Changes) -> int:
    """Where a line of the old text is in the new one."""
    for _, start, end, new_start, new_end in changes:
        if start < line <= end:
            return min(new_start + line - start, max(new_end, new_start + 1))
    return line


def is_new(line: int, changes: Changes) -> bool:
    return any(kind != "equal" and start < line <= end for kind, _, _, start, end in changes)
