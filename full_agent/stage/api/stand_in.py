"""A Messages API on loopback. The SDK, the HTTP and the loop are real; only the words are not."""

import itertools
import json
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any

lazy import anthropic

from full_agent.claude import DEFAULT_MODEL
from full_agent.events import AgentError, Json, Reply
from full_agent.recording.check import is_history
from full_agent.safety.history import with_content
from full_agent.stage.api.fields import message_objections
from full_agent.stage.api.rules import objections
from full_agent.stage.api.settings import retirement, setting_objections
from full_agent.stage.api.signatures import signed, thinking

PIECE = 24  # Characters in each delta.
IDS = itertools.count(1)
EPOCH = "1970-01-01T00:00:00Z"
DUMMY_KEY = "stand-in"
SECRET_NAME = re.compile(
    r"(?i)(KEY|TOKEN|SECRET|(?<!BY)PASS(WORD|WD|PHRASE)?|_PWD?|AUTH|CREDENTIALS)(_|\d*$)"
)
# With CI set, a terminal UI draws nothing until it ends.
WITHHELD = re.compile(r"(?i)^(ANTHROPIC|OPENAI|AGENT)_|_proxy$|^CI$")


def text(words: str) -> Json:
    return {"type": "text", "text": words}


def tool_use(name: str, /, **arguments: object) -> Json:
    block = {"type": "tool_use", "id": f"toolu_{next(IDS):02}", "name": name, "input": arguments}
    return block | {"caller": {"type": "direct"}}


def scripted(*parts: str | Json, stop_reason: str = "") -> Reply:
    """A made-up reply, of words and blocks. It has no token counts, since no model counted any."""
    content = [text(part) if isinstance(part, str) else part for part in parts]
    calls = any(block["type"] == "tool_use" for block in content)
    stop_reason = stop_reason or ("tool_use" if calls else "end_turn")
    return timed_for_watching({"content": content, "stop_reason": stop_reason})


def timed_for_watching(message: Json) -> Reply:
    return Reply(message, first_token=0.6, seconds=0.6 + len(json.dumps(message["content"])) / 400)


def with_thinking(reply: Reply) -> Reply:
    return with_content(reply, [thinking(), *reply.message["content"]])


class OtherApi(AgentError):
    """The request is meant for OpenAI's API."""


