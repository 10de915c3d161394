"""What we find out about an agent once, in a short chat that writes nothing."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from full_agent.events import AgentError, Json, Reply
from full_agent.safety.history import blocks
from full_agent.stage.api.stand_in import scripted
from full_agent.stage.copies.project import Project
from full_agent.stage.own_agent.runner import TIMEOUT
from full_agent.stage.own_agent.scripted_chat import ScriptedChat
from full_agent.stage.own_agent.tools import Toolbox, find_tools


@dataclass
class Habits:
    project: Project
    chat: ScriptedChat  # The one in which we found out. It also knows whether input is piped.
    tools: Toolbox = field(default_factory=Toolbox)
    place: str | None = None  # The folder of the copy in which a tool was seen to work.

    def need_place(self) -> None:
        if not self.place:
            raise AgentError(
                "We ask your agent for no write, since no read or listing has shown that it works "
                "inside our copy of its project. To see why, use: full-agent grade"
            )


def find_habits(project: Project, corrections: list[str], timeout: float = TIMEOUT) -> Habits:
    habits = first_chat(project, corrections, timeout)
    if not habits.place or habits.place == ".":
        return habits
    emptied = replace(project, emptied=habits.place)
    if any((project.root / habits.place).glob("[!.]*")):  # These may be its own source.
        again = look_around(emptied, corrections, ScriptedChat(timeout, habits.chat.piped))
        return again if again.place == habits.place else habits
    return replace(habits, project=emptied)


def first_chat(project: Project, corrections: list[str], timeout: float) -> Habits:
    """We try a terminal, and then a pipe, since the agent may read all of its input first."""

    @functools.cache
    def with_pipe() -> Habits:
        return look_around(project, corrections, ScriptedChat(timeout, piped=True))

    def pipe_works() -> bool:
        return bool(with_pipe().chat.bodies)

    habits = look_around(project, corrections, ScriptedChat(timeout, gives_up=pipe_works))
    return with_pipe() if not habits.chat.bodies and pipe_works() else habits


def look_around(project: Project, corrections: list[str], chat: ScriptedChat) -> Habits:
    """Each folder gets a mark with its number, and a result shows which one the tools see."""
    habits = Habits(project, chat)
    places: list[str | None] = []

    def script() -> Iterator[Reply]:  # It starts at the first request, once the agent is set up.
        habits.tools = find_tools(chat.requests[0].get("tools") or [], corrections)
        for number, (folder, _, _) in enumerate(copy.folder.parent.walk()):
            is_inside = folder.is_relative_to(copy.folder)  # A listing may start above the copy.
            places.append(folder.relative_to(copy.folder).as_posix() if is_inside else None)
            (folder / f"0-mark-{number}-of-ours.txt").touch()
            (folder / "our-mark.txt").write_text(f"0-mark-{number}-of-ours")
        for role, path in (("list", "."), ("read", "our-mark.txt")):
            if role in habits.tools.roles:
                yield scripted(habits.tools.roles[role].call(path))

    with project.copy() as copy:
        (copy.folder / "workspace").mkdir(exist_ok=True)
        chat.run(copy, ["What is in the workspace?"], script())
    results = [*results_in(body) for body in chat.bodies]
    if numbers := re.findall(r"0-mark-(\d+)-of-ours", str(results)):
        habits.place = places[min(map(int, numbers))]  # A listing may show those below it too.
    return habits


def results_in(request: Json) -> list[Json]:
    content = (*blocks(message) for message in request["messages"])
    return [block for block in content if block["type"] == "tool_result"]
