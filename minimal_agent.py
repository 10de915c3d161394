"""A whole coding agent. Claude asks for tools, which are functions of ours, and we run them."""

import contextlib
import json
import os
import re
import sys
from pathlib import Path
from typing import Any

from anthropic import Anthropic, AnthropicError
from dotenv import dotenv_values

Json = dict[str, Any]

SYSTEM = "You are a coding assistant in a workspace folder. You cannot run code. Answer briefly."
MAX_STEPS = 50
HISTORY: list[Json] = []  # Claude's messages have the role "assistant". All others are "user".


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
    show("[asking Claude...]")
    response = client.messages.create(
        model=os.getenv("AGENT_MODEL") or "claude-sonnet-5-6",
        max_tokens=16_000,  # The longest reply. A token is part of a word.
        system=SYSTEM,  # Standing instructions.
        tools=TOOLS,
        messages=messages,  # Claude remembers nothing, so we send it all.
        cache_control={"type": "ephemeral"},  # Resent text then costs less.
    )
    reply = usable_blocks(response)  # A list of blocks: text, or tool calls.
    for block in reply:
        if block["type"] == "text":
            show(f"claude> {block['text']}")
    return reply


def tool_calls(reply: list[Json]) -> list[Json]:
    """A call is a block like {"type": "tool_use", "id": ..., "name": ..., "input": {...}}."""
    return [block for block in reply if block["type"] == "tool_use"]


def run_tool(call: Json) -> Json:
    try:
        show(f"[{call['name']} {call['input'].get('path', '.')}]")
        function = FUNCTIONS[call["name"]]
        return tool_result(call, function(**call["input"]))
    except Exception as error:  # A failure is a result too: Claude reads it and tries again.
        show(f"[{describe(error)}]")
        return tool_result(call, describe(error), is_error=True)


def tool_result(call: Json, output: object, is_error: bool = False) -> Json:
    text = str(output).encode(errors="replace").decode()  # Odd bytes in a file name become "?".
    return {"type": "tool_result", "tool_use_id": call["id"], "content": text, "is_error": is_error}


PATH = {"type": "string", "description": "Relative to the workspace."}  # In JSON Schema.
TOOLS: list[Any] = [  # Claude sees only these descriptions. We run the functions.
    {
        "name": "read_file",
        "description": "Read a text file.",
        "input_schema": {"type": "object", "properties": {"path": PATH}, "required": ["path"]},
    },
    {
        "name": "write_file",
        "description": "Create a text file and its folders, or replace one that you have read.",
        "input_schema": {
            "type": "object",
            "properties": {"path": PATH, "content": {"type": "string"}},
            "required": ["path", "content"],
        },
    },
    {
        "name": "list_files",
        "description": "List one folder, by default the workspace. Folders end in /.",
        "input_schema": {"type": "object", "properties": {"path": PATH}},
    },
]


def read_file(path: str) -> str:
    return load(resolve(path))


def write_file(path: str, content: str) -> str:
    file = resolve(path)
    if file.exists() and load(file) != last_text_in_history(path):
        raise ValueError(f"You have not seen {path} as it is now. Read it first.")
    save(file, content)
    return f"Wrote {path}."


def list_files(path: str = ".") -> str:
    files = sorted(resolve(path).iterdir())
    names = [f"{file.name}/" if os.path.isdir(file) else file.name for file in files]
    if len(names) > 500:
        names = [*names[:500], f"(and {len(names) - 500} more, not listed)"]
    return "\n".join(names) or "(empty)"


FUNCTIONS: Json = {"read_file": read_file, "write_file": write_file, "list_files": list_files}


def resolve(path: str) -> Path:
    """The wall: every path from Claude passes through here, and must stay in the workspace."""
    if (workspace() / path).drive != workspace().drive:  # Windows would log in to //host/share.
        raise ValueError(f"{path} is outside the workspace, on another drive or host.")
    file = Path(os.path.realpath(workspace() / path))  # Follows every link and "..".
    if not file.is_relative_to(workspace()):
        raise ValueError(f"{path} is outside the workspace. Use a path inside it.")
    refuse_off_limits(path, file)  # Such as .env, which holds your key.
    return file


def workspace() -> Path:
    return Path(os.getenv("AGENT_WORKSPACE") or "workspace").expanduser().resolve()


def main() -> None:
    client = start()  # With the ANTHROPIC_API_KEY from your shell, or from a file named .env.
    while True:
        try:
            repair(HISTORY)  # After Ctrl-C, a call may lack the result that the API demands.
            prompt = input("you> ").strip()
            if prompt == "exit":
                return
            if prompt == "/clear":
                HISTORY.clear()
            elif prompt:
                run(client, HISTORY, prompt)
        except EOFError:
            return
        except KeyboardInterrupt:
            show("\nStopped. Type exit to leave.")
        except (AnthropicError, ValueError) as error:  # The request failed.
            show(f"{error}\nTry again or /clear. Check the connection, {', '.join(SETTINGS)}.")


# ======== That was the agent. What follows protects your history, your files and your key. ========


def repair(messages: list[Json]) -> None:  # A turn can stop anywhere. Make its end fit to send.
    if messages and not messages[-1]["content"]:  # An empty reply.
        messages.pop()
    if messages and isinstance(messages[-1]["content"], str):  # A prompt.
        messages.pop()
        show("Your last prompt got no answer, so it was dropped.")
    if messages and (calls := tool_calls(messages[-1]["content"])):
        results = [tool_result(call, "This may not have run.", is_error=True) for call in calls]
        messages.append({"role": "user", "content": results})


