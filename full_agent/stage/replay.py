"""Keeping a replay to what was recorded. The loop is real, and would not know where to stop."""

from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path

from full_agent.events import AgentError, Nested, News, Reply, Request, ToolCall
from full_agent.recording.read import Result
from full_agent.safety.text_files import contents
from full_agent.stage.script import Playback, lay_out
from full_agent.tools import Tool, file_tools


@dataclass
class Replay:
    playback: Playback
    results: list[Result] = field(default_factory=list)  # Of this reply's calls, as yet unplayed.

    def watch(self, event: News) -> None:
        match event:
            case Request() if not self.playback.steps:
                raise self.stop()
            case Reply() if self.playback.step:
                self.results = list(self.playback.step.results)
            case ToolCall() if not self.results:
                raise self.stop()
            case ToolCall():
                self.call, self.result = event, self.results.pop(0)

    def stop(self) -> AgentError:
        return AgentError(f"The recorded turn stopped here. {self.playback.turn.error}")

    def tools(self) -> list[Tool]:
        """The tools that the chat had. Only our own read_file and write_file ever really run."""
        schemas = [tool.schema() for tool in file_tools(self.playback.workspace)]
        return [
            Tool(s["name"], s["description"], s["input_schema"], self.function, runs_agent=True)
            for s in self.playback.scene.schemas or schemas
        ]

    def function(self, /, **_: object) -> Generator[Nested, None, str]:
        workspace, result = self.playback.workspace, self.result
        yield from map(Nested, result.nested)
        lay_out(workspace, result.changes or {}, self.put)
        if result.is_error:  # What caused a failure or a denial is not in the recording.
            raise ValueError(result.content)
        match self.call.input if result.changes is None else None:  # Ours, under whichever name.
            case {"path": path, "content": content}:
                return workspace.save(path, content)  # An old chat may have made a folder "~".
            case {"path": path} if self.call.name == "read_file":
                return workspace.read_file(path)
        return result.content

    def put(self, file: Path, data: bytes) -> None:
        self.playback.workspace.put(file, contents(file), data)
