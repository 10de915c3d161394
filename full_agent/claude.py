"""One streamed request. The SDK takes over a second to load, so it is always imported lazily."""

import functools
import os
import re
import time
from collections.abc import Generator
from typing import Any

lazy from anthropic import Anthropic, DefaultHttpxClient

from full_agent.events import Delta, Event, Json, Reply, Request
from full_agent.safety import windows
from full_agent.safety.advice import cannot_start, need_credential
from full_agent.safety.history import call_ids, with_unique_ids
from full_agent.safety.retries import Retries
from full_agent.safety.stream import assemble

DEFAULT_MODEL = "claude-sonnet-5-6"
type Client = Anthropic  # Agent names this alias, since naming the class would load the SDK.


def ask(client: Anthropic, body: Json) -> Generator[Event, None, Reply]:
    """Yield the request, then the reply piece by piece. Return the whole reply."""
    retries = Retries(client, with_live_output(body))
    while True:
        request = Request(retries.body, again=retries.reason)
        yield request
        time.sleep(retries.wait)  # 0 for the first try.
        try:
            request.note_sent()
            pieces = receive(client, request.body)
            return (yield from windows.interruptible(pieces))  # So that Ctrl-C works there too.
        except Exception as error:
            retries.prepare_next(error)  # Raises an AgentError if no further try would help.


def receive(client: Anthropic, body: Json) -> Generator[Delta, None, Reply]:
    start = time.perf_counter()
    first_token = 0.0
    message: Json = {}
    once = client.with_options(max_retries=0)  # The SDK's own retries would be silent.
    stream: Any = once.messages.create(**body)
    for delta in assemble(stream, into=message):
        first_token = first_token or time.perf_counter() - start
        yield delta
    seconds = time.perf_counter() - start
    reply = Reply(message, first_token or seconds, seconds)
    earlier_ids = set(call_ids(body["messages"]))  # Some servers reuse one, which the API refuses.
    return with_unique_ids(reply, earlier_ids)


def with_live_output(body: Json) -> Json:
    """Ask for the reply in pieces, with a summary of the thinking and each tool's input."""
    body = body | {"stream": True}
    if re.match(r"claude-[a-z]+-([5-9]|4-[6-9])", body["model"]):  # Version 4.6 or later.
        body["thinking"] = {"type": "adaptive", "display": "summarized"}
    if body["model"].startswith("claude-"):
        eager = {"eager_input_streaming": True}  # For our own tools, which have an input_schema.
        body["tools"] = [tool | eager if "input_schema" in tool else tool for tool in body["tools"]]
    return body


@functools.cache
def connect() -> Anthropic:
    """A client with whichever credential the SDK finds, such as ANTHROPIC_API_KEY."""
    client = new_client()
    need_credential(client)
    return client


def new_client(**options: Any) -> Anthropic:
    """We make the HTTP client: if the SDK fails to, as with a bad proxy, it prints a traceback."""
    try:
        return Anthropic(http_client=DefaultHttpxClient(), **options)
    except Exception as error:
        raise cannot_start(error) from error


def default_model() -> str:
    return os.getenv("AGENT_MODEL") or DEFAULT_MODEL
