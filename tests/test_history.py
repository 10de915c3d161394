"""What a turn that stops early leaves in the history."""

import gc
import itertools

import pytest
from desk import CTRL_C, STALL, Api, failure, posix, say, write

from full_agent import Agent, End, Request, ToolResult, Workspace, file_tools
from full_agent.safety.history import MAY_HAVE_RUN, STOPPED
from full_agent.stage.api.rules import history_objections
from full_agent.stage.api.stand_in import scripted, text
from full_agent.stage.api.stand_in import tool_use as call

SEARCH = {"type": "server_tool_use", "id": "srv", "name": "web_search", "input": {"query": "x"}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "srv", "content": []}
REFUSAL = scripted(text("I was about to"), stop_reason="refusal")


@pytest.mark.parametrize("answer", [failure(400, "no"), REFUSAL, scripted(), say(" ")])
def test_a_prompt_with_no_answer_is_dropped(both, answer):
    both.run(script=[say(), answer], typed="kept\nlost\nhello\n", fails="dropped")
    assert both.api.prompts == ["kept", "hello"]


@posix
def test_a_prompt_that_is_stopped_at_once_is_dropped(both):
    both.run(script=[STALL], typed=f"empty every file\n{CTRL_C}hello\n", fails="dropped")
    assert both.api.prompts == ["hello"]


def test_the_words_of_a_cut_off_reply_are_shown_and_kept(desk):
    ran = desk.run(
        script=[scripted(text("Once upon"), stop_reason="max_tokens")],
        typed="a\nb\n",
        fails="cut off",
    )
    assert "Once upon" in ran
    assert desk.api.messages[1]["content"] == [text("Once upon")]


def test_a_cut_off_call_leaves_no_dead_input_and_the_model_is_told_why(desk):
    half = scripted(call("write_file", path="a", content="dead " * 999), stop_reason="max_tokens")
    desk.run("--record", "r", script=[half], typed="a\nb\n", fails="--tools edit")
    live = desk.api.messages
    assert "dead" not in str(live)
    assert "cut off" in desk.api.results[0]["content"]
    desk.run("--resume", "r")
    assert desk.api.messages[:-2] == live


def test_no_thinking_stays_behind_a_block_that_the_repair_takes_out(desk):
    before, after = ({"type": "thinking", "thinking": t, "signature": "s"} for t in "12")
    paused = scripted(before, text("Hm."), SEARCH, after, text("So."), stop_reason="pause_turn")
    desk.run(script=[paused, failure(400, "no")], typed="a\nb\n", fails="answered 400")
    assert desk.api.messages[1]["content"] == [before, text("Hm."), text("So.")]


def test_a_turn_that_is_refused_later_on_is_dropped_whole(desk):
    desk.run(
        script=[say(), write(), REFUSAL], typed="kept\nrefused\nhello\n", fails="Claude refused"
    )
    assert [message["role"] for message in desk.api.messages] == ["user", "assistant", "user"]


@posix
def test_the_model_is_told_of_a_later_stop_also_after_a_resume(desk):
    desk.run("--record", "r", script=[write(), STALL], typed=f"a\n{CTRL_C}b\n", fails="Stopped.")
    live = desk.api.messages
    assert desk.api.prompts == ["a", STOPPED, "b"]
    desk.run("--resume", "r")
    assert desk.api.messages[:-2] == live


def test_undo_and_resume_see_the_same_repair(desk):
    cut_off = scripted(call("write_file", path="b", content=""), stop_reason="max_tokens")
    script = [cut_off, failure(400, "no"), say(), failure(400, "no"), write(), say()]
    typed = "cut\nfailed\nkept\nfailed\n/undo\nundone\n/undo\nlast\n"
    desk.run("--record", "r", script=script, typed=typed, fails="answered 400")
    live = desk.api.messages
    assert desk.api.prompts == ["cut", "kept", "last"]
    desk.run("--resume", "r")
    assert desk.api.messages[:-2] == live


@pytest.fixture
def agent(desk):
    """Its turn is a paused search, then two writes, then an answer."""
    writes = [call("write_file", path=name, content="x") for name in "ab"]
    desk.api.script = [scripted(SEARCH, stop_reason="pause_turn"), scripted(FOUND, *writes)]
    return Agent(file_tools(Workspace(desk.workspace)), client=desk.api.client())


@pytest.mark.parametrize("how", ["close", "next run"])
def test_a_program_may_stop_at_any_event(desk, agent, how):
    script = desk.api.script
    for stop in itertools.count(1):
        desk.api.script, agent.messages = list(script), []
        for file in desk.workspace.iterdir():
            file.unlink()
        turn = agent.run("go")
        events = list(itertools.islice(turn, stop))
        if how == "close":
            turn.close()
        sent = next(agent.run("next")).body if how == "next run" else None
        sent = sent or {"messages": [*agent.messages, {"role": "user", "content": "next"}]}
        assert list(history_objections(sent["messages"])) == []
        finished = [event.content for event in events if isinstance(event, ToolResult)]
        assert [t for t in ("Wrote a.", "Wrote b.") if t in str(sent["messages"])] == finished
        assert MAY_HAVE_RUN not in str(sent["messages"])
        if isinstance(events[-1], End):
            break


def test_break_closes_the_turn(agent):
    for event in agent.run("go"):
        if isinstance(event, ToolResult):
            break
    assert [result["content"] for result in agent.messages[-1]["content"]] == [
        "Wrote a.",
        "Not run.",
    ]


def test_an_old_turn_that_is_collected_late_leaves_the_new_one_alone(agent):
    old = agent.run("old")
    next(old)
    new = agent.run("new")
    assert isinstance(next(new), Request)
    del old
    gc.collect()
    assert agent.messages == [{"role": "user", "content": "new"}]


def test_no_result_is_in_the_history_before_it_exists(agent):
    assert not any("Not run" in str(agent.messages) for _ in agent.run("go"))


def test_a_history_that_a_program_supplies_is_kept():
    with Api() as api:
        messages = [{"role": "user", "content": "Some context."}]
        list(Agent([], messages=messages, client=api.client()).run("A question."))
    assert api.prompts == ["Some context.", "A question."]
