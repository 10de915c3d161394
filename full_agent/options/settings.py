"""Settings come from a flag, else the shell, else .env in the current folder.

That folder may be a stranger's, so its .env is trusted with little.
"""

import io
import os
from pathlib import Path

from dotenv import dotenv_values

from full_agent.claude import connect
from full_agent.events import AgentError
from full_agent.safety.advice import KEYS
from full_agent.safety.text_files import decode
from full_agent.workspace import Workspace

URL = "ANTHROPIC_BASE_URL"
SETTINGS = [*KEYS, URL, "AGENT_MODEL", "AGENT_WORKSPACE"]


def open_settings(workspace: str | None) -> Workspace:
    """Load the settings, and stop at once if they hold no credential."""
    opened = load_settings(workspace)
    if not has_key():
        connect()  # Only the SDK knows of the other kinds of credential.
    return opened


def load_settings(workspace: str | None = None, asks_for_key: bool = False) -> Workspace:
    """Add our settings from .env to the environment, where the SDK looks. Open the workspace."""
    for name in SETTINGS:
        if not os.getenv(name):
            os.environ.pop(name, None)  # The SDK would take an empty URL at its word.
    saved = read_dotenv()
    added = {name: saved[name] for name in saved if name not in os.environ}
    if has_key():
        added = {name: added[name] for name in added if name not in KEYS}
    chosen = workspace or os.getenv("AGENT_WORKSPACE")
    folder = chosen or added.get("AGENT_WORKSPACE", "workspace")
    if URL in added:
        # With no key in .env, the SDK would find one of yours: a profile on disk, say.
        key_is_its_own = added.keys() & KEYS or (asks_for_key and not has_key())
        if not key_is_its_own:
            raise AgentError(
                f"Only .env names {URL}, and no credential from outside .env is sent there. "
                f"Set ANTHROPIC_API_KEY and {URL} in one place: both in .env, or both in the shell."
            )
        if not chosen and leaves_current_folder(folder):
            raise AgentError(
                f"Only .env names {URL}, and the workspace leads outside this folder. "
                "If that server may read those files, name them with --workspace."
            )
        forget_the_shells_settings()
    os.environ.update(added)
    return open_workspace(folder)


def forget_the_shells_settings() -> None:
    """A server that only .env names gets nothing else of yours, such as custom headers."""
    for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
        del os.environ[name]


def parse_dotenv(text: str) -> dict[str, str | None]:
    """Without interpolation, ${NAME} can't copy a secret out of the shell."""
    return dotenv_values(stream=io.StringIO(text, newline=None), interpolate=False)


def read_dotenv() -> dict[str, str]:
    file = Path(".env")
    saved = parse_dotenv(decode(file.read_bytes()) if file.is_file() else "")
    ours = {name: value for name in SETTINGS if (value := saved.get(name))}
    if {"\0", "\ufffd"} & set("".join(ours.values())):
        raise AgentError("A setting in .env is not UTF-8 or UTF-16 text. Save the file as UTF-8.")
    return ours


def has_key() -> bool:
    return any(os.getenv(name) for name in KEYS)


def leaves_current_folder(folder: str) -> bool:
    return not Path(os.path.expanduser(folder)).resolve().is_relative_to(Path.cwd())


def open_workspace(folder: str | Path) -> Workspace:
    try:
        return Workspace(folder)
    except OSError as error:
        problem = f"Can't use {folder} as the workspace: {error.strerror}."
        raise AgentError(f"{problem} Name another folder with --workspace.") from error
