"""What the API refuses in a request apart from its history. Much of it depends on the model."""

import functools
import re
import typing
from collections.abc import Iterator
from datetime import datetime

lazy from anthropic import resources, types

from full_agent.claude import DEFAULT_MODEL
from full_agent.events import Json
from full_agent.safety.history import blocks
from full_agent.stage.api.fields import field_objections

JSON_TYPES = ["string", "number", "integer", "boolean", "array", "object", "null"]
SAMPLING = ["temperature", "top_p", "top_k"]


def setting_objections(request: Json) -> Iterator[str]:
    apart = [*SAMPLING, "stream"]  # The API knows these, and the SDK's type does not.
    yield from field_objections(
        "request", {name: request[name] for name in request if name not in apart}
    )
    yield from model_objections(request)
    if sum(bool(part.get("cache_control")) for part in [request, *parts_of(request)]) > 4:
        yield "A request may have cache_control in at most 4 places. Remove the older ones."
    for tool in request.get("tools") or []:
        if "input_schema" in tool:
            yield from field_objections("tool", tool)
            yield from schema_objections(tool["input_schema"])


def parts_of(request: Json) -> list[Json]:
    """In the order in which the model reads them, and the cache holds them."""
    system = blocks({"content": request.get("system") or []})
    history = [*blocks(message) for message in request["messages"]]
    return [*(request.get("tools") or []), *system, *history]


def model_objections(request: Json) -> Iterator[str]:
    model = request["model"]
    thinking = request.get("thinking") or {}
    if has_rules_of(request, (4, 7)):
        for name in SAMPLING:
            if name in request and (name, request[name]) != ("temperature", 1):  # Its default.
                yield f"{model} takes no {name}. Leave it out."
        if "budget_tokens" in thinking:
            yield f"{model} takes no budget_tokens. Leave thinking out."
    if has_rules_of(request, (5, 1)):
        if thinking.get("type") == "disabled":
            yield f"{model} always thinks. Leave thinking out."
        if (request.get("tool_choice") or {}).get("type") in ("any", "tool"):
            yield f"{model} can't be forced to call a tool. Leave tool_choice out."


def has_rules_of(request: Json, version: tuple[int, int]) -> bool:
    """Each new version refuses more. Another server's model has rules that we don't know."""
    model = str(request["model"])
    own = (5, 0) if model.startswith("claude-haiku-5-5") else version_of(model)
    return own is not None and own >= version


def schema_objections(schema: object) -> Iterator[str]:
    if not isinstance(schema, dict):
        return
    kinds = schema.get("type", [])
    for kind in kinds if isinstance(kinds, list) else [kinds]:
        if kind not in JSON_TYPES:
            yield f"JSON Schema has no type {kind!r:.40}, only: {', '.join(JSON_TYPES)}."
    for inner in [*(schema.get("properties") or {}).values(), schema.get("items")]:
        yield from schema_objections(inner)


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
    found = re.match(r"claude-(?:[a-z]+-)?(\d)(?:[-.](\d))?(?!\d)", model)
    return (int(found[1]), int(found[2] or 0)) if found else None
