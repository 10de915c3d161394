"""The finished agent of part two. Run it as: python 8_coding_agent.py [FOLDER]"""

import json
import os
import re
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from anthropic import Anthropic, AnthropicError
from anthropic.types import Usage
from dotenv import load_dotenv

Json = dict[str, Any]
MAX_STEPS = 50
SYSTEM = "You are a coding agent. You work in one folder, the workspace."
WORKSPACE = Path(sys.argv[1] if len(sys.argv) > 1 else "workspace").resolve()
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
        "description": "Create a text file in the workspace, or replace one that you have read.",
        "input_schema": {"type": "object", "properties": {"path": TEXT, "content": TEXT}},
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
    refuse_to_overspend()
    response = client.messages.create(
        model="claude-sonnet-5-6",
        max_tokens=16_000,
        system=SYSTEM,
        tools=TOOLS,
        messages=messages,
        cache_control={"type": "ephemeral"},
    )
    note_size(response.usage)
    note_cost(response.usage)
    for block in response.content:
        if block.type == "text":
            show(f"claude> {block.text}")
    if response.stop_reason not in ("end_turn", "tool_use"):
        raise ValueError(f"The reply stopped early ({response.stop_reason}), so nothing ran.")
    return fit_to_resend([block.to_dict() for block in response.content])


def tool_calls(reply: list[Json]) -> list[Json]:
    return [block for block in reply if block["type"] == "tool_use"]


def run_tool(call: Json) -> Json:
    first_argument = next(iter(call["input"].values()), ".")
    show(f"[{call['name']} {first_argument!r:.60}]")
    result = {"type": "tool_result", "tool_use_id": call["id"]}
    try:
        return result | {"content": clip(FUNCTIONS[call["name"]](**call["input"]))}
    except Exception as error:
        show(f"[failed: {error}]")
        return result | {"content": f"Failed: {error}", "is_error": True}


def list_files(path: str = ".") -> str:
    names = [f"{file.name}/" if file.is_dir() else file.name for file in resolve(path).iterdir()]
    return "\n".join(sorted(names)) or "(empty)"


def read_file(path: str) -> str:
    file = resolve(path)
    encoding, line_end = style_of(file)
    return file.read_text(encoding, newline="").replace(line_end, "\n")


def write_file(path: str, content: str) -> str:
    write_whole(resolve(path), content)
    return f"Wrote {path}."


def write_if_seen(path: str, content: str) -> str:
    """Unless the history holds all of the file as it is now, a write could lose some of it."""
    if resolve(path).exists() and json.dumps(read_file(path)) not in json.dumps(history):
        raise ValueError(f"You have not seen all of {path} as it is now. Use edit_file.")
    return write_file(path, content)


def resolve(path: str) -> Path:
    refuse_off_limits(path)
    file = (WORKSPACE / path).resolve()  # Where it really leads, after every link and "..".
    if not file.is_relative_to(WORKSPACE):
        raise ValueError(f"{path} is outside the workspace.")
    return file


FUNCTIONS: Json = {"list_files": list_files, "read_file": read_file, "write_file": write_if_seen}


# ==== Chapter 19: AGENTS.md ====


def project_notes() -> str:
    try:
        return f"\n\nFollow these notes, from AGENTS.md:\n{read_file('AGENTS.md')}"
    except FileNotFoundError:
        return ""
    except (OSError, ValueError) as error:
        print(f"AGENTS.md is left out: {error}")
        return ""


# ==== Chapter 21: edit_file ====


def edit_file(path: str, old: str, new: str) -> str:
    text = read_file(path)
    if old not in text:
        raise ValueError(f"old is not in {path}. Read the file, and copy the text exactly.")
    if text.find(old) != text.rfind(old):
        raise ValueError(f"old is in {path} more than once. Add the lines around it.")
    return write_file(path, text.replace(old, new))


FUNCTIONS["edit_file"] = edit_file
TOOLS.append(
    {
        "name": "edit_file",
        "description": "Replace old with new in a file. old must occur exactly once.",
        "input_schema": {"type": "object", "properties": {"path": TEXT, "old": TEXT, "new": TEXT}},
    }
)


# ==== Chapter 22: search ====


