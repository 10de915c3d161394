"""The change as a patch that `git apply` takes, byte for byte."""

import io
import os
from pathlib import Path

from full_agent.console.diff import hunks
from full_agent.lessons.lab import copies


def patch(original: Path, result: Path) -> bytes:
    """It has no "diff --git" lines, so git takes its paths from the current folder, not the top."""
    parts = []
    for name in copies.changed(original, result):
        old, new = original / name, result / name
        source = f"a/{name}\t" if old.exists() else "/dev/null"  # A tab ends a name with spaces.
        parts.append(os.fsencode(f"--- {source}\n+++ b/{name}\t\n"))
        parts += [ended(line).encode("latin-1") for line in hunks(lines(old), lines(new), 3)]
    return b"".join(parts)


def lines(file: Path) -> list[str]:
    """In Latin-1 each byte is one character, so none is changed on the way back."""
    data = file.read_bytes() if file.exists() else b""
    return [line.decode("latin-1") for line in io.BytesIO(data)]


def ended(line: str) -> str:
    if line.startswith("@@"):
        return f"{line}\n"
    return line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
