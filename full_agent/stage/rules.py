"""The histories that the Messages API refuses, so that the stand-in refuses them too."""

import itertools
import re
from collections.abc import Iterator

from full_agent.events import Json
from full_agent.history import blocks


def objections(request: Json) -> Iterator[str]:
    names = [tool["name"] for tool in request.get("tools", [])]
    if len(set(names)) < len(names) or not all(re.fullmatch(r"(?a)[\w-]{1,128}", n) for n in names):
        yield "Tool names must be unique, and hold only letters, digits, _ and -."
    if not request["messages"] or not all(message["content"] for message in request["messages"]):
        yield "A message is empty."
        return
    awaited: list[str] = []
    # Neighbouring messages of one role count as one.
    for role, group in itertools.groupby(request["messages"], lambda message: message["role"]):
        content = [block for message in group for block in blocks(message)]
        yield from block_objections(content)
        if role == "assistant" and content[-1]["type"] == "thinking":
            yield "A reply ends in thinking."
        answered = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
        leading = [block.get("tool_use_id", "") for block in content[: len(awaited)]]
        if not sorted(awaited) == sorted(answered) == sorted(leading):
            yield "Each tool_use needs its tool_result, first in the next message."
        awaited = [block["id"] for block in content if block["type"] == "tool_use"]
    if any(map(has_open_server_call, before_user_text(request["messages"]))):
        yield "A server_tool_use has no result, and the user has spoken since."
    if role != "user" and not any(block["type"] == "server_tool_use" for block in content):
        yield "The history must end with a user message."


def before_user_text(messages: list[Json]) -> Iterator[list[Json]]:
    """The blocks of each turn that the user has followed with words."""
    turn: list[Json] = []
    for message in messages:
        if message["role"] == "user" and any(b["type"] == "text" for b in blocks(message)):
            yield turn
            turn = []
        turn += blocks(message)


def has_open_server_call(turn: list[Json]) -> bool:
    answered = [block.get("tool_use_id") for block in turn]
    return any(b["type"] == "server_tool_use" and b["id"] not in answered for b in turn)


def block_objections(content: list[Json]) -> Iterator[str]:
    if all(block["type"] == "text" and not block["text"].strip() for block in content):
        yield "A message holds only blank text."
    for block in content:
        if block["type"] == "text" and not block["text"]:
            yield "A text block is empty."
        if block["type"] == "tool_result" and block.get("is_error") and not block.get("content"):
            yield "An error result is empty."
        if block["type"] in ("text", "tool_use") and None in block.values():
            yield f"A {block['type']} block has a null field."
