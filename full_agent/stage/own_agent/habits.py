"""What we find out about an agent once, in a short chat that writes nothing."""

import functools
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from full_agent.events import Json, Reply
from full_agent.safety.history import blocks
from full_agent.stage.api.settings import load_sdk_types
from full_agent.stage.api.stand_in import scripted
from full_agent.stage.own_agent.runner import TIMEOUT
from full_agent.stage.own_agent.scripted_chat import ScriptedChat
from full_agent.stage.own_agent.tools import Toolbox, find_tools

MARKS = {".": "in-the-current-folder", "workspace": "in-the-workspace"}


@dataclass
class Habits:
    chat: ScriptedChat  # The one in which we found out. It also knows whether input is piped.
    tools: Toolbox
    place: str | None  # Where its tools work: ".", "workspace", or None if we could not tell.
    answered: bool  # Whether a tool's result came back at all.


def find_habits(command: list[str], corrections: list[str], timeout: float = TIMEOUT) -> Habits:
    threading.Thread(target=load_sdk_types, daemon=True).start()  # While the agent starts.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as top:
        folder = Path(top, "project").resolve()
        for place, mark in MARKS.items():
            (folder / place).mkdir()
            (folder / place / mark).touch()
            (folder / place / "notes.txt").write_text(mark)
        chat = first_chat(command, folder, corrections, timeout)
    bodies = [*chat.requests, *([chat.refused.body] if chat.refused else [])]
    results = [*results_in(body) for body in bodies]
    found = next((place for place, mark in MARKS.items() if mark in str(results)), None)
    return Habits(chat, tools_in(chat, corrections), found, bool(results))


def first_chat(
    command: list[str], folder: Path, corrections: list[str], timeout: float
) -> ScriptedChat:
    """On a terminal. If that brings no request, the agent may read all of its input first."""

    @functools.cache
    def with_pipe() -> ScriptedChat:
        return look_around(ScriptedChat(command, folder, timeout, piped=True), corrections)

    def pipe_works() -> bool:
        return bool(with_pipe().requests or with_pipe().refused)

    chat = look_around(ScriptedChat(command, folder, timeout, gives_up=pipe_works), corrections)
    return with_pipe() if not (chat.requests or chat.refused) and pipe_works() else chat


def look_around(chat: ScriptedChat, corrections: list[str]) -> ScriptedChat:
    def script() -> Iterator[Reply]:
        roles = tools_in(chat, corrections).roles
        for role, path in (("list", "."), ("read", "notes.txt")):
            if role in roles:
                yield scripted(roles[role].call(path))

    chat.run(["What is in the workspace?"], script())
    return chat


def tools_in(chat: ScriptedChat, corrections: list[str]) -> Toolbox:
    if not chat.requests:
        return Toolbox()
    return find_tools(chat.requests[0].get("tools") or [], corrections)


def results_in(request: Json) -> list[Json]:
    content = (*blocks(message) for message in request["messages"])
    return [block for block in content if block["type"] == "tool_result"]
