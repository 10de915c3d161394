"""The limit on what one prompt may cost. The token counts here are made up."""

import pytest
from desk import counted, posix, say, streamed

from full_agent.stage.api.stand_in import scripted
from full_agent.stage.api.stand_in import tool_use as call


def costly(count, model="claude-sonnet-5-6"):
    """Replies of just over 80 cents each, which all ask for more."""
    return [counted(scripted(call("list_files")), 400_000, 0, model) for _ in range(count)]


def test_a_prompt_stops_at_two_dollars_and_says_what_it_cost(desk):
    desk.run(
        "-p", "go", script=costly(9), fails="This has cost $2.40 so far, and --max-cost is $2."
    )
    assert len(desk.api.requests) == 3


def test_the_next_prompt_goes_on_with_a_budget_of_its_own(desk):
    desk.run("--max-cost", "1", script=costly(9), typed="go\ngo on\n", fails="--max-cost is $1.")
    assert len(desk.api.requests) == 4
    assert len(desk.api.results) == 3


@posix
def test_at_a_terminal_the_user_is_asked_each_time(desk):
    terminal = desk.terminal("--quiet", "--max-cost", "1", "-p", "go", script=costly(9))
    terminal.sees("$1.60 so far, and --max-cost is $1. Go on?")
    terminal.press("y\r", then="$3.20 so far")
    terminal.press("\r", then="Stopped.")
    assert len(desk.api.requests) == 4


@pytest.mark.parametrize("model", ["anthropic/claude-sonnet-5.6", "claude-new-9"])
def test_a_model_with_no_known_price_counts_as_the_default_model(desk, model):
    ran = desk.run("-p", "go", script=costly(9, model), fails="$2.40")
    assert len(desk.api.requests) == 3
    assert "That is a guess" in ran


def test_a_server_that_counts_no_tokens_is_judged_by_the_bytes(desk):
    def uncounted(events):
        return [events[0] | {"message": {}}, *events[1:-2], events[-2] | {"usage": None}]

    replies = [streamed(scripted(call("list_files")), uncounted) for _ in range(9)]
    desk.run("--max-cost", "0.1", "-p", "x" * 100_000, script=replies, fails="That is a guess")
    assert len(desk.api.requests) == 2


def test_a_replay_costs_nothing_so_it_has_no_limit(desk):
    desk.run("--max-cost", "9", "--record", "r", script=[*costly(4), say("The end.")])
    assert "The end." in desk.run("demo", "r")


def test_a_lesson_has_one_limit_for_its_whole_run(desk):
    replies = [counted(say("No code."), 400_000, 0) for _ in range(9)]
    desk.run("solve", "a task", "--sandbox", "none", script=replies, fails="$2.40")
    assert len(desk.api.requests) == 3


@pytest.mark.parametrize("amount", ["0", "nan", "$2"])
def test_a_bad_amount_is_named(desk, amount):
    desk.run("--max-cost", amount, fails="not an amount")
