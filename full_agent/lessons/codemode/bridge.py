"""The way out of the sandbox: a call is a marked line on stdout, and its result a line on stdin."""

import json
import os
import sys
import threading
from typing import Any

MARK = "@@glassloop@@"
REPO = os.getcwd()  # The server knows it by the same path.
LOCK = threading.Lock()
OUT = os.fdopen(os.dup(1), "w")


class ToolError(Exception):
    """The server, or the way to it, refused the call."""


def call_tool(name: str, arguments: dict[str, Any]) -> str:
    return send("server", name, arguments)


def save_file(path: str, content: str) -> str:
    return send("files", "save_file", {"path": str(path), "content": content})


def remove_file(path: str) -> str:
    return send("files", "remove_file", {"path": str(path)})


def send(receiver: str, name: str, arguments: dict[str, Any]) -> str:
    line = MARK + json.dumps([receiver, name, arguments])
    if len(line) > 1_000_000:
        raise ToolError("A call has at most 1,000,000 characters. Send less.")
    with LOCK:
        print(line, file=OUT, flush=True)
        text, is_error = json.loads(sys.stdin.readline())
    if is_error:
        raise ToolError(text)
    return str(text)
