"""Recording is writing the events down."""

import json
import os
import posixpath
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Self

from full_agent.console.display import Display
from full_agent.console.text import count, short
from full_agent.console.views import file_text, innermost
from full_agent.events import AgentError, Change, Json, News, Read, Request, ToolResult
from full_agent.recording import Entry, File, Prompt, TurnOver
from full_agent.recording.check import FORMAT, VERSION
from full_agent.recording.log import Log, what_it_holds
from full_agent.safety.advice import hide_keys
from full_agent.safety.ctrl_c import held_back
from full_agent.safety.drafts import replace
from full_agent.workspace import Workspace

HEADER = {"format": FORMAT, "version": VERSION}


class Recorder:
    """Listens to a chat from the start, so that /save has all of it."""

    def __init__(
        self,
        workspace: Workspace,
        display: Display,
        file: str | Path | None = None,
        earlier: Log | None = None,
    ) -> None:
        """`earlier` is a recording that the chat has resumed."""
        self.workspace = workspace
        self.display = display
        self.roots = [workspace.root]  # The file says "." in place of these folders' paths.
        self.source = display.label or "model"
        self.folder = Path.cwd()  # A tool may yet change the current folder.
        self.file = self.folder / file if file else None
        self.log = earlier or Log()
        self.reads: dict[str, bytes | None] = {}  # By the current call.
        self.size = self.write(self.log, self.file) if self.file else 0  # As we left the file.
        self.failed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.append_to_file([])  # If the file was moved since its last line, this writes it anew.
        if self.file:
            self.report(self.log, self.file)

    def start_from(self, history: list[Json]) -> None:
        """For a history that was resumed, or that a program has given."""
        self.start_turn("/resume")
        self.end_turn(history, stopped=False, undoable=False)

    def start_turn(
        self, line: str, put_back: Mapping[str, bytes | None] = {}, kept: Iterable[str] = ()
    ) -> None:
        """An /undo says which files it has put back, and which it has kept as they were."""
        self.reads = {}
        self.add(Prompt(line, self.source, kept=sorted(kept)))
        for name, data in put_back.items():
            self.add(File(name, data))

    def end_turn(self, history: list[Json], stopped: bool, undoable: bool) -> None:
        if self.log.prompt:  # A line such as /help starts no turn.
            self.add(TurnOver(list(history), stopped, undoable))

    def watch(self, news: News) -> None:
        match innermost(news):
            case Request() as request:
                request.on_send.append(partial(self.add, news))
                return
            case Read(name, data):
                self.reads[name] = data
                return
            case Change(name=name):
                self.reads.pop(name, None)  # The change says how the tool found that file.
            case ToolResult(call, content, is_error):
                if is_error and "path" in call.input:
                    self.note_if_deleted(posixpath.normpath(str(call.input["path"])))
                for name, data in self.reads.items():
                    self.add(Read(name, data if file_text(data) in content else None))
                self.reads = {}
        self.add(news)

    def note_if_deleted(self, name: str) -> None:
        """The workspace tells of no read that fails, as when the user has deleted the file."""
        is_recorded = self.log.writer.files.get(name) is not None
        if is_recorded and not os.path.lexists(self.workspace.root / name):
            self.add(File(name, None))

    def add(self, entry: Entry) -> None:
        with held_back():
            known = len(self.log.lines)
            self.log.add(entry)
            if new := self.log.lines[known:]:
                self.append_to_file(new)

    def append_to_file(self, lines: list[Json]) -> None:
        if not self.file:
            return
        try:
            if not self.file.exists():
                self.size = self.write(self.log, self.file)
                self.display.say(
                    f"{short(self.file)} was moved or deleted, so it is written anew.", "red"
                )
            elif self.file.stat().st_size != self.size:
                raise AgentError(f"Another program has changed {short(self.file)}.")
            else:
                with self.file.open("a", newline="\n") as file:
                    self.size += file.write(self.encode(lines))
        except (AgentError, OSError) as error:
            self.file = None
            self.failed = True
            self.display.say(f"Recording has stopped: {error}\n/save still has it all.", "red")

    def write(self, log: Log, file: Path) -> int:
        text = self.encode([HEADER, *log.lines])
        create(file, text)
        return len(text)

    def encode(self, lines: list[Json]) -> str:
        """A person may type a key or a local path, or have one in a file."""
        text = hide_keys("".join(json.dumps(line) + "\n" for line in lines))
        marks = [(root, ".") for root in self.roots] + [(Path.home(), "~")]
        for folder, mark in marks:
            if len(folder.parts) > 2:  # "/app" tells nothing, and may well be a URL's path.
                text = re.sub(re.escape(json.dumps(str(folder))[1:-1]) + r"(?![\w-])", mark, text)
        return text

    def save(self, words: str) -> None:
        """write the chat to a new file: /save talk.jsonl"""
        name = re.sub(r"^--all( +|$)", "", words)
        if not name or name.startswith("-") or name.endswith(" --all"):
            raise AgentError("Type /save talk.jsonl, or to keep every turn: /save --all talk.jsonl")
        keeps_all = name != words
        log = self.log if keeps_all else Log(self.log.standing_entries())
        left_out = 0 if keeps_all else self.log.count_taken_back()
        if not (log.history or log.last_request):
            more = " For the turns that you took back: /save --all FILE" if left_out else ""
            raise AgentError(f"There is nothing to save.{more}")
        file = self.folder / Path(name.strip("\"'")).expanduser()
        self.write(log, file)
        self.report(log, file)
        if left_out:
            turns = count(left_out, "turn")
            self.display.say(f"Left out {turns} that you undid or cleared. /save --all keeps all.")

    def report(self, log: Log, file: Path) -> None:
        self.display.say(f"Saved the chat to {short(file)}. {what_it_holds(log)}".strip())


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
