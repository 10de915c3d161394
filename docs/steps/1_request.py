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
ask(client, [{"role": "user", "content": input("you> ")}])
