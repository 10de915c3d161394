"""The command `grade`: it runs someone's agent against the stand-in, and judges it from outside."""

import os
import threading
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from full_agent.console.text import new_console, safe
from full_agent.events import AgentError
from full_agent.stage.api.stand_in import OtherApi
from full_agent.stage.copies.project import open_project
from full_agent.stage.grader.explain import explain
from full_agent.stage.grader.part_two import PART_TWO
from full_agent.stage.grader.stages import EXTRA_STAGES, STAGES, Stage
from full_agent.stage.grader.trial import Failed, Flaw, NoTool, NotYet, Skipped, Trial
from full_agent.stage.own_agent.habits import Habits, find_habits

NOTICE = "This runs a copy of your agent with your own rights. The replies are scripted."
AFTER_PART = {
    1: "Next: docs/part-two.md. To grade that part, put --part 2 after grade.",
    2: "Next: see it mend a bug, at the end of docs/part-two.md.",
}


@dataclass(frozen=True)
class Graded:
    trial: Trial
    problem: Failed | Skipped | None
    is_next: bool = False  # Nothing stands in its way, but the agent has yet to get what it needs.


def main(flags: Namespace) -> bool:
    project = open_project(flags.file, flags.arguments)
    stages = choose(flags.stage, flags.part)
    console = new_console()
    console.print(NOTICE, style="dim")
    habits = find_habits(project, flags.tool, flags.timeout)
    refuse_what_we_cannot_judge(habits, stages)
    if habits.tools.schemas:
        console.print(safe(what_we_took(habits)), style="dim")
    all_pass = report(console, habits, stages, run_stages(console, habits, stages))
    if all_pass and not flags.stage:
        console.print(AFTER_PART[flags.part])
    return all_pass


def choose(number: int | None, part: int) -> dict[int, Stage]:
    every = dict(enumerate(STAGES + EXTRA_STAGES + PART_TWO, 1))
    if not number:
        wanted = STAGES if part == 1 else PART_TWO
        return {number: stage for number, stage in every.items() if stage in wanted}
    if number not in every:
        raise AgentError(f"There is no stage {number}. Choose one from 1 to {len(every)}.")
    return {number: every[number]}


def report(
    console: Console, habits: Habits, stages: dict[int, Stage], graded: dict[int, Graded]
) -> bool:
    passed = sum(not one.problem for one in graded.values())
    console.print(f"\nPassed {passed} of {len(stages)}.", style="bold")
    chats = [habits.chat, *(one.trial.last for one in graded.values())]
    faults = dict.fromkeys(*chat.faults for chat in chats)
    for fault in faults:
        console.print(safe(f"The live API would refuse your requests. {fault}"), style="red")
    open_stages = [number for number in graded if isinstance(graded[number].problem, Failed)]
    failed = [number for number in open_stages if not graded[number].is_next]
    for number in (failed or open_stages)[:1]:
        say_what_to_do(console, number, stages[number], graded[number], in_full=len(stages) == 1)
    if failed[1:]:
        console.print(f"\nTo have another failure explained, put --stage {failed[1]} after grade.")
    return not (open_stages or faults)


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


def refuse_what_we_cannot_judge(habits: Habits, stages: dict[int, Stage]) -> None:
    refused = habits.chat.refused
    tools = habits.tools
    if refused and isinstance(refused.refusal, OtherApi):
        raise refused.refusal
    if tools.shells and len(tools.shells) == len(tools.schemas) and tools.roles.keys() <= {"run"}:
        raise AgentError("This agent has only a shell tool, and the stages need one for files.")
    is_ready = habits.place and tools.can("read")
    has_failed = refused or habits.chat.status or habits.chat.stuck  # A stage will explain that.
    if stages[min(stages)].part == 2 and not (is_ready or has_failed):
        raise AgentError(
            "Part two needs an agent that reads the files of its workspace. "
            "To see what it lacks, grade it with no --part and no --stage."
        )


