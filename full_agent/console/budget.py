"""The limit on what a prompt may cost."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from full_agent.console.cost import usage
from full_agent.console.text import confirm
from full_agent.console.views import innermost
from full_agent.events import AgentError, News, Reply, Request
from full_agent.safety.advice import GO_ON

MAX_COST = 2.0  # Dollars.


@dataclass
class Budget:
    """Each time `limit` more dollars have been spent, the user decides whether to go on."""

    limit: float = math.inf
    ask: Callable[[str], bool] = confirm
    spent: float = 0
    approved: float = 0  # What had been spent when the user last said yes.

    def watch(self, news: News) -> None:
        match innermost(news):
            case Request() if self.spent - self.approved >= self.limit:
                self.ask_for_more()
            case Reply() as reply:
                self.spent += usage(reply).dollars or 0

    def ask_for_more(self) -> None:
        cost = f"This has cost ${self.spent:.2f} so far, and --max-cost is ${self.limit:g}."
        if not self.ask(f"{cost} Go on?"):
            raise AgentError(f"Stopped. {cost} Raise that to spend more.", GO_ON)
        self.approved = self.spent

    def reset(self) -> None:
        self.spent = self.approved = 0
