"""Opening a recording, which may be a stranger's, as a list of turns."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from full_agent.events import AgentError, Event, Json, Reply, Request, ToolCall, ToolResult
from full_agent.recording.check import check_header, is_valid, may_follow
from full_agent.recording.migrate import from_version_1
from full_agent.safety.history import blocks, tool_result, usable_blocks
from full_agent.safety.stream import valid_unicode
from full_agent.safety.text_files import decode, encode

MAX_BYTES = 100_000_000
START = {"type": "prompt", "text": "/clear"}  # A chat starts as it does after this line.
UNKNOWN = "(This recording does not hold it.)"  # Before version 3, how a sub-agent started.
UNKNOWN_START: Json = {
    "system": UNKNOWN,
    "tools": [],
    "messages": [{"role": "user", "content": UNKNOWN}],
}
Files = dict[str, bytes | None]  # By path. None: there is no such file.


@dataclass(frozen=True)
class Result:
    content: str
    is_error: bool
    changes: Files | None = None  # If given, a replay makes these in place of running the tool.
    nested: list[Event] = field(default_factory=list)  # What a sub-agent did meanwhile.
    read: list[str] = field(default_factory=list)  # The files that the tool read.


@dataclass
class Step:
    """A reply, and what came of its calls. They go by place, since some servers repeat ids."""

    reply: Reply
    results: list[Result] = field(default_factory=list)
    started: int = 0  # How many of the calls began.
    files: Files = field(default_factory=dict)  # As the calls found them.
    nested: list[Event] = field(default_factory=list)  # Also from a call that never ended.


@dataclass
class Turn:
    prompt: str  # Or a command, such as /clear.
    steps: list[Step] = field(default_factory=list)
    stopped: bool = False  # By the user.
    error: str = ""  # What ended it, such as a request that the API refused.
    summary: str = ""  # What a /compact left as the history.

    @property
    def command(self) -> str:
        """Such as "/compact", without the words after it. For a prompt, nothing."""
        found = re.fullmatch("(/clear|/undo|/cost)|(/compact)( .*)?", self.prompt)
        return (found[1] or found[2]) if found else ""


def read(file: Path, warn: Callable[[str], None]) -> list[Json]:
    """The header, then each line, all checked."""
    rows = rows_of(file)
    lines: list[Json] = []
    for number, row in enumerate(rows, 1):
        if not row.strip():
            continue
        try:
            line = valid_unicode(json.loads(row))
        except ValueError, RecursionError:
            if lines and number == len(rows):  # No line end follows.
                warn(f"{file} was cut short at line {number}, so the end of the chat is missing.")
                break
            line = None
        if not lines:
            check_header(file, line)
        elif not is_valid(line) or not may_follow(line, lines[-1] if lines[1:] else START):
            raise AgentError(
                f"{file} is damaged at line {number}. Delete from there on to keep what is before."
            )
        lines.append(line)
    if len(lines) < 2:
        raise AgentError(f"{file} holds no chat. Make a recording with --record or /save.")
    return from_version_1(lines) if lines[0]["version"] == 1 else lines


def rows_of(file: Path) -> list[str]:
    if not file.is_file():
        raise AgentError(f"There is no file {file}. Make a recording with --record or /save.")
    if file.stat().st_size > MAX_BYTES:
        raise AgentError(f"{file} is over {MAX_BYTES:,} bytes. Record a shorter chat.")
    return decode(file.read_bytes()).replace("\r\n", "\n").replace("\r", "\n").split("\n")


def as_turns(lines: list[Json]) -> list[Turn]:
    turns: list[Turn] = []
    nested: list[Event] = []
    body = UNKNOWN_START
    for line in lines:
        match line["type"]:
            case "prompt":
                turns.append(Turn(line["text"]))
            case "reply":
                turns[-1].steps.append(step := Step(as_reply(line)))
            case "call":
                step.started, nested, body = step.started + 1, [], UNKNOWN_START
            case "nested":
                events, body = nested_events(line["line"], body)
                nested += events
                step.nested += events
            case "file":
                step.files = as_files([line]) | step.files  # The first finding counts.
            case "result":
                changes = as_files(line["changes"]) if "changes" in line else None
                read = line.get("read", [])
                step.results.append(
                    Result(line["content"], line["is_error"], changes, nested, read)
                )
            case "stop":
                turns[-1].stopped = True
            case "error":
                turns[-1].error = line["text"]
            case "summary":
                turns[-1].summary = line["text"]
    return turns


def as_reply(line: Json) -> Reply:
    return Reply(line["message"], line["first_token"], line["seconds"])


def nested_events(line: Json, body: Json) -> tuple[list[Event], Json]:
    """`body` is what the sub-agent would send next. Returns the line's events, and a new body."""
    if line["type"] == "start":
        prompt = {"role": "user", "content": line["prompt"]}
        return [], {"system": line["system"], "tools": line["tools"], "messages": [prompt]}
    *history, last = body["messages"]
    if line["type"] == "reply":
        message = {"role": "assistant", "content": usable_blocks(as_reply(line))}
        return [Request(body), as_reply(line)], body | {"messages": [*history, last, message]}
    call = ToolCall(line["id"], line["name"], line["input"])
    results = [tool_result(call.id, line["content"], line["is_error"])]
    if last["role"] == "user":  # The results of one reply share a message.
        results[:0] = blocks(last)
    else:
        history.append(last)
    body = body | {"messages": [*history, {"role": "user", "content": results}]}
    return [ToolResult(call, line["content"], line["is_error"])], body


def as_files(files: list[Json]) -> Files:
    return {
        file["path"]: None if file["text"] is None else encode(file["text"], file["encoding"])
        for file in files
    }
