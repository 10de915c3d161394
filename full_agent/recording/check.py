"""What a line of a recording must look like. The file may be a stranger's."""

from pathlib import Path

from full_agent.events import AgentError, Json
from full_agent.safety.text_files import BIG_ENDIAN

FORMAT = "glassloop-recording"
VERSION = 3
ENCODINGS = [
    BIG_ENDIAN,
    *(f"utf-{name}" for name in ("8", "8-sig", "16", "16-le", "16-be", "32", "32-le", "32-be")),
]


def check_header(file: Path, header: object) -> None:
    match header:
        case {"format": name, "version": int(version)} if name == FORMAT and version > VERSION:
            raise AgentError(
                f"{file} has the newer format {version}. Upgrade Glassloop to open it."
            )
        case {"format": name, "version": 1 | 2 | 3, "model": str(), "source": str(), **more} if (
            name == FORMAT and is_valid_setup(more.get("system", ""), more.get("tools", []))
        ):
            return
    raise AgentError(f"{file} is not a Glassloop recording. Make one with --record or /save.")


def is_valid_setup(system: object, tools: object) -> bool:
    return isinstance(system, str) and isinstance(tools, list) and all(map(is_valid_tool, tools))


def is_valid_tool(tool: object) -> bool:
    match tool:
        case {"name": str(), "description": str(), "input_schema": dict()}:
            return True
    return False


def may_follow(line: Json, before: Json) -> bool:
    match before:
        case {"type": "stop" | "summary"} | {
            "type": "prompt",
            "text": "/clear" | "/undo",
        }:
            return line["type"] in ["prompt"]
        case {"type": "error"}:
            return line["type"] in ["prompt", "stop"]
        case {"type": "prompt"}:
            return line["type"] in ["prompt", "reply", "stop", "error"]
    return True


def is_valid(line: object) -> bool:
    match line:
        case {"type": "prompt" | "summary" | "error", "text": str(text)}:
            return bool(text.strip())
        case {"type": "nested", "line": {"type": "start", "prompt": str(), **setup}}:
            return is_valid_setup(setup.get("system"), setup.get("tools"))
        case {"type": "nested", "line": {"type": "reply"} as inner}:
            return is_valid(inner)
        case {
            "type": "nested",
            "line": {"type": "result", "name": str(), "input": dict()} as inner,
        }:
            return is_valid(inner)
        case {"type": "call", "id": str()} | {"type": "stop"}:
            return True
        case {"type": "result", "content": "", "is_error": True}:
            return False
        case {"type": "result", "id": str(), "content": str(), "is_error": bool(), **more}:
            changes, read = more.get("changes", []), more.get("read", [])
            if not (isinstance(changes, list) and isinstance(read, list)):
                return False
            return all(map(is_valid_file, changes)) and all(isinstance(name, str) for name in read)
        case {"type": "file"}:
            return is_valid_file(line)
        case {"type": "reply", "first_token": first, "seconds": seconds, "message": message}:
            numbers = isinstance(first, int | float) and isinstance(seconds, int | float)
            return numbers and 0 <= first <= seconds < 10**6 and is_valid_message(message)
    return False


def is_valid_message(message: object) -> bool:
    match message:
        case {
            "model": str() | None,
            "content": list(content),
            "stop_reason": str(),
            "usage": usage,
        }:
            return is_valid_usage(usage) and all(map(is_valid_block, content))
    return False


def is_valid_usage(usage: object) -> bool:
    if not isinstance(usage, dict) or not isinstance(usage.get("server_tool_use") or {}, dict):
        return False
    counts = [usage[key] or 0 for key in usage if key.endswith("_tokens")]
    counts.append((usage.get("server_tool_use") or {}).get("web_search_requests") or 0)
    return all(isinstance(count, int) and 0 <= count < 10**9 for count in counts)


def is_valid_file(file: object) -> bool:
    match file:
        case {"path": str(), "text": str() | None, "encoding": encoding}:
            return encoding in ENCODINGS
    return False


def is_valid_block(block: object) -> bool:
    match block:
        case {"type": "text", "text": str()} | {"type": "thinking", "thinking": str()}:
            return True
        case {"type": "tool_use" | "server_tool_use", "id": str(), "name": str(), "input": dict()}:
            return True
        case {"type": str(kind)}:  # A kind that we don't know passes through.
            return kind not in ("text", "thinking", "tool_use", "server_tool_use", "tool_result")
    return False
