"""What the API refuses in a request apart from its history. The SDK's own types are the rule."""

import difflib
import functools
import re
import typing
from collections.abc import Iterator
from datetime import datetime
from typing import Any

lazy from anthropic import resources, types
lazy from anthropic.types.beta.message_create_params import MessageCreateParamsBase

from full_agent.claude import DEFAULT_MODEL
from full_agent.events import Json

JSON_TYPES = ["string", "number", "integer", "boolean", "array", "object", "null"]
SAMPLING = ["temperature", "top_p", "top_k"]


@functools.cache
def load_sdk_types() -> dict[str, dict[str, Any]]:
    """The type of each field: of a request, of a tool, and of some kinds of block."""
    return {
        "request": typing.get_type_hints(types.message_create_params.MessageCreateParamsBase)
        | {"stream": bool},
        "tool": typing.get_type_hints(types.ToolParam),
        "text": typing.get_type_hints(types.TextBlockParam),
        "tool_use": typing.get_type_hints(types.ToolUseBlockParam),
    }


def may_be_null(kind: str, name: str) -> bool:
    return type(None) in typing.get_args(load_sdk_types()[kind].get(name))


def setting_objections(request: Json) -> Iterator[str]:
    yield from field_objections("request", {k: v for k, v in request.items() if k not in SAMPLING})
    if not takes_old_settings(str(request["model"])):
        yield from old_setting_objections(request)
    for tool in request.get("tools") or []:
        if "input_schema" in tool:
            yield from field_objections("tool", tool)
            yield from schema_objections(tool["input_schema"])


def field_objections(kind: str, fields: Json) -> Iterator[str]:
    hints = load_sdk_types()[kind]
    for name, value in fields.items():
        if name not in hints and not is_in_beta(name):
            guess = "".join(
                f" Did you mean {n}?" for n in difflib.get_close_matches(name, hints, 1)
            )
            yield f"A {kind} has no field {name}.{guess}"
        elif hints.get(name) in (int, bool, str) and type(value) is not hints[name]:
            yield f"{name} must be of the type {hints[name].__name__}, and {value!r:.40} is not."


def is_in_beta(name: str) -> bool:
    return name in MessageCreateParamsBase.__annotations__


def old_setting_objections(request: Json) -> Iterator[str]:
    for name in SAMPLING:
        if name in request:
            yield f"Current models take no {name}. Leave it out."
    thinking = request.get("thinking") or {}
    if "budget_tokens" in thinking or thinking.get("type") == "disabled":
        yield "Current models always think, and take no budget_tokens. Leave thinking out."
    if (request.get("tool_choice") or {}).get("type") in ("any", "tool"):
        yield "Current models can't be forced to call a tool. Leave tool_choice out."


def schema_objections(schema: object) -> Iterator[str]:
    if not isinstance(schema, dict):
        return
    kinds = schema.get("type", [])
    for kind in kinds if isinstance(kinds, list) else [kinds]:
        if kind not in JSON_TYPES:
            yield f"JSON Schema has no type {kind!r:.40}, only: {', '.join(JSON_TYPES)}."
    for inner in [*(schema.get("properties") or {}).values(), schema.get("items")]:
        yield from schema_objections(inner)


def takes_old_settings(model: str) -> bool:
    return model in served_models() and (version_of(model) or (9, 9)) <= (4, 6)


def retirement(model: str) -> str:
    """A name that we don't know may be a newer model's, or another server's, and is no fault."""
    version = version_of(model)
    oldest = min(filter(None, map(version_of, served_models())))
    if model in served_models() or not version or version > oldest:
        return ""
    return f"The model {model} is retired. Name a current one, such as {DEFAULT_MODEL}."


@functools.cache
def served_models() -> list[str]:
    ends: dict[str, str] = vars(resources.messages.messages)["DEPRECATED_MODELS"]

    def has_ended(model: str) -> bool:
        day = re.sub(r"(?<=\d)(st|nd|rd|th)", "", ends.get(model, ""))
        return bool(day) and datetime.strptime(day, "%B %d, %Y") < datetime.now()

    return [
        model for model in typing.get_args(typing.get_args(types.Model)[0]) if not has_ended(model)
    ]


def version_of(model: str) -> tuple[int, int] | None:
    """(3, 5) for claude-3-5-sonnet-latest, and (4, 0) for claude-sonnet-4-20250514."""
    found = re.match(r"claude-(?:(?:opus|sonnet|haiku|instant)-)?(\d)(?:[-.](\d))?(?!\d)", model)
    return (int(found[1]), int(found[2] or 0)) if found else None
