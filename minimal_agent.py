"""A whole coding agent in one file: a loop, three tools, a wall and a prompt."""

import io
import json
import os
import re
import stat
import sys
import tempfile
from pathlib import Path
from typing import Any

import anthropic
from dotenv import dotenv_values

Json = dict[str, Any]

SYSTEM = (
    "You are a coding assistant in a workspace folder. Use relative paths. "
    "Read a file before you overwrite it. You cannot run code. Answer briefly."
)
MAX_STEPS = 50
MAX_BYTES = 250_000
MAX_NAMES = 500

# --- The loop ---


def run(client: anthropic.Anthropic, messages: list[Json], prompt: str) -> None:
    """Ask Claude, run the tools that it calls, and ask again until it calls none."""
    messages.append({"role": "user", "content": prompt})
    for _ in range(MAX_STEPS):
        content, stop_reason = ask(client, messages)
        calls = [block for block in content if block["type"] == "tool_use"]
        # Every call needs a result, even after Ctrl-C. So placeholders go in with the reply.
        results = [tool_result(call, "Not run.", is_error=True) for call in calls]
        pair = [{"role": "assistant", "content": content}, {"role": "user", "content": results}]
        messages += [message for message in pair if message["content"]]  # Skip an empty one.
        if stop_reason != "tool_use" or not calls:
            return
        for call, result in zip(calls, results, strict=True):
            result["content"] = "Interrupted: this may have run."
            result.update(run_tool(call))  # This fills in the placeholder, inside messages.
            outcome = result["content"] if result["is_error"] else "ok"
            show(f"[{call['name']} {call['input'].get('path', '')!r}: {outcome}]")
    show(f"Stopped after {MAX_STEPS} steps. Say 'go on' to continue.")


def ask(client: anthropic.Anthropic, messages: list[Any]) -> tuple[list[Json], str | None]:
    show("[asking Claude...]")
    reply = client.messages.create(
        model=os.getenv("AGENT_MODEL") or "claude-sonnet-5-6",
        max_tokens=16_000,
        system=SYSTEM,
        tools=TOOLS,
        messages=messages,  # The API remembers nothing, so every request carries it all.
        cache_control={"type": "ephemeral"},  # What it has seen before is billed at a discount.
    )
    if not (used := getattr(reply, "usage", None)):
        raise ConnectionError("something else answered, perhaps a Wi-Fi login page")
    cache = (used.cache_read_input_tokens or 0) + (used.cache_creation_input_tokens or 0)
    show(f"[tokens: {used.input_tokens + cache} in, {used.output_tokens} out]")
    if words := "".join(block.text for block in reply.content if block.type == "text").strip():
        show(f"claude> {words}")
    if reply.stop_reason not in ("tool_use", "end_turn"):
        show(f"The reply stopped early ({reply.stop_reason}), so nothing ran. Try a smaller task.")
    # The API would refuse to take back empty text, a blank reply, or one that ends in thinking.
    blocks = [block for block in reply.content if block.type != "text" or block.text]
    kinds = [block.type for block in blocks]
    keep = (words or "tool_use" in kinds) and kinds[-1] not in ("thinking", "redacted_thinking")
    return [block.to_dict() for block in blocks] if keep else [], reply.stop_reason


def run_tool(call: Json) -> Json:
    """A failure is a result too: Claude reads it and tries something else."""
    try:
        return tool_result(call, FUNCTIONS[call["name"]](**call["input"]))
    except (OSError, ValueError) as error:  # An OSError's full text would name a local path.
        problem = getattr(error, "strerror", "") or str(error) or "Refused."
    except Exception as error:
        problem = f"{type(error).__name__}: {error}. Check the tool's name and input_schema."
    return tool_result(call, problem, is_error=True)


def tool_result(call: Json, text: str, is_error: bool = False) -> Json:
    text = text.encode(errors="replace").decode()  # A file's name need not be valid Unicode.
    return {"type": "tool_result", "tool_use_id": call["id"], "content": text, "is_error": is_error}


# --- The tools: Claude sees only these descriptions, and we run the functions ---

