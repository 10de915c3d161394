"""The .env files of a copy. They keep the user's settings, and nothing that leads out of it."""

import json
import logging
import os
import re
from pathlib import Path

from full_agent.options.settings import parse_dotenv
from full_agent.safety.text_files import decode
from full_agent.stage.api.stand_in import DUMMY_KEY, SECRET_NAME
from full_agent.stage.copies.paths import Paths
from full_agent.workspace import is_private

SERVER_NAME = re.compile(r"(?i)(URL|URI|HOST|ENDPOINT|PROXY|DSN|HEADERS)(_|$)")
URL_OR_KEY = re.compile(r"://|\bsk-[\w-]{8}|-----BEGIN|[A-Za-z0-9]{24}")


def is_dotenv(file: Path) -> bool:
    return is_private(file.name) and file.name != ".git" and file.is_file()


def write_all(originals: list[Path], paths: Paths, ours: dict[str, str]) -> dict[str, str]:
    """Returns what load_dotenv would load. We turn that off, since it can reach a real file."""
    # There is always one at the top, so that a search in the folders above finds no real one.
    files: dict[Path, dict[str, str]] = {paths.copy / ".env": {}}
    for file in originals:
        files[paths.copy / file.relative_to(paths.real)] = harmless_settings(file, paths)
    loaded: dict[str, str] = {}
    for file, settings in files.items():
        lines = [f"{name}={quoted(value)}\n" for name, value in (settings | ours).items()]
        file.write_bytes("".join(lines).encode())
        if file.name == ".env":
            loaded = settings | loaded
    return loaded


def harmless_settings(file: Path, paths: Paths) -> dict[str, str]:
    logging.getLogger("dotenv").setLevel(logging.ERROR)  # An .envrc has lines of shell code too.
    text = decode(file.read_bytes()).replace("\0", "")
    settings = {}
    for name, value in parse_dotenv(text).items():
        moved = paths.in_copy(value or "")
        is_token_limit = "TOKEN" in name.upper() and re.fullmatch(r"\d{1,7}", moved)
        if moved and SECRET_NAME.search(name) and not is_token_limit:
            settings[name] = DUMMY_KEY  # The agent may refuse to start without one.
        elif not SERVER_NAME.search(name) and is_harmless(moved, paths.copy):
            settings[name] = moved
    return settings


def quoted(value: str) -> str:
    """We quote only where we must, since an agent that parses .env itself may know no quotes."""
    return json.dumps(value, ensure_ascii=False) if re.search(r"[#'\"\n]", value) else value


def is_harmless(value: str, copy: Path) -> bool:
    is_expanded = value.startswith(("~", "$", "%"))  # As in ~/notes and $HOME/notes.
    leads_out = not Path(os.path.abspath(copy / value)).is_relative_to(copy)
    return not (is_expanded or leads_out or URL_OR_KEY.search(value.replace(str(copy), "")))
