"""Tokens and money."""

from dataclasses import dataclass, replace

from rich.console import Group
from rich.text import Text
lazy import genai_prices

from full_agent.claude import DEFAULT_MODEL
from full_agent.console.text import cropped
from full_agent.events import Json, Reply


@dataclass(frozen=True)
class Usage:
    input: int  # All of it, cached or not.
    cached: int
    output: int
    dollars: float | None = None


def tokens(reply: Reply) -> Usage:
    counts = reply.message.get("usage") or {}
    cached = counts.get("cache_read_input_tokens") or 0
    stored = counts.get("cache_creation_input_tokens") or 0
    total = (counts.get("input_tokens") or 0) + cached + stored
    return Usage(total, cached, counts.get("output_tokens") or 0)


def usage(reply: Reply) -> Usage:
    """The tokens, with their price if it is known. A server that counts none gets no price."""
    used = tokens(reply)
    if not used.input:
        return used
    counts = reply.message["usage"]
    model = reply.message.get("model") or "unknown"
    billed = genai_prices.Usage(
        input_tokens=used.input,
        cache_read_tokens=used.cached,
        cache_write_tokens=counts.get("cache_creation_input_tokens") or 0,
        output_tokens=used.output,
        web_searches=(counts.get("server_tool_use") or {}).get("web_search_requests"),
    )
    try:
        price = genai_prices.calc_price(billed, model, provider_id="anthropic")
    except LookupError, ValueError:  # An unknown model, or counts that don't add up.
        return used
    return replace(used, dollars=float(price.total_price))


def default_price(counts: Json) -> float:
    """What these tokens would cost on our default model."""
    return usage(Reply({"model": DEFAULT_MODEL, "usage": counts})).dollars or 0


def spent(ledger: list[Usage]) -> float:
    return sum(used.dollars or 0 for used in ledger)


def chart(ledger: list[Usage], width: int, most: int = 15) -> Group:
    """A bar for the input of each of the last requests. It reads without colour."""
    shown = list(enumerate(ledger, 1))[-most:]
    largest = max((used.input for _, used in shown), default=0)
    if not largest:
        return cropped(Text("No tokens have been counted yet."))
    scale = max(width - 24, 10) / largest
    lines = [Text.assemble("Input tokens per request: ", ("= cached", "green"), "  # fresh")]
    for number, used in shown:
        cached = round(used.cached * scale)
        fresh = round(used.input * scale) - cached
        price = "" if used.dollars is None else f"${used.dollars:.4f}"
        label = f"{number:>4} {used.input:>9,} {price:>7} "
        lines.append(Text.assemble(label, ("=" * cached, "green"), "#" * fresh))
    if spent(ledger):
        lines.append(Text(f"This chat has cost ${spent(ledger):.4f}."))
    return cropped(*lines)
