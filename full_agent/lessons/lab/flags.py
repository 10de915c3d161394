"""The flags that the lessons share, and the Lab that they make."""

import warnings
from argparse import ArgumentParser, Namespace
from pathlib import Path

from full_agent.console.display import Display
from full_agent.console.step.stepper import Stepper
from full_agent.conversation import Watchers
from full_agent.lessons.lab.settings import Lab
from full_agent.options.flags import LESSONS, NUMBER, SHARED
from full_agent.options.settings import open_settings


def new_parser(lesson: str, shared: str = "--quiet --step") -> ArgumentParser:
    parser = ArgumentParser(f"full-agent {lesson}", description=LESSONS[lesson])
    for flag in f"--workspace --model --effort --max-tokens --max-cost {shared}".split():
        parser.add_argument(flag, **SHARED[flag])
    parser.set_defaults(quiet=False, step=False, sandbox=Lab.sandbox, python=None, image=None)
    return parser


def add_output(parser: ArgumentParser, what: str) -> None:
    parser.add_argument("--output", type=Path, metavar="PATH", help=f"copy {what} there")


def add_sandbox(parser: ArgumentParser, timeout: float) -> None:
    kinds = ["auto", "bubblewrap", "podman", "docker", "none"]
    parser.add_argument("--sandbox", choices=kinds, help="none: run code unasked, unconfined")
    parser.add_argument("--python", metavar="PATH", help="your own environment's Python")
    parser.add_argument("--image", metavar="NAME", help="your own container image")
    add_number(parser, "--timeout", timeout, "seconds each time that code runs")


def add_number(parser: ArgumentParser, flag: str, default: float, about: str) -> None:
    parser.add_argument(flag, **NUMBER, default=default, help=f"{about} ({default})")


def new_lab(flags: Namespace, workspace: Path | None = None) -> Lab:
    warnings.simplefilter("ignore", SyntaxWarning)  # About the code that we parse, not ours.
    lab = Lab(
        workspace=workspace or open_settings(flags.workspace).root,
        sandbox=flags.sandbox,
        python=flags.python,
        image=flags.image,
        max_tokens=flags.max_tokens,
        max_cost=flags.max_cost,
        effort=flags.effort,
        watchers=Watchers(Display(quiet=flags.quiet), stepper=Stepper(on=flags.step)),
    )
    lab.model = flags.model or lab.model
    return lab
