"""The command `full-agent solve`. The lesson itself starts in lesson.py."""

import contextlib
from argparse import Namespace
from collections.abc import Iterable

from full_agent.events import AgentError
from full_agent.lessons.lab import Lab
from full_agent.lessons.lab.flags import add_output, add_sandbox, new_lab, new_parser, with_flags
from full_agent.lessons.solve.lesson import MAX_FIXES, TIMEOUT, solve
from full_agent.options.flags import not_blank, whole
from full_agent.stage import copies

__all__ = ["solve"]
EXAMPLES = [
    "Binary search: the index of a value in a sorted list, or -1.",
    "Group a list of words into anagrams.",
    "An LRU cache class with get and put in constant time.",
]


def main(command: Namespace) -> bool:
    parser = new_parser("solve")
    tasks = parser.add_mutually_exclusive_group()
    tasks.add_argument("task", nargs="?", type=not_blank, metavar="TASK", help="without it, asks")
    tasks.add_argument("--examples", action="store_true", help="solve three example tasks")
    about = f"after the first attempt ({MAX_FIXES})"
    parser.add_argument("--max-fixes", type=whole, default=MAX_FIXES, metavar="N", help=about)
    add_output(parser, "all versions")
    add_sandbox(parser, TIMEOUT)
    flags = parser.parse_args(command.words)
    lab = new_lab(flags)
    if flags.task:
        return with_flags(solve, flags, lab=lab).ok
    if not flags.examples:
        lab.display.say("Type a task, or exit.", "dim")
    return solve_several(EXAMPLES if flags.examples else iter(typed_task, "exit"), flags, lab)


def solve_several(tasks: Iterable[str], flags: Namespace, lab: Lab) -> bool:
    copies.check_output(flags.output)
    passed = []
    for number, task in enumerate(tasks, 1):
        output = flags.output and flags.output / str(number)
        try:
            passed.append(with_flags(solve, flags, task=task, output=output, lab=lab).ok)
        except AgentError as error:
            lab.display.say(str(error), "red")
            passed.append(False)
    return bool(passed) and all(passed)


def typed_task() -> str:
    with contextlib.suppress(EOFError):
        while not (task := input("task> ").strip()):
            pass
        return task
    return "exit"
