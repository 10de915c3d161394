"""A scene is prompts, replies, and what each tool should send back. A recording is one too."""

import itertools
from dataclasses import dataclass, field

from full_agent.console.stepping import DENIED
from full_agent.console.text import one_line
from full_agent.console.views import blocks
from full_agent.events import AgentError, Json, Reply
from full_agent.stage.stand_in import scripted, text, tool_use


@dataclass
class Turn:
    prompt: str  # Or /clear, or /undo.
    replies: list[Reply] = field(default_factory=list)
    files: dict[str, bytes | None] = field(default_factory=dict)  # As the turn found them.


@dataclass
class Scene:
    turns: list[Turn] = field(default_factory=list)
    results: dict[str, tuple[str, bool]] = field(default_factory=dict)  # Text and is_error, by id.
    label: str = "scripted"
    recorded: bool = False
    model: str = "the stand-in"
    subfolder: str = "."  # The workspace, within the demo's folder.
    note: str = ""

    def turn(self, prompt: str, *replies: Reply) -> None:
        self.turns.append(Turn(prompt, list(replies)))

    def call(self, name: str, /, *, expect: str, error: bool = False, **arguments: object) -> Json:
        """A tool_use block whose result must hold `expect`."""
        block = tool_use(name, **arguments)
        self.results[block["id"]] = (expect, error)
        return block


@dataclass
class Prompter:
    """Gives the stand-in its lines, and checks what the tools send back."""

    scene: Scene
    replies: list[Reply] = field(default_factory=list)  # What is left of the current turn.
    surprise: str = ""
    denied: bool = False

    def answer(self, request: Json) -> Reply:
        newest = itertools.takewhile(lambda m: m["role"] == "user", reversed(request["messages"]))
        for block in (block for message in newest for block in blocks(message)):
            if block["type"] == "tool_result":
                self.check(block)
        if self.denied:
            return scripted(text("You denied that call. The script has no lines for this."))
        if self.surprise and not self.scene.recorded:
            raise AgentError(self.surprise)
        if not self.replies:
            raise AgentError("The scene has no further reply.")
        return self.replies.pop(0)

    def check(self, result: Json) -> None:
        expected, is_error = self.scene.results.get(result["tool_use_id"], ("", True))
        got = str(result.get("content", ""))
        if expected in got and is_error == bool(result.get("is_error")):
            return
        if got == DENIED:
            self.denied = True
        elif not self.surprise:
            wanted = f"{'an error' if is_error else 'a result'} with {one_line(expected)!r}"
            self.surprise = f"The scene expects {wanted}, but the tool sent {one_line(got)!r}."
