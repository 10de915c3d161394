"""Each test run gets a copy of the original, with the changes and no trace of other runs."""

import contextlib
import tempfile
from pathlib import Path

from full_agent.lessons.lab import copies

Files = dict[str, bytes]


class CleanCopy:
    """Copying a large project takes seconds, so a copy that no test has touched is used again."""

    def __init__(self, original: Path, scratch: "tempfile.TemporaryDirectory[str]") -> None:
        self.original, self.scratch = original, scratch
        self.folder = Path(scratch.name).resolve() / "work"  # Always the same: an id may hold it.
        self.changes: Files = {}
        self.fingerprint: object = None

    def with_changes(self, changes: Files) -> Path:
        if not (self.changes.keys() <= changes.keys() and self.is_untouched()):
            self.discard()
            copies.copy(self.original, self.folder)
        write_files(self.folder, changes)
        self.changes, self.fingerprint = changes, copies.fingerprint(self.folder)
        return self.folder

    def is_untouched(self) -> bool:
        with contextlib.suppress(OSError):  # A test may have locked us out of a folder.
            return copies.fingerprint(self.folder) == self.fingerprint
        return False

    def discard(self) -> None:
        """A TemporaryDirectory removes even what a test has made read-only."""
        with tempfile.TemporaryDirectory(dir=self.scratch.name, ignore_cleanup_errors=True) as old:
            if self.folder.exists():
                self.folder.rename(Path(old, "work"))


def write_files(folder: Path, changes: Files) -> None:
    for name, data in changes.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data or b"\n")  # A patch can't hold an empty file.
