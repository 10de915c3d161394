"""Recording is writing the events down."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from full_agent.console.display import Display
from full_agent.console.text import short
from full_agent.events import (
    AgentError,
    Change,
    Json,
    Nested,
    News,
    Read,
    Reply,
    Request,
    ToolCall,
    ToolResult,
)
from full_agent.loop import Agent
from full_agent.recording.check import FORMAT, VERSION
from full_agent.recording.contents import what_it_holds
from full_agent.recording.read import as_turns
from full_agent.safety.advice import hide_keys
from full_agent.safety.ctrl_c import held_back
from full_agent.safety.drafts import replace
from full_agent.safety.text_files import contents, decode, encoding_of
from full_agent.workspace import Workspace

KEPT = ["model", "content", "stop_reason", "stop_details", "usage"]  # Of a reply.


class Recorder:
    """Listens to a chat from the start, so that /save has all of it."""

    def __init__(
        self,
        agent: Agent,
        workspace: Workspace,
        display: Display,
        file: str | Path | None = None,
        earlier: Sequence[Json] = (),
    ) -> None:
        """`earlier` holds the lines of a recording that the chat has resumed."""
        self.agent, self.workspace, self.display = agent, workspace, display
        self.folder = Path.cwd()  # A tool may yet change the current folder.
        self.file = self.folder / file if file else None
        self.known: dict[str, bytes | None] = {}  # Each file as a replay would have it by now.
        self.changes: list[Change] = []  # Made by the current call.
        self.read: dict[str, None] = {}  # The files that it has read, in order.
        old_header, *lines = earlier or [{"source": "model"}]
        self.lines: list[Json] = [header(agent, display.label, old_header), *lines]
        self.size = self.write_all(self.file) if self.file else 0  # Of the file, as we left it.
        self.failed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.append_to_file("")  # It may have been moved since its last line.
        if self.file:
            self.report(self.file)

    def watch(self, event: News) -> None:
        match event:
            case Change():
                self.changes.append(event)
            case Read(name):
                self.read[name] = None
            case Reply():
                self.add(reply_line(event))
            case ToolCall():
                self.changes, self.read = [], {}
                self.add({"type": "call", "id": event.id})
            case ToolResult():
                self.add_result(event)
            case Nested(Request({"messages": [{"content": str(prompt)}]} as body, again="")):
                tools = [tool for tool in body["tools"] if "input_schema" in tool]
                start = {
                    "type": "start",
                    "system": body["system"],
                    "tools": tools,
                    "prompt": prompt,
                }
                self.add({"type": "nested", "line": start})
            case Nested(Reply() as reply):
                self.add({"type": "nested", "line": reply_line(reply)})
            case Nested(ToolResult(call) as result):
                called = {"name": call.name, "input": call.input}
                self.add({"type": "nested", "line": result_line(result) | called})
            case Nested(Nested() as deeper):
                self.watch(deeper)

    def add_result(self, result: ToolResult) -> None:
        call, line = result.call, result_line(result)
        if not self.runs_in_replay(call):
            for change in self.changes:
                self.add_file(change.name, change.before, change.after)
            names = dict.fromkeys(change.name for change in self.changes)
            line["changes"] = [as_json(name, self.known[name]) for name in names]
            line |= {"read": list(self.read)} if self.read else {}
        elif not result.is_error:  # A replay will read or write this file by the call's own path.
            after = contents(self.workspace.resolve(call.input["path"]))
            before = self.changes[0].before if self.changes else after
            self.add_file(Path(call.input["path"]).as_posix(), before, after)
        self.add(line)

    def runs_in_replay(self, call: ToolCall) -> bool:
        functions = {tool.name: tool.function for tool in self.agent.tools}
        return functions.get(call.name) in (self.workspace.read_file, self.workspace.write_file)

    def add_file(self, path: str, before: bytes | None, after: bytes | None) -> None:
        if path not in self.known or self.known[path] != before:
            self.add({"type": "file"} | as_json(path, before))
        self.known[path] = after

    def add(self, line: Json) -> None:
        with held_back():
            self.append_to_file(self.encode(line) if self.file else "")
            self.lines.append(line)

    def append_to_file(self, text: str) -> None:
        if not self.file:
            return
        try:
            if not self.file.exists():
                self.size = self.write_all(self.file)
                self.display.say(
                    f"{short(self.file)} was moved or deleted, so it is written anew.", "red"
                )
            if self.file.stat().st_size != self.size:
                raise AgentError(f"Another program has changed {short(self.file)}.")
            with self.file.open("a", newline="\n") as file:
                self.size += file.write(text)
        except (AgentError, OSError) as error:
            self.file, self.failed = None, True
            self.display.say(f"Recording has stopped: {error}\n/save still has it all.", "red")

    def write_all(self, file: Path) -> int:
        text = "".join(map(self.encode, self.lines))
        create(file, text)
        return len(text)

    def encode(self, line: Json) -> str:
        """A person may type a key or a local path, or have one in a file."""
        text = hide_keys(json.dumps(line))
        for folder, mark in ((self.workspace.root, "."), (Path.home(), "~")):
            if len(folder.parts) > 2:  # "/app" tells nothing, and may well be a URL's path.
                text = re.sub(re.escape(json.dumps(str(folder))[1:-1]) + r"(?![\w-])", mark, text)
        return text + "\n"

    def save(self, name: str) -> None:
        """write the chat to a new file: /save talk.jsonl"""
        if not name:
            raise AgentError("Name a file, as in: /save talk.jsonl")
        file = self.folder / Path(name.strip("\"'")).expanduser()
        self.write_all(file)
        self.report(file)

    def report(self, file: Path) -> None:
        holds = what_it_holds(as_turns(self.lines[1:]))
        self.display.say(f"Saved the chat to {short(file)}. {holds}".strip())


def header(agent: Agent, label: str, old: Json) -> Json:
    """A resumed chat keeps the tools of its earlier part too, since a replay needs them."""
    tools = [*old.get("tools", []), *(tool.schema() for tool in agent.tools)]
    return {
        "format": FORMAT,
        "version": VERSION,
        "model": agent.model,
        "source": label or old["source"],
        "system": agent.system,
        "tools": list({tool["name"]: tool for tool in tools}.values()),
    }


def reply_line(reply: Reply) -> Json:
    return {
        "type": "reply",
        "message": {key: reply.message.get(key) for key in KEPT},
        "first_token": round(reply.first_token, 3),
        "seconds": round(reply.seconds, 3),
    }


def result_line(result: ToolResult) -> Json:
    content, is_error = result.content, result.is_error
    return {"type": "result", "id": result.call.id, "content": content, "is_error": is_error}


def as_json(path: str, data: bytes | None) -> Json:
    text = None if data is None else decode(data)
    return {"path": path, "text": text, "encoding": encoding_of(data or b"")}


def create(file: Path, text: str) -> None:
    """Write a new file, whole or not at all."""
    try:
        file.touch(exist_ok=False)
        try:
            replace(file, text.encode())
        except BaseException:
            file.unlink()
            raise
    except OSError as error:
        advice = "Choose another name." if file.exists() else "Put that right, or save elsewhere."
        raise AgentError(f"Can't create {short(file)}: {error.strerror}. {advice}") from error
