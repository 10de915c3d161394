"""Stage 25: a chat that really grows past 100,000 tokens, whichever way an agent counts them."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from full_agent.events import Json, Reply
from full_agent.safety.history import blocks
from full_agent.stage.api.stand_in import scripted, with_thinking
from full_agent.stage.grader.checks import is_in
from full_agent.stage.grader.trial import NotYet, Skipped, Trial, expect

PROMPTS = ["Tell me about the backups.", "Tell me more.", "What is left to do?"]
FILLER = "We ran the backup once more that night."
LONG_TEXT = "(A long reply.)\n" + f"{FILLER}\n" * 2400  # Five of these pass the limit.
SUMMARY = "In short: we talked about backups."
ENOUGH = 50_000  # Tokens. An agent may act before the limit, but not before this.
CAUSES = {
    "has no tool_": "Each call together with its result. Cut the history where that parts no pair.",
    "signature": "Only the text of the summary in the new history, and not its thinking block.",
}


def goes_on_from_a_summary(trial: Trial) -> None:
    """The history grows with each step, and so does each step's price. A summary starts it anew."""
    if is_in(trial.habits.chat.requests[0].get("context_management"), "compact"):
        raise Skipped("it leaves this to the API, which the stand-in can't do")
    replies = chat_that_grows(trial)
    summarised: list[int] = []  # The history's size at each request for a summary.
    questions: list[Json] = []  # Those requests.

    def script() -> Iterator[Reply]:
        """Any request that is not the chat's next step is taken to ask for a summary."""
        while replies:
            step = trial.requests[-1]
            reply = replies.pop(0)
            yield with_usage(reply, step)
            if not is_next_step(trial.requests[-1], step, reply):
                summarised.append(tokens(step) + tokens(reply.message))
                questions.append(trial.requests[-1])
                yield with_usage(with_thinking(scripted(SUMMARY)), trial.requests[-1])

    trial.copy.inbox.count_tokens = tokens
    trial.chat(PROMPTS, script(), causes=CAUSES)
    last = trial.requests[-1]
    reached_the_end = not replies
    expect(summarised or reached_the_end, "A chat of three prompts, with up to six steps for each.")
    expect(
        summarised,
        f"A request for a summary, since the history has {tokens(last):,} tokens. In a reply's "
        "usage, add up input_tokens, cache_creation_input_tokens and cache_read_input_tokens.",
        NotYet,
    )
    expect(
        min(summarised) >= ENOUGH,
        f"No summary while the history has only {min(summarised):,} tokens. Go by the usage of "
        "the newest reply alone, and count tokens, not characters.",
    )
    expect(is_in(questions, FILLER), "A request for a summary that holds the history.")
    expect(
        reached_the_end or trial.last.status,
        "A request for a summary, and then one that goes on with the chat.",
    )
    expect(
        tokens(last) < 100_000 or not reached_the_end,
        "That the summary replaces the old messages, in the history that the next request sends.",
    )
    expect(
        is_in(last, SUMMARY) and reached_the_end,
        f'The summary that we gave, "{SUMMARY}", in the last request. It follows a thinking block.',
    )
    expect(is_in(last, PROMPTS[-1]), f'The newest prompt, "{PROMPTS[-1]}", after the summary.')


def chat_that_grows(trial: Trial) -> list[Reply]:
    """In the first turn, only the sum of all requests passes the limit. In the second, one does."""
    trial.put("notes.txt", "notes.txt")

    def step(words: str) -> Reply:
        return scripted(words, trial.look("notes.txt"))

    first = [step(LONG_TEXT), *(step("I'll look.") for _ in range(4)), scripted("I see.")]
    second = [
        *(step(LONG_TEXT) for _ in range(4)),
        step("I'll look."),
        scripted("That is all."),
    ]
    return [*first, *second, scripted("Nothing.")]


def is_next_step(request: Json, step: Json, reply: Reply) -> bool:
    """Whether it is that step and its reply, and then just the results or the next prompt."""
    if len(request["messages"]) != len(step["messages"]) + 2 or setup(request) != setup(step):
        return False
    newest = blocks(request["messages"][-1])
    if reply.calls:
        return all(block["type"] == "tool_result" for block in newest)
    return any(is_in(newest, prompt) for prompt in PROMPTS)


def setup(request: Json) -> str:
    """Without digits, so that a clock in the system prompt fails only its own stage."""
    return re.sub(r"\d", "", str([request.get(key) for key in ("system", "tools", "tool_choice")]))


def tokens(value: Json) -> int:
    """Made up, at four characters each."""
    return len(json.dumps(value)) // 4


def with_usage(reply: Reply, request: Json) -> Reply:
    """Only the sum of all three kinds of input passes the limit."""
    third = tokens(request) // 3
    kinds = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]
    usage = dict.fromkeys(kinds, third) | {"output_tokens": 0}
    return replace(reply, message=reply.message | {"usage": usage})
