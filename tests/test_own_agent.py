"""`demo` and `be-claude` with someone else's agent."""

import time

import pytest
from desk import ROOT, failure, posix, say
from test_grader import APPEND, CHANGED_TO_EDIT, FINISHED, HABITS, STEPS, WALL, mine
from test_stage import contents

from full_agent import Request
from full_agent.recording import Prompt
from full_agent.recording.read import read as read_recording
from full_agent.stage.api.stand_in import scripted, tool_use
from full_agent.stage.scenes import COMMENTED


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ('if block.type == "text":', "if block is response.content[0]:", "no attribute 'text'"),
        ("max_tokens=16_000,", "max_tokens=9, system=str(len(messages)),", "no longer holds"),
    ],
)
def test_a_scene_catches_what_the_default_model_would(desk, old, new, line):
    (desk.folder / "mine.py").write_text(STEPS[1].read_text().replace(old, new))
    desk.run("demo", "memory", "--agent", "mine.py", fails=line)


@pytest.mark.parametrize("scene", ["fizzbuzz", "escape"])
def test_a_scene_takes_a_learners_own_words(desk, scene):
    source = FINISHED.replace("Wrote {path}", "Saved").replace("is outside the", "is not in my")
    (desk.folder / "mine.py").write_text(source)
    assert desk.run("demo", scene, "--agent", "mine.py").status == 0


def test_a_scene_says_when_a_refusal_is_not_marked_as_an_error(desk):
    (desk.folder / "mine.py").write_text(STEPS[4].read_text().replace(', "is_error": True', ""))
    ran = desk.run(
        "demo", "escape", "--agent", "mine.py", fails='expects a result with "is_error": true'
    )
    assert "BadRequestError" not in ran


def test_the_scene_catches_a_wall_that_compares_strings(desk):
    wall = "if not os.path.abspath('workspace/' + path).startswith(os.path.abspath('workspace')):"
    (desk.folder / "mine.py").write_text("import os\n" + FINISHED.replace(WALL, wall))
    desk.run(
        "demo",
        "escape",
        "--agent",
        "mine.py",
        fails="the tool sent 'The cake is in the second drawer.'",
    )


def test_a_scene_that_needs_clear_says_so(desk):
    desk.run("demo", "amnesia", "--agent", STEPS[1], fails="use /clear?")


def test_an_agent_of_two_files(desk):
    mine(desk)
    (desk.folder / "main.py").write_text("import mine")
    assert "One file: notes.txt." in desk.run("demo", "look", "--agent", "main.py")


@pytest.mark.parametrize("how", ["--agent", "-- node"])
def test_an_agent_in_javascript(desk, how, node):
    ran = desk.run("demo", "memory", *how.split(), ROOT / "tests/agents/on_readline.mjs")
    assert "You: What is my cat called? Turing." in ran


@pytest.mark.parametrize(
    "habit", ["current folder", "other names", "reads it all", "beside its own file"]
)
def test_a_scene_fits_itself_to_the_agent(desk, habit):
    assert desk.run("demo", "--agent", mine(desk, *HABITS[habit]), "--workspace", "out").status == 0
    assert contents(desk.folder / "out") == {"fizzbuzz.py": COMMENTED.encode()}


def test_a_scene_writes_through_an_edit_tool(desk):
    desk.run("demo", "injection", "--agent", mine(desk, *CHANGED_TO_EDIT), "--workspace", "out")
    assert (desk.folder / "out/prices.txt").read_text() == "Tea: free\n"


def step_to(terminal, *beats):
    for beat in beats:
        terminal.press(" ", then=f"the loop: {beat}")
    return terminal.sees("q: stop")


@posix
def test_the_file_does_not_exist_yet_at_its_call(desk):
    terminal = desk.terminal("demo", "--minimal", "--step", "--workspace", "workspace")
    terminal.sees("the loop: request")
    screen = step_to(terminal, "reply", "tool call")
    time.sleep(0.5)
    assert not list(desk.workspace.iterdir())
    assert "n: deny" not in screen
    step_to(terminal, "tool result")
    assert (desk.workspace / "fizzbuzz.py").exists()


