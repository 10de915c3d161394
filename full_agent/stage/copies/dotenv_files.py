"""The .env files of a copy. They keep the user's settings, and nothing that leads out of it."""

import io
import os
import re
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from full_agent.safety.text_files import decode
from full_agent.stage.api.stand_in import DUMMY_KEY, SECRET_NAME
from full_agent.stage.copies import Paths

SERVER_NAME = re.compile(r"(?i)(URL|URI|HOST|ENDPOINT|PROXY|DSN|HEADERS|BASE)(_|$)")
URL_OR_KEY = re.compile(r"://|\bsk-[\w-]{8}|[A-Za-z0-9]{32}")


def write_all(originals: list[Path], paths: Paths, ours: dict[str, str]) -> dict[str, str]:
    """Returns what load_dotenv would load. We turn that off, since it can reach a real file."""
    texts = {paths.copy / ".env": ""}  # A search for one that goes upwards ends here.
    for file in originals:
        texts[paths.copy / file.relative_to(paths.real)] = harmless_lines(file, paths, ours)
    loaded: dict[str, str] = {}
    for file, text in texts.items():
        file.write_text(text + "".join(f"{name}={ours[name]}\n" for name in ours), newline="\n")
        if file.name == ".env":
            values = dotenv_values(stream=io.StringIO(text), interpolate=False)
            loaded = {name: value or "" for name, value in values.items()} | loaded
    return loaded


def harmless_lines(file: Path, paths: Paths, ours: dict[str, str]) -> str:
    """Comments are left out too, since an old key often lives on in one."""
    lines = []
    for setting in parse_stream(io.StringIO(decode(file.read_bytes()), newline=None)):
        name, value = setting.key, setting.value
        if name is None or value is None or name in ours or "\0" in setting.original.string:
            continue
        line = without_comment(setting.original.string.strip(), value)
        if SECRET_NAME.search(name):
            lines.append(f"{name}={DUMMY_KEY}")  # The agent may refuse to start without one.
        elif not SERVER_NAME.search(name) and is_harmless(paths.in_copy(value), paths.copy):
            lines.append(paths.in_copy(line))
    return "".join(f"{line}\n" for line in lines)


def without_comment(line: str, value: str) -> str:
    return line if "#" in value else line.partition("#")[0].rstrip()


def is_harmless(value: str, copy: Path) -> bool:
    is_expanded = value.startswith(("~", "$", "%"))  # As in ~/notes and $HOME/notes.
    leads_out = not Path(os.path.abspath(copy / value)).is_relative_to(copy)
    return not (is_expanded or leads_out or URL_OR_KEY.search(value.replace(str(copy), "")))
