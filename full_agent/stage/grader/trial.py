"""One stage's run of an agent, in a folder of its own, and what came of it."""

import threading
from collections.abc import Iterable
from pathlib import Path

from full_agent.events import Json
from full_agent.safety.history import blocks
from full_agent.stage.own_agent.habits import Habits, results_in
from full_agent.stage.own_agent.scripted_chat import MAX_REQUESTS, Script, ScriptedChat

NOTHING = (
    "A request, but your agent ended without sending one. Read a line from standard input, and "
    "send it as a user message."
)
NO_REQUEST = (
    "A request to ANTHROPIC_BASE_URL, but none came. Is the API's URL written into your code? Or "
    "does it miss a setting? We load no .env, and the only key that we set is ANTHROPIC_API_KEY."
)
VERBS = {"read": "reads a file", "write": "writes a file"}


class Failed(Exception):
    """The message says what was expected of the agent."""


class Flaw(Failed):
    """A failure that is no reason to stop: the later stages can still be judged."""


class Skipped(Exception):
    """The stage can't be set up for this agent, or on this machine. The message says why."""


class NoTool(Skipped):
    """The agent lacks a tool that the stage needs."""


def expect(condition: object, expected: str) -> None:
    if not condition:
        raise Failed(expected)


class Trial:
    def __init__(self, habits: Habits, top: Path, cancelled: threading.Event) -> None:
        """The agent starts in a folder below `top`, so that even ".." is still ours."""
        self.habits, self.tools, self.cancelled = habits, habits.tools, cancelled
        self.folder = top / "project"
        self.workspace = self.folder / (habits.place or "workspace")
        self.workspace.mkdir(parents=True)
        self.last = habits.chat  # The last chat that this stage has to show.

    @property
    def requests(self) -> list[Json]:
        return self.last.requests

    def put(self, path: str, content: str) -> Path:
        file = self.workspace / path
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content.encode())
        return file

    def need(self, *roles: str) -> None:
        """We name no path to an agent that may be working among the user's own files."""
        for role in roles:
            if not self.tools.can(role):
                raise NoTool(f"it has no tool that {VERBS[role]}")
        if not self.habits.place:
            raise Skipped("we can't tell in which folder it works")

    def look(self, name: str) -> Json:
        """A call whose result holds `name`, if the file of that name holds it too."""
        if "list" in self.tools.roles:
            return self.tools.roles["list"].call(".")
        if "read" in self.tools.roles:
            return self.read(name)
        raise NoTool("it has no tool that reads or lists files")

    def read(self, path: str) -> Json:
        return self.tools.roles["read"].call(path)

    def chat(
        self, prompts: list[str], script: Script, answers: Iterable[str] | None = None
    ) -> None:
        """Type these lines, and answer each request from the script."""
        first = self.habits.chat
        self.last = ScriptedChat(
            first.command, self.folder, first.timeout, first.piped, self.cancelled
        )
        self.last.run(prompts, script, answers)
        self.expect_a_sound_chat()

    def expect_a_sound_chat(self) -> None:
        if self.last.refused:
            raise Failed(
                f"A request that the API accepts. It would say: {self.last.refused.refusal}"
            )
        if self.last.stuck:
            raise Failed(f"A request, or a wait for input. {self.last.stuck}")
        has_printed = self.last.output.replace(self.last.prompts[0], "").strip()
        expect(self.requests, NO_REQUEST if has_printed else NOTHING)
        expect(
            len(self.requests) <= MAX_REQUESTS, f"At most {MAX_REQUESTS} requests, but more came."
        )

    def results_for(self, *calls: Json) -> list[Json]:
        """The tool_result that came back for each of these calls."""
        results = {b["tool_use_id"]: b for request in self.requests for b in results_in(request)}
        for call in calls:
            expect(
                call["id"] in results,
                f"Another request, which answers the call of {call['name']} with a "
                f'tool_result block whose tool_use_id is "{call["id"]}".',
            )
        return [results[call["id"]] for call in calls]


def blocks_in(request: Json, role: str = "user") -> list[Json]:
    return [
        b for message in request["messages"] if message["role"] == role for b in blocks(message)
    ]
