"""Opening a recording, as a scene to replay or a history to resume. It may be a stranger's."""

import json
from pathlib import Path

from full_agent.events import AgentError, Json, Reply, usable_blocks
from full_agent.history import Progress, answer_open_calls, note_stop, repair, sendable, tool_result
from full_agent.stage.migration import from_version_1
from full_agent.stage.recorder import FORMAT, VERSION
from full_agent.stage.script import Files, Result, Scene, Step, Turn
from full_agent.workspace import BIG_ENDIAN, decode, encode

MAX_BYTES = 100_000_000
ENCODINGS = [
    BIG_ENDIAN,
    *(f"utf-{name}" for name in ("8", "8-sig", "16", "16-le", "16-be", "32", "32-le", "32-be")),
]


def read(file: Path) -> list[Json]:
    """The header, then each line, all checked."""
    if not file.is_file():
        raise AgentError(f"There is no file {file}. Make a recording with --record or /save.")
    if file.stat().st_size > MAX_BYTES:
        raise AgentError(f"{file} is over {MAX_BYTES:,} bytes. Record a shorter chat.")
    rows = decode(file.read_bytes()).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    lines: list[Json] = []
    for number, row in enumerate(rows, 1):
        if not row.strip():
            continue
        try:
            line = json.loads(sendable(json.dumps(json.loads(row), ensure_ascii=False)))
        except (ValueError, RecursionError):
            if lines and number == len(rows):
                break  # No line end follows: a crash cut this line short.
            line = None
        if not lines:
            check_header(file, line)
        elif not is_valid(line) or not may_follow(line, lines[-1]):
            raise AgentError(
                f"{file} is damaged at line {number}. Delete from there on to keep what is before."
            )
        lines.append(line)
    if len(lines) < 2:
        raise AgentError(f"{file} holds no chat. Make a recording with --record or /save.")
    return from_version_1(lines) if lines[0]["version"] == 1 else lines


def check_header(file: Path, header: object) -> None:
    match header:
        case {"format": name, "version": int(version)} if name == FORMAT and version > VERSION:
            raise AgentError(
                f"{file} has the newer format {version}. Upgrade Glassloop to open it."
            )
        case {"format": name, "version": 1 | 2, "model": str(), "source": str()} if name == FORMAT:
            return
    raise AgentError(f"{file} is not a Glassloop recording. Make one with --record or /save.")


def may_follow(line: Json, before: Json) -> bool:
    match before:
        case {"format": _} | {"type": "stop"} | {"type": "prompt", "text": "/clear" | "/undo"}:
            return line["type"] in ["prompt"]
        case {"type": "prompt"}:
            return line["type"] in ["prompt", "reply"]
    return True


def is_valid(line: object) -> bool:
    match line:
        case {"type": "prompt", "text": str(text)}:
            return bool(text.strip())
        case {"type": "call", "id": str()} | {"type": "stop"}:
            return True
        case {"type": "result", "content": "", "is_error": True}:
            return False
        case {"type": "result", "id": str(), "content": str(), "is_error": bool(), **more}:
            changes = more.get("changes", [])
            return isinstance(changes, list) and all(map(is_valid_file, changes))
        case {"type": "file"}:
            return is_valid_file(line)
        case {
            "type": "reply",
            "first_token": int() | float() as first_token,
            "seconds": int() | float() as seconds,
            "message": {
                "model": str() | None,
                "content": list(content),
                "stop_reason": str(),
                "usage": dict(usage),
            },
        }:
            counts = [usage[key] or 0 for key in usage if key.endswith("_tokens")]
            counted = all(isinstance(count, int) and 0 <= count < 10**9 for count in counts)
            return (
                counted
                and 0 <= first_token <= seconds < 10**6
                and all(map(is_valid_block, content))
            )
    return False


def is_valid_file(file: object) -> bool:
    match file:
        case {"path": str(), "text": str() | None, "encoding": encoding}:
            return encoding in ENCODINGS
    return False


def is_valid_block(block: object) -> bool:
    match block:
        case {"type": "text", "text": str()} | {"type": "thinking", "thinking": str()}:
            return True
        case {"type": "tool_use", "id": str(), "name": str(), "input": dict()}:
            return True
        case {"type": str(kind)}:
            return kind not in ("text", "thinking", "tool_use", "tool_result")
    return False


def as_scene(lines: list[Json]) -> Scene:
    header = lines[0]
    label = "replay" if header["source"] == "model" else f"replay, {header['source']}"
    scene = Scene(label=label, recorded=True, model=header["model"])
    turns = scene.turns
    for line in lines[1:]:
        match line["type"]:
            case "prompt":
                turns.append(Turn(line["text"]))
            case "reply":
                step = Step(Reply(line["message"], line["first_token"], line["seconds"]))
                turns[-1].steps.append(step)
            case "call":
                step.started += 1
            case "file":
                step.files = as_files([line]) | step.files  # The first finding counts.
            case "result":
                changes = as_files(line["changes"]) if "changes" in line else None
                step.results.append(Result(line["content"], line["is_error"], changes))
            case "stop":
                turns[-1].stopped = True
    return scene


def as_files(files: list[Json]) -> Files:
    return {
        file["path"]: None if file["text"] is None else encode(file["text"], file["encoding"])
        for file in files
    }


def as_history(scene: Scene) -> list[Json]:
    """The messages as the chat left them."""
    messages: list[Json] = []
    starts: list[int] = []
    for turn in scene.turns:
        if turn.prompt == "/clear":
            messages, starts = [], []
        elif turn.prompt == "/undo":
            del messages[starts.pop() if starts else 0 :]
        else:
            starts.append(len(messages))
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
