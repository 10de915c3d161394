"""What outlives a reload of the page. There is one user: whoever has the token."""

import secrets
from argparse import Namespace
from dataclasses import dataclass, field

from full_agent.lessons.fix.web.job import Form, Job
from full_agent.lessons.lab import Lab


@dataclass
class State:
    lab: Lab
    flags: Namespace
    key_in_shell: bool
    token: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    form: Form = field(default_factory=Form)  # The last bug, which a new tab offers again.
    job: Job | None = None  # The last run, which a new tab shows.


current: State  # Streamlit runs the page afresh at each click, so it is kept here.
