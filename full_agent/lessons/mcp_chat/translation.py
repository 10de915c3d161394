"""Where MCP allows more than the Messages API does: in names, schemas and results."""

import json
import re
from collections.abc import Collection

from full_agent.events import Json

CHOICES = ("anyOf", "oneOf", "allOf")


def free_name(name: str, taken: Collection[str]) -> str:
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:60] or "_"
    return free_name(f"{name[:56]}_{len(taken)}", ()) if name in taken else name


def flat_schema(schema: Json, above: tuple[Json, ...] = ()) -> Json:
    """The API takes no choice at a schema's root, so each branch's parameters move up to it."""
    flat = {key: value for key, value in schema.items() if key not in CHOICES}
    properties = dict(flat.get("properties", {}))
    required = list(flat.get("required", []))
    for choice in CHOICES:
        path = (*above, schema)
        branches = [flat_schema(followed(branch, path), path) for branch in schema.get(choice, [])]
        for branch in branches:
            properties = branch["properties"] | properties
            required += branch["required"] if choice == "allOf" else []
        if branches and choice != "allOf":
            sets = [branch["required"] or list(branch["properties"]) for branch in branches]
            flat["description"] = f"Give one of these sets of parameters: {json.dumps(sets)}"
    return flat | {"type": "object", "properties": properties, "required": sorted(set(required))}


def followed(branch: object, path: tuple[Json, ...]) -> Json:
    """A branch may be a pointer, such as {"$ref": "#/$defs/Name"}. `path` starts at the root."""
    if not isinstance(branch, dict) or "$ref" not in branch:
        return branch if isinstance(branch, dict) else {}
    target = path[0]
    for key in branch["$ref"].split("/")[1:]:
        target = target.get(key, {})
    return {} if target in path else target  # It may lead back to itself.


def with_plain_names(schema: Json) -> tuple[Json, dict[str, str]]:
    """The schema with parameters that the API takes, and the server's name for each of those."""
    theirs: dict[str, str] = {}
    for name in schema["properties"]:
        theirs[free_name(name, theirs)] = name
    properties = {ours: schema["properties"][name] for ours, name in theirs.items()}
    required = [ours for ours, name in theirs.items() if name in schema["required"]]
    return schema | {"properties": properties, "required": required}, theirs


def text_of_result(result: Json) -> str:
    text = "\n".join(map(block_text, result["content"]))
    structured = result.get("structured_content")
    if structured is None or is_all_in(text, structured):
        return text
    return f"{text}\n{json.dumps(structured, ensure_ascii=False)}".strip()


def block_text(block: Json) -> str:
    match block:
        case {"text": str(text)} | {"resource": {"text": str(text)}}:
            return text
        case {"type": "resource_link", "uri": uri}:
            return f"{block.get('name', '')}: {uri}"
    return f"({block['type']} left out, as it is not text)"


def is_all_in(text: str, value: object) -> bool:
    """Most servers send the same thing twice: as text, and as structured content."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return all(is_all_in(text, item) for item in items)
    return str(value) in text or json.dumps(value) in text
