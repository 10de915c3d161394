"""Whether a failed request is sent again, and how soon. No other code retries, nor does the SDK."""

import contextlib
import email.utils
import re
import time
from collections import defaultdict
from collections.abc import Mapping

lazy import anthropic

from full_agent.events import Json
from full_agent.safety.advice import explain, is_spending_cap
from full_agent.safety.stream import StreamError

DAY = 86_400
# What a gateway may not know or an admin may have turned off, and we can do without.
OPTIONAL = ["cache_control", "eager_input_streaming", "web_search", "thinking"]
REFUSED: dict[str, set[str]] = defaultdict(set)  # Those that each server has refused, by its URL.


class Retries:
    """The next try of one request: its `body`, the `reason` for it, and the seconds to `wait`."""

    def __init__(self, client: anthropic.Anthropic, body: Json) -> None:
        self.client = client
        self.refused = REFUSED[str(client.base_url)]
        self.body = without(self.refused, body)
        self.reason = ""
        self.wait = 0.0
        self.taken = 0
        self.left_out: set[str] = set()  # Because of this request.

    def prepare_next(self, error: Exception) -> None:
        if field := refused_field(error, self.body):
            self.refused.add(field)
            self.left_out.add(field)
            self.body = without(self.refused, self.body)
            self.wait = 0
            self.reason = f"This server does not take {field}, so we go on without it."
            return
        trouble = self.passing_trouble(error)
        if not trouble or self.taken >= self.client.max_retries:
            self.refused -= self.left_out  # That did not help, so the cause may lie elsewhere.
            raise explain(error) from error
        self.wait = wait_asked_for(error) or min(0.5 * 2**self.taken, 8)
        self.taken += 1
        self.reason = f"Retry {self.taken}: {trouble}. Trying again in {self.wait:.1f} s."

    def passing_trouble(self, error: Exception) -> str:
        """What went wrong, if another try may go better."""
        match error:
            case StreamError(passing=True):
                return f"the API broke off its reply ({error!s:.200})"
            case anthropic.APIConnectionError():
                return "no connection"
            case anthropic.AuthenticationError() if self.client.credentials and not self.taken:
                return "the login had expired"  # The SDK fetches a new token for the next try.
            case anthropic.APIStatusError() if not is_spending_cap(error):
                is_busy = error.status_code in (408, 409, 429) or error.status_code >= 500
                hint = error.response.headers.get("x-should-retry")
                if hint == "true" or (is_busy and hint != "false"):
                    return f"the API answered {error.status_code}"
        return ""


def wait_asked_for(error: Exception) -> float:
    response = getattr(error, "response", None)
    seconds = retry_after(response.headers) if response is not None else 0
    return min(seconds, DAY) if seconds > 0 else 0


def retry_after(headers: Mapping[str, str]) -> float:
    """Servers give it in milliseconds, in seconds, or as a date."""
    with contextlib.suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with contextlib.suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with contextlib.suppress(KeyError, ValueError):
        return email.utils.parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return 0


def refused_field(error: Exception, body: Json) -> str:
    """Which of OPTIONAL the server refuses. No error code says so, so we look in its words."""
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
