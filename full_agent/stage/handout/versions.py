"""A file on the page. It shows only text that was sent, or that the console showed."""

from dataclasses import dataclass

from full_agent.console.diff import changed_lines
from full_agent.console.views import file_text, short_diff


@dataclass
class Version:
    path: str
    state: str  # Such as "new", or "changed outside the chat".
    before: bytes | None
    after: bytes | None  # None: the file is gone.
    was_drawn: bool = False  # Whether the console has shown this change as a diff.

    def text(self, sent: set[str]) -> str | None:
        """`sent` holds the text of each result that was sent, and of each argument of a call."""
        return file_text(self.after) if was_sent(self.after, sent) else None

    def diff(self, sent: set[str]) -> list[str]:
        if self.text(sent) is not None and self.before is None:
            return []
        if was_sent(self.before, sent) and was_sent(self.after, sent):
            return changed_lines(file_text(self.before), file_text(self.after))
        return short_diff(self.before, self.after) if self.was_drawn else []


def was_sent(data: bytes | None, sent: set[str]) -> bool:
    return data is not None and file_text(data) in sent
