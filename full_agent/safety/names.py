"""Two slips that a model makes in a path, each with an error that it can learn from."""

import json
import unicodedata
from pathlib import Path

HOME_NAMES = ["~", "$HOME"]


def refuse_home_name(file: Path) -> None:
    """Whoever tried to remove such a folder would type `rm -r ~`, and lose their home folder."""
    for part in (file, *file.parents):
        if part.name in HOME_NAMES and not part.exists():
            raise ValueError(
                f"{part.name} is not the home folder here, and we create nothing of that name. "
                "You can write only in the workspace: use a path relative to it."
            )


def suggest_look_alike(root: Path, file: Path) -> None:
    """A Mac puts a narrow space in a screenshot's name, and Claude types an ordinary one."""
    if file.exists():
        return
    real = root
    for name in file.relative_to(root).parts:
        if real.is_symlink() or not real.is_dir():  # A link may lead out of the workspace.
            return
        alike = (other for other in real.iterdir() if looks(other.name) == looks(name))
        real = real / name if (real / name).exists() else next(alike, real / name)
    if real.exists():
        path = real.relative_to(root).as_posix()
        raise ValueError(
            f'There is no such file, but "{path}" looks the same. '
            f"Use that name, whose odd characters are spelled out here: {json.dumps(path)}"
        )


def looks(name: str) -> str:
    """The same for two names that a reader could not tell apart."""
    spaced = " ".join(unicodedata.normalize("NFKC", name).split())
    return "".join(filter(str.isprintable, spaced))
