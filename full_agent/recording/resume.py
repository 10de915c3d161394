"""Giving an agent the history that a recorded chat ended with."""

import itertools
from pathlib import Path

from full_agent.console.display import Display
from full_agent.events import Json
from full_agent.loop import Agent
from full_agent.recording.read import Turn, as_turns, read
from full_agent.safety import history


def resume_from(file: Path, agent: Agent, display: Display) -> list[Json]:
    """Returns the recording's lines."""
    lines = read(file, lambda warning: display.say(warning, "red"))
    agent.go_on_from(as_history(as_turns(lines[1:])))
    display.say(f"Resumed {len(agent.messages)} messages. Files are as they are now.", "dim")
    if found := differences(lines[0], agent):
        display.say(f"This differs from the recording: {'; '.join(found)}.", "bold")
    return lines


def differences(header: Json, agent: Agent) -> list[str]:
    """Version 1 names no system prompt and no tools, so there we compare only the model."""
    now = [tool.schema() for tool in agent.tools]
    then = header.get("tools", now)
    missing = sorted({tool["name"] for tool in then} - {tool["name"] for tool in now})
    changed = [tool["name"] for tool in now if tool not in then]
    found = {
        f"the model was {header['model']}": header["model"] != agent.model,
        "the system prompt was another": header.get("system", agent.system) != agent.system,
        f"missing tools: {', '.join(missing)}": bool(missing),
        f"new or changed tools: {', '.join(changed)}": bool(changed),
    }
    return [words for words, differs in found.items() if differs]


def as_history(turns: list[Turn]) -> list[Json]:
    past = Agent([])
    for turn in turns:
        if turn.command == "/clear":
            past.clear()
        elif turn.command == "/undo":
            past.rewind()
        elif turn.summary:
            past.go_on_from_summary(turn.summary)
        elif not turn.command:
            past.checkpoint()
            append_turn(past.messages, turn)
    rename_repeated_ids(past.messages)
    return past.messages


def rename_repeated_ids(messages: list[Json]) -> None:
    """An older release recorded each id as the server gave it."""
    taken: set[str] = set()
    for reply, answer in itertools.pairwise(messages):
        if history.call_ids([reply]):
            reply["content"] = history.with_unique_ids(reply["content"], taken)
            for id, result in zip(history.call_ids([reply]), answer["content"], strict=True):
                result["tool_use_id"] = id


def append_turn(messages: list[Json], turn: Turn) -> None:
    """The loop's appends, and then the loop's own repair."""
    start = len(messages)
    progress = history.Progress(start)
    messages.append({"role": "user", "content": turn.prompt})
    for step in turn.steps:
        history.answer_open_calls(messages, progress)
        progress.note(step.reply)
        if content := without_thinking(history.usable_blocks(step.reply)):
            messages.append({"role": "assistant", "content": content})
        progress.started = step.started
        for call, result in zip(step.reply.calls, step.results, strict=False):
            progress.results.append(history.tool_result(call.id, result.content, result.is_error))
    history.repair(messages, progress)
    if turn.stopped and len(messages) > start:
        history.note_stop(messages)


def without_thinking(content: list[Json]) -> list[Json]:
    """A thinking block is signed for one account, prompt and set of tools, which may differ now."""
    return [block for block in content if not history.is_thinking(block)]
