"""One streamed request.

The SDK takes over a second to import, so each function imports it only when it is called.
"""

import functools
import json
import os
import re
import threading
import time
from collections import defaultdict
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

from full_agent.events import AgentError, ContextFull, Delta, Event, Json, Reply, Request
from full_agent.safety import windows
from full_agent.safety.advice import FULL, NO_KEY, PORTAL, explain, hide_keys
from full_agent.safety.stream import StreamError, assemble

if TYPE_CHECKING:
    from anthropic import Anthropic, APIRequest, APIResponse, CallNext

# What a gateway may not know or an admin may have turned off, and we can do without.
OPTIONAL = ["cache_control", "eager_input_streaming", "web_search"]
REFUSED: dict[str, set[str]] = defaultdict(set)  # Those that each server has refused, by its URL.


def ask(client: "Anthropic | None", body: Json) -> Generator[Event, None, Reply]:
    """Yield the request, then the reply piece by piece. Return all of it."""
    client = client or connect()
    refused = REFUSED[str(client.base_url)]
    retries, again = 0, ""
    while True:
        request = Request(with_options(body, refused), again)
        yield request
        try:
            if windows.HERE:
                receiving = functools.partial(receive_until, client, request.body)
                return (yield from windows.interruptible(receiving))
            return (yield from receive(client, request.body))
        except Exception as error:
            if field := refused_field(error, refused):
                refused.add(field)
                again = f"This server does not take {field}, so we go on without it."
            elif isinstance(error, StreamError) and error.passing and retries < client.max_retries:
                retries += 1
                again = f"Retry {retries}: the API broke off its reply ({error})."
                time.sleep(retries / 2)
            else:
                message = hide_keys(explain(error))
                raise (ContextFull if FULL in message else AgentError)(message) from error


def receive(client: "Anthropic", body: Json) -> Generator[Delta, None, Reply]:
    start, first_token = time.perf_counter(), 0.0
    message: Json = {}
    with client.messages.create(**body, stream=True) as stream:
        if "html" in stream.response.headers.get("content-type", ""):
            raise AgentError(PORTAL)
        events = (json.loads(e.data) for e in stream.raw_events(stream.response) if e.event)
        for delta in assemble(events, into=message):
            first_token = first_token or time.perf_counter() - start
            yield delta
    seconds = time.perf_counter() - start
    return Reply(message, first_token or seconds, seconds)


def receive_until(
    client: "Anthropic", body: Json, abandoned: threading.Event
) -> Generator[Delta, None, Reply]:
    """Once the user has given up on a request, the SDK must not try it again."""

    def unless_abandoned(request: "APIRequest", send: "CallNext") -> "APIResponse[Any]":
        if abandoned.is_set():
            raise AgentError("Stopped.")
        return send(request)

    return receive(client.with_options(middleware=[unless_abandoned, *client.middleware]), body)


def with_options(body: Json, refused: set[str]) -> Json:
    """Ask for a summary of the thinking, and for a long input piece by piece as it is written."""
    body = {field: body[field] for field in body if field not in refused}
    body["tools"] = [
        t for t in body["tools"] if "input_schema" in t or t.get("name") not in refused
    ]
    if re.match(r"claude-[a-z]+-([5-9]|4-[6-9])", body["model"]):  # Older ones would refuse this.
        body["thinking"] = {"type": "adaptive", "display": "summarized"}
    if body["model"].startswith("claude-") and "eager_input_streaming" not in refused:
        eager = {"eager_input_streaming": True}
        body["tools"] = [tool | eager if "input_schema" in tool else tool for tool in body["tools"]]
    return body


def refused_field(error: Exception, already: set[str]) -> str:
    if getattr(error, "status_code", None) in (400, 422):
        for field in OPTIONAL:
            if field in str(error).lower().replace(" ", "_") and field not in already:
                return field
    return ""


@functools.cache
def connect() -> "Anthropic":
    """A client with whichever credential the SDK finds."""
    import anthropic

    try:
        client = anthropic.Anthropic(middleware=[give_up_at_a_spending_cap])
    except Exception as error:
        problem = f"Could not start ({error}). Check your ANTHROPIC_* and proxy settings."
        raise AgentError(hide_keys(problem)) from error
    if not (client.api_key or client.auth_token or client.credentials):
        raise AgentError(NO_KEY)
    return client


def give_up_at_a_spending_cap(request: "APIRequest", send: "CallNext") -> "APIResponse[Any]":
    """The SDK retries every 429, but no wait will cure this one."""
    response = send(request)
    if response.status_code == 429 and b"spend_limit_reached" in response.read():
        response.headers["x-should-retry"] = "false"
    return response


def default_model() -> str:
    return os.getenv("AGENT_MODEL") or "claude-sonnet-5-6"
