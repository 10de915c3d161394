"""The stand-in signs its thinking as the API does: for one system prompt, tool set and history."""

import hashlib
import json
from collections.abc import Iterator

from full_agent.events import Json
from full_agent.safety.history import blocks, is_thinking

OURS = "stand-in-"  # A recorded signature from elsewhere is one that we can't check.


def thinking() -> Json:
    """The default model opens each reply so: with no words, unless a summary was asked for."""
    return {"type": "thinking", "thinking": "", "signature": OURS}


def signed(content: list[Json], request: Json) -> list[Json]:
    if not any(map(is_ours, content)):
        return content
    *_, signature = signatures(request)
    return [block | {"signature": signature} if is_ours(block) else block for block in content]


def all_hold(request: Json) -> bool:
    contents = [blocks(message) for message in request["messages"]]
    if not any(is_ours(block) for content in contents for block in content):
        return True
    return all(
        block["signature"] == signature
        for content, signature in zip(contents, signatures(request), strict=False)
        for block in filter(is_ours, content)
    )


def signatures(request: Json) -> Iterator[str]:
    """The signature for a reply in the place of each message, and then for one after the last."""
    digest = hashlib.sha256()

    def add(parts: list[Json]) -> None:
        for part in parts:  # Moving the cache's mark changes nothing that Claude reads.
            fields = {k: v for k, v in part.items() if v is not None and k != "cache_control"}
            digest.update(json.dumps(fields, sort_keys=True).encode())

    add(blocks({"content": request.get("system") or ""}) + (request.get("tools") or []))
    for message in request["messages"]:
        yield OURS + digest.hexdigest()[:12]
        # A client may leave thinking out, so no signature depends on it.
        add([block for block in blocks(message) if not is_thinking(block)])
    yield OURS + digest.hexdigest()[:12]


def is_ours(block: Json) -> bool:
    return block["type"] == "thinking" and str(block.get("signature")).startswith(OURS)
