"""The fields that each part of a request may have. The SDK's own types are the rule."""

import difflib
import functools
import typing
from collections.abc import Iterator
from typing import Any

lazy from anthropic.types import beta

from full_agent.events import Json
from full_agent.safety.history import blocks, call_ids

type Fields = dict[str, Any]  # The type of each, by its name.


@functools.cache
def sdk_types() -> dict[str, type]:
    """By our name for each part. The beta types have all that the others have, and more."""
    found: dict[str, type] = {
        "request": beta.message_create_params.MessageCreateParamsBase,
        "tool": beta.BetaToolParam,
    }
    for message in typing.get_args(beta.BetaMessageParam):
        found[f"{only_value(message, 'role')} message"] = message
    for block in typing.get_args(beta.BetaContentBlockParam):
        if not typing.get_args(block):  # The last is a union of the blocks of a response.
            found[f"{only_value(block, 'type')} block"] = block
    return found


def only_value(part: type, name: str) -> str:
    """Of a field such as `role: Literal["user"]`."""
    return str(typing.get_args(fields_of(part)[name])[0])


@functools.cache
def fields_of(part: type) -> Fields:
    return typing.get_type_hints(part)


def message_objections(messages: list[Json]) -> Iterator[str]:
    for message in messages:
        yield from field_objections(f"{message['role']} message", message)
        for block in blocks(message):
            yield from block_field_objections(block)
    ids = call_ids(messages)
    if len(set(ids)) < len(ids):
        yield "Two tool_use blocks have the same id. Append each reply once."


def block_field_objections(block: Json) -> Iterator[str]:
    if f"{block['type']} block" not in sdk_types():
        yield f"No block has the type {block['type']!r:.40}."
        return
    yield from field_objections(f"{block['type']} block", block)
    if block["type"] == "tool_result" and isinstance(block.get("content"), list):
        for inner in block["content"]:
            if inner["type"] == "text":
                yield from field_objections("text block", inner)


def field_objections(part: str, given: Json) -> Iterator[str]:
    fields = fields_of(sdk_types()[part])
    for name, value in given.items():
        if name not in fields:
            yield f"The {part} may not have a field {name}. {advice(name, fields)}"
        elif value is None:
            if part.endswith("block") and type(None) not in typing.get_args(fields[name]):
                yield f"The {part}'s {name} is null. Leave it out, as to_dict() does."
        elif (kind := plain_type(fields[name])) and type(value) is not kind:
            yield f"{name} must be of the type {kind.__name__}, and {value!r:.40} is not."


def plain_type(hint: Any) -> type | None:
    kind = typing.get_origin(hint) or hint
    return kind if kind in (int, bool, str, dict) else None


def advice(name: str, fields: Fields) -> str:
    if "role" in fields:
        return "Send only its role and its content."
    close = difflib.get_close_matches(name, fields, 1)
    return f"Did you mean {close[0]}?" if close else "Leave it out."
