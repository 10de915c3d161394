"""The JSON that goes over the wire, cut down until the back row can read it."""

import itertools
import json
import re

from rich.text import Text

from full_agent.console.text import safe
from full_agent.events import Json, Reply, Request
from full_agent.safety.history import equal_start

# Each try shows less than the one before: the longest string, and how many tools show their schema.
TRIES = [(200, 99), (50, 99), *((32, count) for count in (99, 8, 4, 3, 2, 1, 0)), (16, 0)]
CLOSERS = 6  # Columns kept free for the brackets that end a line.
COLOURS = ["green", "magenta", "cyan", "blue"]


def whats_new(request: Request, earlier: Request | None) -> Json:
    """The fields of a request that the one before it lacked, and the messages that it adds."""
    before = earlier.body if earlier else {}
    body = request.body
    new = {f: body[f] for f in ("system", "tools") if body.get(f) not in (None, before.get(f))}
    if resent := count_resent(request, earlier):
        return new | {"messages": [f"... {resent} resent", *body["messages"][resent:]]}
    return new | {"messages": body["messages"]}


def count_resent(request: Request, earlier: Request | None) -> int:
    return equal_start(earlier.body["messages"], request.body["messages"]) if earlier else 0


def of_reply(reply: Reply) -> Json:
    return {"content": reply.message["content"], "stop_reason": reply.stop_reason}


def on_one_screen(value: object, width: int, height: int) -> list[Text]:
    for longest, schemas in TRIES:
        lines = as_json(shortened(with_schemas(value, schemas), longest), width).split("\n")
        if len(lines) <= height and max(map(len, lines)) <= width:
            break
    if len(lines) > height:
        half = max(height - 1, 2) // 2
        lines[half:-half] = [f"  ... {len(lines) - 2 * half} more lines"]
    return with_ids_marked(safe("\n".join(lines)))


def with_schemas(value: object, count: int) -> object:
    if not isinstance(value, dict) or not isinstance(tools := value.get("tools"), list):
        return value
    hidden = [tool | {"input_schema": "..."} if "input_schema" in tool else tool for tool in tools]
    return value | {"tools": tools[:count] + hidden[count:]}


def shortened(value: object, longest: int) -> object:
    if isinstance(value, list):
        return [shortened(item, longest) for item in value]
    if isinstance(value, dict):
        return {
            key: item if key in ("id", "tool_use_id") else shortened(item, longest)
            for key, item in value.items()
        }
    if isinstance(value, str) and len(value) > longest:
        return safe(value[: longest + 600])[:longest] + "..."  # A key is hidden before it is cut.
    return value


def as_json(value: object, width: int, indent: str = "", lead: int = 0) -> str:
    """JSON in few lines: each block starts one, and its fields fill it. `lead` is a key's width."""
    flat = json.dumps(value, ensure_ascii=False)
    if len(indent) + lead + len(flat) <= width - CLOSERS or not isinstance(value, dict | list):
        return flat
    inner = indent + "  "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + as_json(item, width, inner) for item in value) + "]"
    lines: list[str] = []
    for key, item in value.items():
        nested = inner if isinstance(item, dict) else indent
        field = f"{json.dumps(key)}: {as_json(item, width, nested, len(key) + 5)}"
        joined = f"{lines[-1]}, {field}" if lines else ""
        if lines and "\n" not in lines[-1] and fits(indent + joined, width - lead):
            lines[-1] = joined
        else:
            lines.append(field)
    return "{" + f",\n{indent} ".join(lines) + "}"


def fits(text: str, width: int) -> bool:
    return len(text.partition("\n")[0]) <= width - CLOSERS


def with_ids_marked(text: str) -> list[Text]:
    """A tool_use and its tool_result get the same colour. Reversed, it shows without colour too."""
    marked = Text(text)
    ids = dict.fromkeys(re.findall(r'"(?:tool_use_)?id": ("[^"]+")', text))
    for id, colour in zip(ids, itertools.cycle(COLOURS), strict=False):
        marked.highlight_words([id], f"bold reverse {colour} on bright_white")
    return list(marked.split("\n"))
