"""The way out of the sandbox: a call is a marked line on stdout, and its result a line on stdin."""

import json
import os
import sys
import threading
from typing import Any

MARK = "@@glassloop@@"
REPO = os.getcwd()  # In an argument, the server gets the folder's real path in its place.
LOCK = threading.Lock()
OUT = os.fdopen(os.dup(1), "w")


class ToolError(Exception):
    """The server, or the way to it, refused the call."""


def call_tool(name: str, arguments: dict[str, Any]) -> str:
    line = MARK + json.dumps([name, arguments])
    if len(line) > 1_000_000:
        raise ToolError("A call has at most 1,000,000 characters. Send less.")
    with LOCK:
        print(line, file=OUT, flush=True)
        text, is_error = json.loads(sys.stdin.readline())
    if is_error:
        raise ToolError(text)
    return str(text)
