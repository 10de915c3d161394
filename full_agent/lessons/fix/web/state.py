"""What outlives a reload of the page. There is one user: whoever has the token."""

import secrets
from dataclasses import dataclass, field

from full_agent.lessons.fix.web.job import Job
from full_agent.lessons.lab import Lab

Upload = tuple[str, bytes]  # A file's name and content.


@dataclass
class Form:
    pasted: str = ""
    problem: str = ""
    search: bool = False
    code: Upload | None = None
    tests: Upload | None = None


@dataclass
class State:
    lab: Lab
    max_steps: int
    timeout: float
    key_in_shell: bool
    token: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    form: Form = field(default_factory=Form)
    job: Job | None = None


current: State  # Streamlit runs the page afresh at each click, so it is kept here.
