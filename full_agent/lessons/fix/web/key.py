"""Trying a key, and keeping it in .env."""

import json
import os
from pathlib import Path

import dotenv

from full_agent.claude import connect, new_client
from full_agent.events import AgentError
from full_agent.loop import Agent
from full_agent.options.settings import URL, has_key, read_dotenv
from full_agent.safety.advice import KEYS

FILE = Path(".env")


def is_known() -> bool:
    """A credential that the SDK finds on disk must not go to a server that .env has named."""
    if has_key() or os.getenv(URL):
        return has_key()
    try:
        connect()
    except AgentError:
        return False
    return True


def is_saved() -> bool:
    return bool(read_dotenv().keys() & KEYS)


def save(key: str, model: str) -> None:
    client = new_client(api_key=key, timeout=30, max_retries=0)
    try:
        list(Agent([], model=model, max_tokens=1, client=client).run("Hi"))
    except AgentError as error:
        raise type(error)(error.message.replace(key, "[key]")) from None
    FILE.touch(0o600)
    FILE.chmod(0o600)
    dotenv.set_key(FILE, KEYS[0], key, encoding=encoding())
    os.environ[KEYS[0]] = key
    connect.cache_clear()


def reset() -> None:
    for name in KEYS:
        os.environ.pop(name, None)
        if FILE.is_file():
            dotenv.unset_key(FILE, name, encoding=encoding())
    connect.cache_clear()


def encoding() -> str:
    return json.detect_encoding(FILE.read_bytes())
