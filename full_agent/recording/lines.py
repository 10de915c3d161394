"""An entry as lines of JSON, and back. A line holds only what the lines before it do not."""

import functools
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from full_agent.events import (
    Change,
    Closed,
    End,
    Event,
    Json,
    Nested,
    Read,
    Reply,
    Request,
    ToolCall,
    ToolResult,
)
from full_agent.recording import Entry, File, Prompt, TurnOver
from full_agent.recording.check import ENCODINGS, is_history, is_reply
from full_agent.safety.history import equal_start
from full_agent.safety.text_files import decode, encode, encoding_of

KEPT = ["model", "content", "stop_reason", "stop_details", "usage"]  # Of a reply.


class Writer:
    def __init__(self) -> None:
        self.settings: Json = {}  # Of the last request.
        self.history: list[Json] = []
        self.files: dict[str, bytes | None] = {}

    @functools.cached_property
    def nested(self) -> Writer:
        """A sub-agent has settings and a history of its own."""
        return Writer()

    def lines(self, entry: Entry) -> Iterator[Json]:
        match entry:
            case Prompt():
                yield {"type": "prompt"} | asdict(entry)
            case Request(body, again):
                settings = settings_of(body)
                new = {} if settings == self.settings else {"settings": settings}
                self.settings = settings
                yield {"type": "request", "again": again} | new | self.change_to(body["messages"])
            case Reply(message, first_token, seconds):
                times = {"first_token": round(first_token, 3), "seconds": round(seconds, 3)}
                yield {"type": "reply", "message": {key: message.get(key) for key in KEPT}} | times
            case ToolCall(id):
                yield {"type": "call", "id": id}
            case ToolResult(call, content, is_error):
                yield {"type": "result", "id": call.id, "content": content, "is_error": is_error}
            case End(reason):
                yield {"type": "end", "reason": reason}
            case Nested(event):
                yield from ({"type": "nested", "line": line} for line in self.nested.lines(event))
            case Closed(error) if error:
                yield {"type": "error", "text": error}
            case File(name, data) if name not in self.files or self.files[name] != data:
                yield self.file_line("file", name, data)
            case Read(name, data):
                if data is not None:
                    yield from self.lines(File(name, data))
                yield {"type": "read", "path": name, "whole": data is not None}
            case Change(name=name):
                yield from self.lines(File(name, entry.before))
                yield self.file_line("change", name, entry.after)
            case TurnOver(history, stopped, undoable):
                line = {"type": "history", "stopped": stopped, "undoable": undoable}
                yield line | self.change_to(history)

    def change_to(self, history: list[Json]) -> Json:
        keep = equal_start(self.history, history)
        self.history = list(history)
        return {"keep": keep, "add": history[keep:]}

    def file_line(self, kind: str, name: str, data: bytes | None) -> Json:
        self.files[name] = data
        text = None if data is None else decode(data)
        return {"type": kind, "path": name, "text": text, "encoding": encoding_of(data or b"")}


class Reader:
    """The file may be a stranger's. A line that makes no sense raises ValueError or KeyError."""

    def __init__(self) -> None:
        self.settings: Json = {}
        self.history: list[Json] = []
        self.files: dict[str, bytes | None] = {}
        self.calls: dict[str, ToolCall] = {}

    @functools.cached_property
    def nested(self) -> Reader:
        return Reader()

    def entry(self, line: Json) -> Entry:
        match line:
            case {"type": "prompt", "text": str(text), "source": str(source)} if text.strip():
                kept = [str(name) for name in line.get("kept", [])]
                return Prompt(text, source, bool(line["own_agent"]), bool(line["rebuilt"]), kept)
            case {"type": "error", "text": str(text)}:
                return Closed(text)
            case {"type": "file", "path": str(name)}:
                self.files[name] = data_in(line)
                return File(name, self.files[name])
            case {"type": "read", "path": str(name), "whole": bool(whole)}:
                return Read(name, self.files[name] if whole else None)
            case {"type": "change", "path": str(name), "text": str()}:
                before = self.files[name]
                after = data_in(line) or b""
                self.files[name] = after
                return Change(Path(name), name, before, after, [])
            case {"type": "history", "stopped": bool(stopped), "undoable": bool(undoable)}:
                return TurnOver(self.changed_history(line), stopped, undoable)
        return self.event(line)

    def event(self, line: Json) -> Event:
        match line:
            case {"type": "request", "again": str(again)}:
                self.settings = dict(line.get("settings", self.settings))
                return Request(self.settings | {"messages": self.changed_history(line)}, again)
            case {"type": "reply"}:
                reply = as_reply(line)
                self.calls |= {call.id: call for call in reply.calls}
                return reply
            case {"type": "call"}:
                return self.calls[line["id"]]
            case {"type": "result", "content": str(content), "is_error": bool(is_error)}:
                return ToolResult(self.calls[line["id"]], content, is_error)
            case {"type": "end", "reason": str(reason)}:
                return End(reason)
            case {"type": "nested"}:
                return Nested(self.nested.event(line["line"]))
        raise ValueError(line)

    def changed_history(self, line: Json) -> list[Json]:
        keep = line["keep"]
        add = line["add"]
        if not (0 <= keep <= len(self.history) and is_history(add)):
            raise ValueError(line)
        self.history = [*self.history[:keep], *add]
        return self.history


def settings_of(body: Json) -> Json:
    return {name: value for name, value in body.items() if name != "messages"}


def as_reply(line: Json) -> Reply:
    if not is_reply(line):
        raise ValueError(line)
    return Reply(line["message"], line["first_token"], line["seconds"])


def data_in(line: Json) -> bytes | None:
    if line["encoding"] not in ENCODINGS:
        raise ValueError(line)
    return None if line["text"] is None else encode(line["text"], line["encoding"])
