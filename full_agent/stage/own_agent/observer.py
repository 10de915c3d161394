"""Someone else's agent as events: its requests, our replies, and the files that its calls name."""

import contextlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from full_agent.events import (
    Change,
    Closed,
    End,
    Event,
    Read,
    Reply,
    Request,
    ToolCall,
    ToolResult,
)
from full_agent.recording import Prompt, TurnOver
from full_agent.recording.write import Recorder
from full_agent.safety import text_files
from full_agent.safety.history import with_content
from full_agent.stage.api.inbox import Arrival
from full_agent.stage.api.signatures import signed
from full_agent.stage.own_agent.habits import results_in
from full_agent.stage.own_agent.tools import PATH
from full_agent.stage.script import Files, result_text
from full_agent.workspace import Workspace


@dataclass
class Observer:
    workspace: Workspace
    recorder: Recorder
    pause: Callable[[Event], object] = lambda event: None
    typed: str = ""  # Since its last request.
    calls: list[ToolCall] = field(default_factory=list)  # Of our last reply.
    before: Files = field(default_factory=dict)  # The files that those name, before they ran.
    end: End | None = None  # If that reply had no calls.

    def note_line(self, line: str) -> None:
        self.typed = line.strip()
        if self.typed == "/clear":  # It sends no request, so we record it now.
            self.start_turn()
            self.recorder.add(TurnOver([]))

    def start_turn(self) -> None:
        text = self.typed or "(Nothing was typed.)"
        self.recorder.add(Prompt(text, self.recorder.source, own_agent=True))
        self.typed = ""

    def note_request(self, arrival: Arrival) -> None:
        """A typed line starts a turn, unless results follow it: then it was a "y" or the like."""
        results = {str(result.get("tool_use_id")): result for result in results_in(arrival.body)}
        answered = [call for call in self.calls if call.id in results]
        if (self.typed and not answered) or not self.recorder.log.prompt:
            self.start_turn()
        for call in answered:
            if call is not self.calls[0]:  # `note_reply` has recorded the first.
                self.recorder.add(call)
            self.note_files(call)
            result = results[call.id]
            self.tell(ToolResult(call, result_text(result), bool(result.get("is_error"))))
        self.typed = ""
        self.calls = []
        self.end = None
        self.recorder.add(Request(arrival.body))  # It has gone out, whatever the pause brings.
        self.pause(Request(arrival.body))
        if arrival.refusal:
            self.recorder.add(Closed(arrival.complaint))

    def note_reply(self, arrival: Arrival, reply: Reply) -> None:
        self.tell(with_content(reply, signed(reply.message["content"], arrival.body)))
        self.calls = reply.calls
        self.end = None if self.calls else End(reply.stop_reason)
        self.before = {}
        for call in self.calls:
            self.before |= self.files_of(call)
        for call in self.calls[:1]:  # Once it has the reply, the agent runs all of them.
            self.tell(call)

    def end_turn(self) -> None:
        if self.end:
            self.tell(self.end)
        self.end = None

    def tell(self, event: Event) -> None:
        self.recorder.watch(event)
        self.pause(event)

    def note_files(self, call: ToolCall) -> None:
        for name, after in self.files_of(call).items():
            before = self.before.get(name)
            self.before[name] = after
            if after is not None and after != before:
                self.recorder.watch(Change(self.workspace.root / name, name, before, after, []))
            elif after is not None:
                self.recorder.watch(Read(name, after))

    def files_of(self, call: ToolCall) -> Files:
        files: Files = {}
        for key, path in call.input.items():
            if re.search(PATH, key.lower()):
                with contextlib.suppress(OSError, ValueError):  # It is outside, or not there yet.
                    file = self.workspace.resolve(str(path))
                    most = self.workspace.max_bytes
                    files[self.workspace.name(str(path))] = text_files.read(file, str(path), most)
        return files
