"""Follows a loop's events, and so knows its history without a look inside the agent."""

from dataclasses import dataclass, field

from full_agent.events import Json, Reply, Request, ToolCall, ToolResult
from full_agent.safety.history import Progress, repair, tool_result, usable_blocks


@dataclass
class Follower:
    messages: list[Json] = field(default_factory=list)  # The last request's, and then its reply.
    progress: Progress = field(default_factory=Progress)

    def watch(self, event: object) -> None:
        match event:
            case Request(body):
                self.messages = body["messages"]
            case Reply():
                reply = {"role": "assistant", "content": usable_blocks(event)}
                self.messages = [*self.messages, reply]
                self.progress.note(event)
            case ToolCall():
                self.progress.note_start()
            case ToolResult(call, content, is_error):
                self.progress.results.append(tool_result(call.id, content, is_error))

    def repaired(self) -> list[Json]:
        """The history that our loop would be left with, if its turn stopped here."""
        messages = list(self.messages)
        repair(messages, self.progress)
        return messages
