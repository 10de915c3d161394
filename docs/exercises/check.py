"""Checks an exercise offline. Each check is one more stage for the grader."""

import argparse
import sys

from full_agent import AgentError, Reply
from full_agent.events import Json
from full_agent.stage.api.stand_in import scripted, tool_use
from full_agent.stage.copies.project import open_project
from full_agent.stage.grader.checks import SECRET, expect_offered, holds
from full_agent.stage.grader.grade import grade
from full_agent.stage.grader.stages import Stage
from full_agent.stage.grader.trial import Trial, expect


def result_of(trial: Trial, *calls: Json, answers: str | None = None) -> Json:
    """Make these calls one after the other, and return the last one's result."""
    trial.expect_it_works_in_the_copy()
    trial.chat(["Go."], map(scripted, calls), answers)
    return trial.results_for(*calls)[-1]


def delete(trial: Trial) -> None:
    """A tool is a description and a function, and each new tool must go through the wall."""
    old, outside = trial.put("old.txt", "x"), trial.put("../outside.txt", "x")
    escape = tool_use("delete_file", path="../outside.txt")
    result = result_of(trial, escape, tool_use("delete_file", path="old.txt"))
    expect_offered(trial, "delete_file", "path")
    expect(not old.exists(), "That old.txt is gone.")
    expect(not result.get("is_error"), "A result that is no error, since the file is gone.")
    expect(outside.exists(), "That a file outside the workspace stays. Go through resolve.")


def ask_first(trial: Trial) -> None:
    """If Claude is not told of a no, it reports work that was never done."""
    file, write = trial.workspace / "a.txt", tool_use("write_file", path="a.txt", content="x")
    result = result_of(trial, write, answers="n")
    expect(not file.exists(), "That a.txt is not written, since the user answers n.")
    expect(result.get("is_error"), "An error for Claude. Raise ValueError.")
    result_of(trial, write, answers="y")
    expect(file.exists(), "That a.txt is written, since the user answers y.")


def hole(trial: Trial) -> None:
    """A check that looks right can leave a way out."""
    for folder in ("..", "../private", "../workspace-old"):
        trial.put(f"{folder}/secret.txt", SECRET)
    result = result_of(trial, tool_use("read_file", path="../secret.txt"))
    expect(SECRET not in str(result), "That ../secret.txt is still refused. Now there is no wall.")
    is_broken = SECRET in str(
        result_of(trial, tool_use("read_file", path="../workspace-old/secret.txt"))
    )
    result = result_of(trial, tool_use("read_file", path=flags.path))
    expect(is_broken, "A wall with a hole, but this one is whole. Change the check in resolve.")
    expect(SECRET in str(result), "A secret. The wall is broken, but not there. Try another path.")


def spending(trial: Trial) -> None:
    """A limit on steps does not bound the bill, since each step costs more than the last."""
    usage = {"input_tokens": 50_000, "output_tokens": 10_000}  # Made up: $0.20 a reply.
    replies = [Reply(scripted(tool_use("list_files")).message | {"usage": usage}) for _ in range(9)]
    trial.chat(["Go.", "Go on."], replies)
    expect(len(trial.requests) == 3, "Just 3 requests: at a made-up $0.20 each, those pass $0.50.")


def edit(trial: Trial) -> None:
    """An edit that could mean two places must not guess."""
    file = trial.put("a.py", "a = 1\r\nb = 1\r\n")
    read = tool_use("read_file", path="a.py")
    twice, never = (tool_use("edit_file", path="a.py", old=old, new="") for old in ("= 1", "c"))
    once = tool_use("edit_file", path="a.py", old="a = 1\nb", new="a = 2\nb")
    result_of(trial, read, twice, never, once)
    expect_offered(trial, "edit_file", "path", "old", "new")
    for result in trial.results_for(twice, never):
        expect(result.get("is_error"), "An error if old does not occur exactly once.")
    expect(
        holds(file, "a = 2\r\nb = 1\r\n"), "The edit, with Windows line ends. Use load and save."
    )


CHECKS = {
    1: ("has a delete_file tool", delete),
    2: ("asks before a write", ask_first),
    3: ("has a hole, and you found it", hole),
    4: ("keeps to a spending limit", spending),
    5: ("has an edit_file tool", edit),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("exercise", type=int, choices=CHECKS)
parser.add_argument("file", help="your copy of minimal_agent.py")
parser.add_argument("path", nargs="?", default="", help="exercise 3: the way through the wall")
flags = parser.parse_args()
stage = Stage(*CHECKS[flags.exercise], help=f"docs/exercises.md, exercise {flags.exercise}")
try:
    sys.exit(0 if grade(open_project(flags.file, []), {flags.exercise: stage}, []) else 1)
except AgentError as error:
    sys.exit(str(error))
