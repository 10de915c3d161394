"""Step 3: one harmless tool, called once."""

import os
from pathlib import Path
from typing import Any

from anthropic import Anthropic
from dotenv import load_dotenv

Json = dict[str, Any]
WORKSPACE = Path("workspace").resolve()
TOOLS: list[Any] = [
    {
        "name": "list_files",
        "description": "List the files in the workspace.",
        "input_schema": {"type": "object", "properties": {}},
    },
]


def run(client: Anthropic, messages: list[Json], prompt: str) -> None:
    messages.append({"role": "user", "content": prompt})
    reply = ask(client, messages)
    messages.append({"role": "assistant", "content": reply})
    calls = tool_calls(reply)
    if calls:
        results = [run_tool(call) for call in calls]
        messages.append({"role": "user", "content": results})
        messages.append({"role": "assistant", "content": ask(client, messages)})


def ask(client: Anthropic, messages: list[Any]) -> list[Json]:
    response = client.messages.create(
        model="claude-sonnet-5-6",
        max_tokens=16_000,
        tools=TOOLS,
        messages=messages,
    )
    for block in response.content:
        if block.type == "text":
            print("claude>", block.text)
    return [block.to_dict() for block in response.content]


def tool_calls(reply: list[Json]) -> list[Json]:
    return [block for block in reply if block["type"] == "tool_use"]


def run_tool(call: Json) -> Json:
    print(f"[{call['name']}]")
    return {"type": "tool_result", "tool_use_id": call["id"], "content": list_files()}


def list_files() -> str:
    return "\n".join(sorted(file.name for file in WORKSPACE.iterdir())) or "(empty)"


WORKSPACE.mkdir(exist_ok=True)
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
