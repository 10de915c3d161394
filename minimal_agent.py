"""A whole coding agent. Claude asks for tools, which are functions of ours, and we run them."""

import contextlib
import json
import os
import re
import select
import sys
from pathlib import Path
from typing import Any

from anthropic import Anthropic, AnthropicError, APIConnectionError, DefaultHttpxClient
from dotenv import dotenv_values

Json = dict[str, Any]

SYSTEM = "You are a coding assistant in a workspace folder. You cannot run code. Answer briefly."
MAX_STEPS = 50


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
    SEEN.update(UNSENT)  # Claude is about to get the results of its calls.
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


SEEN: dict[Path, str] = {}  # Each file's text, as Claude last read or wrote it.
UNSENT: dict[Path, str] = {}  # Each moves to SEEN when the call's result is sent to Claude.


def read_file(path: str) -> str:
    file = resolve(path)
    UNSENT[file] = load(file)
    return UNSENT[file]


def write_file(path: str, content: str) -> str:
    file = resolve(path)
    if file.exists() and load(file) != SEEN.get(file):  # The write would lose an edit of yours.
        raise ValueError(f"You have not seen {path} as it is now. Read it first.")
    save(file, content)
    UNSENT[file] = load(file)
    return f"Wrote {path}."


def list_files(path: str = ".") -> str:
    files = sorted(resolve(path).iterdir())
    names = [f"{file.name}/" if file.is_dir() else file.name for file in files]
    more = [f"(and {len(names) - 500} more, not listed)"] if len(names) > 500 else []
    return "\n".join(names[:500] + more) or "(empty)"


FUNCTIONS: Json = {"read_file": read_file, "write_file": write_file, "list_files": list_files}


def resolve(path: str) -> Path:
    """The wall: every path from Claude passes through here, and must stay in the workspace."""
    refuse_off_limits(path)  # Such as .env, which holds your key.
    file = (workspace() / path).resolve()  # Follows every link and "..".
    if not file.is_relative_to(workspace()):
        raise ValueError(f"{path} is outside the workspace. Use a path inside it.")
    return file


def workspace() -> Path:
    return Path(os.getenv("AGENT_WORKSPACE") or "workspace").expanduser().resolve()


def main() -> None:
    client = start()  # With the ANTHROPIC_API_KEY from your shell, or from a file named .env.
    history: list[Json] = []  # Claude's messages have the role "assistant". All others are "user".
    with contextlib.suppress(EOFError, BrokenPipeError):  # The input or the output has closed.
        while True:
            try:
                repair(history)  # After Ctrl-C, a call may lack the result that it needs.
                prompt = read_prompt()
                if prompt == "exit":
                    return
                if prompt == "/clear":
                    history.clear()
                    SEEN.clear()
                elif prompt:
                    run(client, history, prompt)
            except KeyboardInterrupt:
                if not sys.stdin.isatty():  # A file of prompts must not run on.
                    sys.exit(130)
                show("\nStopped. Type exit to leave.")
            except (AnthropicError, ValueError) as error:  # The request failed.
                show(f"{error}\n{next_step(error)}")


# ======== That was the agent. What follows protects your history, your files and your key. ========


def repair(messages: list[Json]) -> None:
    UNSENT.clear()
    if messages and isinstance(messages[-1]["content"], str):  # Only a prompt is a plain string.
        messages.pop()
        show("Your last prompt got no answer, so it was dropped.")
    if messages and (calls := tool_calls(messages[-1]["content"])):
        results = [tool_result(call, "This may not have run.", is_error=True) for call in calls]
        messages.append({"role": "user", "content": results})


def usable_blocks(response: Any) -> list[Json]:
    if not isinstance(getattr(response, "content", None), list):
        raise ValueError("That was no reply. Is it a Wi-Fi login, or a wrong ANTHROPIC_BASE_URL?")
    if response.stop_reason not in ("end_turn", "tool_use"):
        raise ValueError(f"The reply stopped early ({response.stop_reason}), so nothing ran.")
    blocks = [block.to_dict() for block in response.content if block.type != "text" or block.text]
    words = "".join(block.get("text", "") for block in blocks)
    if not (words.strip() or tool_calls(blocks)) or "thinking" in blocks[-1]["type"]:
        raise ValueError("The reply holds no answer.")  # The API would not take it back.
    return blocks


def next_step(error: Exception) -> str:
    if isinstance(error, APIConnectionError | json.JSONDecodeError):
        return "Check the connection and ANTHROPIC_BASE_URL."
    by_status = {401: "Check ANTHROPIC_API_KEY.", 404: "Check AGENT_MODEL."}
    return by_status.get(getattr(error, "status_code", 0), "Try again, or /clear to start afresh.")


