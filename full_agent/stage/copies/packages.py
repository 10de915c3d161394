"""Giving a copy the project's installed packages, in folders that an installer may change.

One link to all of node_modules or .venv would not do: `npm ci` would empty the real folder
through it, and `uv sync` would make the real environment import the project from the copy.
"""

import os
import shutil
from pathlib import Path

from full_agent.stage.copies.paths import Paths

SCRIPTS = "Scripts" if os.name == "nt" else "bin"
MAX_SCRIPT_BYTES = 1_000_000  # A bigger one is a program such as ruff, which no agent needs.


def link_all(paths: Paths) -> None:
    for real in paths.left_out:
        new = paths.copy / real.relative_to(paths.real)
        if real.name == "node_modules" and real.is_dir():
            link_node_modules(real, new, paths)
        elif is_python_environment(real):
            link_python_environment(real, new, paths)
    above = (folder / "node_modules" for folder in paths.real.parents)  # Node looks there too.
    if real_above := next(filter(os.path.isdir, above), None):
        link_node_modules(real_above, paths.copy.with_name("node_modules"), paths)


def link_node_modules(real: Path, new: Path, paths: Paths) -> None:
    new.mkdir()
    target = paths.in_copy(os.path.realpath(real))
    for entry in list(os.scandir(real)):
        if entry.name.startswith("@") or entry.name == ".bin":
            link_node_modules(real / entry.name, new / entry.name, paths)
        elif entry.name.startswith("."):
            continue  # These are caches, which get written to.
        elif entry.is_dir(follow_symlinks=False):  # Thousands are, so we spare each a `link`.
            os.symlink(f"{target}/{entry.name}", new / entry.name, target_is_directory=True)
        else:
            link(real / entry.name, new / entry.name, paths)


def link_python_environment(real: Path, new: Path, paths: Paths) -> None:
    """The real Python, with a site-packages of its own that adds the real one."""
    (new / SCRIPTS).mkdir(parents=True)
    for file in [real / "pyvenv.cfg", *(real / SCRIPTS).glob("*")]:
        if file.is_symlink() or (file.is_file() and file.stat().st_size < MAX_SCRIPT_BYTES):
            link(file, new / file.relative_to(real), paths)
    for packages in [*real.glob("lib/*/site-packages"), *real.glob("Lib/site-packages")]:
        (own := new / packages.relative_to(real)).mkdir(parents=True)
        (own / "real.pth").write_text(f"import site; site.addsitedir({str(packages)!a})\n")


def link(real: Path, new: Path, paths: Paths) -> None:
    """A plain file is copied, since a write to its link would reach the real one."""
    if real.is_symlink() or real.is_dir():
        new.symlink_to(paths.in_copy(os.path.realpath(real)), target_is_directory=real.is_dir())
    else:
        shutil.copy(real, new)


def is_python_environment(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg")


def python_in(root: Path) -> str | None:
    """The Python of the project's own environment, if it has one."""
    folders = filter(is_python_environment, [root / ".venv", root / "venv"])
    return next((shutil.which("python", path=folder / SCRIPTS) for folder in folders), None)


def python_settings(copy: Path, shell: dict[str, str]) -> dict[str, str]:
    """An editable install imports the real project, so the copy must come first on the path."""
    tops = [top for top, _, files in copy.walk() if {"pyproject.toml", "setup.py"} & {*files}]
    first = [str(top / "src" if (top / "src").is_dir() else top) for top in tops]
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, [shell.get("PYTHONPATH"), *first])),
        "PYTHONDONTWRITEBYTECODE": "1",  # It would land among the real packages.
        "UV_NO_SYNC": "1",
    }
