"""The change as a patch that `git apply` takes, byte for byte."""

import difflib
import io
import os
from pathlib import Path

from full_agent.lessons.lab import copies


def patch(original: Path, result: Path) -> bytes:
    """It has no "diff --git" lines, so git takes its paths from the current folder, not the top."""
    parts = []
    for name in copies.changed(original, result):
        old, new = original / name, result / name
        before = io.BytesIO(old.read_bytes() if old.exists() else b"").readlines()
        after = io.BytesIO(new.read_bytes()).readlines()
        # The tab ends a name that has spaces in it.
        source = os.fsencode(f"a/{name}\t" if old.exists() else "/dev/null")
        target = os.fsencode(f"b/{name}\t")
        for line in difflib.diff_bytes(difflib.unified_diff, before, after, source, target):
            parts.append(
                line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
            )
    return b"".join(parts)
