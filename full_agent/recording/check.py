"""What a line of a recording must look like. The file may be a stranger's."""

from pathlib import Path

from full_agent.events import AgentError, Json
from full_agent.safety.text_files import BIG_ENDIAN

FORMAT = "glassloop-recording"
VERSION = 4
ENCODINGS = [
    BIG_ENDIAN,
    *(f"utf-{name}" for name in ("8", "8-sig", "16", "16-le", "16-be", "32", "32-le", "32-be")),
]


def format_version(file: Path, header: object) -> int:
    match header:
        case {"format": name, "version": int(version)} if name == FORMAT and version > VERSION:
            raise AgentError(
                f"{file} has the newer format {version}. Upgrade Glassloop to open it."
            )
        case {"format": name, "version": int(version)} if name == FORMAT and version > 0:
            return version
    raise AgentError(f"{file} is not a Glassloop recording. Make one with --record or /save.")


def is_tool(tool: object) -> bool:
    """One that our own code would run, and not the API."""
    match tool:
        case {"name": str(), "description": str(), "input_schema": dict()}:
            return True
    return False


def is_history(messages: object) -> bool:
    """Whether these messages, right or wrong, are whole enough to be drawn."""
    return isinstance(messages, list) and all(
        isinstance(m, dict) and isinstance(m.get("role"), str) and is_content(m.get("content"))
        for m in messages
    )


def is_content(value: object) -> bool:
    if isinstance(value, list):
        return all(
            isinstance(block, dict) and isinstance(block.get("type"), str) for block in value
        )
    return isinstance(value, str)


def is_reply(line: Json) -> bool:
    match line["message"]:
        case {"model": str() | None, "content": list(content), "stop_reason": str()} as message:
            is_timed = 0 <= line["first_token"] <= line["seconds"] < 10**6
            is_whole = all(is_block(block) and block["type"] != "tool_result" for block in content)
            return is_timed and is_whole and is_usage(message.get("usage") or {})
    return False


def is_usage(usage: object) -> bool:
    if not isinstance(usage, dict) or not isinstance(usage.get("server_tool_use") or {}, dict):
        return False
    counts = [usage[key] or 0 for key in usage if key.endswith("_tokens")]
    counts.append((usage.get("server_tool_use") or {}).get("web_search_requests") or 0)
    return all(isinstance(count, int) and 0 <= count < 10**9 for count in counts)


def is_block(block: object) -> bool:
    match block:
        case {"type": "text", "text": str()} | {"type": "thinking", "thinking": str()}:
            return True
        case {"type": "tool_use" | "server_tool_use", "id": str(), "name": str(), "input": dict()}:
            return True
        case {"type": "tool_result", "tool_use_id": str(), "content": _}:
            return True
        case {"type": str(kind)}:  # A kind that we don't know passes through.
            return kind not in ("text", "thinking", "tool_use", "server_tool_use", "tool_result")
    return False
