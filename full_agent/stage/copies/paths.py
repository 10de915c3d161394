"""A full path into the project means the copy: in a command, in a setting and in a script."""

import contextlib
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from full_agent.stage import copies

PATH_END = r"(?![\w.-])"
MAX_SOURCE_BYTES = 100_000


@dataclass(frozen=True)
class Paths:
    real: Path
    copy: Path
    left_out: list[Path]  # A path to one of these still leads to the real one.

    @cached_property
    def spellings(self) -> list[str]:
        """The ways in which a user may write the real folder's path, such as ~/my-agent."""
        found = [str(self.real)]
        typed = Path(os.getenv("PWD", ""))  # The user may have come here through a link.
        if typed.is_absolute() and typed.resolve() == self.real:
            found.append(str(typed))
        if Path.home() in self.real.parents:
            below = self.real.relative_to(Path.home()).as_posix()
            found += [f"{home}/{below}" for home in ("~", "$HOME", "${HOME}")]
        return found

    def in_copy(self, text: str) -> str:
        def moved(found: re.Match[str]) -> str:
            rest = text[found.end() :]
            names = (os.sep + str(entry.relative_to(self.real)) for entry in self.left_out)
            stays = any(re.match(re.escape(name) + PATH_END, rest) for name in names)
            return found[0] if stays else str(self.copy)

        any_spelling = "|".join(map(re.escape, self.spellings))
        return re.sub(rf"(?<![\w./\\])({any_spelling}){PATH_END}", moved, text)

    def change_in_files(self) -> None:
        """A run.sh may start with `cd ~/my-agent`, and then read the real .env."""
        if len(self.real.parts) <= 2:  # In a file, "/app" may well be the path of a URL.
            return
        for name, info in copies.files(self.copy).items():
            if info.st_size <= MAX_SOURCE_BYTES:
                with contextlib.suppress(UnicodeError):
                    text = (self.copy / name).read_bytes().decode()
                    if any(spelling in text for spelling in self.spellings):
                        (self.copy / name).write_bytes(self.in_copy(text).encode())
