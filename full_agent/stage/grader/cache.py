"""Stage 20: whether each request could be read from the cache by the next."""

from datetime import UTC, datetime, timedelta

from full_agent.events import Json
from full_agent.safety.history import equal_start
from full_agent.stage.api.settings import parts_of
from full_agent.stage.api.stand_in import scripted
from full_agent.stage.grader.checks import is_in
from full_agent.stage.grader.trial import NotYet, Trial, expect


def uses_the_cache(trial: Trial) -> None:
    """Text that the API has seen costs a twentieth, but only up to the first thing that differs."""
    trial.put("notes.txt", "notes.txt")
    start = datetime.now().astimezone()
    looks = [scripted(trial.look("notes.txt")) for _ in range(4)]
    trial.chat(["Look four times.", "Thanks."], looks)
    cached = [cached_parts(request) for request in trial.requests]
    wanted = '"cache_control": {"type": "ephemeral"} in the request, or in one of its blocks.'
    expect(any(cached), wanted, NotYet)
    expect(all(cached[1:]), "cache_control in each request, but one has none.")
    for fault in trial.last.faults:
        expect("cache_control" not in fault, "Only marks that the API accepts, as it says above.")
    history_start = len(parts_of({**trial.requests[-1], "messages": []}))
    instructions = cached[-1][:history_start]
    history = cached[-1][history_start:]
    trial.prefer(history, "The history is not cached. Mark the request, or its last block.")
    expect(
        not any(is_in(instructions, time) for time in times_since(start)),
        "No clock in the system prompt. Once it moves, nothing after it is found in the cache.",
    )
    for earlier, request in zip(cached, trial.requests[1:], strict=False):
        expect_same(str(earlier), str(unmarked(parts_of(request))[: len(earlier)]))


def expect_same(earlier: str, later: str) -> None:
    same = equal_start(earlier, later)
    near = slice(max(0, same - 30), same + 30)
    expect(
        same == min(len(earlier), len(later)),
        "That what is cached stays the same, and in the same order. But "
        f"...{earlier[near]}... became ...{later[near]}... in the next request.",
    )


def cached_parts(request: Json) -> list[Json]:
    """All up to the last mark. A mark on the request itself stands for one on its last part."""
    parts = parts_of(request)
    while parts and not (request.get("cache_control") or parts[-1].get("cache_control")):
        parts.pop()
    return unmarked(parts)


def unmarked(parts: list[Json]) -> list[Json]:
    return [{key: part[key] for key in sorted(part) if key != "cache_control"} for part in parts]


def times_since(start: datetime) -> set[str]:
    """Each minute from then to now, as any clock would show it, such as 14:05 and 2:05."""
    count = (datetime.now(UTC) - start) // timedelta(minutes=1) + 2
    minutes = [start + timedelta(minutes=passed) for passed in range(count)]
    minutes += [minute.astimezone(UTC) for minute in minutes]
    return {f"{hour}:{m:%M}" for m in minutes for hour in (m.hour, m.hour % 12 or 12)}
