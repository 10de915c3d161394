"""A Messages API on loopback. The SDK, the HTTP and the loop are real; only the words are not."""

import itertools
import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import TYPE_CHECKING, Any

from full_agent.events import AgentError, Json, Reply
from full_agent.stage.api.rules import objections
from full_agent.stage.api.signatures import signed, thinking

if TYPE_CHECKING:
    from anthropic import Anthropic

PIECE = 24  # Characters in each delta.
IDS = itertools.count(1)


def text(words: str) -> Json:
    return {"type": "text", "text": words}


def tool_use(name: str, /, **arguments: object) -> Json:
    return {"type": "tool_use", "id": f"toolu_{next(IDS):02}", "name": name, "input": arguments}


def scripted(*content: Json, stop_reason: str = "") -> Reply:
    """A made-up reply. It has no token counts, since no model counted any."""
    calls = any(block["type"] == "tool_use" for block in content)
    stop_reason = stop_reason or ("tool_use" if calls else "end_turn")
    return timed_for_watching({"content": list(content), "stop_reason": stop_reason})


def timed_for_watching(message: Json) -> Reply:
    return Reply(message, first_token=0.6, seconds=0.6 + len(json.dumps(message["content"])) / 400)


def with_thinking(reply: Reply) -> Reply:
    return replace(
        reply, message=reply.message | {"content": [thinking(), *reply.message["content"]]}
    )


class StandIn(ThreadingHTTPServer):
    """`answer` turns each valid request into a reply, or raises AgentError for a 400."""

    def __init__(self, answer: Callable[[Json], Reply], paced: bool = False) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer
        self.paced = paced
        self.refusals: list[str] = []  # Why each request that was not valid was refused.
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def server_bind(self) -> None:
        """HTTPServer would look its own name up in DNS, which can hang on bad Wi-Fi."""
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: object) -> None:
        """After Ctrl-C the client hangs up in mid-reply, which is no error."""

    def client(self) -> "Anthropic":
        """A client that ignores every key, URL and proxy in the environment."""
        import anthropic

        direct = anthropic.DefaultHttpxClient(trust_env=False)
        return anthropic.Anthropic(
            api_key="stand-in", base_url=self.url, http_client=direct, timeout=None
        )

    def environment(self) -> dict[str, str]:
        """The same for an agent that makes its own client."""
        ours = ("ANTHROPIC_", "AGENT_")
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(ours) and not name.lower().endswith("_proxy")
        }
        settings = {"ANTHROPIC_API_KEY": "stand-in", "ANTHROPIC_BASE_URL": self.url}
        return kept | settings | {"NO_PROXY": "*"}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: StandIn

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        try:
            request = self.checked(body)
            self.reply(request, self.server.answer(request))
        except AgentError as problem:
            error = {"type": "invalid_request_error", "message": str(problem)}
            self.send(400, "application/json", [json.dumps({"type": "error", "error": error})])

    def checked(self, body: bytes) -> Json:
        try:
            request: Json = json.loads(body)
            objection = self.header_objection() or next(objections(request), "")
        except KeyError as error:
            objection = f"A message, a block or a tool lacks the field {error}."
        except (AttributeError, TypeError, ValueError):
            objection = "The body must be a JSON object, as must each message, block and tool."
        if objection:
            self.server.refusals.append(objection)
            raise AgentError(objection)
        return request

    def header_objection(self) -> str:
        if self.path.partition("?")[0] != "/v1/messages":
            return f"There is nothing at {self.path}. POST to ANTHROPIC_BASE_URL + /v1/messages."
        if not (self.headers["x-api-key"] or self.headers["authorization"]):
            return "The header x-api-key is missing. Set it to ANTHROPIC_API_KEY."
        if not self.headers["anthropic-version"]:
            return "The header anthropic-version is missing. Set it to 2023-06-01."
        return ""

    def reply(self, request: Json, reply: Reply) -> None:
        envelope = {"id": "msg_stand_in", "type": "message", "role": "assistant"}
        blanks = {"model": "stand-in", "usage": {"input_tokens": 0, "output_tokens": 0}}
        message = envelope | blanks | reply.message
        message["content"] = signed(reply.message["content"], request)
        first_token, seconds = (reply.first_token, reply.seconds) if self.server.paced else (0, 0)
        time.sleep(first_token)
        if request.get("stream"):
            events = [f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in stream(message)]
            self.send(200, "text/event-stream", events, seconds - first_token)
        else:
            self.send(200, "application/json", [json.dumps(message)], seconds - first_token)

    def send(self, status: int, content_type: str, parts: list[str], seconds: float = 0) -> None:
        """Send the parts of a body, spread over this many seconds."""
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len("".join(parts).encode())))
        self.end_headers()
        for part in parts if seconds > 0 else ["".join(parts)]:
            self.wfile.write(part.encode())
            time.sleep(max(seconds, 0) / len(parts))

    def log_message(self, format: str, *args: Any) -> None:
        """The screen belongs to the agent."""


def stream(message: Json) -> Iterator[Json]:
    """A message as the API's server-sent events."""
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        kind = block["type"]
        if kind in ("text", "thinking"):
            start, whole, delta, key = block | {kind: ""}, block[kind], f"{kind}_delta", kind
            start |= {"signature": ""} if "signature" in block else {}
        elif kind == "tool_use":
            start, whole = block | {"input": {}}, json.dumps(block["input"])
            delta, key = "input_json_delta", "partial_json"
        else:
            start, whole = block, ""
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for at in range(0, len(whole), PIECE):
            piece = {"type": delta, key: whole[at : at + PIECE]}
            yield {"type": "content_block_delta", "index": index, "delta": piece}
        if kind == "thinking" and "signature" in block:
            piece = {"type": "signature_delta", "signature": block["signature"]}
            yield {"type": "content_block_delta", "index": index, "delta": piece}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_details": message.get("stop_details")}
    yield {"type": "message_delta", "delta": ending, "usage": message["usage"]}
    yield {"type": "message_stop"}
