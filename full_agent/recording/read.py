"""Opening a recording, which may be a stranger's, and going on from its history."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from full_agent.console.display import Display
from full_agent.console.text import count
from full_agent.events import AgentError, Json
from full_agent.loop import Agent
from full_agent.recording.check import VERSION, format_version, is_block, is_tool
from full_agent.recording.lines import Reader
from full_agent.recording.log import Log, files_in
from full_agent.recording.migrate import Migration
from full_agent.safety.history import blocks, is_thinking
from full_agent.safety.stream import valid_unicode
from full_agent.safety.text_files import decode
from full_agent.workspace import Workspace

MAX_BYTES = 100_000_000
NONSENSE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def read(file: Path, warn: Callable[[str], None]) -> Log:
    rows = rows_of(file)
    log = Log()
    add = None
    try:
        for number, row in enumerate(rows, 1):
            if not row.strip():
                continue
            line = parsed(row)
            if not add:
                add = line_adder(log, format_version(file, line), line)
            elif line is None and number == len(rows):  # No line end follows.
                warn(f"{file} was cut short at line {number}, so the end of the chat is missing.")
            elif log.prompt or line["type"] == "prompt":
                add(line)
            else:
                raise ValueError("This line belongs to no turn.")
        log.close_turn()
    except NONSENSE as error:
        raise AgentError(
            f"{file} is damaged at line {number}. Delete from there on to keep what is before."
        ) from error
    if not log.lines:
        raise AgentError(f"{file} holds no chat. Make a recording with --record or /save.")
    return log


def line_adder(log: Log, version: int, header: Json) -> Callable[[Json], None]:
    if version < VERSION:
        return Migration(log, header).add
    reader = Reader()
    return lambda line: log.add(reader.entry(line))


def parsed(row: str) -> Any:
    try:
        return valid_unicode(json.loads(row))
    except ValueError, RecursionError:
        return None


def rows_of(file: Path) -> list[str]:
    if not file.is_file():
        raise AgentError(f"There is no file {file}. Make a recording with --record or /save.")
    if file.stat().st_size > MAX_BYTES:
        raise AgentError(f"{file} is over {MAX_BYTES:,} bytes. Record a shorter chat.")
    return decode(file.read_bytes()).replace("\r\n", "\n").replace("\r", "\n").split("\n")


def resume_from(file: Path, agent: Agent, workspace: Workspace, display: Display) -> Log:
    log = read(file, lambda warning: display.say(warning, "red"))
    need_full_agent(log, file)
    agent.go_on_from(resumable(log.history))
    resumed = count(len(agent.messages), "message")
    display.say(f"Resumed {resumed}. Files are as they are now.", "dim")
    names = files_in(log.standing_entries())
    if missing := [name for name in names if not os.path.exists(workspace.root / name)]:
        display.say(f"The chat's files that are missing here: {', '.join(missing)}.", "bold")
    if found := differences(log.last_request, agent):
        display.say(f"This differs from the recording: {'; '.join(found)}.", "bold")
    return log


def need_full_agent(log: Log, file: Path) -> None:
    if any(prompt.own_agent for prompt in log.prompts):
        raise AgentError(
            f"{file} was made with --agent or --minimal, so it can't be replayed or resumed. "
            f"To see it, run: full-agent export {file} -o talk.html"
        )


def resumable(history: list[Json]) -> list[Json]:
    """Without thinking blocks: each is signed for one account, system prompt and set of tools."""
    if not all(is_block(block) for message in history for block in blocks(message)):
        raise AgentError("The recording's history is damaged. You can still try to export it.")
    messages = []
    for message in history:
        if isinstance(message["content"], str):
            messages.append(message)
        elif content := [block for block in message["content"] if not is_thinking(block)]:
            messages.append(message | {"content": content})
    return messages


def tools_in(body: Json) -> list[Json]:
    """Each as Tool.schema gave it, without the fields that are added for one model."""
    tools = body["tools"] if isinstance(body.get("tools"), list) else []
    fields = ("name", "description", "input_schema")
    return [{field: tool[field] for field in fields} for tool in filter(is_tool, tools)]


def differences(body: Json, agent: Agent) -> list[str]:
    now = [tool.schema() for tool in agent.tools]
    then = tools_in(body)
    missing = sorted({tool["name"] for tool in then} - {tool["name"] for tool in now})
    changed = [tool["name"] for tool in now if tool not in then]
    found = {
        f"the model was {body.get('model')}": body.get("model") != agent.model,
        "the system prompt was another": body.get("system") != agent.system,
        f"missing tools: {', '.join(missing)}": bool(missing),
        f"new or changed tools: {', '.join(changed)}": bool(changed),
    }
    return [words for words, differs in found.items() if body and differs]
