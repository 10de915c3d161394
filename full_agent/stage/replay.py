"""Keeping a replay to what was recorded. The loop is real, and would not know where to stop."""

from dataclasses import dataclass, field, replace

from full_agent.events import AgentError, Event, Reply, Request, ToolCall
from full_agent.stage.script import Playback, Result, lay_out
from full_agent.tools import Tool

STOPPED = "The recorded turn stopped here."


@dataclass
class Replay:
    playback: Playback
    results: list[Result] = field(default_factory=list)  # Of this reply's calls, as yet unplayed.

    def watch(self, event: Event) -> None:
        match event:
            case Request() if not self.playback.steps:
                raise AgentError(STOPPED)
            case Reply() if self.playback.step:
                self.results = list(self.playback.step.results)
            case ToolCall() if not self.results:
                raise AgentError(STOPPED)
            case ToolCall():
                self.result = self.results.pop(0)

    def as_recorded(self, tool: Tool) -> Tool:
        """A failure, a denial or a listing came from things that a recording does not hold."""

        def function(**arguments: object) -> object:
            if self.result.is_error:
                raise ValueError(self.result.content)
            if self.result.changes is None and tool.name != "list_files":
                return tool.function(**arguments)
            lay_out(self.playback.workspace, self.result.changes or {})
            return self.result.content

        return replace(tool, function=function, check=None)  # The chat has made its checks.
