"""Step 1: one request."""

import os
from typing import Any

from anthropic import Anthropic
from dotenv import load_dotenv


def ask(client: Anthropic, messages: list[Any]) -> None:
    response = client.messages.create(
        model="claude-sonnet-5-6",
        max_tokens=16_000,
        messages=messages,
    )
    for block in response.content:
        if block.type == "text":
            print("claude>", block.text)


if not os.getenv("ANTHROPIC_AUTH_TOKEN"):  # If you use a gateway, it must not get your key too.
    load_dotenv()  # Your key, from the file .env.
client = Anthropic()
if not (client.api_key or client.auth_token or client.credentials):
    raise SystemExit("Put ANTHROPIC_API_KEY in .env. No key? Run: full-agent grade my_agent.py")
try:
    if prompt := input("you> ").strip():  # The API refuses an empty message.
        ask(client, [{"role": "user", "content": prompt}])
except EOFError, KeyboardInterrupt:  # Ctrl-D or Ctrl-C.
    print()
