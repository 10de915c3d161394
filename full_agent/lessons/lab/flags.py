"""The flags that the lessons share, and the Lab that they make."""

import inspect
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from full_agent.claude import default_model
from full_agent.console.display import Display
from full_agent.console.step.stepper import Stepper
from full_agent.conversation import Watchers
from full_agent.lessons.lab import Lab
from full_agent.options.flags import LESSONS, NUMBER, SHARED
from full_agent.options.settings import open_settings


def new_parser(lesson: str, shared: str = "--quiet --step") -> ArgumentParser:
    parser = ArgumentParser(f"full-agent {lesson}", description=LESSONS[lesson])
    for flag in f"--workspace --model --effort --max-tokens --max-cost {shared}".split():
        parser.add_argument(flag, **SHARED[flag])
    parser.set_defaults(quiet=False, step=False)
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
    root = workspace or open_settings(flags.workspace).root
    watchers = Watchers(Display(quiet=flags.quiet), stepper=Stepper(on=flags.step))
    model = flags.model or default_model()
    return with_flags(Lab, flags, workspace=root, watchers=watchers, model=model)


def start[Result](lesson: Callable[..., Result], flags: Namespace, **more: object) -> Result:
    return with_flags(lesson, flags, lab=new_lab(flags), **more)


def with_flags[Result](function: Callable[..., Result], flags: Namespace, **more: object) -> Result:
    """Call the function. Each flag that has a value goes to the parameter of the same name."""
    values = {name: getattr(flags, name, None) for name in inspect.signature(function).parameters}
    given = {name: value for name, value in values.items() if value is not None}
    return function(**given | more)
