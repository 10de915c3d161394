"""Other people's text, made safe and short enough for a terminal."""

import json
import re
import sys
from pathlib import Path
from typing import Any

from rich.console import Console, Group
from rich.text import Text

from full_agent.events import AgentError, Json
from full_agent.safety.advice import hide_keys

# Control characters, marks that reverse the text, and halves of a character.
CONTROL_CHARACTERS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def new_console(**options: Any) -> Console:
    return Console(markup=False, emoji=False, highlight=False, **options)


def safe(text: str) -> str:
    """The text with no key in it, and nothing that a terminal would obey."""
    return CONTROL_CHARACTERS.sub(
        lambda found: ascii(found[0])[1:-1], hide_keys(text.replace("\r\n", "\n"))
    )


def cropped(*lines: Text) -> Group:
    """Lines that are cut at the edge of the screen."""
    return Group(Text("\n", no_wrap=True, overflow="ellipsis").join(lines))


def one_line(text: str) -> str:
    return " ".join(safe(text[:600]).split())[:300]


def fold(text: str, most: int = 8) -> list[str]:
    """The first and last lines of a long text."""
    lines = text.rstrip("\n").split("\n")
    if len(lines) > most + 1:
        lines[most - 2 : -2] = [f"... {len(lines) - most} more lines"]
    return [safe(line[:600]).expandtabs(4)[:300] for line in lines]


def signature(name: str, arguments: Json) -> str:
    """A call as it would look in Python, with the path first."""
    keys = sorted(arguments, key=lambda key: key != "path")
    return one_line(f"{name}({', '.join(f'{key}={arguments[key]!r}' for key in keys)})")


def weight(value: object) -> int:
    """Bytes on the wire."""
    return len(
        json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
    )


def size(length: int) -> str:
    return f"{length} B" if length < 1000 else f"{length / 1000:,.1f} KB"


def short(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def need_terminal(what: str) -> None:
    if not at_terminal():
        raise AgentError(f"{what} needs a terminal. Run it without a pipe or a redirection.")


def confirm(question: str) -> bool:
    return typed_answer(f"{question} [y/N] ") in ("y", "yes")


def typed_answer(question: str) -> str:
    """With nobody to ask, the answer is empty."""
    try:
        return input(safe(question)).strip().lower() if at_terminal() else ""
    except EOFError:
        return ""
