"""Running minimal_agent.py, or a learner's agent, unchanged against the stand-in."""

import contextlib
import importlib.util
import io
import os
import runpy
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from full_agent.events import AgentError
from full_agent.stage.api.stand_in import StandIn
from full_agent.toolsets import own_traceback
from full_agent.workspace import Workspace


class ScriptedInput(io.TextIOBase):
    """Standard input that plays the person at the keyboard."""

    def __init__(self, prompts: Iterator[str]) -> None:
        self.prompts = prompts
        self.problem: AgentError | None = None

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        try:
            return next(self.prompts) + "\n"
        except AgentError as problem:
            self.problem = problem
        except StopIteration:
            pass
        return ""


def find(name: str | None) -> Path:
    """The learner's file, or else the minimal agent that we ship."""
    shipped = importlib.util.find_spec("minimal_agent")
    file = Path(name or (shipped and shipped.origin) or "minimal_agent.py")
    if not file.is_file():
        raise AgentError(f"There is no file {file}. Name your agent's Python file.")
    return file.resolve()


@contextlib.contextmanager
def beside(workspace: Path) -> Iterator[None]:
    """Work in a folder that has no .env, and in which this one is ./workspace."""
    if workspace.name == "workspace" and not workspace.with_name(".env").exists():
        with contextlib.chdir(workspace.parent):
            yield
        return
    with tempfile.TemporaryDirectory() as empty, contextlib.chdir(empty):
        with contextlib.suppress(OSError):  # Where links are forbidden, AGENT_WORKSPACE must do.
            Path("workspace").symlink_to(workspace, target_is_directory=True)
        yield


def run(
    agent: Path, stand_in: StandIn, workspace: Workspace, prompts: Iterator[str] | None = None
) -> None:
    """Without `prompts`, the agent reads the real keyboard."""
    settings = stand_in.environment() | {"AGENT_WORKSPACE": str(workspace.root)}
    typed = ScriptedInput(prompts or iter([]))
    with (
        beside(workspace.root),
        patch.dict(os.environ, settings, clear=True),
        patch.object(sys, "stdin", typed if prompts else sys.stdin),
        patch.object(sys, "argv", [str(agent)]),
    ):
        try:
            runpy.run_path(str(agent), run_name="__main__")
        except Exception as error:  # A learner's bug: show their lines, and none of ours.
            raise AgentError(f"{agent.name} failed:\n{own_traceback(error)}") from error
    if typed.problem:
        raise typed.problem
