"""Running the stages, drawing the checklist, and explaining the first failure."""

import os
import re
import shutil
import sys
import tempfile
import threading
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.text import Text

from full_agent.console.text import count, cropped, new_console, one_line, safe
from full_agent.console.views import summary
from full_agent.events import AgentError, Json, Reply
from full_agent.safety.history import blocks
from full_agent.stage.grader.stages import EXTRA_STAGES, STAGES, Stage
from full_agent.stage.grader.trial import Failed, Skipped, Stuck, Trial

NOTICE = "This runs your agent with your own rights, a dummy key and scripted replies."


@dataclass(frozen=True)
class Graded:
    trial: Trial
    problem: Failed | Skipped | None


def main(flags: Namespace) -> bool:
    return grade(command_for(flags.file, flags.arguments), choose(flags.stage))


def command_for(file: str | None, words: list[str]) -> list[str]:
    """The agent runs in another folder, so each file that its command names gets its full path."""
    if bool(file) == bool(words) or (file and not file.endswith(".py")):
        raise AgentError("Name a Python file, or a command: full-agent grade -- node agent.js")
    if file and not os.path.isfile(file):
        raise AgentError(f"There is no file {file}. Create it: an empty one will do to start.")
    program, *arguments = [sys.executable, file] if file else words
    if not (found := shutil.which(program)):
        raise AgentError(f"There is no program {program}. Check its name, and that it can be run.")
    full_paths = [os.path.abspath(word) if os.path.isfile(word) else word for word in arguments]
    return [os.path.abspath(found), *full_paths]


def choose(number: int | None) -> dict[int, Stage]:
    if not number:
        return dict(enumerate(STAGES, 1))
    every = STAGES + EXTRA_STAGES
    if number > len(every):
        raise AgentError(f"There is no stage {number}. Choose one from 1 to {len(every)}.")
    return {number: every[number - 1]}


def grade(command: list[str], stages: dict[int, Stage]) -> bool:
    console = new_console()
    console.print(NOTICE, style="dim")
    outcomes = run_stages(console, command, stages)
    failed = [number for number in outcomes if isinstance(outcomes[number].problem, Failed)]
    passed = sum(not outcome.problem for outcome in outcomes.values())
    console.print(f"\nPassed {passed} of {len(stages)}.", style="bold")
    if failed:
        explain(console, failed[0], stages[failed[0]], outcomes[failed[0]])
    return not failed


def run_stages(console: Console, command: list[str], stages: dict[int, Stage]) -> dict[int, Graded]:
    """Run them side by side, and print each one's line in order."""
    outcomes: dict[int, Graded] = {}
    cancelled = threading.Event()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = {n: pool.submit(run_stage, stages[n], command, cancelled) for n in stages}
        try:
            for number, stage in stages.items():
                outcomes[number] = outcome = runs[number].result()
                console.print(checklist_line(number, stage, outcome))
                if isinstance(outcome.problem, Stuck) or (outcome.problem and stage.basic):
                    break  # The later stages would fail for the same reason.
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)
    for number in sorted(stages.keys() - outcomes.keys()):
        console.print(f"      {number:>2}  {stages[number].title}", style="dim")
    return outcomes


def run_stage(stage: Stage, command: list[str], cancelled: threading.Event) -> Graded:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        trial = Trial(command, Path(folder).resolve(), cancelled)
        try:
            stage.check(trial)
        except (Failed, Skipped) as problem:
            return Graded(trial, problem)
    return Graded(trial, None)


def checklist_line(number: int, stage: Stage, outcome: Graded) -> Text:
    line = f"{number:>2}  {stage.title}"
    if isinstance(outcome.problem, Skipped):
        return Text(f"skip  {line} ({outcome.problem})", "dim")
    return Text(f"FAIL  {line}", "red") if outcome.problem else Text(f"ok    {line}", "green")


def explain(console: Console, number: int, stage: Stage, outcome: Graded) -> None:
    def section(heading: str, body: RenderableType) -> None:
        console.print(heading, style="bold")
        console.print(Padding(body, (0, 0, 0, 2), expand=False))

    console.print(f"The first failure is number {number}: {stage.title}.\n", style="red")
    section("Sent", cropped(*map(Text, exchange(outcome.trial))))
    if crash := own_traceback(outcome.trial.errors):
        section("Your agent's error", Text(safe(crash)))
    section("Expected", Text(safe(str(outcome.problem))))
    section("Why it matters", Text(f"{stage.check.__doc__} See {stage.help}."))


def exchange(trial: Trial) -> list[str]:
    """What was typed, and each request with its reply. Of a long chat, only its two ends."""
    rows = [f"typed      {'  /  '.join(trial.prompts)}"]
    for number, (request, reply) in enumerate(zip(trial.requests, trial.replies, strict=False), 1):
        messages = request["messages"]
        newest = described(blocks(messages[-1]))
        rows.append(f"request {number:<2} {count(len(messages), 'message')}, the last: {newest}")
        rows.append(f"reply {number:<4} {described_reply(reply)}")
    if len(rows) > 13:
        rows[9:-2] = ["..."]
    return rows


def described_reply(reply: Reply | AgentError) -> str:
    if isinstance(reply, AgentError):
        return f"an error with status 400: {reply}"
    early = "" if reply.stop_reason in ("end_turn", "tool_use") else f"({reply.stop_reason}) "
    return early + described(reply.message["content"])


def described(content: list[Json]) -> str:
    return one_line(", ".join(map(summary, content)))


def own_traceback(errors: str) -> str:
    """The end of what the agent wrote to stderr, less the lines of Python's libraries."""
    last = errors.replace("\r\n", "\n").rpartition("Traceback (most recent call last):\n")[2]
    if last.rstrip().rpartition("\n")[2].startswith("EOFError"):
        return ""  # The input ended, as it does in each stage.
    own = re.sub(
        r'(?m)^  File ".*[/\\](?:site-packages|lib[/\\]python3).*\n(?:    .*\n)*', "", last
    )
    lines = own.replace(os.getcwd() + os.sep, "").rstrip().split("\n")
    return "\n".join(line[:400] for line in lines[-20:])
