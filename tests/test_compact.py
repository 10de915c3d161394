"""/compact"""

import re

import pytest
from desk import CTRL_C, STALL, failure, posix, read, say, write

from full_agent.stage.api.stand_in import scripted, text

SUMMARY = "A summary of our chat so far:\n\nShort."


def test_the_history_starts_from_the_summary(desk):
    desk.put("a.txt", "long " * 999)
    ran = desk.run(script=[read(), say(), say("Short."), write()], typed="a\n/compact\nb\n")
    assert desk.api.prompts == [SUMMARY, "b"]
    assert re.search(r"went from 5\.\d KB to \d\d B", ran.output)
    assert desk.api.errors == [True], "the file must be read again"


@pytest.mark.parametrize(
    ("typed", "prompts"),
    [
        ("a\n/compact\nb\n", [SUMMARY, "b"]),
        ("a\n/compact\nb\n/undo\n/undo\nc\n", ["a", "c"]),
        ("a\n/compact\n/undo\n/undo\nc\n", ["c"]),
        ("a\n/compact\n/clear\n/undo\nc\n", [SUMMARY, "c"]),
    ],
)
def test_undo_resume_and_replay_agree(desk, typed, prompts):
    desk.run("--record", "r", script=[say(), say("Short.")], typed=typed)
    assert desk.api.prompts == prompts
    desk.run("--resume", "r")
    assert desk.api.prompts == [*prompts, "first"]
    assert "/undo brings it back" in desk.run("demo", "r")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (failure(400, "no"), "answered 400"),
        (scripted(), "no whole summary"),
        (scripted(text("Sh"), stop_reason="max_tokens"), "no whole summary"),
    ],
)
def test_a_failure_leaves_the_history(desk, answer, cause):
    desk.run("--record", "r", script=[say(), answer], typed="a\n/compact\nb\n", fails=cause)
    assert desk.api.prompts == ["a", "b"]
    desk.run("--resume", "r")
    assert desk.api.prompts == ["a", "b", "first"]


def test_undo_after_a_failure_takes_back_only_the_compact(desk):
    script = [write(), say(), failure(400, "no")]
    typed = "a\n/compact hunter2\n/undo\nb\n/save s\n"
    desk.run("--record", "r", script=script, typed=typed, fails="/undo again")
    assert (desk.workspace / "a.txt").exists()
    assert desk.api.prompts == ["a", "b"]
    assert "hunter2" not in (desk.folder / "s").read_text()
    desk.run("demo", "r", "--workspace", "again")
    assert (desk.folder / "again/a.txt").exists()


@posix
def test_ctrl_c_leaves_the_history(desk):
    desk.run(script=[say(), STALL], typed=f"a\n/compact\n{CTRL_C}b\n", fails="Stopped.")
    assert desk.api.prompts == ["a", "b"]


@posix
def test_one_that_was_stopped_at_its_summary_is_replayed_as_stopped(desk):
    terminal = desk.terminal("--record", "r", script=[say(), say("Short.")])
    terminal.enter("a", then="Done.")
    terminal.enter("/step")
    terminal.enter("/compact", then="the loop: request")
    terminal.press(" ", then="the loop: reply")
    terminal.press("q", then="Stopped.")
    replay = desk.run("demo", "r")
    assert "The user had stopped it." in replay
    assert "The history went from" not in replay


def test_it_works_when_the_context_is_full_and_says_what_it_left_out(desk):
    def small_model(request):
        fits = len(str(request["messages"])) < 3000
        return say("Short.") if fits else failure(400, "prompt is too long")

    desk.put("a.txt", "long " * 999 + "the end")
    ran = desk.run(
        script=[read(), *[small_model] * 9], typed="the task\n/compact\nb\n", fails="no longer fits"
    )
    assert "/compact goes on from a summary" in ran
    assert "56% of it, from its middle, did not fit" in ran
    summarised = desk.api.requests[-2]["messages"][0]["content"]
    assert summarised.startswith("user: the task")
    assert "the end" in summarised
    assert desk.api.prompts == [SUMMARY, "b"]


def test_it_gives_up_if_nothing_fits(desk):
    script = [say(), *[failure(400, "prompt is too long")] * 9]
    desk.run(script=script, typed="a\n/compact\n", fails="Use /clear")


def test_the_summary_is_asked_for_as_one_more_prompt_so_the_cache_holds(desk):
    desk.run(script=[write(), say(), say("Short.")], typed="a\n/compact keep the API design\n")
    before, asked = desk.api.requests[1:]
    assert asked | {"messages": asked["messages"][:3]} == before
    assert "keep the API design" in asked["messages"][-1]["content"]


def test_a_call_in_place_of_a_summary_never_runs(desk):
    typed = "a\n/compact keep the API design\nb\n"
    desk.run("--record", "r", script=[say(), write(), say("Short.")], typed=typed)
    assert not list(desk.workspace.iterdir())
    assert desk.api.requests[2]["tools"] == []
    assert "keep the API design" in desk.api.requests[2]["system"]
    assert desk.api.prompts == [SUMMARY, "b"]
    assert "/undo brings it back" in desk.run("demo", "r")


def test_a_timeout_drops_nothing_of_the_chat(desk):
    script = [say(), *[failure(504, "It took too long.")] * 3]
    desk.run(script=script, typed="a\n/compact\nb\n", fails="504")
    assert desk.api.prompts == ["a", "b"]


def test_an_empty_history_is_not_sent(desk):
    desk.run(typed="/compact\n", fails="nothing to summarise")
