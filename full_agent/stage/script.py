"""A scene is prompts, replies, and what each tool should send back. A recording is one too."""

import itertools
import posixpath
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from full_agent.console.text import one_line
from full_agent.events import AgentError, Event, Json, News, Reply, ToolResult
from full_agent.recording import Prompt, TurnOver
from full_agent.recording.check import is_content
from full_agent.safety.drafts import replace
from full_agent.safety.history import blocks
from full_agent.stage.api.stand_in import scripted, tool_use, with_thinking
from full_agent.workspace import Workspace

MODEL = "the stand-in"
DONT_KNOW = "I don't know. You haven't told me."
Files = dict[str, bytes | None]  # By path. None: there is no such file.


@dataclass
class Result:
    content: str = ""
    is_error: bool = False
    changes: Files = field(default_factory=dict)  # What a recorded call wrote.
    nested: list[Event] = field(default_factory=list)  # What its sub-agent did.


@dataclass
class Exchange:
    """A reply, and what comes of its calls."""

    reply: Reply
    results: list[Result] = field(default_factory=list)
    files: Files = field(default_factory=dict)  # As the calls find them.
    needs: str = ""  # If the request lacks these words, DONT_KNOW is sent in place of the reply.


@dataclass
class Turn:
    prompt: Prompt
    exchanges: list[Exchange] = field(default_factory=list)
    settings: Json = field(default_factory=dict)  # Its recorded model, system prompt and tools.
    error: str = ""  # What ended it, such as a request that the API refused.
    was_dropped: bool = False  # The user stopped it, and the history stayed as it was.
    end: TurnOver = field(default_factory=lambda: TurnOver([], undoable=True))
    note: str = ""  # The step screen shows it in place of the scene's.


@dataclass
class Scene:
    turns: list[Turn] = field(default_factory=list)
    recorded: bool = False
    recording: Path | None = None  # If there is one, an export reads it and plays nothing.
    subfolder: str = "."  # The workspace, within the demo's folder.
    note: str = ""  # Shown before it, and on the step screen.
    afterword: str = ""
    last_file: str = ""  # Shown at its end. By default, the one that was written last.
    toolsets: list[str] = field(default_factory=list)  # As --tools names them.
    own_tools: list[str] = field(default_factory=list)  # Only an agent of the user's has these.
    example: str = ""  # The command that plays it through an agent that has them.
    rule: str = ""  # From its AGENTS.md. The replies follow it, so a request must hold it.
    expected: dict[str, Result] = field(default_factory=dict)  # By the id that `call` gave.
    denials: list[str] = field(default_factory=list)  # The ids of calls that the scene denies.
    own_turns: int | None = None  # An agent of the user's plays only this many turns.
    narrated: bool = False  # The loop's moves are shown in place of requests and responses.

    def label(self, turn: Turn) -> str:
        source = turn.prompt.source
        if not self.recorded:
            return source
        return "replay" if source == "model" else f"replay, {source}"

    def paths(self) -> set[str]:
        """Those that its calls name."""
        exchanges = [*turn.exchanges for turn in self.turns]
        calls = [*exchange.reply.calls for exchange in exchanges]
        return {posixpath.normpath(str(call.input.get("path"))) for call in calls}

    def check_agent(self, is_own: bool, has_tool: Callable[[str], object]) -> None:
        commands = {turn.prompt.command for turn in self.turns[: self.own_turns]}
        if is_own and (self.toolsets or commands & {"/undo", "/compact"}):
            raise AgentError("Only the full agent can play this. Drop --minimal or --agent.")
        for name in self.own_tools:
            if not has_tool(name):
                problem = f'This scene needs a tool "{name}". Add that to your agent, or use ours:'
                raise AgentError(f"{problem}\n  {self.example}")

    def turn(self, prompt: str, *replies: Reply | str | Json, needs: str = "") -> None:
        """Words or a call will do for a reply that holds nothing else."""
        self.turns.append(Turn(Prompt(prompt, "scripted")))
        for given in replies:
            reply = given if isinstance(given, Reply) else scripted(given)
            results = [self.expected[call.id] for call in reply.calls]
            self.turns[-1].exchanges.append(Exchange(with_thinking(reply), results, needs=needs))

    def call(self, name: str, /, *, expect: str, error: bool = False, **arguments: object) -> Json:
        """A tool_use block whose result must hold `expect`."""
        block = tool_use(name, **arguments)
        self.expected[block["id"]] = Result(expect, error)
        return block


@dataclass
class Playback:
    """Gives the stand-in a scene's replies, and checks what the tools send back."""

    scene: Scene
    workspace: Workspace
    coming: list[Exchange] = field(default_factory=list)  # What is left of the current turn.
    last: Exchange | None = None  # The one that was played last in this turn.
    own_agent: bool = False  # A learner's tools may put a refusal or a success in any words.
    turn: Turn = field(default_factory=lambda: Turn(Prompt("")))  # The current one.
    surprise: str = ""
    denied: bool = False

    def turns(self) -> Iterator[Turn]:
        """Each turn in order, for as long as the script holds."""
        for turn in self.scene.turns:
            self.turn = turn
            self.coming = list(turn.exchanges)
            self.last = None
            yield turn
            if self.denied:
                return
            if not self.scene.recorded and (self.surprise or self.coming):
                raise AgentError(self.surprise or "The agent stopped before the scene's end.")

    def watch(self, news: News) -> None:
        if isinstance(news, ToolResult) and news.denied and news.call.id not in self.scene.denials:
            self.denied = True

    def answer(self, request: Json) -> Reply:
        if self.denied:
            return scripted("You denied that call. The script has no lines for this.")
        newest = itertools.takewhile(lambda m: m["role"] == "user", reversed(request["messages"]))
        results = [b for message in newest for b in blocks(message) if b["type"] == "tool_result"]
        if last := self.last:
            for call, result, expected in zip(
                last.reply.calls, results, last.results, strict=False
            ):
                self.check(call.name, result, expected)
            if self.own_agent and len(results) < len(last.results) and not self.surprise:
                self.surprise = "The scene expects a tool_result for each call, and one is missing."
        if self.scene.rule and self.scene.rule not in str(request):
            self.surprise = "This scene needs an agent that sends the workspace's AGENTS.md."
        if not self.coming and self.own_agent and not self.surprise:
            self.surprise = "Your agent sent a request too many. Does the scene use /clear?"
        if self.surprise and self.own_agent and not self.scene.recorded:
            return scripted("The scene stops here.")  # An error might crash that agent.
        if self.surprise and not self.scene.recorded:
            raise AgentError(self.surprise)
        if not self.coming:
            raise AgentError("The scene has no further reply.")
        self.last = self.coming.pop(0)
        lay_out(self.workspace, self.last.files)
        if self.last.needs and self.last.needs not in str(request):
            return with_thinking(scripted(DONT_KNOW))
        return self.last.reply

    def check(self, tool: str, result: Json, expected: Result) -> None:
        got = result_text(result)
        words = expected.content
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
