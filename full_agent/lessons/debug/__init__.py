"""The command `full-agent debug`. The lesson itself starts in lesson.py."""

from argparse import Namespace

from full_agent.lessons.debug.lesson import MAX_STEPS, TIMEOUT, debug
from full_agent.lessons.lab.flags import add_number, add_output, add_sandbox, new_parser, start
from full_agent.options.flags import NUMBER, split_at_dashes

__all__ = ["debug"]


def main(command: Namespace) -> bool:
    parser = new_parser("debug")
    parser.add_argument("script", metavar="SCRIPT", help="its own arguments follow a --")
    add_number(parser, "--max-steps", MAX_STEPS, "requests in all")
    parser.add_argument("--project", metavar="DIR", help="copy this folder, and run it from there")
    variable = "give the script this variable of yours, or NAME=VALUE"
    parser.add_argument("--env", action="append", metavar="NAME", help=variable)
    parser.add_argument("--context", **NUMBER, help="the tokens that a small model can take")
    parser.add_argument("--cache", action="store_true", help="skip slow calls on later runs")
    parser.add_argument("--protect", action="append", metavar="DIR", help="treat as library code")
    add_output(parser, "the repaired folder")
    add_sandbox(parser, TIMEOUT)
    ours, arguments = split_at_dashes(command.words)
    return start(debug, parser.parse_args(ours), arguments=arguments).ok
