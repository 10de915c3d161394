"""Opening a recording, which may be a stranger's."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from full_agent.events import AgentError, Json
from full_agent.recording.check import VERSION, version_in
from full_agent.recording.lines import Reader
from full_agent.recording.log import Log
from full_agent.recording.migrate import Migration
from full_agent.safety.stream import valid_unicode
from full_agent.safety.text_files import decode

MAX_BYTES = 100_000_000
NONSENSE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def read(file: Path, warn: Callable[[str], None]) -> Log:
    rows = rows_of(file)
    log, add = Log(), None
    try:
        for number, row in enumerate(rows, 1):
            if not row.strip():
                continue
            line = parsed(row)
            if not add:
                add = line_adder(log, version_in(file, line), line)
            elif line is None and number == len(rows):  # No line end follows.
                warn(f"{file} was cut short at line {number}, so the end of the chat is missing.")
            elif log.prompt or line["type"] == "prompt":
                add(line)
            else:
                raise ValueError("This line belongs to no turn.")
        log.close_turn()
    except NONSENSE as error:
        raise AgentError(
            f"{file} is damaged at line {number}. Delete from there on to keep what is before."
        ) from error
    if not log.lines:
        raise AgentError(f"{file} holds no chat. Make a recording with --record or /save.")
    return log


def line_adder(log: Log, version: int, header: Json) -> Callable[[Json], None]:
    if version < VERSION:
        return Migration(log, header).add
    reader = Reader()
    return lambda line: log.add(reader.entry(line))


def parsed(row: str) -> Any:
    try:
        return valid_unicode(json.loads(row))
    except ValueError, RecursionError:
        return None


def rows_of(file: Path) -> list[str]:
    if not file.is_file():
        raise AgentError(f"There is no file {file}. Make a recording with --record or /save.")
    if file.stat().st_size > MAX_BYTES:
        raise AgentError(f"{file} is over {MAX_BYTES:,} bytes. Record a shorter chat.")
    return decode(file.read_bytes()).replace("\r\n", "\n").replace("\r", "\n").split("\n")
