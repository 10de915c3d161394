"""Keeping the folder in which a copied agent works the same as a real workspace.

A link would not do, since an agent whose wall follows links would then refuse every path.
"""

import contextlib
import os
import shutil
import stat
from dataclasses import dataclass, field
from pathlib import Path

from full_agent.safety.drafts import replace
from full_agent.stage import copies
from full_agent.workspace import Workspace

type Stamps = dict[str, object]  # By name: something that changes whenever that file does.


@dataclass
class Mirror:
    real: Workspace
    copied: Workspace
    wanted: set[str] | None = None  # If given, no other file is brought back.
    real_stamps: Stamps = field(default_factory=dict)
    copied_stamps: Stamps | None = None

    def __post_init__(self) -> None:
        copies.measure(self.real.root)  # This refuses one that is too big.

    def update(self) -> None:
        """Carry each side's changes over. Where both have changed a file, the user's stands."""
        if self.copied_stamps is None:  # What is there at the start is the project's own.
            self.copied_stamps = stamps(self.copied.root)
        by_user = changed_since(self.real_stamps, self.real.root)
        by_agent = changed_since(self.copied_stamps, self.copied.root)
        if not (by_user or by_agent):
            return
        for name in by_agent:
            if name not in by_user and self.may_bring_back(name):
                carry(name, self.copied, self.real)
        for name in by_user:
            carry(name, self.real, self.copied)
        self.real_stamps = stamps(self.real.root)
        self.copied_stamps = stamps(self.copied.root)

    def may_bring_back(self, name: str) -> bool:
        """Not over a file that the copy never had, such as one behind a link to a folder."""
        is_unseen = name not in self.real_stamps and os.path.lexists(self.real.root / name)
        return not is_unseen and (self.wanted is None or name in self.wanted)

    def copy_surroundings(self) -> None:
        """For a scene that tries the wall: the links that lead out, and what they lead to."""
        for entry in self.real.root.parent.iterdir():
            if entry != self.real.root:
                copies.copy(entry, self.copied.root.with_name(entry.name))
        shutil.copytree(self.real.root, self.copied.root, symlinks=True, dirs_exist_ok=True)


def stamps(root: Path) -> Stamps:
    return {
        name: "a folder" if stat.S_ISDIR(info.st_mode) else (info.st_mtime_ns, info.st_size)
        for name, info in copies.walk(root)
    }


def changed_since(old: Stamps, root: Path) -> list[str]:
    """The files in a folder come before it, since it can be removed only when it is empty."""
    new = stamps(root)
    return sorted((name for name in old | new if old.get(name) != new.get(name)), reverse=True)


def carry(name: str, source: Workspace, target: Workspace) -> None:
    with contextlib.suppress(ValueError):  # A link leads out, and the wall refuses it.
        new = source.resolve(name)
        old = target.resolve(name)
        if new.is_file():
            replace(old, new.read_bytes())
            shutil.copymode(new, old)
        elif new.is_dir():
            old.mkdir(parents=True, exist_ok=True)
        elif old.is_file():
            old.unlink()
        elif old.is_dir() and not any(old.iterdir()):
            old.rmdir()
