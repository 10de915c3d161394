"""The command `full-agent fix`."""

from argparse import Namespace

from full_agent.lessons.fix.lesson import MAX_CYCLES, TIMEOUT, fix
from full_agent.lessons.lab.flags import add_number, add_output, add_sandbox, new_lab, new_parser
from full_agent.options.flags import not_blank


def main(command: Namespace) -> bool:
    parser = new_parser("fix", "--quiet --step --max-steps")
    parser.add_argument("path", metavar="PATH", help="a file or a folder; it is never changed")
    parser.add_argument("problem", type=not_blank, metavar="PROBLEM", help="what is wrong")
    parser.add_argument(
        "--tests", action="append", help="run only this file, folder or test id; can be repeated"
    )
    add_number(parser, "--max-cycles", MAX_CYCLES, "runs of all the tests")
    parser.add_argument("--no-search", action="store_true", help="no web search")
    add_output(parser, "the result")
    add_sandbox(parser, TIMEOUT)
    flags = parser.parse_args(command.words)
    return fix(
        flags.path,
        flags.problem,
        tests=flags.tests,
        output=flags.output,
        max_cycles=flags.max_cycles,
        max_steps=flags.max_steps,
        timeout=flags.timeout,
        search=not flags.no_search,
        lab=new_lab(flags),
    ).ok
