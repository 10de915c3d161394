"""A server's tool list as LIB.py. Its words enter only as repr() or as cleaned names."""

import builtins
import json
import keyword
import re

lazy from mcp import types

from full_agent.lessons.mcp_chat.translation import flat_schema

HEADER = '''\
"""The server's tools. Each returns text, or raises ToolError."""

from __future__ import annotations

from bridge import REPO, ToolError, call_tool, remove_file, save_file


def _given(arguments):
    return {name: value for name, value in arguments.items() if value is not None}
'''
RESERVED = {"REPO", "ToolError", "call_tool", "remove_file", "save_file", "_given"}
TYPES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "array": "list",
    "object": "dict",
    "null": "None",
}


def generate(tools: list[types.Tool]) -> str:
    # `from LIB import *` must not replace print or list.
    taken = RESERVED | set(dir(builtins))
    return "\n\n".join([HEADER, *(function(tool, identifier(tool.name, taken)) for tool in tools)])


def function(tool: types.Tool, name: str) -> str:
    taken = set(RESERVED)
    parameters = []
    required = []
    optional = []
    notes = [tool.description or tool.name]
    flat = flat_schema(tool.input_schema)
    for key, schema in flat["properties"].items():
        parameter = identifier(key, taken)
        kind = annotation(schema)
        if key in flat["required"]:
            parameters.append(f"{parameter}: {kind}")
            required.append(f"{key!r}: {parameter}")
        else:
            parameters.append(f"{parameter}: {kind.removesuffix(' | None')} | None = None")
            optional.append(f"{key!r}: {parameter}")
        if isinstance(schema, dict):
            notes += [f"{parameter}: {schema[n]}" for n in ("description", "enum") if n in schema]
        if re.search(r'"(properties|\$ref)":', fields := json.dumps(schema)):
            notes.append(f"{parameter} has this JSON Schema: {fields}")
    notes += [
        f"{n}: {json.dumps(flat[n])}" for n in ("description", "$defs", "definitions") if n in flat
    ]
    arguments = [*required, f"**_given({{{', '.join(optional)}}})"] if optional else required
    return (
        f"def {name}({', '.join(['*', *parameters] if parameters else [])}) -> str:\n"
        f"    {' '.join(notes)!r}\n"
        f"    return call_tool({tool.name!r}, {{{', '.join(arguments)}}})\n"
    )


def identifier(name: str, taken: set[str]) -> str:
    name = re.sub(r"[^a-zA-Z0-9]+", "_", name).strip("_")
    name = name if name[:1].isalpha() else f"x_{name}"
    while name in taken or keyword.iskeyword(name):
        name += "_"
    taken.add(name)
    return name


def annotation(schema: object) -> str:
    match schema:
        case {"anyOf": list(choices)} if choices:
            return " | ".join(map(annotation, choices))
        case {"type": "array", "items": items}:
            return f"list[{annotation(items)}]"
        case {"type": str(kind)}:
            return TYPES.get(kind, "object")
    return "object"
