"""Keeping the history fit to be sent.

A turn can stop anywhere: at Ctrl-C, an error, or a reply that was cut off. The API would refuse
what that leaves at the end of the history, so `repair` puts the end right.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from full_agent.events import Json, Reply, Request, ToolCall, ToolResult

NOT_RUN = "Not run."
CUT_OFF = "Not run: your reply was cut off at max_tokens. Write less in one reply."
MAY_HAVE_RUN = "This may not have run."
STOPPED = "I stopped that turn. Don't go on with it unless I ask."


@dataclass
class Progress:
    """How far a turn has got. The history itself holds only what is finished."""

    start: int | None = None  # The place of its prompt in the history.
    stop_reason: str = ""  # Of the newest reply.
    denied: bool = False  # The call that is about to run.
    started: int = 0  # How many calls of the newest reply have begun to run.
    results: list[Json] = field(default_factory=list)  # Of those that have finished.

    def note(self, event: object) -> None:
        match event:
            case Reply():
                self.started = 0
                self.results = []
                self.stop_reason = event.stop_reason
            case ToolCall():
                self.started = len(self.results) + 1
            case ToolResult():
                self.results.append(event.block)


def repair(messages: list[Json], progress: Progress) -> None:
    """Running this twice does no harm, so it may itself be interrupted."""
    if progress.stop_reason == "refusal":  # Left in, it would get later prompts refused too.
        del messages[progress.start :]
    drop_unfinished_replies(messages)
    answer_open_calls(messages, progress)
    if progress.start == len(messages) - 1:  # The prompt got no answer.
        messages.pop()


def drop_unfinished_replies(messages: list[Json]) -> None:
    """Take out an empty reply, and a call that the API began on its own side and never ended."""
    for index in reversed(range(len(messages))):
        if messages[index]["role"] != "assistant":
            continue
        content = blocks(messages[index])
        answered = [block.get("tool_use_id") for block in content]
        kept = [b for b in content if b["type"] != "server_tool_use" or b["id"] in answered]
        kept = without_broken_thinking(content, kept)
        if not without_blanks(kept):
            del messages[index]
            continue
        if kept != content:
            messages[index] = {"role": "assistant", "content": without_blanks(kept)}
        return


def answer_open_calls(messages: list[Json], progress: Progress) -> None:
    last = blocks(messages[-1]) if messages else []
    calls = [block for block in last if block["type"] == "tool_use"]
    results = list(progress.results)
    not_run = CUT_OFF if progress.stop_reason == "max_tokens" else NOT_RUN
    for number in range(len(results), len(calls)):
        text = MAY_HAVE_RUN if number < progress.started else not_run
        call = ToolCall(calls[number]["id"], name="", input={})
        results.append(ToolResult(call, text, is_error=True).block)
    if calls:
        messages.append({"role": "user", "content": results})


def note_stop(messages: list[Json]) -> None:
    """Results with no reply after them look like work to go on with, so say that they are not."""
    if messages and blocks(messages[-1])[-1]["type"] == "tool_result":
        messages.append({"role": "user", "content": STOPPED})


def content_of(reply: Reply) -> list[Json]:
    """What goes into the history. A call that will never run loses its input, which may be long."""
    content = reply.message["content"]
    if reply.calls:
        return without_blanks(content)
    emptied = [block | {"input": {}} if block["type"] == "tool_use" else block for block in content]
    return without_blanks(without_broken_thinking(content, emptied))


def with_unique_ids(reply: Reply, taken: set[str]) -> Reply:
    """A gateway may give two calls one id, which the API refuses. Each id is added to `taken`."""
    renamed = []
    for block in reply.message["content"]:
        if block["type"] == "tool_use":
            while block["id"] in taken:
                block = block | {"id": f"{block['id']}_{len(taken)}"}
            taken.add(block["id"])
        renamed.append(block)
    return with_content(reply, without_broken_thinking(reply.message["content"], renamed))


def with_content(reply: Reply, content: list[Json]) -> Reply:
    return replace(reply, message=reply.message | {"content": content})


def call_ids(messages: list[Json]) -> list[str]:
    content = (*blocks(message) for message in messages if message["role"] == "assistant")
    return [block["id"] for block in content if block["type"] == "tool_use"]


def without_broken_thinking(old: list[Json], new: list[Json]) -> list[Json]:
    """A thinking block is signed for all that comes before it, so none may follow a change."""
    same = equal_start(old, new)
    return new[:same] + [block for block in new[same:] if not is_thinking(block)]


def equal_start(old: Sequence[object], new: Sequence[object]) -> int:
    """How many items at the start of these two are the same."""
    if old == new[: len(old)]:  # The usual case, since a history grows at its end.
        return len(old)
    for index, (one, other) in enumerate(zip(old, new, strict=False)):
        if one != other:
            return index
    return min(len(old), len(new))


def without_blanks(content: list[Json]) -> list[Json]:
    """The API takes back no empty text, and no reply that ends in thinking or is blank."""
    kept = [block for block in content if block.get("text") != ""]
    while kept and not says_something(kept[-1]):
        kept.pop()
    return kept


def says_something(block: Json) -> bool:
    if block["type"] == "text":
        return bool(block["text"].strip())
    return not is_thinking(block)


def is_thinking(block: Json) -> bool:
    return block["type"] in ("thinking", "redacted_thinking")


def blocks(message: Json) -> list[Json]:
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def valid_text(text: str) -> str:
    """A file's name or a typed byte need not be valid Unicode, and would spoil every request."""
    return text.encode(errors="replace").decode()


@dataclass
class Follower:
    """Follows a loop's events, and so knows its history without a look inside the agent."""

    messages: list[Json] = field(default_factory=list)  # The last request's, and then its reply.
    progress: Progress = field(default_factory=Progress)

    def watch(self, event: object) -> None:
        self.progress.note(event)
        if isinstance(event, Request):
            self.messages = event.body["messages"]
        elif isinstance(event, Reply):
            reply = {"role": "assistant", "content": content_of(event)}
            self.messages = [*self.messages, reply]

    def repaired(self) -> list[Json]:
        """The history that our loop would be left with, if its turn stopped here."""
        messages = list(self.messages)
        repair(messages, self.progress)
        return messages
