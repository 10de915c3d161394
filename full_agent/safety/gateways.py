"""What a gateway may not know or an admin may have turned off, and we can do without."""

import re
from collections import defaultdict

from full_agent.events import Json

OPTIONAL = ["cache_control", "eager_input_streaming", "web_search", "thinking"]
REFUSED: dict[str, set[str]] = defaultdict(set)  # Those that each server has refused, by its URL.


def refused_field(error: Exception, body: Json) -> str:
    """No error code says this, so we look for the field's name in the server's words."""
    if getattr(error, "status_code", None) not in (400, 422):
        return ""
    said = str(error).lower().replace(" ", "_")
    if re.search(r"messages\.\d", said):  # The fault is in the history, as in a thinking block.
        return ""
    sent = (field for field in OPTIONAL if without({field}, body) != body)
    return next((field for field in sent if field in said), "")


def without(refused: set[str], body: Json) -> Json:
    """Each is a field of the request, a field of a tool, or the name of a server tool."""

    def kept(fields: Json) -> Json:
        return {name: value for name, value in fields.items() if name not in refused}

    tools = [t for t in body["tools"] if "input_schema" in t or t.get("name") not in refused]
    return kept(body) | {"tools": [kept(tool) for tool in tools]}
