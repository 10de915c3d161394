"""Step 7: a tool that runs the tests."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from anthropic import Anthropic, AnthropicError
from dotenv import load_dotenv

Json = dict[str, Any]
MAX_STEPS = 50
WORKSPACE = Path("workspace").resolve()
TEXT = {"type": "string"}
TOOLS: list[Any] = [
    {
        "name": "list_files",
        "description": "List a folder, by default the workspace. Folders end in /.",
        "input_schema": {"type": "object", "properties": {"path": TEXT}},
    },
    {
        "name": "read_file",
        "description": "Read a text file in the workspace.",
        "input_schema": {"type": "object", "properties": {"path": TEXT}},
    },
    {
        "name": "write_file",
        "description": "Create a text file in the workspace, or replace all of it.",
        "input_schema": {"type": "object", "properties": {"path": TEXT, "content": TEXT}},
    },
    {
        "name": "run_tests",
        "description": "Run the workspace's tests, in files named test_*.py, with unittest.",
        "input_schema": {"type": "object", "properties": {}},
    },
]


def run(client: Anthropic, messages: list[Json], prompt: str) -> None:
    """Ask Claude, run the tools it calls, and ask again until it calls none."""
    messages.append({"role": "user", "content": prompt})
    for _ in range(MAX_STEPS):
        reply = ask(client, messages)
        messages.append({"role": "assistant", "content": reply})
        calls = tool_calls(reply)
        if not calls:
            return
        results = [run_tool(call) for call in calls]
        messages.append({"role": "user", "content": results})
    print(f"Stopped after {MAX_STEPS} steps. Say 'go on' to continue.")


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
    if response.stop_reason not in ("end_turn", "tool_use"):
        raise ValueError(f"The reply stopped early ({response.stop_reason}), so nothing ran.")
    return [block.to_dict() for block in response.content]


def tool_calls(reply: list[Json]) -> list[Json]:
    return [block for block in reply if block["type"] == "tool_use"]


def run_tool(call: Json) -> Json:
    print(f"[{call['name']}]")
    result = {"type": "tool_result", "tool_use_id": call["id"]}
    try:
        return result | {"content": FUNCTIONS[call["name"]](**call["input"])}
    except Exception as error:
        print(f"[failed: {error}]")
        return result | {"content": f"Failed: {error}", "is_error": True}


def list_files(path: str = ".") -> str:
    names = [f"{file.name}/" if file.is_dir() else file.name for file in resolve(path).iterdir()]
    return "\n".join(sorted(names)) or "(empty)"


def read_file(path: str) -> str:
    return resolve(path).read_text()


def write_file(path: str, content: str) -> str:
    resolve(path).parent.mkdir(parents=True, exist_ok=True)
    resolve(path).write_text(content)
    return f"Wrote {path}."


def run_tests() -> str:
    if input("Run Claude's code, with all of your rights? [y/n] ").strip() != "y":
        raise ValueError("The user said no.")
    command = [sys.executable, "-B", "-m", "unittest"]  # With -B, no stale bytecode runs.
    ran = subprocess.run(command, cwd=WORKSPACE, capture_output=True, text=True, timeout=60)
    print("[the tests fail]" if ran.returncode else "[the tests pass]")
    return (ran.stdout + ran.stderr)[-4000:]


def resolve(path: str) -> Path:
    file = (WORKSPACE / path).resolve()  # Where it really leads, after every link and "..".
    if not file.is_relative_to(WORKSPACE):
        raise ValueError(f"{path} is outside the workspace.")
    return file


FUNCTIONS: Json = {"list_files": list_files, "read_file": read_file, "write_file": write_file}
FUNCTIONS["run_tests"] = run_tests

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
    except (AnthropicError, ValueError) as error:
        print(error)
