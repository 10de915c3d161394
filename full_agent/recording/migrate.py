"""Bringing the lines of an older recording up to the present format."""

import re
from pathlib import Path

from full_agent.events import Json, Reply, ToolCall


def from_version_1(lines: list[Json]) -> list[Json]:
    """Version 1 gave a whole file the line end of its first line, which the tools no longer do.

    So where a carriage return is involved, the result gets the changes that the call made then.
    """
    files: dict[str, Json] = {}
    calls: list[ToolCall] = []
    for line in lines[1:]:
        if line["type"] == "reply":
            calls = Reply(line["message"]).calls
        elif line["type"] == "file":
            files[line["path"]] = line
        elif line["type"] == "result" and calls:
            call = calls.pop(0)
            file = files.get(Path(str(call.input.get("path"))).as_posix())
            if file and not line["is_error"]:
                files[file["path"]] = after = after_call(file, call)
                if "\r" in f"{file['text']}{call.input.get('content')}":
                    line["changes"] = [after] if call.name == "write_file" else []
    return lines


def after_call(file: Json, call: ToolCall) -> Json:
    text = file["text"]
    if call.name == "write_file":
        first_end = re.search(r"\r\n|\r|\n", text or "")
        plain = str(call.input.get("content")).replace("\r\n", "\n")
        text = plain.replace("\n", first_end[0] if first_end else "\n")
    return {"path": file["path"], "text": text, "encoding": file["encoding"]}
