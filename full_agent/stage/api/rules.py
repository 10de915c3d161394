"""The requests that the Messages API refuses, so that the stand-in refuses them too."""

import itertools
import re
from collections.abc import Iterator

from full_agent.events import Json
from full_agent.recording.check import is_content
from full_agent.safety.history import blocks
from full_agent.stage.api.settings import has_rules_of
from full_agent.stage.api.signatures import all_hold


def objections(request: Json) -> Iterator[str]:
    for field in ("model", "max_tokens", "messages"):
        if not request.get(field):
            yield f"The request has no {field}."
    yield from tool_objections(request.get("tools") or [])
    yield from history_objections(request["messages"])
    if has_rules_of(request, (4, 6)) and ends_in_a_reply(request["messages"]):
        yield "The history must end with a user message."
    if has_rules_of(request, (5, 1)) and not all_hold(request):
        yield (
            "A thinking block's signature no longer holds. "
            "Keep the system prompt, the tools and the earlier messages as they were."
        )


def tool_objections(tools: list[Json]) -> Iterator[str]:
    for tool in tools:
        is_server_tool = re.search(r"_\d{8}$", tool.get("type") or "")  # As in web_search_20250305.
        if not is_server_tool and tool.get("input_schema", {}).get("type") != "object":
            yield 'A tool needs an input_schema, such as {"type": "object", "properties": {}}.'
        schema = tool.get("input_schema", {})
        if schema.keys() & {"anyOf", "oneOf", "allOf"}:
            yield "An input_schema may not have anyOf, oneOf or allOf at its root."
        if not all(
            re.fullmatch(r"(?a)[\w.-]{1,64}", key) for key in schema.get("properties") or {}
        ):
            yield "A property's name may hold only letters, digits, _, . and -."
    names = [tool["name"] for tool in tools]
    if len(set(names)) < len(names) or not all(re.fullmatch(r"(?a)[\w-]{1,128}", n) for n in names):
        yield "Tool names must be unique, and hold only letters, digits, _ and -."


def history_objections(messages: list[Json]) -> Iterator[str]:
    for number, message in enumerate(messages, 1):
        if message["role"] not in ("user", "assistant", "system"):
            yield f'There is no role "{message["role"]}". Use "user" or "assistant".'
        if not message["content"]:
            is_reply = message["role"] == "assistant"
            advice = "Keep every block of a reply." if is_reply else "Leave it out."
            yield f"Message {number} ({message['role']}) is empty. {advice}"
            return
        if not is_content(message["content"]):
            yield f"The content of message {number} must be a string or a list of blocks."
    yield from system_objections([message["role"] for message in messages])
    yield from order_objections([message for message in messages if message["role"] != "system"])


def system_objections(roles: list[str]) -> Iterator[str]:
    turns = [role for role, _ in itertools.groupby(roles)]
    if turns[:1] == ["system"] or ("assistant", "system") in itertools.pairwise(turns):
        yield 'A "system" message may only follow a user message. Use the field system.'
    if ("system", "user") in itertools.pairwise(turns):
        yield 'A "system" message must end the history, or have a reply after it.'


def ends_in_a_reply(messages: list[Json]) -> bool:
    """A reply in which a server tool is still at work does not count: it is sent back as it is."""
    is_paused = any(block["type"] == "server_tool_use" for block in blocks(messages[-1]))
    return messages[-1]["role"] == "assistant" and not is_paused


def order_objections(messages: list[Json]) -> Iterator[str]:
    awaited: list[str] = []
    # Neighbouring messages of one role count as one.
    for role, group in itertools.groupby(messages, lambda message: message["role"]):
        content = [*blocks(message) for message in group]
        yield from block_objections(content)
        if role == "assistant" and content[-1]["type"] == "thinking":
            yield "A reply ends in thinking."
        yield from result_objections(awaited, content)
        awaited = [block["id"] for block in content if block["type"] == "tool_use"]
    if any(map(has_open_server_call, before_user_text(messages))):
        yield "A server_tool_use has no result, and the user has spoken since."


def result_objections(awaited: list[str], content: list[Json]) -> Iterator[str]:
    """`awaited` holds the ids of the calls in the reply before this content."""
    answered = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
    missing = [id for id in awaited if id not in answered]
    if answered and not awaited:
        yield (
            "A tool_result has no tool_use before it. "
            'First append the reply, with all of its blocks, as an "assistant" message.'
        )
    elif strays := [id for id in answered if id not in awaited]:
        yield f"A tool_result's tool_use_id is {strays[0]!r}, but the call's id is {awaited[0]!r}."
    elif missing and answered:
        yield f"The call {missing[0]} has no tool_result. Answer each call before you ask again."
    elif missing:
        yield (
            "A tool_use has no tool_result in the next message. "
            "Answer a call that you don't run with an error, or don't append that reply."
        )
    elif len(answered) > len(awaited):
        yield "A call has two tool_result blocks. Answer it once."
    elif any(block["type"] != "tool_result" for block in content[: len(awaited)]):
        yield "The tool_result blocks must come first in their message, before any text."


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
        if block["type"] == "tool_result":
            if not is_content(value := block.get("content", "")):
                yield f"A tool_result's content must be a string or blocks, not {value!r:.60}."
            if block.get("is_error") and not block.get("content"):
                yield "An error result is empty."
        if block["type"] == "tool_use" and not {"name", "input"} <= block.keys():
            yield "A tool_use block lacks a field. Send it back as it came."
        if block["type"] == "thinking" and not {"thinking", "signature"} <= block.keys():
            yield "A thinking block lacks a field. Send it back as it came."
