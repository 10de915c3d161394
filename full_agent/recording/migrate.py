"""Opening a recording of version 1, 2 or 3. No other code knows of those.

They hold no requests and no histories, so we work both out by the rules of the loop.
"""

import re
from pathlib import Path

from full_agent.events import (
    Change,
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
from full_agent.loop import SYSTEM
from full_agent.recording import File, Prompt, TurnOver
from full_agent.recording.check import is_tool
from full_agent.recording.lines import Reader, as_reply, data_in
from full_agent.recording.log import Log
from full_agent.safety.history import Follower, answer_open_calls, note_stop, with_unique_ids
from full_agent.safety.text_files import decode, encode, encoding_of, in_style_of
from full_agent.tools import file_tools
from full_agent.workspace import Workspace

UNKNOWN = "(This recording does not hold it.)"


class Migration:
    def __init__(self, log: Log, header: Json) -> None:
        self.log = log
        self.version = header["version"]
        # A replay that was itself recorded has a source such as "replay, scripted".
        self.source = header["source"].removeprefix("replay").lstrip(", ") or "model"
        our_tools = [tool.schema() for tool in file_tools(Workspace("."))]
        self.settings = {
            "model": header["model"],
            "system": header.get("system", SYSTEM),
            "tools": header.get("tools", our_tools),
        }
        check_settings(**self.settings)
        self.reader = Reader()  # It checks the lines that have stayed the same.
        self.ids: set[str] = set()
        self.writes: list[list[Change]] = []  # Of each turn that /undo could take back.

    def add(self, line: Json) -> None:
        log = self.log
        match line:
            case {"type": "prompt", "text": str(text)} if text.strip():
                self.start_turn(Prompt(text, self.source, rebuilt=True))
            case {"type": "reply"}:
                self.add_reply(as_reply(line))
            case {"type": "call"}:
                log.add(self.calls[0])
                self.start_sub_agent({"system": UNKNOWN, "tools": [], "prompt": UNKNOWN})
            case {"type": "nested", "line": {"type": "start", "prompt": str()} as start}:
                self.start_sub_agent(start)
            case {"type": "nested"}:
                self.add_nested(self.reader.nested.event(line["line"]))
            case {"type": "result", "content": "", "is_error": True}:
                raise ValueError("The API refuses an error with no text.")
            case {"type": "result", "content": str(content), "is_error": bool(is_error)}:
                self.add_files(line, self.calls[0])
                log.add(ToolResult(self.calls.pop(0), content, is_error))
            case {"type": "error", "text": str(text)}:
                if text.startswith("The API"):  # It answered, so a request did go out.
                    log.add(self.request())
                log.add(self.reader.entry(line))
            case {"type": "stop"}:
                history = log.loop.repaired()
                note_stop(history)
                log.add(TurnOver(history, stopped=True, undoable=True))
            case {"type": "summary", "text": str(text)} if text.strip():
                self.writes.append([])
                log.add(TurnOver([{"role": "user", "content": text}], undoable=True))
            case _:
                log.add(self.reader.entry(line))

    def start_turn(self, prompt: Prompt) -> None:
        """The log ends the turn for us. It marks no /clear as undoable, which is the old rule."""
        self.log.add(prompt)
        self.prompt = prompt
        self.calls: list[ToolCall] = []  # Those that have no result yet. Ids may repeat.
        if prompt.command == "/undo" and self.writes:
            for write in reversed(self.writes.pop()):
                self.log.add(File(write.name, write.before))
        elif not prompt.command:
            self.writes.append([])

    def request(self) -> Request:
        has_asked = len(self.log.loop.messages) > len(self.log.history)
        if has_asked and not self.prompt.command:
            return next_request(self.settings, self.log.loop)
        text = UNKNOWN if self.prompt.command else self.prompt.text  # /compact asks in many ways.
        messages = [*self.log.history, {"role": "user", "content": text}]
        return Request(self.settings | {"messages": messages})

    def add_reply(self, reply: Reply) -> None:
        reply = with_unique_ids(reply, self.ids)
        self.log.add(self.request())
        self.log.add(reply)
        self.calls = reply.calls
        if not self.calls and reply.stop_reason != "pause_turn":
            self.log.add(End(reply.stop_reason))

    def start_sub_agent(self, start: Json) -> None:
        self.sub_settings = self.settings | {"system": start["system"], "tools": start["tools"]}
        check_settings(**self.sub_settings)
        self.sub_agent = Follower([{"role": "user", "content": start["prompt"]}])

    def add_nested(self, event: Event) -> None:
        if isinstance(event, Reply):
            request = next_request(self.sub_settings, self.sub_agent)
            self.sub_agent.watch(request)
            self.log.add(Nested(request))
        self.sub_agent.watch(event)
        self.log.add(Nested(event))

    def add_files(self, result: Json, call: ToolCall) -> None:
        """A result lists its files, unless it is from our own read_file or write_file."""
        files = self.log.writer.files
        changes = {change["path"]: data_in(change) for change in result.get("changes", [])}
        reads = dict.fromkeys(result.get("read", []))
        if "changes" not in result and not result["is_error"] and "path" in call.input:
            name = Path(call.input["path"]).as_posix()
            if "content" in call.input:
                changes[name] = self.written(files.get(name) or b"", call.input["content"])
            elif call.name == "read_file":
                reads[name] = files.get(name)
        for name, data in reads.items():
            self.log.add(Read(str(name), data))
        for name, data in changes.items():
            change = Change(Path(name), name, files.get(name), data or b"", [])
            self.writes[-1].append(change)
            self.log.add(change)

    def written(self, old: bytes, text: str) -> bytes:
        if self.version > 1:
            return in_style_of(old, text)
        first_end = re.search(r"\r\n|\r|\n", decode(old))  # Version 1 gave it to each line.
        text = text.replace("\r\n", "\n").replace("\n", first_end[0] if first_end else "\n")
        return encode(text, encoding_of(old))


def check_settings(model: object, system: object, tools: object) -> None:
    are_tools = isinstance(tools, list) and all(map(is_tool, tools))
    if not (isinstance(model, str) and isinstance(system, str) and are_tools):
        raise ValueError("No release wrote such a model, system prompt or tools.")


def next_request(settings: Json, loop: Follower) -> Request:
    messages = list(loop.messages)
    answer_open_calls(messages, loop.progress)
    return Request(settings | {"messages": messages})
