"""What `codemode` works on: an issue, and a clone of its repository."""

import json
import os
import re
import subprocess
import urllib.request
from pathlib import Path

from full_agent.events import AgentError


def issue(title: str | None, body: str | None, url: str | None) -> str:
    if bool(title) == bool(url):
        raise AgentError("Give the task as --issue-title and --issue-body, or as --issue-url.")
    if url:
        parts = re.match(r"https://github\.com/([\w.-]+/[\w.-]+/issues/\d+)", url)
        if not parts:
            raise AgentError("--issue-url looks like https://github.com/OWNER/NAME/issues/NUMBER.")
        api = os.getenv("GITHUB_API_URL") or "https://api.github.com"
        try:
            with urllib.request.urlopen(f"{api}/repos/{parts[1]}", timeout=20) as response:
                fetched = json.load(response)
            return f"{fetched['title']}\n\n{fetched['body'] or ''}".strip()
        except (OSError, ValueError, KeyError) as error:
            problem = f"Could not fetch the issue ({error})."
            raise AgentError(f"{problem} Pass --issue-title and --issue-body instead.") from error
    return f"{title}\n\n{body or ''}".strip()


def clone(repo: str, target: Path) -> None:
    if re.fullmatch(r"[\w-]+/[\w.-]+", repo) and not Path(repo).exists():
        repo = f"https://github.com/{repo}"
    # The reflog would name the remote, and a remote's URL may hold a token.
    options = ["--no-checkout", "--no-hardlinks", "--config=core.logAllRefUpdates=false"]
    git("clone", "--quiet", "--origin=origin", *options, "--", repo, target)
    git("-C", target, "remote", "remove", "origin")


def check_out(clone: Path) -> None:
    git("-C", clone, "reset", "--quiet", "--hard")
    refuse_inner_repository(clone)


def git(*words: str | Path) -> None:
    try:
        environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
        subprocess.run(["git", *words], env=environment, capture_output=True, check=True)
    except FileNotFoundError:
        raise AgentError("--repo needs git. Install it, and try again.") from None
    except subprocess.CalledProcessError as error:
        said = error.stderr.decode(errors="replace").strip()
        raise AgentError(f"Could not clone: {said}\nCheck --repo.") from error


def refuse_inner_repository(clone: Path) -> None:
    """A repository can hold a bare one, whose settings a git server would obey."""
    for parent, folders, files in os.walk(clone):
        folders[:] = [name for name in folders if name != ".git"]
        names = {name.lower() for name in folders + files}
        if "head" in names and names & {"objects", "commondir"}:
            place = os.path.relpath(parent, clone)
            raise AgentError(
                f"{place} is a git repository inside this one. Use a --repo without it."
            )