def search(pattern: str) -> str:
    wanted = re.compile(pattern)
    found = []
    skipped = 0
    for folder, folders, files in WORKSPACE.walk():
        folders[:] = [name for name in folders if name[0] != "." and name != "node_modules"]
        for file in [folder / name for name in files if name[0] != "."]:
            path = file.relative_to(WORKSPACE).as_posix()
            try:
                lines = enumerate(read_file(path).split("\n"), 1)
            except OSError, ValueError:  # It is not text, or the wall refuses it.
                skipped += 1
                continue
            found += [f"{path}:{number}: {line}" for number, line in lines if wanted.search(line)]
    return "\n".join([*found, f"(Matches: {len(found)}. Unreadable files: {skipped}.)"])


FUNCTIONS["search"] = search
TOOLS.append(
    {
        "name": "search",
        "description": "Find a regular expression in all text that is not hidden or a package.",
        "input_schema": {"type": "object", "properties": {"pattern": TEXT}},
    }
)


# ==== Chapter 23: long results ====


def clip(text: str) -> str:
    """Both ends stay, since a command's verdict is often its last line."""
    text = text.encode(errors="replace").decode()  # The SDK can't send a file name's odd bytes.
    if len(text) <= 50_000:
        return text
    note = f"[{len(text) - 40_000:,} characters are left out here.]"
    return f"{text[:20_000]}\n{note}\n{text[-20_000:]}"


# ==== Chapter 24: run_command ====


def run_command(command: str) -> str:
    if input(f"Run {command!r}, with all of your rights? [y/n] ").strip() != "y":
        raise ValueError("The user said no. Ask what they want instead.")
    ran = subprocess.run(
        command,
        shell=True,
        cwd=WORKSPACE,
        env={name: value for name, value in os.environ.items() if "ANTHROPIC" not in name},
        input="",  # A command that asks a question must not wait for an answer.
        capture_output=True,
        errors="replace",
        timeout=120,
    )
    print(f"[exit status {ran.returncode}]")
    return f"{ran.stdout}{ran.stderr}\n[exit status {ran.returncode}]"


FUNCTIONS["run_command"] = run_command
TOOLS.append(
    {
        "name": "run_command",
        "description": "Run a shell command in the workspace, if the user agrees.",
        "input_schema": {"type": "object", "properties": {"command": TEXT}},
    }
)


# ==== Chapter 25: a summary ====

SUMMARISE = "Summarise our chat: the goal, what is done, and what is left. Call no tool."
history_tokens = 0


def note_size(usage: Usage) -> None:
    global history_tokens
    cached = (usage.cache_creation_input_tokens or 0) + (usage.cache_read_input_tokens or 0)
    history_tokens = usage.input_tokens + cached


def compact(client: Anthropic, messages: list[Json]) -> None:
    global history_tokens
    if history_tokens <= 100_000:
        return
    question = {"role": "user", "content": SUMMARISE}
    reply = ask(client, [*messages, question])
    summary = [block for block in reply if block["type"] == "text"]
    if summary and not tool_calls(reply):  # With no summary, we keep the history.
        messages[:] = [question, {"role": "assistant", "content": summary}]
        history_tokens = 0


# ==== Chapter 26: delegate ====

HELPER = threading.Lock()  # Held while a helper works, so that it starts none of its own.


def delegate(task: str) -> str:
    if HELPER.locked():
        raise ValueError("You are the helper. Do the task yourself.")
    messages: list[Json] = []
    with HELPER:
        run(client, messages, task)
    if messages[-1]["role"] != "assistant":
        raise ValueError("The helper ran out of steps. Give it a smaller task.")
    return "".join(block.get("text", "") for block in messages[-1]["content"])


FUNCTIONS["delegate"] = delegate
TOOLS.append(
    {
        "name": "delegate",
        "description": "Have a helper do a task that needs much reading. It knows only the task.",
        "input_schema": {"type": "object", "properties": {"task": TEXT}},
    }
)


# ==== Chapter 27: skills ====


def skill_list() -> str:
    lines = []
    for file in sorted(WORKSPACE.glob("skills/*/SKILL.md")):
        path = file.relative_to(WORKSPACE).as_posix()
        try:
            header = re.match(r"(?s)---\s+(.*?)\s*[\r\n]---", read_file(path))
            if not header:
                raise ValueError("It must start with its description, between two lines of ---.")
            lines.append(f"\n\nIf this skill fits the task, first read {path}:\n{header[1]}")
        except (OSError, ValueError) as error:
            print(f"{path!r} is left out: {error!r}")
    return "".join(lines)


# ==== Protection: of your money, your files, your key and the history ====

MAX_DOLLARS = 2
COSTS: list[float] = []  # Of each request since the last prompt, a helper's too.


