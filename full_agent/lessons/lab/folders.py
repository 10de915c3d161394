"""Each run of a lesson gets a new folder in the workspace. This is what may lie in it."""

import itertools
import time
from pathlib import Path

from full_agent.console.budget import Budget
from full_agent.events import AgentError
from full_agent.lessons.lab import Lab
from full_agent.safety.text_files import contents
from full_agent.stage import copies

# With these, git ignores a run, and pytest takes it for a virtual environment and stays out.
# Otherwise the user's own pytest would collect the copies of their tests.
MARKERS = {
    ".gitignore": "*\n",
    "pyvenv.cfg": "# No environment: a Glassloop run.\n",
    "bin/activate": "",
}


class Folders:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.original = root / "original"  # The user's code, as it was.
        self.work = root / "work"  # Where the model works.
        self.result = root / "result"
        self.repo = root / "repo"  # codemode's clone.
        self.last_run = root / "last-run"  # What debug's script left behind.
        self.cache = root / "cache"
        self.home = Path()  # The user's folder that `original` stands for.
        self.outside: dict[str, Path] = {}  # What was copied into it from elsewhere, by name.

    def edits(self) -> copies.Files:
        changed = copies.changed(self.original, self.result)
        return {name: (self.result / name).read_bytes() for name in changed}

    def users_file(self, name: str) -> Path:
        first, _, rest = name.partition("/")
        return self.outside.get(first, self.home / first) / rest


def start_run(lab: Lab, lesson: str, name: str | None = None) -> Folders:
    """A run has a folder and a budget of its own."""
    lab.watchers.budget = Budget(lab.max_cost, lab.ask)
    is_package = (lab.root / "__init__.py").exists()  # Then it is the user's code.
    runs = lab.root.with_name(f"{lab.root.name}-runs") if is_package else lab.root
    root = runs / (name or new_run_name(runs, lesson))
    root.mkdir(parents=True)
    for marker, text in MARKERS.items():
        (root / marker).parent.mkdir(exist_ok=True)
        (root / marker).write_bytes(text.encode())
    return Folders(root)


def is_run(folder: Path) -> bool:
    return contents(folder / "pyvenv.cfg") == MARKERS["pyvenv.cfg"].encode()


def deliver_run(root: Path, output: str | Path | None) -> None:
    """Copy a whole run's folder out. There, git and pytest should see it."""
    copies.deliver(root, output)
    if output:
        for marker in MARKERS:
            Path(output, marker).unlink()
        Path(output, "bin").rmdir()


def new_run_name(workspace: Path, lesson: str) -> str:
    first = f"{lesson}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = itertools.chain([first], (f"{first}-{number}" for number in itertools.count(2)))
    return next(name for name in names if not (workspace / name).exists())


def start_with_copy(lab: Lab, lesson: str, path: Path, within: str = "") -> Folders:
    """Start a run with a copy of the user's file or folder, at original/`within`."""
    if Path.home().resolve().is_relative_to(path.resolve()):
        raise AgentError("That would show the model your home folder. Move the code to its own.")
    lab.display.say(f"The model can read a copy of {path.absolute()}", "dim")
    folders = start_run(lab, lesson)
    source = path.resolve() if path.is_dir() else path
    folders.home = (source.parent if within else source).resolve()
    copies.copy(source, folders.original / within)
    return folders