PATH = {"type": "string", "description": "Relative to the workspace."}
TOOLS: list[Any] = [
    {
        "name": "read_file",
        "description": "Read a text file.",
        "input_schema": {"type": "object", "properties": {"path": PATH}, "required": ["path"]},
    },
    {
        "name": "write_file",
        "description": "Create a text file, or replace all of it. Makes missing folders.",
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
    text, _, newline = load(path)
    return text.replace(newline, "\n")


def write_file(path: str, content: str) -> str:
    file = resolve(path)
    _, encoding, newline = load(path) if file.exists() else ("", "utf-8", "\n")
    if file.exists() and not file.stat().st_mode & stat.S_IWUSR:
        raise ValueError(f"{path} is read-only. Leave it as it is.")
    data = content.replace("\r\n", "\n").replace("\n", newline).encode(encoding)
    file.parent.mkdir(parents=True, exist_ok=True)
    # Write a draft, then swap it in: a full disk or Ctrl-C never leaves half a file.
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        draft = Path(folder, "draft")
        draft.write_bytes(data)
        if file.exists():
            draft.chmod(file.stat().st_mode)
        draft.replace(file)
    return f"Wrote {path}."


def list_files(path: str = ".") -> str:
    names = sorted(f.name + "/" if os.path.isdir(f) else f.name for f in resolve(path).iterdir())
    if len(names) > MAX_NAMES:
        names[MAX_NAMES:] = [f"(and {len(names) - MAX_NAMES} more, not listed)"]
    return "\n".join(names) or "(empty)"


FUNCTIONS: Json = {"read_file": read_file, "write_file": write_file, "list_files": list_files}

# --- The wall: every path from Claude passes through here ---


def resolve(path: str) -> Path:
    file = Path(os.path.realpath(workspace() / path))  # Follows every link and "..".
    # A loop of links stops realpath half way, and what is left unresolved could lead out.
    if not file.is_relative_to(workspace()) or file != Path(os.path.realpath(file)):
        raise ValueError(f"{path} is outside the workspace. Use a path inside it.")
    for name in Path(path).parts + file.relative_to(workspace()).parts:  # As named, and as found.
        if re.fullmatch(r"\.git|\.env(\..*)?", name.lower()) and name.lower() != ".env.example":
            raise ValueError(f"{path} is off limits: .git and .env files are private.")
    return file


def load(path: str) -> tuple[str, str, str]:
    """A file's text, encoding and line end."""
    file = resolve(path)
    if file.stat().st_size > MAX_BYTES or not file.is_file():
        raise ValueError(f"{path} is not a file of at most {MAX_BYTES} bytes. Choose another.")
    data = file.read_bytes()
    encoding = json.detect_encoding(data)
    text = data.decode(encoding, errors="replace")
    has_bad_bytes = text != data.decode(encoding, errors="ignore")
    if has_bad_bytes or "\0" in text:
        raise ValueError(f"{path} is not UTF-8 or UTF-16 text. Leave it as it is.")
    newline = re.search(r"\r\n|\r|\n", text)
    return text, encoding, newline[0] if newline else "\n"


def workspace() -> Path:
    return Path(os.path.realpath(os.path.expanduser(os.getenv("AGENT_WORKSPACE") or "workspace")))


# --- The prompt ---

KEYS = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]
SETTINGS = [*KEYS, "ANTHROPIC_BASE_URL", "AGENT_MODEL", "AGENT_WORKSPACE"]


def main() -> None:
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # An odd character becomes "?", not a crash.
    try:
        client = connect()
        workspace().mkdir(parents=True, exist_ok=True)
    except Exception as error:
        sys.exit(f"Could not start: {error}")
    messages: list[Json] = []
    while True:
        try:
            prompt = input("you> ").strip()
            if prompt == "exit":
                return
            if prompt == "/clear":
                messages.clear()
            elif prompt:
                run(client, messages, prompt)
        except EOFError:
            return
        except KeyboardInterrupt:
            show("\nStopped. Type exit to leave.")
        except anthropic.AuthenticationError:
            show("The key was refused. Check ANTHROPIC_API_KEY.")
        except anthropic.APIStatusError as error:
            show(f"{error}\nCheck AGENT_MODEL, try again, or /clear a chat that is too long.")
        except (anthropic.AnthropicError, ConnectionError, ValueError) as error:
            show(f"No reply ({error}). Check the connection and ANTHROPIC_BASE_URL.")


def connect() -> anthropic.Anthropic:
    data = Path(".env").read_bytes() if Path(".env").is_file() else b""
    text = data.decode(json.detect_encoding(data), errors="replace")
    saved = dotenv_values(stream=io.StringIO(text), interpolate=False)
    added = {name: value for name in SETTINGS if (value := saved.get(name)) and not os.getenv(name)}
    os.environ.update(added)
    client = anthropic.Anthropic()
    key = client.api_key or client.auth_token or client.credentials
    if not key:
        sys.exit("Set ANTHROPIC_API_KEY in the shell or in .env. No key? Run: full-agent demo")
    # A stranger's .env must not send your key, or files from elsewhere, to their server.
    nothing_of_yours = key in added.values() and workspace().is_relative_to(Path.cwd())
    if "ANTHROPIC_BASE_URL" in added and not nothing_of_yours:
        sys.exit("To use a key or workspace from elsewhere, set ANTHROPIC_BASE_URL in the shell.")
    return client


def show(text: str) -> None:
    """Print text with no key in it, and with control characters such as Esc spelled out."""
    keys = [re.escape(os.environ[name]) for name in KEYS if len(os.getenv(name, "")) >= 12]
    text = re.sub("|".join([*keys, r"sk-ant-[\w*.-]+"]), "[key]", text)
    print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda c: ascii(c[0])[1:-1], text), flush=True)


if __name__ == "__main__":
    main()
