"""Undo: each turn keeps the bytes that its writes replaced."""

import contextlib
from dataclasses import dataclass, field

from full_agent.events import Change, News
from full_agent.safety import drafts
from full_agent.safety.text_files import contents


@dataclass
class Journal:
    turns: list[list[Change]] = field(default_factory=list)  # The writes of each.
    to_keep: list[str] = field(default_factory=list)  # In a replay: files that were edited by hand.

    def start_turn(self) -> None:
        self.turns.append([])

    def watch(self, news: News) -> None:
        if isinstance(news, Change) and news.after != news.before:
            self.turns[-1].append(news)

    def undo(self) -> tuple[dict[str, str], dict[str, bytes | None]]:
        """Take back the last turn's writes. Returns a line for each file, and what was put back."""
        writes = self.turns[-1]
        report, put_back = {}, {}
        while writes:  # One at a time: if a write fails here, /undo can be tried again.
            write = writes[-1]
            has_changed = write.file.resolve() != write.file or contents(write.file) != write.after
            if has_changed or write.name in self.to_keep:
                report[write.name] = f"Kept {write.name} as it is: it was changed or removed since."
            else:
                report[write.name] = take_back(write)
                put_back[write.name] = write.before
            writes.pop()
        self.turns.pop()
        return report, put_back


def take_back(write: Change) -> str:
    if write.before is not None:
        drafts.replace(write.file, write.before)
        return f"Put back {write.name}."
    write.file.unlink()
    for folder in write.new_folders:
        with contextlib.suppress(OSError):  # A folder with something else in it stays.
            folder.rmdir()
    return f"Removed {write.name}."