class StandIn(ThreadingHTTPServer):
    """`answer` turns each valid request into a reply, or raises AgentError for a 400."""

    def __init__(
        self,
        answer: Callable[[Json], Reply],
        paced: bool = False,
        on_refusal: Callable[[Json, AgentError], object] = lambda body, refusal: None,
        port: int = 0,
    ) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.answer = answer
        self.paced = paced
        self.on_refusal = on_refusal
        self.let_pass: Callable[[str], None] | None = None  # If set, it hears of bad settings.
        # A replay turns this off, since the recorded server may have had fields of its own.
        self.checks_fields = True
        self.count_tokens: Callable[[Json], int] = lambda request: 0  # We invent no count.
        self.open_requests: set[Handler] = set()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def server_bind(self) -> None:
        """HTTPServer would look its own name up in DNS, which can hang on bad Wi-Fi."""
        TCPServer.server_bind(self)
        self.server_port = self.socket.getsockname()[1]

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: object) -> None:
        """After Ctrl-C the client hangs up in mid-reply, which is no error."""

    def client(self) -> anthropic.Anthropic:
        """A client that ignores every key, URL and proxy in the environment."""
        direct = anthropic.DefaultHttpxClient(trust_env=False)
        return anthropic.Anthropic(
            api_key=DUMMY_KEY, base_url=self.url, http_client=direct, timeout=None
        )

    def settings(self) -> dict[str, str]:
        return {"ANTHROPIC_API_KEY": DUMMY_KEY, "ANTHROPIC_BASE_URL": self.url}

    def environment(self) -> dict[str, str]:
        """For an agent that makes its own client. No real key reaches it from us."""
        names = [n for n in os.environ if not (WITHHELD.search(n) or SECRET_NAME.search(n))]
        return {name: os.environ[name] for name in names} | {
            **self.settings(),
            "OPENAI_API_KEY": DUMMY_KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "PYTHON_DOTENV_DISABLED": "1",  # It may find a real key, and another server.
            "NO_PROXY": "*",
        }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: StandIn

    @property
    def route(self) -> str:
        """Some SDKs leave the /v1 out."""
        return self.path.partition("?")[0].removeprefix("/v1")

    def do_GET(self) -> None:
        name = self.route.removeprefix("/models").strip("/") or DEFAULT_MODEL
        model = {"type": "model", "id": name, "display_name": name, "created_at": EPOCH}
        if self.route == "/models":
            page = {"data": [model], "has_more": False, "first_id": name, "last_id": name}
            self.send_json(200, page)
        elif self.route.startswith("/models/"):
            self.send_json(200, model)
        else:
            self.send_failure(404, f"There is nothing at {self.path}.")

    def do_POST(self) -> None:
        self.server.open_requests.add(self)
        try:
            self.serve(self.read_body())
        except AgentError as problem:
            self.send_failure(400, str(problem))
        finally:
            self.server.open_requests.discard(self)

    def read_body(self) -> bytes:
        if "chunked" not in self.headers.get("transfer-encoding", "").lower():
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        chunks = []
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def serve(self, body: bytes) -> None:
        request = as_object(body)
        if self.route == "/messages/count_tokens":
            self.send_json(200, {"input_tokens": self.server.count_tokens(request)})
        elif request.get("thread"):  # With this code, the SDKs' tool runners send it all instead.
            details = {"error_code": "thread_unsupported_request"}
            self.send_failure(400, "The stand-in keeps no threads.", details=details)
        elif refusal := self.refusal(request):
            can_be_drawn = is_history(request.get("messages"))
            self.server.on_refusal(request if can_be_drawn else {"messages": []}, refusal)
            raise refusal
        else:
            self.reply(request, self.server.answer(request))

    def refusal(self, request: Json) -> AgentError | None:
        if self.route in ("/chat/completions", "/responses"):
            return OtherApi("This agent speaks OpenAI's API, and the stand-in only Anthropic's.")
        try:
            objection = self.header_objection() or self.body_objection(request)
        except KeyError as error:
            objection = f"A message, a block or a tool lacks the field {error}."
        except AttributeError, TypeError, ValueError:
            objection = "Each message, block, tool and setting must be a JSON object."
        return AgentError(objection) if objection else None

    def header_objection(self) -> str:
        if self.route != "/messages":
            return f"There is nothing at {self.path}. POST to ANTHROPIC_BASE_URL + /v1/messages."
        if not (self.headers["x-api-key"] or self.headers["authorization"]):
            return "The header x-api-key is missing. Set it to ANTHROPIC_API_KEY."
        if not self.headers["anthropic-version"]:
            return "The header anthropic-version is missing. Set it to 2023-06-01."
        return ""

    def body_objection(self, request: Json) -> str:
        if not request:
            return "The body must be a JSON object, with a model, max_tokens and messages."
        of_fields = message_objections(request.get("messages", []))
        found = itertools.chain(objections(request), of_fields if self.server.checks_fields else [])
        if objection := next(found, ""):
            return objection
        if not self.server.let_pass:
            return next(setting_objections(request), "")
        faults = [retirement(str(request["model"])), *setting_objections(request)]
        for fault in filter(None, faults):
            self.server.let_pass(fault)
        return ""

    def send_failure(self, status: int, message: str, **more: object) -> None:
        error = {"type": "invalid_request_error", "message": message, **more}
        self.send_json(status, {"type": "error", "error": error})

    def send_json(self, status: int, value: Json) -> None:
        self.send(status, "application/json", [json.dumps(value)])

    def reply(self, request: Json, reply: Reply) -> None:
        id = f"msg_{os.urandom(6).hex()}"  # Some agents join the replies that share an id.
        envelope = {"id": id, "type": "message", "role": "assistant"}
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


def as_object(body: bytes) -> Json:
    try:
        value = json.loads(body)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def stream(message: Json) -> Iterator[Json]:
    """A message as the API's server-sent events."""
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        start, deltas = in_pieces(block)
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": message["stop_reason"], "stop_details": message.get("stop_details")}
    yield {"type": "message_delta", "delta": ending, "usage": message["usage"]}
    yield {"type": "message_stop"}


def in_pieces(block: Json) -> tuple[Json, list[Json]]:
    """The block as its stream starts it, and the deltas that fill it."""

    def deltas(kind: str, key: str, whole: str) -> list[Json]:
        return [{"type": kind, key: whole[at : at + PIECE]} for at in range(0, len(whole), PIECE)]

    match block:
        case {"type": "thinking", "thinking": words, "signature": signature}:
            last = {"type": "signature_delta", "signature": signature}
            start = block | {"thinking": "", "signature": ""}
            return start, [*deltas("thinking_delta", "thinking", words), last]
        case {"type": "text" | "thinking" as kind}:
            return block | {kind: ""}, deltas(f"{kind}_delta", kind, block[kind])
        case {"type": "tool_use", "input": arguments}:
            whole = json.dumps(arguments)
            return block | {"input": {}}, deltas("input_json_delta", "partial_json", whole)
    return block, []
