"""Recording is writing the events down, one JSON object a line. See docs/recordings.md."""

import contextlib
import json
import re
from pathlib import Path

from full_agent.advice import hide_keys
from full_agent.console.display import Display
from full_agent.drafts import replace
from full_agent.events import AgentError, Event, Json, Reply, ToolCall, ToolResult
from full_agent.workspace import Workspace

FORMAT = "glassloop-recording"
VERSION = 2
KEPT = ["model", "content", "stop_reason", "stop_details", "usage"]  # Of a reply.


class Recorder:
    """Listens to a chat from the start, so that /save has all of it."""

    def __init__(
        self,
        workspace: Workspace,
        display: Display,
        model: str,
        file: Path | None,
        earlier: list[Json] | None = None,
    ) -> None:
        self.workspace, self.display, self.file = workspace, display, file
        self.known: dict[str, Json] = {}  # Each file as a replay would have it by now.
        self.found: Json | None = None  # The current call's file, before the call.
        header, *lines = earlier or [{"source": "model"}]
        source = display.label or header["source"]
        header = {"format": FORMAT, "version": VERSION, "model": model, "source": source}
        self.lines: list[Json] = [header, *lines]
        self.size = 0  # Of the file, as we left it.
        self.failed = False
        if file:
            self.size = self.write_all(file)

    def watch(self, event: Event) -> None:
        match event:
            case Reply(message):
                kept = {key: message.get(key) for key in KEPT}
                times = {
                    "first_token": round(event.first_token, 3),
                    "seconds": round(event.seconds, 3),
                }
                self.add({"type": "reply", "message": kept} | times)
            case ToolCall():
                self.found = self.look(event)
                self.add({"type": "call", "id": event.id})
            case ToolResult(call, content, is_error):
                if self.found and not is_error:
                    path = self.found["path"]
                    if self.found != self.known.get(path):
                        self.add(self.found)
                    after = self.look(call) if call.name == "write_file" else self.found
                    self.known[path] = after or {}
                self.add(
                    {"type": "result", "id": call.id, "content": content, "is_error": is_error}
                )

    def look(self, call: ToolCall) -> Json | None:
        """The file that a call is about, as it is now. A missing one has no text."""
        workspace, path = self.workspace, call.input.get("path")
        if call.name in ("read_file", "write_file") and isinstance(path, str):
            with contextlib.suppress(OSError, ValueError):
                exists = workspace.resolve(path).exists()
                text, encoding = workspace.load(path) if exists else (None, "utf-8")
                name = Path(path).as_posix()
                return {"type": "file", "path": name, "text": text, "encoding": encoding}
        return None

    def add(self, line: Json) -> None:
        self.append_to_file(self.encode(line) if self.file else "")
        self.lines.append(line)

    def append_to_file(self, text: str) -> None:
        if not self.file:
            return
        try:
            if not self.file.exists():
                self.size = self.write_all(self.file)
                self.display.say(f"{self.file} was moved or deleted, so it is written anew.", "red")
            if self.file.stat().st_size != self.size:
                raise AgentError(f"Another program has changed {self.file}.")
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
        for folder, short in ((self.workspace.root, "."), (Path.home(), "~")):
            if len(folder.parts) > 2:  # "/app" tells nothing, and may well be a URL's path.
                text = re.sub(re.escape(json.dumps(str(folder))[1:-1]) + r"(?![\w-])", short, text)
        return text + "\n"

    def save(self, name: str) -> None:
        """write the chat to a new file: /save talk.jsonl"""
        if not name:
            raise AgentError("Name a file, as in: /save talk.jsonl")
        file = Path(name.strip("\"'")).expanduser()
        self.write_all(file)
        self.report(file)

    def finish(self) -> None:
        self.append_to_file("")  # It may have been moved since its last line.
        if self.file:
            self.report(self.file)

    def report(self, file: Path) -> None:
        paths = sorted({line["path"] for line in self.lines if line.get("type") == "file"})
        holds = f" It holds the text of: {', '.join(paths)}." if paths else ""
        self.display.say(f"Saved the chat to {file}.{holds}")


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
        raise AgentError(f"Can't create {file}: {error.strerror}. {advice}") from error
