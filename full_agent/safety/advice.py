"""A failure in plain words: its cause, the next step, and no key."""

import os
import re

lazy import anthropic

from full_agent.events import AgentError, End, Reply
from full_agent.safety.stream import StreamError, WebPage

KEYS = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]
WORD_START = r"(?:(?<![A-Za-z])|(?<=\\[bfnrt])|(?<=\\u....))"  # Also after an escape in JSON.
# A real key wherever it stands, or a word that starts like one. Not flask-ant-design.
KEY_SHAPES = re.compile(rf"sk-ant-[a-z]+\d\d-[\w*.-]+|{WORD_START}sk-ant-[\w*.-]+")
PLACEHOLDER = re.compile(r"sk-ant-(api\d*-?)?(your[a-z-]*|[xX]*)[.*]*")  # Nothing secret is in it.
CUT = "The reply broke off on its way here, so nothing ran. Check the connection and try again."
PORTAL = (
    "A web page answered in place of the API, probably a Wi-Fi login page. "
    "Log in with a browser, or check ANTHROPIC_BASE_URL."
)
MAKE_ROOM = (
    "/compact goes on from a summary of it, /undo takes back the last turn, "
    "and /clear starts afresh."
)
GO_ON = "In a chat, you can say 'go on'."


class ContextFull(AgentError):
    """The request was too long for the model."""


class KeyRefused(AgentError):
    """The server did not take the credential."""


def explain(error: Exception) -> AgentError:
    match error:
        case AgentError():
            return error
        case anthropic.AuthenticationError() | anthropic.CredentialsError():
            problem = f"The key was refused.{request_id(error)}"
            return KeyRefused(problem, "Check ANTHROPIC_API_KEY.")
        case anthropic.APIStatusError():
            return explain_status(error)
        case anthropic.APIConnectionError():
            check = "Check the network (is there a Wi-Fi login page?) and ANTHROPIC_BASE_URL."
            words = f"Could not connect ({error}). {check}"
        case StreamError():
            words = f"The API broke off its reply ({error!s:.500}), so nothing ran."
            words += f"{request_id(error)} Try again soon."
        case WebPage():
            words = PORTAL
        case UnicodeEncodeError():
            words = "The request holds a character that can't be sent. Retype ANTHROPIC_API_KEY."
        case TypeError():
            words = f"The request could not be built: {error}. Check the tools and the messages."
        case _:  # A broken stream shows up as many kinds of error.
            words = CUT
    return AgentError(hide_keys(words))


def explain_status(error: anthropic.APIStatusError) -> AgentError:
    status = error.status_code
    is_page = "html" in error.response.headers.get("content-type", "")
    if is_page and status in (302, 403, 405, 511):
        return AgentError(PORTAL)
    said = "a web page" if is_page else hide_keys(str(error.api_message or error.message))
    answer = f"The API answered {status}: {said:.500}{request_id(error)}\n"
    if is_context_full(error):
        return context_full(answer)
    if is_spending_cap(error):
        step = "That is the monthly spending cap, so waiting won't help. Raise it in the Console."
    elif status == 429 or status >= 500:
        step = "Wait a moment and try again."
    elif status in (404, 405) and error.request.url.path.endswith("/v1/v1/messages"):
        step = "Take the /v1 off the end of ANTHROPIC_BASE_URL."
    elif status == 404:
        step = "Check the model's name (AGENT_MODEL or --model) and ANTHROPIC_BASE_URL."
    else:
        step = "Put that right and try again."
        return AgentError(answer + step, "In a chat, /clear starts afresh.")
    return AgentError(answer + step)


def request_id(error: Exception) -> str:
    """Anthropic's support asks for it."""
    id = getattr(error, "request_id", None)
    return f" (Request {id:.100})" if id else ""


def is_spending_cap(error: anthropic.APIStatusError) -> bool:
    return str(error.error_code).endswith("spend_limit_reached")


def is_context_full(error: anthropic.APIStatusError) -> bool:
    """llama-server has a type for this. The Claude API has only a 400 and its words."""
    if error.status_code == 413 or str(error.type) == "exceed_context_size_error":
        return True
    words = r"(prompt|input) is too long|context.(size|length|window|limit)"
    return error.status_code == 400 and re.search(words, str(error.body), re.IGNORECASE) is not None


def context_full(cause: str) -> ContextFull:
    return ContextFull(f"{cause}The chat no longer fits the model.", MAKE_ROOM)


def explain_end(end: End, reply: Reply | None) -> AgentError:
    """Why a turn ended before Claude had finished."""
    match end.reason:
        case "max_steps":
            return AgentError("Stopped at the limit of steps. Raise --max-steps.", GO_ON)
        case "max_tokens":
            return AgentError(
                "The stop_reason is max_tokens: the reply was cut off, so nothing in it ran. "
                "Ask for less at once, or raise --max-tokens.",
                "In a chat, --tools edit lets Claude change a file without writing all of it.",
            )
        case "model_context_window_exceeded":
            return context_full("The reply was cut off, so nothing in it ran. ")
        case "refusal":
            details = reply.message.get("stop_details") if reply else None
            why = details.get("explanation") if isinstance(details, dict) else None
            return AgentError(
                f"Claude refused, so nothing in its reply ran. {why or 'It gave no reason.'}",
                "The turn is out of the history, so you can go on with something else.",
            )
    return AgentError(f"The reply stopped early ({end.reason:.100}), so nothing ran. Try again.")


def cannot_start(error: Exception) -> AgentError:
    step = "Check your ANTHROPIC_* and proxy settings."
    if "socks" in str(error):  # Some desktops set ALL_PROXY=socks://...
        step = "The address of a SOCKS proxy, as in ALL_PROXY, must start with socks5://."
    return AgentError(hide_keys(f"Could not start ({error}). {step}"))


def need_credential(client: anthropic.Anthropic) -> None:
    if not (client.api_key or client.auth_token or client.credentials):
        raise AgentError(
            "Set ANTHROPIC_API_KEY in the shell. The full-agent command also reads it from .env, "
            "but the library does not. No key? Run: full-agent demo"
        )


def hide_keys(text: str) -> str:
    """A short dummy key, such as "local", is an ordinary word and stays."""
    for name in KEYS:
        if len(key := os.getenv(name, "")) >= 12:
            text = text.replace(key, "[key]")
    if "sk-ant-" not in text:
        return text
    return KEY_SHAPES.sub(lambda key: key[0] if PLACEHOLDER.fullmatch(key[0]) else "[key]", text)
