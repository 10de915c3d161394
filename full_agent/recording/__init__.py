"""A chat as a file, one JSON object a line. See docs/recordings.md.

Its entries are the agent's events and these three, which tell of the chat around it.
"""

import re
from dataclasses import dataclass, field

from full_agent.events import Json, News


@dataclass(frozen=True)
class Prompt:
    """A turn starts with this line, which may be a /command."""

    text: str
    source: str = "model"  # Who writes the replies. Or "scripted", or "volunteer".
    own_agent: bool = False  # Not the full agent, but one that we see only through its requests.
    rebuilt: bool = False  # The file lacked this turn's requests, so we have worked them out.
    kept: list[str] = field(default_factory=list)  # The changed files that an /undo left alone.

    @property
    def command(self) -> str:
        """Such as "/compact", without the words after it. For a prompt, nothing."""
        if self.own_agent and self.text != "/clear":  # Of our commands, it may know only that one.
            return ""
        found = re.fullmatch("(/clear|/undo|/cost|/resume)|(/compact)( .*)?", self.text)
        return (found[1] or found[2]) if found else ""


@dataclass(frozen=True)
class File:
    """This file is as a tool found it, or as /undo left it. None: there is no such file."""

    name: str
    data: bytes | None


@dataclass(frozen=True)
class TurnOver:
    history: list[Json]  # As the turn left it.
    stopped: bool = False  # By the user.
    undoable: bool = False  # Whether the next /undo would take this turn back.


Entry = Prompt | News | File | TurnOver
