"""What a tool returned or raised, as text that Claude may be sent."""

import os
import traceback
from collections.abc import Coroutine
from pathlib import Path
lazy import asyncio

lazy from anyio.from_thread import start_blocking_portal

from full_agent.events import AgentError, Json
from full_agent.safety.advice import ContextFull
from full_agent.safety.history import valid_text

JSON_TYPES: dict[type, list[str]] = {
    str: ["string"],
    int: ["integer", "number"],
    float: ["number"],
    bool: ["boolean"],
    list: ["array"],
    dict: ["object"],
    type(None): ["null"],
}


def as_text(output: object) -> str:
    if isinstance(output, Coroutine):  # Calling an `async def` function does none of its work.
        output = awaited(output)
    return valid_text(str(output))


def awaited(work: Coroutine[object, object, object]) -> object:
    if not is_in_event_loop():
        return asyncio.run(work)
    with start_blocking_portal() as portal:  # A thread runs only one loop, so this takes another.
        return portal.call(lambda: work)


def is_in_event_loop() -> bool:
    """All code in a notebook is, for example."""
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False


def describe(error: BaseException, advice: str = "") -> str:
    """`advice` says what was wrong with the call, if we know."""
    if isinstance(error, ContextFull):
        return "That was too much for the sub-agent's context. Hand over less at once."
    if isinstance(error, AgentError):
        return error.message  # Claude can't follow the advice for a terminal.
    if isinstance(error, OSError):  # Its strerror leaves out the local path.
        return error.strerror or str(error) or type(error).__name__
    if isinstance(error, ValueError):
        return str(error) or "Refused."
    problem = f"{type(error).__name__}: {error}"
    if frames := own_frames(error):  # A bug in a tool of the user's.
        place = f"{os.path.basename(frames[-1].filename)}, line {frames[-1].lineno}"
        return f"{problem} ({place}) {advice}".strip()
    return advice or f"{problem}. Check the tool's input_schema."


def wrong_types(schema: Json, arguments: Json) -> str:
    """Such as: content must be of the type string, not object."""
    faults = []
    properties = schema.get("properties") or {}
    for name, value in arguments.items():
        match properties.get(name):
            case {"type": str(wanted)} if wanted not in (sent := JSON_TYPES[type(value)]):
                faults.append(f"{name} must be of the type {wanted}, not {sent[0]}.")
    return " ".join(faults)


def own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The part of a traceback that lies in the user's code: not in ours, nor in a library's."""
    others = (str(Path(__file__).parent.parent), os.path.dirname(os.__file__), "<frozen")
    frames = traceback.extract_tb(error.__traceback__)
    return [
        f for f in frames if not f.filename.startswith(others) and "-packages" not in f.filename
    ]
