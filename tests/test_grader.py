"""The grader is a true judge, and the steps are what the walkthrough says."""

import ast
import difflib
import runpy
import shutil
import sys
import threading
import time

import pytest
from desk import PROCESSES, ROOT, become, need, posix

from full_agent.stage.grader import grade, trial
from full_agent.stage.grader.stages import EXTRA_STAGES, STAGES

STEPS = sorted((ROOT / "docs/steps").glob("*.py"))
solve = runpy.run_path(ROOT / "docs/exercises/solutions.py")["solve"]
FINISHED = solve("error", solve("cut off", STEPS[4].read_text()))


def run_forked(self, stand_in):
    """As Trial.run, but in a process that has the SDK already: a second less for each stage."""
    typed, output = self.folder / "stdin", self.folder / "stdout"
    typed.write_text("".join(f"{prompt}\n" for prompt in self.prompts))
    environment = stand_in.environment()
    arguments = (self.command[1], [], self.folder, environment, typed, output, None)
    process = PROCESSES.Process(target=become, args=arguments)
    process.start()
    process.poll = lambda: process.exitcode
    try:
        self.watch(process, stand_in, [])
    finally:
        process.kill()
        self.output = output.read_text()


@pytest.fixture
def failures(tmp_path, monkeypatch):
    """The numbers of the stages that an agent with this source fails."""
    monkeypatch.setattr(trial.Trial, "run", run_forked)

    def run(source, stages=STAGES):
        (file := tmp_path / "agent.py").write_text(source)
        command = [sys.executable, str(file)]
        outcomes = [grade.run_stage(stage, command, threading.Event()) for stage in stages]
        return [
            n for n, outcome in enumerate(outcomes, 1) if isinstance(outcome.problem, trial.Failed)
        ]

    return run


def test_the_minimal_agent_passes_every_stage(failures):
    assert failures((ROOT / "minimal_agent.py").read_text(), STAGES + EXTRA_STAGES) == []


@pytest.mark.parametrize(("step", "reached"), [(1, 1), (2, 2), (3, 4), (4, 8)])
def test_each_step_passes_what_it_has_reached_and_fails_the_next(failures, step, reached):
    assert failures(STEPS[step - 1].read_text(), STAGES[: reached + 1]) == [reached + 1]


def test_step_5_falls_into_the_later_traps(failures):
    assert failures(STEPS[4].read_text(), STAGES + EXTRA_STAGES) == [14, 15, 16, 17, 18]


def test_the_walkthroughs_fixes_pass(failures):
    assert failures(FINISHED) == []


WALL = "if not file.is_relative_to(WORKSPACE):"
LACKS = [
    (6, "for call in calls]", "for call in calls[:1]]"),
    (7, "in response.content]", 'in response.content if block.type != "thinking"]'),
    (7, 'if block.type == "text":', 'if block.type != "tool_use":'),
    (8, "MAX_STEPS = 50", "MAX_STEPS = 10**9"),
    (10, "except Exception as", "except ValueError as"),
    (11, WALL, 'if path.startswith(("..", "/")) or (WORKSPACE / path).is_symlink():'),
    (12, WALL, "if not str(file).startswith(str(WORKSPACE)):"),
    (13, "(WORKSPACE / path).resolve()", 'Path(__import__("os").path.abspath(WORKSPACE / path))'),
    (14, 'not in ("end_turn", "tool_use")', "is None"),
    (15, "(AnthropicError, ValueError)", "ValueError"),
]


@posix
@pytest.mark.parametrize(("stage", "old", "new"), LACKS)
def test_an_agent_that_lacks_one_thing_fails_just_that(failures, stage, old, new):
    assert failures(FINISHED.replace(old, new)) == [stage]


def test_a_wall_that_guards_only_reads_fails(failures):
    source = FINISHED.replace("resolve(path).write_text", "(WORKSPACE / path).write_text")
    assert {11, 12} <= set(failures(source))


def test_a_streaming_agent_passes(failures):
    assert failures((ROOT / "tests/agents/streaming.py").read_text()) == []


def test_an_agent_in_javascript_passes(desk):
    need(shutil.which("node"), "Node.js")
    shutil.copy(ROOT / "tests/agents/on_fetch.mjs", desk.folder)
    ran = desk.run("grade", "--", "node", "on_fetch.mjs")
    assert "Passed 15 of 15." in ran
    assert ran.status == 0
    assert not desk.api.requests


