"""Opening a recording, as a scene to replay or a history to resume. It may be a stranger's."""

import json
from dataclasses import replace
from pathlib import Path

from full_agent.events import AgentError, Json, Reply
from full_agent.loop import MAY_HAVE_RUN, remember, sendable, user_message
from full_agent.stage.recorder import FORMAT, VERSION
from full_agent.stage.script import Scene, Turn
from full_agent.workspace import decode

MAX_BYTES = 100_000_000
ENCODINGS = [
    f"utf-{name}" for name in ("8", "8-sig", "16", "16-le", "16-be", "32", "32-le", "32-be")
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
        elif not sound(line) or (len(lines) == 1 and line["type"] != "prompt"):
            raise AgentError(
                f"{file} is damaged at line {number}. Delete from there on to keep what is before."
            )
        lines.append(line)
    if len(lines) < 2:
        raise AgentError(f"{file} holds no chat. Make a recording with --record or /save.")
    return lines


def check_header(file: Path, header: object) -> None:
    match header:
        case {"format": name, "version": int(version)} if name == FORMAT and version > VERSION:
            raise AgentError(
                f"{file} has the newer format {version}. Upgrade Glassloop to open it."
            )
        case {"format": name, "version": 1, "model": str(), "source": str()} if name == FORMAT:
            return
    raise AgentError(f"{file} is not a Glassloop recording. Make one with --record or /save.")


def sound(line: object) -> bool:
    match line:
        case {"type": "prompt", "text": str(text)}:
            return bool(text.strip())
        case {"type": "call", "id": str()}:
            return True
        case {"type": "result", "id": str(), "content": str(content), "is_error": bool(is_error)}:
            return bool(content) or not is_error
        case {"type": "file", "path": str(), "text": str() | None, "encoding": encoding}:
            return encoding in ENCODINGS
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
                counted and 0 <= first_token <= seconds < 10**6 and all(map(sound_block, content))
            )
    return False


def sound_block(block: object) -> bool:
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
    for line in lines[1:]:
        match line["type"]:
            case "prompt":
                scene.turns.append(Turn(line["text"]))
            case "reply":
                reply = Reply(line["message"], line["first_token"], line["seconds"])
                scene.turns[-1].replies.append(reply)
            case "result":
                scene.results[line["id"]] = (line["content"], line["is_error"])
            case "file":
                data = None if line["text"] is None else line["text"].encode(line["encoding"])
                scene.turns[-1].files.setdefault(line["path"], data)
    return scene


def as_history(lines: list[Json]) -> list[Json]:
    """The messages as the chat left them, built in the same way as the loop builds them."""
    messages: list[Json] = []
    starts: list[int] = []
    results: dict[str, Json] = {}
    for line in lines[1:]:
        match line:
            case {"type": "prompt", "text": "/clear"}:
                messages, starts = [], []
            case {"type": "prompt", "text": "/undo"}:
                del messages[starts.pop() if starts else 0 :]
            case {"type": "prompt", "text": prompt}:
                starts.append(len(messages))
                messages.append(user_message(prompt))
            case {"type": "reply", "message": message}:
                placeholders = remember(messages, without_thinking(Reply(message)))
                results = {result["tool_use_id"]: result for result in placeholders}
            case {"type": "call", "id": id} if id in results:
                results[id]["content"] = MAY_HAVE_RUN
            case {"type": "result", "id": id} if id in results:
                results[id].update(content=line["content"], is_error=line["is_error"])
    return messages


def without_thinking(reply: Reply) -> Reply:
    """A thinking block is signed for one account, prompt and set of tools, which may differ now."""
    content = [block for block in reply.content if "thinking" not in block["type"]]
    return replace(reply, message=reply.message | {"content": content})