def what_we_took(habits: Habits) -> str:
    roles = " ".join(f"{role}={tool}" for role, tool in sorted(habits.tools.roles.items()))
    lines = [f"Its tools (correct them with --tool): {roles or 'none that we know'}"]
    if habits.place:
        place = "its current folder" if habits.place == "." else f"./{habits.place}"
        lines.append(f"It works in {place}.")
    run = habits.tools.roles.get("run")
    if shells := ", ".join(name for name in habits.tools.shells if not run or name != run.name):
        lines.append(f"We never call {shells}, which no check on paths can hold.")
    return "\n".join(lines)


def run_stages(console: Console, habits: Habits, stages: dict[int, Stage]) -> dict[int, Graded]:
    """Run them side by side, and print each one's line in order."""
    graded: dict[int, Graded] = {}
    cancelled = threading.Event()
    with ThreadPoolExecutor(2 * (os.cpu_count() or 1)) as pool:  # Some of them only wait.
        runs = {
            n: pool.submit(run_stage, stages[n], habits, cancelled, len(stages) == 1)
            for n in stages
        }
        try:
            for number, stage in stages.items():
                graded[number] = in_its_place(stage, runs[number].result(), list(graded.values()))
                console.print(checklist_line(number, stage, graded[number]))
                if not graded[number].problem:
                    give_advice(console, graded[number].trial)
                if blocks_the_rest(stage, graded[number]):
                    break
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)
    for number in sorted(stages.keys() - graded.keys()):
        console.print(f"      {number:>2}  {stages[number].title}", style="dim")
    return graded


def give_advice(console: Console, trial: Trial) -> None:
    for advice in trial.advice:
        console.print(Padding(f"But: {advice}", (0, 0, 0, 10), expand=False), style="yellow")


def in_its_place(stage: Stage, graded: Graded, earlier: list[Graded]) -> Graded:
    """What the agent lacks is the next thing to build, unless there is a fault to mend first."""
    if not isinstance(graded.problem, NotYet) or graded.trial.last.status:
        return graded
    if stage.part == 2 or not any(isinstance(one.problem, Failed) for one in earlier):
        return replace(graded, is_next=True)
    if isinstance(graded.problem, NoTool):
        return replace(graded, problem=Skipped("it lacks a tool for this"))
    return graded


def blocks_the_rest(stage: Stage, graded: Graded) -> bool:
    """Whether the later stages would fail for the same reason."""
    if not isinstance(graded.problem, Failed) or isinstance(graded.problem, Flaw):
        return False
    if stage.part == 2:  # Its stages need only that we have found the workspace.
        return not graded.trial.habits.place
    return stage.basic or graded.is_next or graded.trial.last.stuck is not None


def run_stage(
    stage: Stage, habits: Habits, cancelled: threading.Event, alone: bool = False
) -> Graded:
    with habits.project.copy() as copy:
        trial = Trial(habits, copy, cancelled, alone)
        try:
            if not habits.chat.requests or stage.part == 2:  # Another try would end the same way.
                trial.expect_a_sound_chat()
            if stage.part == 2:
                trial.need("read")
                trial.remove_own_notes()
            stage.check(trial)
        except (Failed, Skipped) as problem:
            return Graded(trial, problem)
    return Graded(trial, None)


def checklist_line(number: int, stage: Stage, graded: Graded) -> Text:
    line = f"{number:>2}  {stage.title}"
    if isinstance(graded.problem, Skipped):
        return Text(f"skip  {line} ({graded.problem})", "dim")
    if graded.is_next:
        return Text(f"next  {line}", "bold") if stage.part == 1 else Text(f"to do {line}")
    if graded.problem and graded.trial.last.status:
        return Text(f"FAIL  {line} (it crashed)", "red")
    if graded.problem and graded.trial.last.refused:
        return Text(f"FAIL  {line} (a request was refused)", "red")
    return Text(f"FAIL  {line}", "red") if graded.problem else Text(f"ok    {line}", "green")
