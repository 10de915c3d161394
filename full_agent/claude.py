"""One streamed request, and its failures in plain words.

The SDK takes over a second to import, so each function imports it only when it is called.
"""

import functools
import os
import re
import time
from collections.abc import Generator
from typing import TYPE_CHECKING

from full_agent.events import AgentError, Delta, Event, Json, Reply, Request

if TYPE_CHECKING:
    from anthropic import Anthropic

KEYS = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]
NO_KEY = "Set ANTHROPIC_API_KEY in the shell or in .env. No key? Run: full-agent demo"
CUT = "The reply broke off on its way here, so nothing ran. Check the connection and try again."
PORTAL = (
    "A web page answered in place of the API, probably a Wi-Fi login page. "
    "Log in with a browser, or check ANTHROPIC_BASE_URL."
)


def ask(client: "Anthropic | None", body: Json) -> Generator[Event, None, Reply]:
    """Yield the request, then the reply piece by piece. Return all of it."""
    request = Request(body | thinking_options(body["model"]))
    yield request
    client = client or connect()
    start, first_token = time.perf_counter(), 0.0
    try:
        with client.messages.stream(**request.body) as stream:
            if "html" in stream.response.headers.get("content-type", ""):
                raise AgentError(PORTAL)
            for event in stream:
                if event.type == "content_block_delta":
                    first_token = first_token or time.perf_counter() - start
                    block = stream.current_message_snapshot.content[event.index]
                    yield Delta(getattr(block, "name", block.type), piece(event.delta))
            message: Json = stream.get_final_message().to_dict(mode="json", warnings=False)
    except Exception as error:
        raise AgentError(hide_keys(explain(error))) from error
    if not message.get("stop_reason"):
        raise AgentError(CUT)
    for block in message["content"]:
        if block["type"] == "tool_use":
            block["input"] = block.get("input") or {}  # llama-server leaves out an empty one.
    seconds = time.perf_counter() - start
    return Reply(message, first_token or seconds, seconds)


def piece(delta: object) -> str:
    fields = vars(delta)
    return str(fields.get("text") or fields.get("thinking") or fields.get("partial_json") or "")


def explain(error: Exception) -> str:
    import anthropic

    match error:
        case AgentError():
            return str(error)
        case anthropic.APIConnectionError():
            check = "Check the network (is there a Wi-Fi login page?) and ANTHROPIC_BASE_URL."
            return f"Could not connect ({error}). {check}"
        case anthropic.AuthenticationError() | anthropic.CredentialsError():
            return "The key was refused. Check ANTHROPIC_API_KEY."
        case anthropic.APIStatusError(status_code=status):
            page = "html" in error.response.headers.get("content-type", "")
            if page and status in (302, 403, 405, 511):
                return PORTAL
            said = "a web page" if page else error.api_message or error.message
            return f"The API answered {status}: {said:.500}\n{advice(status, said)}"
        case UnicodeEncodeError():
            return "The request holds a character that can't be sent. Retype ANTHROPIC_API_KEY."
        case TypeError():
            return f"The request could not be built: {error}. Check the tools and the messages."
    return CUT  # A broken stream shows up as many kinds of error, down to a bare assert.


def advice(status: int, said: str) -> str:
    if status == 413 or re.search("too long|context", said):
        return "The chat no longer fits the model. Start afresh with /clear."
    if status == 404:
        return "Check the model's name (AGENT_MODEL or --model) and ANTHROPIC_BASE_URL."
    if status in (200, 429) or status >= 500:  # 200: the error came in the middle of a stream.
        return "Wait a moment and try again."
    return "Put that right and try again. In a chat, /clear starts afresh."


@functools.cache
def connect() -> "Anthropic":
    """A client with whichever credential the SDK finds."""
    import anthropic

    try:
        client = anthropic.Anthropic()
    except Exception as error:
        problem = f"Could not start ({error}). Check your ANTHROPIC_* and proxy settings."
        raise AgentError(hide_keys(problem)) from error
    if not (client.api_key or client.auth_token or client.credentials):
        raise AgentError(NO_KEY)
    return client


def default_model() -> str:
    return os.getenv("AGENT_MODEL") or "claude-sonnet-5-6"


def thinking_options(model: str) -> Json:
    """Ask for a summary of the thinking. Models before 4.6 would refuse the request."""
    if re.match(r"claude-[a-z]+-([5-9]|4-[6-9])", model):
        return {"thinking": {"type": "adaptive", "display": "summarized"}}
    return {}


def hide_keys(text: str) -> str:
    """A short dummy key, such as "local", is an ordinary word and stays."""
    keys = [re.escape(os.environ[name]) for name in KEYS if len(os.getenv(name, "")) >= 12]
    return re.sub("|".join([*keys, r"sk-ant-[\w*.-]+"]), "[key]", text)
