"""A recording as a scene. The loop is real, but no tool runs: each gives its recorded result."""

from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path

from full_agent.console.views import innermost
from full_agent.events import (
    AgentError,
    Change,
    Closed,
    End,
    Json,
    Nested,
    News,
    Reply,
    Request,
    ToolCall,
    ToolResult,
)
from full_agent.recording import File, Prompt, TurnOver
from full_agent.recording.lines import settings_of
from full_agent.recording.read import need_full_agent, read, tools_in
from full_agent.safety.text_files import contents
from full_agent.stage.api.stand_in import timed_for_watching
from full_agent.stage.script import Exchange, Playback, Result, Scene, Turn, lay_out
from full_agent.tools import Tool


def as_scene(file: Path) -> Scene:
    warnings: list[str] = []
    log = read(file, warnings.append)
    need_full_agent(log, file)
    scene = Scene(recorded=True, recording=file, note=" ".join(warnings))
    history: list[Json] = []
    for entry in log:
        match entry:
            case Prompt():
                scene.turns.append(turn := Turn(entry))
                result = Result()  # Of the call that is under way.
            case Request(body) if not turn.settings:
                turn.settings = settings_of(body)
            case Reply(message):
                is_typed = turn.prompt.source == "volunteer"  # Nobody wants to wait for that again.
                turn.exchanges.append(Exchange(timed_for_watching(message) if is_typed else entry))
            case File(name, data) if turn.exchanges:
                turn.exchanges[-1].files.setdefault(name, data)
            case Change(name=name, after=after):
                result.changes[name] = after
            case Nested(event):
                result.nested.append(event)
            case ToolResult() if turn.exchanges:
                result.content = entry.content
                result.is_error = entry.is_error
                turn.exchanges[-1].results.append(result)
                result = Result()
            case End("max_steps"):
                turn.error = "It had reached --max-steps."
            case Closed(error):
                turn.error = error
            case TurnOver():
                turn.end = entry
                turn.error = "The user had stopped it." if entry.stopped else turn.error
                turn.was_dropped = entry.stopped and entry.history == history
                history = entry.history
    return scene


@dataclass
class Replay:
    """Keeps the loop to what was recorded. It would not know where to stop."""

    playback: Playback
    results: list[Result] = field(default_factory=list)  # Of this reply's calls, as yet unplayed.

    def watch(self, event: News) -> None:
        match event:
            case Request() if not self.playback.coming:
                raise self.stop()
            case Reply() if self.playback.last:
                self.results = list(self.playback.last.results)
            case ToolCall() if not self.results:
                raise self.stop()
            case ToolCall():
                self.result = self.results.pop(0)
            case End() if self.playback.turn.was_dropped:  # Or a /compact would use its summary.
                raise self.stop()

    def stop(self) -> AgentError:
        return AgentError(f"The recorded turn stopped here. {self.playback.turn.error}")

    def tools(self, turn: Turn) -> list[Tool]:
        schemas = tools_in(turn.settings)
        return [Tool(**schema, function=self.function, runs_agent=True) for schema in schemas]

    def function(self, /, **_: object) -> Generator[Nested, None, str]:
        for event in self.result.nested:
            yield Nested(event)
            if isinstance(request := innermost(event), Request):
                request.note_sent()  # For a replay that is itself recorded.
        lay_out(self.playback.workspace, self.result.changes, self.put)
        if self.result.is_error:
            raise ValueError(self.result.content)
        return self.result.content

    def put(self, file: Path, data: bytes) -> None:
        self.playback.workspace.put(file, contents(file), data)
