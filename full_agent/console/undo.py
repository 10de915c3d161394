"""Undo: each turn keeps the bytes that its writes replaced."""

import contextlib
from dataclasses import dataclass, field

from full_agent.events import Change, News
from full_agent.safety import drafts
from full_agent.safety.text_files import contents


@dataclass
class Journal:
    turns: list[list[Change]] = field(default_factory=list)  # The writes of each.

    def start_turn(self) -> None:
        self.turns.append([])

    def watch(self, news: News) -> None:
        if isinstance(news, Change) and news.after != news.before:
            self.turns[-1].append(news)

    def undo(self) -> list[str]:
        """Take back the last turn's writes, and say what became of each file."""
        writes = self.turns[-1]
        report: dict[str, str] = {}
        while writes:  # One at a time: if a write fails here, /undo can be tried again.
            report[writes[-1].name] = take_back(writes[-1]).format(writes[-1].name)
            writes.pop()
        self.turns.pop()
        return list(report.values())


def take_back(write: Change) -> str:
    if write.file.resolve() != write.file or contents(write.file) != write.after:
        return "Kept {} as it is: it has changed since."
    if write.before is not None:
        drafts.replace(write.file, write.before)
        return "Put back {}."
    write.file.unlink()
    for folder in write.new_folders:
        with contextlib.suppress(OSError):  # A folder with something else in it stays.
            folder.rmdir()
    return "Removed {}."
