"""The first failure, explained: what was sent, what the agent printed, and what was expected."""

import itertools
import os
import re

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from full_agent.console.text import count, one_line, safe
from full_agent.console.views import summary
from full_agent.events import AgentError, Json, Reply
from full_agent.safety.history import blocks
from full_agent.stage.grader.stages import Stage
from full_agent.stage.own_agent.scripted_chat import ScriptedChat
from full_agent.stage.script import result_text

FRAMES_OF_PYTHONS_LIBRARIES = (
    r'(?m)^  File ".*[/\\](?:site-packages|lib[/\\]python3).*\n(?:    .*\n)*'
)
FRAMES_OF_NODE_OR_RUBY = r"(?m)^([ \t]+(?:at|from) .*\n)(?:[ \t]+(?:at|from) .*\n)+"


def explain(console: Console, stage: Stage, chat: ScriptedChat, expected: str) -> None:
    def section(heading: str, body: RenderableType) -> None:
        console.print(heading, style="bold")
        console.print(Padding(body, (0, 0, 0, 2), expand=False))

    def plain(text: str) -> Text:
        within = text.replace(f"{chat.folder}{os.sep}", "")
        return Text(safe(within.replace(str(chat.folder.parent), "/temporary")))

    printed = plain(last_output(chat))
    if chat.status:
        section(f"Your agent crashed, with exit status {chat.status}. Its last words", printed)
    sent = Table.grid(Column(no_wrap=True), Column(overflow="fold"), padding=(0, 1))
    for label, row in exchange(chat):
        sent.add_row(label, plain(row))
    section("Sent", sent)
    if printed and not chat.status:
        section("Your agent's last output", printed)
    section("Expected", plain(expected))
    section("Why it matters", Text(f"{stage.check.__doc__} See {stage.help}."))


def exchange(chat: ScriptedChat) -> list[tuple[str, str]]:
    """What was typed, and each request with its reply. Of a long chat, only its two ends."""
    rows = [("typed", "  /  ".join(chat.prompts))]
    for number, (request, reply) in enumerate(zip(chat.requests, chat.replies, strict=False), 1):
        messages = request["messages"]
        newest = described(blocks(messages[-1]))
        rows.append((f"request {number}", f"{count(len(messages), 'message')}, the last: {newest}"))
        rows.append((f"reply {number}", described_reply(reply)))
    if len(rows) > 13:
        rows[9:-2] = [("...", "")]
    if answers := " and then ".join(answer for answer, _ in itertools.groupby(chat.answers_given)):
        rows.append(("answered", f"{answers}, since it seemed to wait for an answer"))
    if chat.refused and (messages := chat.refused.body["messages"]):
        rows.append((f"request {len(chat.requests) + 1}", "was refused. Its history ends in:"))
        rows += [(f"  {one_line(m['role'])}", described(blocks(m))) for m in messages[-4:]]
    return rows


def described_reply(reply: Reply | AgentError) -> str:
    if isinstance(reply, AgentError):
        return f"an error with status 400: {reply}"
    early = "" if reply.stop_reason in ("end_turn", "tool_use") else f"({reply.stop_reason}) "
    return early + described(reply.message["content"])


def described(content: list[Json]) -> str:
    return ", ".join(summary(with_both_ends(block)) for block in content) or "(empty)"


def with_both_ends(block: Json) -> Json:
    """The useful part of a long error is often its end."""
    result = " ".join(result_text(block).split())
    return block | {"content": f"{result[:90]} ... {result[-190:]}" if result[290:] else result}


def last_output(chat: ScriptedChat) -> str:
    """The last lines, or a whole stack trace less the frames that would bury its message."""
    _, traceback, last = chat.output.rpartition("Traceback (most recent call last):\n")
    last = re.sub(FRAMES_OF_PYTHONS_LIBRARIES, "", last)
    last = re.sub(FRAMES_OF_NODE_OR_RUBY, r"\1", last)
    lines = [line for line in last.split("\n") if line.strip()]
    return "\n".join(line[:400] for line in lines[-20 if traceback or chat.status else -6 :])