def describe(error: Exception) -> str:  # An OSError's strerror leaves out the local path.
    return f"{type(error).__name__}: {getattr(error, 'strerror', None) or error}"


def refuse_off_limits(path: str) -> None:
    if (workspace() / path).drive != workspace().drive:  # Windows would log in to //host/share.
        raise ValueError(f"{path} is outside the workspace, on another drive or host.")
    real_path = (workspace() / path).resolve().relative_to(workspace(), walk_up=True)
    if any(map(is_private, Path(path).parts + real_path.parts)):
        raise ValueError(f"{path} is off limits: .git and .env files are private.")


def is_private(name: str) -> bool:
    is_git = re.match(r"\.git[. ]*(:|$)", name.lower())  # To Windows, ".git." is the same folder.
    is_env = re.search(r"\.env(rc|s)?(?![a-z])", name.lower())  # But not .environment.
    return bool(is_git or (is_env and not name.lower().endswith(("example", "sample", "template"))))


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
    if not isinstance(text, str) or "\0" in text:
        raise ValueError(f"content must be a string with no NUL, not this {type(text).__name__}.")
    if any(part.name in ("~", "$HOME") and not part.exists() for part in (file, *file.parents)):
        raise ValueError("~ and $HOME are not the home folder here. Use a path in the workspace.")
    if file.exists() and not file.stat().st_mode & 0o200:  # The owner's right to write.
        raise ValueError("That file is read-only. Leave it as it is.")
    encoding, line_end = style(file.read_bytes() if file.exists() else b"")
    text = text if encoding == "utf-8" else text.removeprefix("\ufeff")  # Others add this BOM.
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".draft-{os.urandom(8).hex()}")
    try:
        if file.exists():
            file.copy(draft, preserve_metadata=True)  # For its permissions.
        draft.write_text(text.replace(line_end, "\n"), encoding, newline=line_end)
        draft.replace(file)  # In one step, so a full disk or Ctrl-C never leaves half a file.
    finally:
        draft.unlink(missing_ok=True)


KEYS = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]
SETTINGS = ["ANTHROPIC_BASE_URL", "AGENT_MODEL", "AGENT_WORKSPACE"]


def start() -> Anthropic:
    with contextlib.suppress(AttributeError, ImportError):  # Not every Python can do these.
        sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
        import readline  # noqa: F401  # This gives input() arrow keys and long lines.
    try:
        load_settings()
        workspace().mkdir(parents=True, exist_ok=True)
        client = Anthropic(http_client=DefaultHttpxClient())  # Else a bad proxy gives a traceback.
    except Exception as error:
        advice = "Use socks5://." if "socks" in str(error) else "Check .env, which must be UTF-8."
        sys.exit(f"Could not start: {error}. {advice}")
    if not (client.api_key or client.auth_token or client.credentials):
        sys.exit("Set ANTHROPIC_API_KEY in the shell or in .env. No key? Run: full-agent demo")
    return client


def read_prompt() -> str:
    lines = [input("you> ")]
    while os.name == "posix" and sys.stdin.isatty() and select.select([0], [], [], 0.05)[0]:
        lines.append(input())  # It came with the line before it, so they are one paste.
    return "\n".join(lines).strip().encode(errors="replace").decode()  # Odd bytes become "?".


def load_settings() -> None:  # With a key in the shell, none is taken from .env.
    data = Path(".env").read_bytes() if Path(".env").is_file() else b""
    saved = dotenv_values(".env", encoding=json.detect_encoding(data), interpolate=False)
    names = SETTINGS if any(map(os.getenv, KEYS)) else SETTINGS + KEYS
    added = {name: value for name in names if (value := saved.get(name)) and not os.getenv(name)}
    os.environ.update(added)
    if "ANTHROPIC_BASE_URL" in added:  # That server may be a stranger's, so it gets only .env.
        if not added.keys() & KEYS or not workspace().is_relative_to(Path.cwd()):
            sys.exit("For a key or workspace from elsewhere, set ANTHROPIC_BASE_URL in the shell.")
        os.environ.pop("ANTHROPIC_CUSTOM_HEADERS", None)


def show(text: str) -> None:  # With no key in it, and with characters such as Esc spelled out.
    keys = [re.escape(os.environ[name]) for name in KEYS if len(os.getenv(name, "")) >= 12]
    text = re.sub("|".join([*keys, r"(?<![a-z])sk-ant-[\w*.-]+"]), "[key]", text)
    print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda c: ascii(c[0])[1:-1], text), flush=True)


if __name__ == "__main__":
    main()
