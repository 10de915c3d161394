"""Opening a recording, as a scene to replay or a history to resume. It may be a stranger's."""

import json
from collections.abc import Callable
from pathlib import Path

from full_agent.events import AgentError, Event, Json, Reply, ToolCall, ToolResult, usable_blocks
from full_agent.recording.check import check_header, is_valid, may_follow
from full_agent.recording.migrate import from_version_1
from full_agent.safety.history import Progress, answer_open_calls, note_stop, repair, tool_result
from full_agent.safety.stream import valid_unicode
from full_agent.stage.api.stand_in import timed_for_watching
from full_agent.stage.script import Files, Result, Scene, Step, Turn
from full_agent.workspace import decode, encode

MAX_BYTES = 100_000_000
START = {"type": "prompt", "text": "/clear"}  # A chat starts as it does after this line.


def read(file: Path, warn: Callable[[str], None]) -> list[Json]:
    """The header, then each line, all checked."""
    rows = rows_of(file)
    lines: list[Json] = []
    for number, row in enumerate(rows, 1):
        if not row.strip():
            continue
        try:
            line = valid_unicode(json.loads(row))
        except (ValueError, RecursionError):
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


def as_scene(lines: list[Json]) -> Scene:
    header = lines[0]
    label = "replay" if header["source"] == "model" else f"replay, {header['source']}"
    scene = Scene(as_turns(lines[1:]), label, recorded=True, model=header["model"])
    scene.system, scene.schemas = header.get("system", scene.system), header.get("tools", [])
    if header["source"] == "volunteer":  # Nobody wants to wait for the typing again.
        for step in (step for turn in scene.turns for step in turn.steps):
            step.reply = timed_for_watching(step.reply.message)
    return scene


def as_turns(lines: list[Json]) -> list[Turn]:
    turns: list[Turn] = []
    nested: list[Event] = []
    for line in lines:
        match line["type"]:
            case "prompt":
                turns.append(Turn(line["text"]))
            case "reply":
                turns[-1].steps.append(step := Step(as_reply(line)))
            case "call":
                step.started, nested = step.started + 1, []
            case "nested":
                nested.append(as_event(line["line"]))
            case "file":
                step.files = as_files([line]) | step.files  # The first finding counts.
            case "result":
                changes = as_files(line["changes"]) if "changes" in line else None
                step.results.append(Result(line["content"], line["is_error"], changes, nested))
            case "stop":
                turns[-1].stopped = True
            case "summary":
                turns[-1].summary = line["text"]
    return turns


def as_reply(line: Json) -> Reply:
    return Reply(line["message"], line["first_token"], line["seconds"])


def as_event(line: Json) -> Event:
    if line["type"] == "reply":
        return as_reply(line)
    call = ToolCall(line["id"], line["name"], line["input"])
    return ToolResult(call, line["content"], line["is_error"])


def as_files(files: list[Json]) -> Files:
    return {
        file["path"]: None if file["text"] is None else encode(file["text"], file["encoding"])
        for file in files
    }


def as_history(scene: Scene) -> list[Json]:
    """The messages as the chat left them."""
    messages: list[Json] = []
    undo: list[tuple[int, list[Json]]] = []  # Where each turn began, and what it replaced.
    for turn in scene.turns:
        if turn.prompt == "/clear":
            messages, undo = [], []
        elif turn.prompt == "/undo":
            start, replaced = undo.pop() if undo else (0, [])
            messages[start:] = replaced
        elif turn.summary:
            undo.append((0, messages))
            messages = [{"role": "user", "content": turn.summary}]
        elif turn.prompt not in ("/cost", "/compact"):
            undo.append((len(messages), []))
            append_turn(messages, turn)
    return messages


def append_turn(messages: list[Json], turn: Turn) -> None:
    """The loop's appends, and then the loop's own repair."""
    progress = Progress(start=len(messages))
    messages.append({"role": "user", "content": turn.prompt})
    for step in turn.steps:
        answer_open_calls(messages, progress)
        progress.note(step.reply)
        if content := without_thinking(step.reply.content):
            messages.append({"role": "assistant", "content": content})
        progress.started = step.started
        for call, result in zip(step.reply.calls, step.results, strict=False):
            progress.results.append(tool_result(call.id, result.content, result.is_error))
    repair(messages, progress)
    if turn.stopped:
        note_stop(messages)


def without_thinking(content: list[Json]) -> list[Json]:
    """A thinking block is signed for one account, prompt and set of tools, which may differ now."""
    return usable_blocks([block for block in content if "thinking" not in block["type"]])
