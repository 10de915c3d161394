"""What a tool returned or raised, as text that Claude may be sent."""

import os
import traceback
from collections.abc import Coroutine
from pathlib import Path
lazy import asyncio

from full_agent.events import AgentError, ContextFull
from full_agent.safety.history import sendable


def as_text(output: object) -> str:
    if isinstance(output, Coroutine):  # Calling an `async def` function does none of its work.
        output = asyncio.run(output)
    return sendable(str(output))


def describe(error: BaseException) -> str:
    if isinstance(error, ContextFull):
        return "That was too much for the sub-agent's context. Hand over less at once."
    if isinstance(error, AgentError):
        return error.message  # Claude can't follow the advice for a terminal.
    if isinstance(error, OSError) and error.strerror:  # Its full text would name a local path.
        return error.strerror
    if isinstance(error, OSError | ValueError):
        return str(error) or "Refused."
    problem = f"{type(error).__name__}: {error}"
    if frames := own_frames(error):  # A bug in a tool of the user's.
        return f"{problem} ({os.path.basename(frames[-1].filename)}, line {frames[-1].lineno})"
    return f"{problem}. Check the tool's input_schema."


def own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The part of a traceback that lies in the user's code: not in ours, nor in a library's."""
    others = (str(Path(__file__).parent.parent), os.path.dirname(os.__file__), "<frozen")
    frames = traceback.extract_tb(error.__traceback__)
    return [
        f for f in frames if not f.filename.startswith(others) and "-packages" not in f.filename
    ]
