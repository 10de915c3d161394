"""The limit on what a prompt may cost."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from full_agent.claude import DEFAULT_MODEL
from full_agent.console.cost import default_price, usage
from full_agent.console.text import confirm, weight
from full_agent.console.views import innermost
from full_agent.events import AgentError, Json, News, Reply, Request
from full_agent.safety.advice import GO_ON

MAX_COST = 2.0  # Dollars.
GUESS = f" That is a guess: we know no price for these replies, and use that of {DEFAULT_MODEL}."


@dataclass
class Budget:
    """Each time `limit` more dollars have been spent, the user decides whether to go on."""

    limit: float = math.inf
    ask: Callable[[str], bool] = confirm
    spent: float = 0
    approved: float = 0  # What had been spent when the user last said yes.
    guessed: bool = False
    body: Json = field(default_factory=dict)  # Of the last request.

    def watch(self, news: News) -> None:
        match innermost(news):
            case Request(body):
                self.body = body
                if self.spent - self.approved >= self.limit:
                    self.ask_for_more()
            case Reply() as reply:
                self.spent += usage(reply).dollars or self.guess(reply)

    def guess(self, reply: Reply) -> float:
        """At the default model's prices. Where no tokens are counted, four bytes make one."""
        counts = reply.message.get("usage") or {
            "input_tokens": weight(self.body) // 4,
            "output_tokens": weight(reply.message["content"]) // 4,
        }
        dollars = default_price(counts)
        self.guessed |= dollars > 0
        return dollars

    def ask_for_more(self) -> None:
        cost = f"This has cost ${self.spent:.2f} so far, and --max-cost is ${self.limit:g}."
        cost += GUESS if self.guessed else ""
        if not self.ask(f"{cost} Go on?"):
            raise AgentError(f"Stopped. {cost} To spend more, raise --max-cost.", GO_ON)
        self.approved = self.spent

    def reset(self) -> None:
        self.spent = 0
        self.approved = 0
