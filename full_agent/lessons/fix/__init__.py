"""The command `full-agent fix`. The lesson itself starts in lesson.py."""

from argparse import BooleanOptionalAction, Namespace

from full_agent.lessons.fix.lesson import MAX_CYCLES, TIMEOUT, fix
from full_agent.lessons.lab.flags import add_number, add_output, add_sandbox, new_parser, start
from full_agent.options.flags import not_blank

__all__ = ["fix"]


def main(command: Namespace) -> bool:
    parser = new_parser("fix", "--quiet --step --max-steps")
    parser.add_argument("path", metavar="PATH", help="a file or a folder; it is never changed")
    parser.add_argument("problem", type=not_blank, metavar="PROBLEM", help="what is wrong")
    about = "run only this file, folder or test id; can be repeated"
    parser.add_argument("--tests", action="append", help=about)
    add_number(parser, "--max-cycles", MAX_CYCLES, "runs of all the tests")
    about = "with the whole suite, pass once this test does and none is worse; can be repeated"
    parser.add_argument("--must-fix", action="append", metavar="ID", help=about)
    parser.add_argument("--search", action=BooleanOptionalAction, help="search the web (off)")
    add_output(parser, "the result")
    add_sandbox(parser, TIMEOUT)
    return start(fix, parser.parse_args(command.words)).ok
