"""A failed request in plain words: its cause, the next step, and no key."""

import os
import re

from full_agent.events import AgentError
from full_agent.safety.stream import StreamError

KEYS = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]
WORD_START = r"(?:(?<![A-Za-z])|(?<=\\[bfnrt])|(?<=\\u....))"  # Also after an escape in JSON.
# A real key wherever it stands, or a word that starts like one. Not flask-ant-design.
KEY_SHAPES = re.compile(rf"sk-ant-[a-z]+\d\d-[\w*.-]+|{WORD_START}sk-ant-[\w*.-]+")
NO_KEY = (
    "Set ANTHROPIC_API_KEY in the shell. The full-agent command also reads it from .env, "
    "but the library does not. No key? Run: full-agent demo"
)
CUT = "The reply broke off on its way here, so nothing ran. Check the connection and try again."
PORTAL = (
    "A web page answered in place of the API, probably a Wi-Fi login page. "
    "Log in with a browser, or check ANTHROPIC_BASE_URL."
)
FULL = (
    "The chat no longer fits the model. /compact goes on from a summary of it, "
    "/undo takes back the last turn, and /clear starts afresh."
)


def explain(error: Exception) -> str:
    import anthropic

    match error:
        case AgentError():
            return str(error)
        case StreamError():
            return f"The API broke off its reply ({error!s:.500}), so nothing ran. Try again soon."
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
            return (
                f"The API answered {status}: {said:.500}\n{advice(status, f'{said} {error.body}')}"
            )
        case UnicodeEncodeError():
            return "The request holds a character that can't be sent. Retype ANTHROPIC_API_KEY."
        case TypeError():
            return f"The request could not be built: {error}. Check the tools and the messages."
    return CUT  # A broken stream shows up as many kinds of error.


def advice(status: int, said: str) -> str:
    if "spend_limit_reached" in said:
        return "That is the monthly spending cap, so waiting won't help. Raise it in the Console."
    if status == 413 or re.search("too long|context.(size|length|window|limit)", said):
        return FULL
    if status == 429 or status >= 500:
        return "Wait a moment and try again."
    if status == 404:
        return "Check the model's name (AGENT_MODEL or --model) and ANTHROPIC_BASE_URL."
    return "Put that right and try again. In a chat, /clear starts afresh."


def hide_keys(text: str) -> str:
    """A short dummy key, such as "local", is an ordinary word and stays."""
    for name in KEYS:
        if len(key := os.getenv(name, "")) >= 12:
            text = text.replace(key, "[key]")
    return KEY_SHAPES.sub("[key]", text) if "sk-ant-" in text else text