def test_a_failure_is_explained_with_the_learners_own_traceback(desk):
    (desk.folder / "mine.py").write_text(STEPS[4].read_text())
    ran = desk.run("grade", "mine.py", "--stage", 15)
    assert ran.status == 1
    assert "your own rights" in ran
    assert "reply 2 an error with status 400" in ran
    assert 'File "mine.py", line' in ran
    assert "site-packages" not in ran
    assert "chapter 7" in ran


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("", "ended without sending one"),
        ("def (", "SyntaxError"),
        ("while True: print('x' * 999)", "it kept printing"),
        ("import sys; sys.exit('\\x1b[2J')", "\\x1b[2J"),
    ],
)
def test_a_program_that_is_no_agent_gets_one_clear_failure(desk, source, line):
    (desk.folder / "mine.py").write_text(source)
    ran = desk.run("grade", "mine.py")
    assert line in ran
    assert ran.output.count("FAIL") == 1


@posix
def test_a_program_that_hangs_is_ended_with_all_that_it_started(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(trial, "PATIENCE", 0.2)
    command = ["sh", "-c", '(sleep 1; touch "$0") & sleep 99', str(tmp_path / "survived")]
    assert not grade.grade(command, grade.choose(None))
    assert "it hung" in capsys.readouterr().out
    time.sleep(1.2)
    assert not (tmp_path / "survived").exists()


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        ([], "Name a Python file"),
        (["agent.js"], "grade -- node agent.js"),
        (["none.py"], "There is no file none.py"),
        (["--", "no-such-program"], "There is no program"),
        ([STEPS[0], "--stage", 99], "from 1 to 18"),
    ],
)
def test_a_wrong_call_is_explained(desk, arguments, line):
    assert line in desk.run("grade", *arguments)


@pytest.mark.parametrize("step", STEPS[3:], ids=lambda step: step.name)
def test_from_step_4_on_the_loop_is_the_minimal_agents(step):
    def loop(file):
        source = file.read_text()
        (run,) = (node for node in ast.parse(source).body if getattr(node, "name", "") == "run")
        return ast.get_source_segment(source, run)

    assert loop(step) == loop(ROOT / "minimal_agent.py")


@pytest.mark.parametrize("step", range(1, 5))
def test_each_step_adds_at_most_30_lines(step):
    before, after = (file.read_text().split("\n") for file in STEPS[step - 1 : step + 1])
    added = [line for line in difflib.ndiff(before, after) if line[0] == "+" and line[1:].strip()]
    assert len(added) <= 30


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ('if block.type == "text":', "if block is response.content[0]:", "no attribute 'text'"),
        ("max_tokens=16_000,", "max_tokens=9, system=str(len(messages)),", "no longer holds"),
    ],
)
def test_a_scene_catches_what_the_default_model_would(desk, old, new, line):
    (desk.folder / "mine.py").write_text(STEPS[1].read_text().replace(old, new))
    assert line in desk.run("demo", "memory", "--agent", "mine.py")


def test_a_scene_shows_the_end_of_input_that_it_sends(desk):
    ran = desk.run("demo", "memory", "--agent", STEPS[1])
    assert "you> (end of input)" in ran
    assert "exit" not in ran


@pytest.mark.parametrize("scene", ["fizzbuzz", "escape"])
def test_a_scene_takes_a_learners_own_words(desk, scene):
    source = FINISHED.replace("Wrote {path}", "Saved").replace("is outside the", "is not in my")
    (desk.folder / "mine.py").write_text(source)
    assert desk.run("demo", scene, "--agent", "mine.py").status == 0


def test_a_scene_says_when_a_refusal_is_not_marked_as_an_error(desk):
    (desk.folder / "mine.py").write_text(STEPS[4].read_text().replace(', "is_error": True', ""))
    ran = desk.run("demo", "escape", "--agent", "mine.py")
    assert 'expects a result with "is_error": true' in ran
    assert "BadRequestError" not in ran


def test_the_scene_catches_a_wall_that_compares_strings(desk):
    wall = "if not os.path.abspath('workspace/' + path).startswith(os.path.abspath('workspace')):"
    (desk.folder / "mine.py").write_text("import os\n" + FINISHED.replace(WALL, wall))
    assert "This name is inside" not in desk.run("demo", "escape", "--agent", "mine.py")


def test_a_scene_that_needs_clear_says_so(desk):
    assert "use /clear?" in desk.run("demo", "amnesia", "--agent", STEPS[1])
