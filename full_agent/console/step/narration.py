"""What is said at each event, and which line of the loop it is. Stepping and handouts share it."""

import functools
import inspect
import textwrap
from types import FrameType
from typing import NamedTuple

from full_agent.console.text import count, one_line, signature
from full_agent.events import Delta, End, Event, Nested, Reply, Request, ToolCall, ToolResult
from full_agent.loop import Agent

AFTER_COMMAND = {
    "/clear": "The list is empty, so Claude knows nothing of what was said.",
    "/compact": "One summary now stands for the whole history.",
    "/undo": "The last turn is taken back: its messages and its writes.",
}


class Narration(NamedTuple):
    title: str
    sentence: str  # It starts with the loop's move, and fits 60 columns.
    quote: str = ""  # The call or the result that ends the sentence. It may be cut short.


def narrate(event: Event) -> Narration:
    match event:
        case Request(body):
            history = count(len(body["messages"]), "message")
            return Narration("request", f"Ask: we send the whole history, {history}.")
        case Reply():
            return Narration("reply", f"Append: {of_reply(event)}")
        case ToolCall(name=name, input=arguments):
            return Narration("tool call", "Run: next our code calls", signature(name, arguments))
        case ToolResult(content=content, is_error=is_error):
            what = "error" if is_error else "result"
            return Narration("tool result", f"Run: we will append this {what}:", one_line(content))
        case Nested(inner):
            return Narration(f"sub-agent's {narrate(inner).title}", *of_sub_agent(inner))
        case End(reason, ok=False):
            return Narration("end", f"Return: the turn was cut short ({one_line(reason)}).")
    return Narration("end", "Return: the turn is over. The history waits for a prompt.")


def of_reply(reply: Reply) -> str:
    if reply.calls:
        return f"the reply is in. It asks for {count(len(reply.calls), 'tool call')}."
    if reply.paused:
        return "the API's own tool is still at work. We ask again."
    return f"the reply is in, with no call to run ({one_line(reply.stop_reason)})."


def of_sub_agent(event: Event) -> tuple[str, str]:
    match event:
        case Request(body):
            history = count(len(body["messages"]), "message")
            return f"Run: the sub-agent sends its own {history}.", ""
        case ToolResult(call):
            return "Run: the sub-agent has called", signature(call.name, call.input)
    return "Run: the sub-agent has a reply. Our history stays as it is.", ""


def is_worth_a_pause(event: Event) -> bool:
    """A sub-agent's call shows with its result, and its end with the result of our own call."""
    if isinstance(event, Nested):
        return is_worth_a_pause(event.event) and not isinstance(event.event, ToolCall | End)
    return not isinstance(event, Delta)


def marked_line(frame: FrameType, event: Event) -> int:
    """The line of `loop_source` that does the work, counted from 1."""
    _, first = loop_source()
    line = frame.f_lineno - first + 1
    return line - 1 if isinstance(event, Reply) else line  # It is yielded just after its append.


@functools.cache
def loop_source() -> tuple[str, int]:
    """The body of the loop, and the number of its first line in loop.py."""
    lines, first = inspect.getsourcelines(Agent.loop)
    return textwrap.dedent("".join(lines[2:])), first + 2  # After the def and its docstring.
