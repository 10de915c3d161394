"""Putting a streamed reply together.

The SDK's own helper stops at a server that counts no tokens, and it reads half of a tool's input
as if that were all of it.
"""

import contextlib
import json
import threading
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

lazy from anthropic import Stream

from full_agent.events import Delta, Json, ToolCall

INVALID_INPUT = "INVALID_JSON"  # The only key of a tool's input that did not come as a JSON object.
PIECES = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}


class StreamError(Exception):
    """The API reported an error after its reply had begun."""

    def __init__(self, event: Json, request_id: str | None) -> None:
        """The API puts the error inside the event. A local server may make it the event."""
        error = event["error"] if isinstance(event.get("error"), dict) else event
        super().__init__(error.get("message") or error.get("error") or json.dumps(error))
        self.passing = error.get("type") in ("overloaded_error", "api_error")
        self.request_id = request_id


class WebPage(Exception):
    """What answered is not the API."""


def assemble(stream: Stream[Any], into: Json) -> Iterator[Delta]:
    """Yield each piece as it arrives. At the end, `into` holds the whole message."""
    blocks: dict[int, Json] = {}
    pieces: dict[int, list[str]] = defaultdict(list)
    for event in events_in(stream):
        match event:
            case {"type": "message_start", "message": message}:
                into.update(message)
                blocks.update(enumerate(map(without_nulls, message.get("content") or [])))
            case {"type": "content_block_start", "index": index, "content_block": block}:
                blocks[index] = without_nulls(block)
            case {"index": index, "delta": {"type": kind} as delta} if kind in PIECES:
                pieces[index].append(delta[PIECES[kind]])
                yield Delta(blocks[index].get("name", PIECES[kind]), pieces[index][-1])
            case {"index": index, "delta": {"signature": signature}}:
                blocks[index]["signature"] = signature
            case {"index": index, "delta": {"citation": citation}}:
                blocks[index].setdefault("citations", []).append(citation)
            case {"type": "message_delta", "delta": ending}:
                usage = (into.get("usage") or {}) | without_nulls(event.get("usage") or {})
                into.update(without_nulls(ending), usage=usage)
            case {"type": "error"} | {"error": dict() | str()} | {"message": str()}:
                raise StreamError(event, stream.response.headers.get("request-id"))
    if not into.get("stop_reason"):
        raise EOFError("The stream ended before the reply did.")
    into["content"] = [whole_block(blocks[index], "".join(pieces[index])) for index in blocks]
    into.update(valid_unicode(into))


def events_in(stream: Stream[Any]) -> Iterator[Json]:
    response = stream.response
    kind = response.headers.get("content-type", "")
    try:
        if "html" in kind:
            raise WebPage
        if "json" in kind:  # A gateway that can't stream sends the whole message, or an error.
            whole = json.loads(response.read())
            is_message = whole.get("content") is not None
            yield {"type": "message_start", "message": whole} if is_message else whole
            return
        events = stream.raw_events(response)
        for event in events:
            if event.event == "message_stop" or event.data == "[DONE]":
                break
            if event.event == "error" and not event.data.startswith("{"):
                yield {"error": event.data}
            elif event.event != "ping" and event.data:
                yield json.loads(event.data)
    except BaseException:
        response.close()
        raise
    skip_to_the_end(events)


def skip_to_the_end(events: Iterator[object]) -> None:
    """A connection is reused only once its stream has ended. We wait at most 0.1 s for that."""

    def skip() -> None:
        with contextlib.suppress(Exception):
            list(events)

    thread = threading.Thread(target=skip, daemon=True)
    thread.start()
    thread.join(0.1)


def whole_block(block: Json, streamed: str) -> Json:
    kind = block["type"]
    if kind in ("text", "thinking"):
        return block | {kind: block.get(kind, "") + streamed}
    if kind.endswith("tool_use"):
        return block | {"input": tool_input(streamed or json.dumps(block.get("input", {})))}
    return block


def tool_input(text: str) -> Json:
    """The API takes back only an object, so anything else is wrapped in one."""
    try:
        value = json.loads(text, strict=False)
    except ValueError:
        value = None
    return value if isinstance(value, dict) else {INVALID_INPUT: text}


def refuse_broken_json(call: ToolCall) -> None:
    if INVALID_INPUT in call.input:
        raise ValueError("The input is not a whole JSON object. Follow the input_schema.")


def without_nulls(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def valid_unicode(value: object) -> Any:
    """JSON can hold half of a character, which the SDK would refuse in every later request."""
    data = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
    return json.loads(data.decode("utf-16", "replace"))
