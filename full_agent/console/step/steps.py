"""What is said and shown at each event. The step screen and the handout both draw these steps."""

import ast
import functools
import textwrap
from dataclasses import dataclass, field, replace
from pathlib import Path

from full_agent.console.text import count, one_line, signature
from full_agent.console.views import innermost
from full_agent.events import End, Event, Json, Nested, News, Reply, Request, ToolCall, ToolResult
from full_agent.safety.history import Follower

MINIMAL_AGENT = Path(__file__).parents[3] / "minimal_agent.py"
# For each event, some words of the line in the plain loop that makes the same move.
LINES: dict[type, str] = {
    Request: "ask(",
    Reply: '"content": reply',
    ToolCall: "run_tool(",
    ToolResult: "run_tool(",
    Nested: "run_tool(",
    End: "return",
}
AFTER_COMMAND = {
    "/clear": "The list is empty, so the model knows nothing that was said.",
    "/compact": "One summary now stands for the whole history.",
    "/undo": "One turn is taken back. The history is now this.",
    "/resume": "The chat goes on from an earlier history.",
}


@dataclass(frozen=True)
class Step:
    title: str
    sentence: str  # It starts with the loop's move, and fits 60 columns.
    quote: str = ""  # The call or the result that ends the sentence. It may be cut short.
    line: int = 0  # Of the loop, or 0 for none.
    history: list[Json] = field(default_factory=list)  # Of the loop that makes this move.

    @property
    def said(self) -> str:
        return f"{self.sentence} {self.quote}".strip()


@dataclass
class Steps:
    """A step's history comes from its request, so it is the same for any agent."""

    first: Follower = field(default_factory=Follower)
    second: Follower = field(default_factory=Follower)  # A sub-agent's loop.

    def loop_of(self, event: Event) -> Follower:
        return self.second if isinstance(event, Nested) else self.first

    def step(self, event: Event) -> Step:
        loop = self.loop_of(event)
        loop.watch(innermost(event))
        return replace(narrate(event), line=marked_line(event), history=loop.messages)


def narrate(event: Event) -> Step:
    match event:
        case Request(body, again):
            history = count(len(body["messages"]), "message")
            if again:
                return Step("request", f"Ask again: that try failed. We resend {history}.")
            return Step("request", f"Ask: we send the whole history, {history}.")
        case Reply():
            return Step("reply", f"Append: {about_reply(event)}")
        case ToolCall(name=name, input=arguments):
            return Step("tool call", "Run: next our code calls", signature(name, arguments))
        case ToolResult(content=content, is_error=is_error):
            what = "error" if is_error else "result"
            return Step("tool result", f"Run: we will append this {what}:", one_line(content))
        case Nested(inner):
            return Step(f"sub-agent's {narrate(inner).title}", *about_sub_agent(inner))
        case End(reason, ok=False):
            return Step("end", f"Return: the turn was cut short ({one_line(reason)}).")
    return Step("end", "Return: the turn is over. The history waits for a prompt.")


def about_reply(reply: Reply) -> str:
    if reply.calls:
        return f"the reply is in. It asks for {count(len(reply.calls), 'tool call')}."
    if reply.stop_reason == "pause_turn":
        return "the API's own tool is still at work. We ask again."
    return f"the reply is in, with no call to run ({one_line(reply.stop_reason)})."


def about_sub_agent(event: Event) -> tuple[str, str]:
    match event:
        case Request(body):
            history = count(len(body["messages"]), "message")
            return f"Run: the sub-agent sends its own {history}.", ""
        case ToolResult(call):
            return "Run: the sub-agent has called", signature(call.name, call.input)
    return "Run: the sub-agent has a reply. Our history stays as it is.", ""


def is_worth_a_pause(event: News) -> bool:
    """A sub-agent's call shows with its result, and its end with the result of our own call."""
    if isinstance(event, Nested):
        return is_worth_a_pause(event.event) and not isinstance(event.event, ToolCall | End)
    return type(event) in LINES


def marked_line(event: Event) -> int:
    return line_with("range(MAX_STEPS)" if event == End("max_steps") else LINES[type(event)])


def line_with(words: str) -> int:
    """The first line of `loop_source` that holds these words, from 1. If none does, 0."""
    lines = enumerate(loop_source().splitlines(), 1)
    return next((number for number, line in lines if words in line), 0)


@functools.cache
def loop_source() -> str:
    """The plain loop, from minimal_agent.py: `run`, from its first append to its last."""
    _signature, _docstring, *loop, _last_print = source_of("run").splitlines()
    return textwrap.dedent("\n".join(loop))


@functools.cache
def source_of(function: str) -> str:
    source = MINIMAL_AGENT.read_text()
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef) and node.name == function:
            return "\n".join(source.splitlines()[node.lineno - 1 : node.end_lineno])
    raise ValueError(
        f"minimal_agent.py has no function {one_line(function)}. Name one, such as run."
    )