def note_cost(usage: Usage) -> None:
    """The prices are those of claude-sonnet-5-6, in dollars for a million tokens."""
    to_cache = 2.5 * (usage.cache_creation_input_tokens or 0)
    from_cache = 0.1 * (usage.cache_read_input_tokens or 0)
    sent = 2 * usage.input_tokens + to_cache + from_cache
    COSTS.append((sent + 10 * usage.output_tokens) / 1_000_000)


def refuse_to_overspend() -> None:
    if sum(COSTS) >= MAX_DOLLARS:
        raise ValueError(f"Stopped: this prompt has cost ${sum(COSTS):.2f}. Say 'go on' for more.")


def refuse_off_limits(path: str) -> None:
    if (WORKSPACE / path).drive != WORKSPACE.drive:  # Windows would log in to //host/share.
        raise ValueError(f"{path} is outside the workspace.")
    real_path = (WORKSPACE / path).resolve().relative_to(WORKSPACE, walk_up=True)
    for name in Path(path).parts + real_path.parts:
        if re.search(r"(?i)^\.git[. ]*(:|$)|\.env(rc|s)?(?![a-z])", name):
            raise ValueError(f"{path} is off limits: .git and .env files are private.")


def style_of(file: Path) -> tuple[str, str]:
    """Its encoding and its line end, which a write must keep."""
    if not file.exists():
        return "utf-8", "\n"
    if not file.is_file() or file.stat().st_size > 10_000_000:
        raise ValueError("That is not a file of at most 10 MB. Choose another.")
    encoding = json.detect_encoding(file.read_bytes())
    try:
        line_ends = set(re.findall(r"\r?\n", file.read_text(encoding, newline="")))
    except UnicodeError:
        raise ValueError("That is not text in UTF-8 or UTF-16.") from None
    return encoding, "\r\n" if line_ends == {"\r\n"} else "\n"


def write_whole(file: Path, text: str) -> None:
    encoding, line_end = style_of(file)
    if file.exists() and not file.stat().st_mode & 0o200:  # The owner's right to write.
        raise ValueError("That file is read-only. Leave it as it is.")
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".draft-{os.urandom(8).hex()}")
    try:
        if file.exists():
            file.copy(draft, preserve_metadata=True)  # For its permissions.
        draft.write_text(text.replace(line_end, "\n"), encoding, newline=line_end)
        draft.replace(file)  # In one step, so a full disk or Ctrl-C never leaves half a file.
    finally:
        draft.unlink(missing_ok=True)


def fit_to_resend(reply: list[Json]) -> list[Json]:
    blocks = [block for block in reply if block["type"] != "text" or block["text"].strip()]
    if not blocks or "thinking" in blocks[-1]["type"]:
        raise ValueError("The reply holds no answer. Try again.")
    return blocks


def repair(messages: list[Json]) -> None:
    """A turn can stop anywhere, and the API refuses a call that has no result."""
    if messages and isinstance(messages[-1]["content"], str):  # Only a prompt is a string.
        messages.pop()
        print("Your last prompt got no answer, so it was dropped.")
    if messages and (calls := tool_calls(messages[-1]["content"])):
        result = {"type": "tool_result", "content": "This may not have run.", "is_error": True}
        results = [result | {"tool_use_id": call["id"]} for call in calls]
        messages.append({"role": "user", "content": results})


def show(text: str) -> None:
    """Characters such as Esc are spelled out, since they could hide what you agree to."""
    print(re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text))


# ==== The chat ====

if len(sys.argv) > 1 and not WORKSPACE.is_dir():
    raise SystemExit(f"There is no folder {sys.argv[1]}. Name one, or none for ./workspace.")
WORKSPACE.mkdir(exist_ok=True)
if not os.getenv("ANTHROPIC_AUTH_TOKEN"):  # If you use a gateway, it must not get your key too.
    load_dotenv()  # Your key, from the file .env.
client = Anthropic()
if not (client.api_key or client.auth_token or client.credentials):
    raise SystemExit("Put ANTHROPIC_API_KEY in .env. No key? Run: full-agent grade my_agent.py")
SYSTEM += project_notes()
SYSTEM += skill_list()
history: list[Json] = []
while True:
    try:
        repair(history)
        COSTS.clear()
        if prompt := input("you> ").strip():  # The API refuses an empty message.
            compact(client, history)
            run(client, history, prompt)
    except EOFError:
        break
    except KeyboardInterrupt:
        print("\nStopped. Ctrl-D leaves.")
    except (AnthropicError, ValueError) as error:
        show(str(error))
