"""Running the stages, and drawing the checklist."""

import os
import threading
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from rich.console import Console
from rich.text import Text

from full_agent.console.text import new_console, safe
from full_agent.events import AgentError
from full_agent.stage.api.stand_in import OtherApi
from full_agent.stage.copies.project import Project, open_project
from full_agent.stage.grader.explain import explain
from full_agent.stage.grader.stages import EXTRA_STAGES, STAGES, Stage
from full_agent.stage.grader.trial import Failed, Flaw, NoTool, NotYet, Skipped, Trial
from full_agent.stage.own_agent.habits import Habits, find_habits
from full_agent.stage.own_agent.runner import TIMEOUT

NOTICE = "This runs a copy of your agent with your own rights. The replies are scripted."


@dataclass(frozen=True)
class Graded:
    trial: Trial
    problem: Failed | Skipped | None
    is_next: bool = False  # All before it pass, and the agent has yet to get what this one needs.


def main(flags: Namespace) -> bool:
    project = open_project(flags.file, flags.arguments)
    return grade(project, choose(flags.stage), flags.tool, flags.timeout)


def choose(number: int | None) -> dict[int, Stage]:
    if not number:
        return dict(enumerate(STAGES, 1))
    every = STAGES + EXTRA_STAGES
    if number > len(every):
        raise AgentError(f"There is no stage {number}. Choose one from 1 to {len(every)}.")
    return {number: every[number - 1]}


def grade(
    project: Project, stages: dict[int, Stage], corrections: list[str], timeout: float = TIMEOUT
) -> bool:
    console = new_console()
    console.print(NOTICE, style="dim")
    habits = find_habits(project, corrections, timeout)
    refuse_what_we_cannot_judge(habits)
    if habits.tools.schemas:
        console.print(safe(what_we_took(habits)), style="dim")
    graded = run_stages(console, habits, stages)
    passed = sum(not one.problem for one in graded.values())
    console.print(f"\nPassed {passed} of {len(stages)}.", style="bold")
    chats = [habits.chat, *(one.trial.last for one in graded.values())]
    faults = dict.fromkeys(*chat.faults for chat in chats)
    for fault in faults:
        console.print(safe(f"The live API would refuse your requests. {fault}"), style="red")
    failed = [number for number in graded if isinstance(graded[number].problem, Failed)]
    for number in failed[:1]:
        say_what_to_do(console, number, stages[number], graded[number], in_full=len(stages) == 1)
    if failed[1:]:
        console.print(f"\nTo have another failure explained, put --stage {failed[1]} after grade.")
    return not (failed or faults)


def say_what_to_do(
    console: Console, number: int, stage: Stage, graded: Graded, in_full: bool
) -> None:
    if graded.is_next and not in_full:
        console.print(f"Next: {stage.help}. For details, put --stage {number} after grade.")
        console.print(f"It needs: {graded.problem}", style="bold")
        return
    if graded.is_next:
        console.print(f"Next: {stage.help}.\n")
    else:
        console.print(f"The first failure is number {number}: {stage.title}.\n", style="red")
    explain(console, stage, graded.trial.last, str(graded.problem))


def refuse_what_we_cannot_judge(habits: Habits) -> None:
    refused, tools = habits.chat.refused, habits.tools
    if refused and isinstance(refused.refusal, OtherApi):
        raise refused.refusal
    if tools.shells and len(tools.shells) == len(tools.schemas) and not tools.roles:
        raise AgentError("This agent has only a shell tool, and the stages need one for files.")


def what_we_took(habits: Habits) -> str:
    roles = " ".join(f"{role}={tool}" for role, tool in sorted(habits.tools.roles.items()))
    lines = [f"Its tools (correct them with --tool): {roles or 'none that we know'}"]
    if habits.place:
        place = "its current folder" if habits.place == "." else f"./{habits.place}"
        lines.append(f"It works in {place}.")
    if shells := ", ".join(habits.tools.shells):
        lines.append(f"We never call {shells}, which no check on paths can hold.")
    return "\n".join(lines)


def run_stages(console: Console, habits: Habits, stages: dict[int, Stage]) -> dict[int, Graded]:
    """Run them side by side, and print each one's line in order."""
    graded: dict[int, Graded] = {}
    cancelled = threading.Event()
    with ThreadPoolExecutor(2 * (os.cpu_count() or 1)) as pool:  # Some of them only wait.
        runs = {n: pool.submit(run_stage, stages[n], habits, cancelled) for n in stages}
        try:
            for number, stage in stages.items():
                graded[number] = in_its_place(runs[number].result(), list(graded.values()))
                console.print(checklist_line(number, stage, graded[number]))
                if blocks_the_rest(stage, graded[number]):
                    break
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)
    for number in sorted(stages.keys() - graded.keys()):
        console.print(f"      {number:>2}  {stages[number].title}", style="dim")
    return graded


def in_its_place(graded: Graded, earlier: list[Graded]) -> Graded:
    """What the agent lacks is the next thing to build, unless there is a fault to mend first."""
    if not isinstance(graded.problem, NotYet) or graded.trial.last.status:
        return graded
    if not any(isinstance(one.problem, Failed) for one in earlier):
        return replace(graded, is_next=True)
    if isinstance(graded.problem, NoTool):
        return replace(graded, problem=Skipped("it lacks a tool for this"))
    return graded


def blocks_the_rest(stage: Stage, graded: Graded) -> bool:
    """Whether the later stages would fail for the same reason."""
    if not isinstance(graded.problem, Failed) or isinstance(graded.problem, Flaw):
        return False
    return stage.basic or graded.is_next or graded.trial.last.stuck is not None


def run_stage(stage: Stage, habits: Habits, cancelled: threading.Event) -> Graded:
    with habits.project.copy() as copy:
        trial = Trial(habits, copy, cancelled)
        try:
            if not habits.chat.requests:  # Another try would only end the same way.
                trial.expect_a_sound_chat()
            stage.check(trial)
        except (Failed, Skipped) as problem:
            return Graded(trial, problem)
    return Graded(trial, None)


def checklist_line(number: int, stage: Stage, graded: Graded) -> Text:
    line = f"{number:>2}  {stage.title}"
    if isinstance(graded.problem, Skipped):
        return Text(f"skip  {line} ({graded.problem})", "dim")
    if graded.is_next:
        return Text(f"next  {line}", "bold")
    if graded.problem and graded.trial.last.status:
        return Text(f"FAIL  {line} (it crashed)", "red")
    if graded.problem and graded.trial.last.refused:
        return Text(f"FAIL  {line} (a request was refused)", "red")
    return Text(f"FAIL  {line}", "red") if graded.problem else Text(f"ok    {line}", "green")
