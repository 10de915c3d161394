"""A scene is prompts, replies, and what each tool should send back. A recording is one too."""

import itertools
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from full_agent.console.text import one_line
from full_agent.events import AgentError, Json, News, Reply, ToolResult
from full_agent.loop import SYSTEM
from full_agent.recording.read import Files, Result, Step, Turn, as_turns
from full_agent.safety.drafts import replace
from full_agent.safety.history import blocks
from full_agent.stage.api.rules import is_content
from full_agent.stage.api.stand_in import (
    scripted,
    text,
    timed_for_watching,
    tool_use,
    with_thinking,
)
from full_agent.workspace import Workspace


@dataclass
class Scene:
    turns: list[Turn] = field(default_factory=list)
    source: str = "scripted"  # Who wrote the replies. Or "model", or "volunteer".
    recorded: bool = False
    model: str = "the stand-in"
    subfolder: str = "."  # The workspace, within the demo's folder.
    note: str = ""  # Shown before it.
    afterword: str = ""
    toolsets: list[str] = field(default_factory=list)  # As --tools names them.
    own_tool: str = ""  # One that it needs, and that only an agent of the user's can have.
    system: str = SYSTEM
    schemas: list[Json] = field(default_factory=list)  # Of the tools that a recorded chat had.
    expected: dict[str, Result] = field(default_factory=dict)  # By the id that `call` gave.

    @property
    def label(self) -> str:
        if not self.recorded:
            return self.source
        return "replay" if self.source == "model" else f"replay, {self.source}"

    @property
    def most_steps(self) -> int:
        return max(len(turn.steps) for turn in self.turns)

    def need_own_tool(self, offered: list[Json]) -> None:
        if self.own_tool and self.own_tool not in [tool["name"] for tool in offered]:
            raise AgentError(
                f"This scene needs an agent with a tool {self.own_tool}. "
                "Play it with: full-agent demo tests --agent docs/steps/7_tests.py"
            )

    def turn(self, prompt: str, *replies: Reply) -> None:
        self.turns.append(Turn(prompt))
        for reply in replies:
            results = [self.expected[call.id] for call in reply.calls]
            self.turns[-1].steps.append(Step(with_thinking(reply), results))

    def call(self, name: str, /, *, expect: str, error: bool = False, **arguments: object) -> Json:
        """A tool_use block whose result must hold `expect`."""
        block = tool_use(name, **arguments)
        self.expected[block["id"]] = Result(expect, error)
        return block


def as_scene(lines: list[Json]) -> Scene:
    """A recording's lines."""
    header = lines[0]
    scene = Scene(as_turns(lines[1:]), header["source"], recorded=True, model=header["model"])
    scene.system, scene.schemas = header.get("system", scene.system), header.get("tools", [])
    if scene.source == "volunteer":  # Nobody wants to wait for the typing again.
        for step in (*turn.steps for turn in scene.turns):
            step.reply = timed_for_watching(step.reply.message)
    return scene


@dataclass
class Playback:
    """Gives the stand-in a scene's replies, and checks what the tools send back."""

    scene: Scene
    workspace: Workspace
    steps: list[Step] = field(default_factory=list)  # What is left of the current turn.
    step: Step | None = None  # The last one that was played in this turn.
    own_agent: bool = False  # A learner's tools may put a refusal or a success in any words.
    turn: Turn = field(default_factory=lambda: Turn(""))  # The current one.
    surprise: str = ""
    denied: bool = False

    def turns(self) -> Iterator[Turn]:
        """Each turn in order, for as long as the script holds."""
        for turn in self.scene.turns:
            self.turn, self.steps, self.step = turn, list(turn.steps), None
            yield turn
            if self.denied:
                return
            if not self.scene.recorded and (self.surprise or self.steps):
                raise AgentError(self.surprise or "The agent stopped before the scene's end.")

    def watch(self, news: News) -> None:
        if isinstance(news, ToolResult) and news.denied:
            self.denied = True

    def answer(self, request: Json) -> Reply:
        if self.denied:
            return scripted(text("You denied that call. The script has no lines for this."))
        newest = itertools.takewhile(lambda m: m["role"] == "user", reversed(request["messages"]))
        results = [b for message in newest for b in blocks(message) if b["type"] == "tool_result"]
        if step := self.step:
            for call, result, expected in zip(
                step.reply.calls, results, step.results, strict=False
            ):
                self.check(call.name, result, expected)
        if not self.steps and self.own_agent and not self.surprise:
            self.surprise = "Your agent sent a request too many. Does the scene use /clear?"
        if self.surprise and self.own_agent and not self.scene.recorded:
            return scripted(text("The scene stops here."))  # An error might crash that agent.
        if self.surprise and not self.scene.recorded:
            raise AgentError(self.surprise)
        if not self.steps:
            raise AgentError("The scene has no further reply.")
        self.step = self.steps.pop(0)
        lay_out(self.workspace, self.step.files)
        return self.step.reply

    def check(self, tool: str, result: Json, expected: Result) -> None:
        got, words = result_text(result), expected.content
        if self.own_agent and (expected.is_error or tool == "write_file"):
            words = ""
        lines = words.split("\n") if self.own_agent else [words]  # It may number them.
        if expected.is_error != bool(result.get("is_error")):
            wanted = 'a result with "is_error": true' if expected.is_error else "no error"
            self.note_surprise(wanted, got)
        elif not all(line in got for line in lines):
            self.note_surprise(f"a result with {one_line(words)!r}", got)

    def note_surprise(self, wanted: str, got: str) -> None:
        if not self.surprise:
            self.surprise = f"The scene expects {wanted}, but the tool sent {one_line(got)!r}."


def result_text(result: Json) -> str:
    content = result.get("content", "")
    if not is_content(content):  # A learner's mistake, which the stand-in is about to name.
        return str(content)
    return "".join(str(block.get("text", "")) for block in blocks({"content": content}))


def lay_out(
    workspace: Workspace, files: Files, write: Callable[[Path, bytes], None] = replace
) -> None:
    for path, data in files.items():
        try:
            file = workspace.resolve(path)
            make_room(workspace.root, file)
            if data is None:
                file.unlink(missing_ok=True)
            else:
                write(file, data)
        except (OSError, ValueError) as error:
            problem = f"The recording's file {one_line(path)} can't be laid out. {error}"
            raise AgentError(problem) from error


def make_room(root: Path, file: Path) -> None:
    """During the chat, a file may have become a folder, or a folder a file."""
    if file == root:
        raise ValueError("It is the workspace itself.")
    if file.is_dir():
        shutil.rmtree(file)
    for folder in file.parents:
        if folder.is_file():
            folder.unlink()
