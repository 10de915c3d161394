"""One stage's run of an agent, in a copy of its own, and what came of it."""

import re
import shutil
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from full_agent.events import Json, Reply
from full_agent.safety.history import blocks
from full_agent.stage.copies.project import Copy
from full_agent.stage.own_agent.habits import Habits, results_in
from full_agent.stage.own_agent.scripted_chat import MAX_REQUESTS, Script, ScriptedChat

NOTHING = "A request. Read a line from standard input, and send it as a user message."
NO_REQUEST = (
    "A request to ANTHROPIC_BASE_URL, but none came. Is the API's URL written into your code? Or "
    "does it miss a setting? We pass on no key or URL of yours."
)
ELSEWHERE = " We run your agent in a copy of its project. Its tools must work in a folder of that."
NO_NOTES = " A project may have no AGENTS.md, and no skills."
WANTED = {
    "read": "A tool that reads a file.",
    "write": "A tool that writes a file.",
    "edit": "A tool edit_file(path, old, new). For another name, use --tool edit=NAME.",
    "search": "A tool search(pattern). For another name, use --tool search=NAME.",
    "run": "A tool run_command(command). For another name, use --tool run=NAME.",
    "delegate": "A tool delegate(task). For another name, use --tool delegate=NAME.",
}


class Failed(Exception):
    """The message says what was expected of the agent."""


class Flaw(Failed):
    """A failure that is no reason to stop: the later stages can still be judged."""


class Skipped(Exception):
    """The stage can't be set up for this agent, or on this machine. The message says why."""


class NotYet(Failed):
    """The agent has made no mistake. It has yet to be given what the stage is about."""


class NoTool(NotYet):
    """The agent lacks a tool that the stage needs."""


def expect(condition: object, expected: str, otherwise: type[Failed] = Failed) -> None:
    if not condition:
        raise otherwise(expected)


@dataclass
class Trial:
    habits: Habits
    copy: Copy
    cancelled: threading.Event
    alone: bool  # No other stage runs, so there is time to start the agent once more.

    def __post_init__(self) -> None:
        self.tools = self.habits.tools
        self.advice: list[str] = []
        self.workspace = self.copy.folder / (self.habits.place or "workspace")
        self.workspace.mkdir(parents=True, exist_ok=True)
        self.last = self.habits.chat  # The last chat that this stage has to show.

    @property
    def requests(self) -> list[Json]:
        return self.last.requests

    def put(self, path: str, content: str) -> Path:
        file = self.workspace / path
        if not file.resolve().is_relative_to(self.copy.folder.parent):  # As into node_modules.
            raise Skipped(f"{path} would be written through a link of yours")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode())
        return file

    def prefer(self, condition: object, otherwise: str) -> None:
        """For what a good agent does, though a stage passes without it."""
        if not condition:
            self.advice.append(otherwise)

    def remove_own_notes(self) -> None:
        """The learner's AGENTS.md and skills. We follow no link, so only the copy changes."""
        for folder in {self.copy.folder, self.workspace}:
            skills = folder / "skills"
            found = [file.parent for file in skills.glob("*/SKILL.md")]
            for entry in [folder / "AGENTS.md", *([skills] if skills.is_symlink() else found)]:
                if entry.is_symlink() or entry.is_file():
                    entry.unlink()
                elif entry.exists():
                    shutil.rmtree(entry)

    def need(self, *roles: str) -> None:
        for role in roles:
            expect(self.tools.can(role), WANTED[role], NoTool)
        self.expect_it_works_in_the_copy()

    def expect_it_works_in_the_copy(self) -> None:
        """We name no path to an agent that may be working among the user's own files."""
        hint = "" if self.last.status else ELSEWHERE
        expect(self.habits.place, f"A read or a listing that shows our files.{hint}")

    def look(self, name: str) -> Json:
        """A call whose result holds `name`, if the file of that name holds it too."""
        if "list" in self.tools.roles:
            return self.tools.roles["list"].call(".")
        if "read" in self.tools.roles:
            return self.read(name)
        raise NoTool("A tool that reads or lists files.")

    def read(self, path: str) -> Json:
        return self.tools.roles["read"].call(path)

    def chat(
        self,
        prompts: list[str],
        script: Script,
        answers: Iterable[str] | None = None,
        causes: dict[str, str] | None = None,
    ) -> None:
        """Type these lines, and answer each request from the script.

        If a request is refused with words that are a key of `causes`, the failure has that key's
        value as its message. A stage often knows the cause better than the stand-in does.
        """
        first = self.habits.chat
        self.last = ScriptedChat(first.timeout, first.piped, self.cancelled)
        self.last.run(self.copy, prompts, script, answers)
        refusal = str(self.last.refused.refusal) if self.last.refused else ""
        for words, cause in (causes or {}).items():
            expect(words not in refusal, cause)
        self.expect_a_sound_chat()

    def expect_a_sound_chat(self) -> None:
        if self.last.refused:
            raise Failed(
                f"A request that the API accepts. It would say: {self.last.refused.refusal}"
            )
        if self.last.stuck:
            raise Failed(f"A request, or a wait for input. {self.last.stuck}")
        has_printed = self.last.output.replace(self.last.prompts[0], "").strip()
        hint = NO_NOTES if re.search(r"AGENTS\.md|\bskills\b", self.last.output) else ""
        expect(self.requests or not self.last.status, f"A request, before it ends.{hint}")
        expect(self.requests or has_printed, NOTHING, NotYet)
        expect(self.requests, NO_REQUEST)
        expect(
            len(self.requests) <= MAX_REQUESTS, f"At most {MAX_REQUESTS} requests, but more came."
        )

    def results_for(self, *calls: Json) -> list[Json]:
        """The tool_result that came back for each of these calls."""
        results = {b["tool_use_id"]: b for request in self.requests for b in results_in(request)}
        made = [call.id for r in self.last.replies if isinstance(r, Reply) for call in r.calls]
        for call in calls:
            expect(call["id"] in made, f"More requests. We had yet to call {call['name']}.")
            expect(
                call["id"] in results,
                f"Another request, which answers the call of {call['name']} with a "
                f'tool_result block whose tool_use_id is "{call["id"]}".',
            )
        return [results[call["id"]] for call in calls]


def blocks_in(request: Json, role: str = "user") -> list[Json]:
    return [*blocks(message) for message in request["messages"] if message["role"] == role]