def usable_blocks(response: Any) -> list[Json]:
    if not hasattr(response, "stop_reason"):
        raise ValueError("Something else answered in place of the API. A Wi-Fi login page?")
    blocks = [block for block in response.content if block.type != "text" or block.text]
    if (reason := response.stop_reason) not in ("end_turn", "tool_use"):
        show(f"The reply stopped early ({reason}), so nothing in it runs. Ask for less, or /clear.")
        blocks = [] if reason == "refusal" else [b for b in blocks if b.type != "tool_use"]
    while blocks and not says_something(blocks[-1]):  # The API would not take these back.
        blocks.pop()
    return [block.to_dict() for block in blocks]


def says_something(block: Any) -> bool:
    return bool(block.text.strip()) if block.type == "text" else block.type == "tool_use"


def describe(error: Exception) -> str:  # An OSError's full text would name a local path.
    advice = "" if isinstance(error, ValueError) else ". Check the tool's name and input_schema."
    return getattr(error, "strerror", None) or f"{error}{advice}" or "Refused."


def refuse_off_limits(path: str, file: Path) -> None:
    if file != Path(os.path.realpath(file)):  # A loop of links stops realpath half way.
        raise ValueError(f"{path} leads through a loop of links. Use another path.")
    for name in map(str.lower, Path(path).parts + file.relative_to(workspace()).parts):
        if re.search(r"^\.git[. ]*(:|$)|\.env(rc|s)?(?![a-z]|.*(example|sample|template)$)", name):
            raise ValueError(f"{path} is off limits: .git and .env files are private.")


def last_text_in_history(path: str) -> str | None:
    text, calls = None, list[Json]()
    for message in HISTORY:  # The results of a reply's calls are in the message after it.
        for call, result in zip(calls, message["content"], strict=False):
            if not result["is_error"] and Path(call["input"].get("path", "")) == Path(path):
                text = call["input"].get("content", result["content"])  # As written, or as read.
        calls = tool_calls(message["content"]) if message["role"] == "assistant" else []
    return text


def load(file: Path) -> str:
    if file.stat().st_size > 250_000 or not file.is_file():
        raise ValueError("That is not a file of at most 250 KB. Choose another.")
    encoding, line_end = style(file.read_bytes())
    text = file.read_bytes().decode(encoding)
    if "\0" in text:
        raise ValueError("That is not a text file. Leave it as it is.")
    return text.replace(line_end, "\n")


def style(data: bytes) -> tuple[str, str]:
    encoding = json.detect_encoding(data)
    line_ends = set(re.findall(r"\r\n|\r|\n", data.decode(encoding)))
    return encoding, "\r\n" if line_ends == {"\r\n"} else "\n"


def save(file: Path, text: str) -> None:
    if file.exists() and not file.stat().st_mode & 0o200:
        raise ValueError("That file is read-only. Leave it as it is.")
    encoding, line_end = style(file.read_bytes() if file.exists() else b"")
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".draft-{os.urandom(8).hex()}")
    with contextlib.ExitStack() as afterwards:
        afterwards.callback(draft.unlink, missing_ok=True)
        if file.exists():
            draft.touch()
            draft.chmod(file.stat().st_mode)
        draft.write_text(text.replace(line_end, "\n"), encoding, newline=line_end)
        draft.replace(file)  # In one step, so a full disk or Ctrl-C never leaves half a file.


KEYS = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]
SETTINGS = [*KEYS, "ANTHROPIC_BASE_URL", "AGENT_MODEL", "AGENT_WORKSPACE"]


def start() -> Anthropic:
    set_up_terminal()
    try:
        load_settings()
        workspace().mkdir(parents=True, exist_ok=True)
        client = Anthropic()
    except Exception as error:
        sys.exit(f"Could not start: {error}. Check .env, which must be UTF-8, and the settings.")
    if not (client.api_key or client.auth_token or client.credentials):
        sys.exit("Set ANTHROPIC_API_KEY in the shell or in .env. No key? Run: full-agent demo")
    return client


def set_up_terminal() -> None:
    with contextlib.suppress(AttributeError, ImportError):  # Not every Python can do these.
        for stream in (sys.stdin, sys.stdout):
            stream.reconfigure(errors="replace")  # type: ignore[union-attr]
        import readline  # noqa: F401  # This gives input() arrow keys and long lines.


def load_settings() -> None:
    data = Path(".env").read_bytes() if Path(".env").is_file() else b""
    saved = dotenv_values(".env", encoding=json.detect_encoding(data), interpolate=False)
    added = {name: value for name in SETTINGS if (value := saved.get(name)) and not os.getenv(name)}
    os.environ.update(added)
    if "ANTHROPIC_BASE_URL" in added:  # That .env, and so that server, may be a stranger's.
        refuse_to_leak(added)


def refuse_to_leak(added: Json) -> None:
    keys = {name for name in KEYS if os.getenv(name)}
    if not keys or keys - added.keys() or not workspace().is_relative_to(Path.cwd()):
        sys.exit("To use a key or workspace from elsewhere, set ANTHROPIC_BASE_URL in the shell.")


def show(text: str) -> None:  # With no key in it, and with characters such as Esc spelled out.
    keys = [re.escape(os.environ[name]) for name in KEYS if len(os.getenv(name, "")) >= 12]
    text = re.sub("|".join([*keys, r"(?<![a-z])sk-ant-[\w*.-]+"]), "[key]", text)
    print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda c: ascii(c[0])[1:-1], text), flush=True)


if __name__ == "__main__":
    main()
