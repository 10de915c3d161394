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
if not (client.api_key or client.auth_token or client.credentials):
    raise SystemExit("Put ANTHROPIC_API_KEY in .env. No key? Run: full-agent grade my_agent.py")
history: list[Json] = []
while True:
    try:
        if prompt := input("you> ").strip():  # The API refuses an empty message.
            run(client, history, prompt)
    except EOFError, KeyboardInterrupt:  # Ctrl-D or Ctrl-C.
        break
