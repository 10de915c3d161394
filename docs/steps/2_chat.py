"""Step 2: a chat that remembers."""

import os
from typing import Any

from anthropic import Anthropic
from dotenv import load_dotenv

Json = dict[str, Any]


def run(client: Anthropic, messages: list[Json], prompt: str) -> None:
    messages.append({"role": "user", "content": prompt})
    reply = ask(client, messages)
    messages.append({"role": "assistant", "content": reply})


def ask(client: Anthropic, messages: list[Any]) -> list[Json]:
    response = client.messages.create(
        model="claude-sonnet-5-6",
        max_tokens=16_000,
        messages=messages,
    )
    for block in response.content:
        if block.type == "text":
            print("claude>", block.text)
    return [block.to_dict() for block in response.content]


if not os.getenv("ANTHROPIC_AUTH_TOKEN"):  # If you use a gateway, it must not get your key too.
    load_dotenv()  # Your key, from the file .env.
client = Anthropic()
history: list[Json] = []
while True:
    try:
        run(client, history, input("you> "))
    except EOFError:  # Ctrl-D, or the end of piped input.
        break