@posix
def test_a_request_that_is_repeated_while_the_screen_waits_gets_the_same_reply(desk):
    impatient = STEPS[3].read_text().replace("Anthropic()", "Anthropic(timeout=1, max_retries=9)")
    (desk.folder / "mine.py").write_text(impatient)
    terminal = desk.terminal("demo", "look", "--agent", "mine.py", "--step", "--timeout", 8)
    terminal.sees("the loop: request")
    time.sleep(9)
    terminal.press("c", then="One file: notes.txt.")
    assert terminal.status() == 0


@posix
def test_the_history_is_the_one_that_was_sent_and_the_screen_says_why_it_is_refused(desk):
    terminal = desk.terminal("demo", "look", "--agent", mine(desk, APPEND, "pass"), "--step")
    terminal.sees("the loop: request")
    screen = step_to(terminal, "reply", "tool call", "tool result", "request")
    assert "2 user tool_result" in " ".join(screen.split())
    terminal.sees("First append the reply")


@posix
def test_the_person_answers_the_agents_question(desk):
    terminal = desk.terminal("demo", "look", "--agent", mine(desk, *HABITS["asks first"]))
    terminal.enter("y", prompt="OK?", then="One file: notes.txt.")
    assert terminal.status() == 0


def test_the_last_step_sees_a_test_fail_and_then_pass(desk):
    ran = desk.run("demo", "tests", "--agent", STEPS[6])
    assert ran.output.index("[the tests fail]") < ran.output.index("[the tests pass]")


@posix
def test_the_last_step_runs_nothing_on_a_no(desk):
    terminal = desk.terminal("demo", "tests", "--agent", STEPS[6])
    terminal.sees("[y/n]")
    assert "[the tests" not in terminal.press("n\r", then="You denied that call")
    assert terminal.status() == 0


def test_a_recording_with_a_failed_turn_and_a_bad_call_plays_to_its_end(desk):
    bad = scripted(tool_use("write_file", path="a"))
    desk.run(
        "--record",
        "r",
        script=[bad, failure(400, "No."), say("Last.")],
        typed="a\nb\n",
        fails="answered 400",
    )
    assert "Last." in desk.run("demo", "r", "--minimal", "--workspace", "out")
    assert not list((desk.folder / "out").iterdir())


def requests_in(file):
    return [entry.body for entry in read_recording(file, print) if isinstance(entry, Request)]


@pytest.mark.parametrize("agent", [["--minimal"], ["--agent", STEPS[4]]])
def test_a_recording_of_it_exports_and_says_that_it_does_no_more(desk, agent):
    desk.run("demo", "calculator", *agent, "--record", "r")
    assert "text from: calculator.py, example.py." in desk.run("export", "r", "-o", "talk.html")
    requests = requests_in(desk.folder / "r")
    assert [len(request["messages"]) for request in requests] == [1, 3, 5, 7, 9]
    assert (desk.folder / "talk.html").read_text().count('class="card message') == 10
    desk.run("demo", "r", fails="can't be replayed or resumed")
    desk.run("--resume", "r", fails="can't be replayed or resumed")


def test_a_recording_does_not_name_the_folder_of_the_copy(desk):
    desk.run("demo", "tests", "--agent", STEPS[6], "--record", "r")
    assert '\\"./test_leap.py\\"' in (desk.folder / "r").read_text()


def test_a_handout_shows_a_request_of_its_that_the_api_would_refuse(desk):
    agent = mine(desk, APPEND, "pass")
    desk.run("demo", "look", "--agent", agent, "--record", "r", fails="First append the reply")
    desk.run("export", "r", "-o", "talk.html")
    assert "First append the reply" in (desk.folder / "talk.html").read_text()


@posix
def test_a_volunteer_records_it_and_an_answer_to_its_question_is_no_prompt(desk):
    agent = mine(desk, *HABITS["asks first"])
    terminal = desk.terminal("be-claude", "--agent", agent, "--record", "r")
    terminal.enter("/undo", prompt=">", then="You are Claude")
    terminal.enter("list_files", prompt="claude>")
    terminal.enter("", prompt="path:")
    terminal.enter("y", prompt="OK?")
    terminal.enter("Nothing.", prompt="claude>")
    terminal.at(">")
    terminal.press("\x04", then="Saved the chat")
    log = read_recording(desk.folder / "r", print)
    prompts = [(e.text, e.command, e.source) for e in log if isinstance(e, Prompt)]
    assert prompts == [("/undo", "", "volunteer")]
    assert len(requests_in(desk.folder / "r")) == 2
