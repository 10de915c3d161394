"""The handout says what happened in a chat that did not go well. The replies are scripted."""

import pytest
from desk import STALL, counted, failure, posix, read, say, write
from test_handout import SAMPLES, export, go, last_step

from full_agent.stage.api.stand_in import scripted
from full_agent.stage.api.stand_in import tool_use as call

SECRET = "debug = 0\n" + "# filler\n" * 40 + "password = 'hunter2'\n" + "# filler\n" * 9
EDIT = scripted(call("edit_file", path="a.txt", old="debug = 0", new="debug = 1"))


def transcript(desk, page, *flags, **chat):
    desk.run("--record", "r", *flags, **chat)
    go(page, url := export(desk, "r"), "transcript")
    return url


def titles(page):
    lines = page.locator("#steps > li > p:first-child").all_text_contents()
    return [line.partition(",")[0] for line in lines]


@pytest.mark.parametrize("limit", ["--max-steps", "--max-cost"])
def test_no_request_shows_after_a_limit(desk, page, limit):
    transcript(desk, page, limit, 1, script=[counted(write(), 600_000)], fails=limit)
    assert titles(page).count("request") == len(desk.api.requests) == 1
    assert limit in page.inner_text("#steps")


@posix
def test_no_request_shows_that_was_stopped_at_its_pause(desk, page):
    terminal = desk.terminal("--step", "--record", "r", "-p", "go", script=[write()])
    terminal.sees("the loop: request")
    for beat in ("reply", "tool call", "tool result", "request"):
        terminal.press(" ", then=f"the loop: {beat}")
    terminal.press("q", then="Saved the chat")
    go(page, export(desk, "r"), "transcript")
    assert titles(page).count("request") == len(desk.api.requests) == 1


@posix
def test_no_retry_shows_that_was_stopped_in_its_wait(desk, page):
    busy = failure(529, "busy")
    busy.headers = {"retry-after": "60"}
    terminal = desk.terminal("--record", "r", "-p", "go", script=[write(), busy])
    terminal.sees("Waiting for Claude, 1 s")
    terminal.press("\x03", then="Saved the chat")
    go(page, export(desk, "r"), "transcript")
    assert titles(page).count("request") == len(desk.api.requests) == 2


def test_each_try_shows_and_is_counted(desk, page):
    script = [failure(529, "busy"), failure(529, "busy"), write(), say(), failure(400, "No.")]
    transcript(desk, page, script=script, typed="a\nb\n", fails="No.")
    assert "Retry 2: the API answered 529" in page.inner_text("#steps")
    assert "That was 5 requests, of which 3 got no reply." in page.inner_text("#end")


def test_a_result_that_our_code_wrote_says_so(desk, page):
    cut_off = scripted(call("write_file", path="a"), stop_reason="max_tokens")
    transcript(desk, page, script=[read("gone"), cut_off], fails="max_tokens")
    results = page.locator("#steps .tool.error").all_inner_texts()
    assert ["Our code wrote this" in result for result in results] == [False, True]


def test_a_summary_follows_the_request_that_brought_it(desk, page):
    script = [say(), failure(400, "prompt is too long"), say("Short.")]
    url = transcript(desk, page, script=script, typed="the task\n/compact\n")
    assert titles(page)[4:] == ["/compact", "request", "error", "request", "reply", "/compact"]
    go(page, url, "step-9")
    shown = page.locator("#talk .message > .typed").all_text_contents()
    assert shown == [desk.api.messages[0]["content"], "Short."]


@posix
def test_a_compact_that_was_stopped_says_so(desk, page):
    chat = {"script": [say(), STALL], "meanwhile": desk.ctrl_c, "fails": "Stopped."}
    transcript(desk, page, typed="a\n/compact\n", **chat)
    assert "You stopped it." in page.locator("#steps > li").last.inner_text()


def test_an_edit_by_the_user_is_not_claudes(desk, page):
    def edit(_):
        desk.put("a.txt", "mine\n")
        return read()

    transcript(desk, page, script=[write(), say(), edit], typed="a\nb\n")
    states = page.locator("#steps .file > summary span").all_inner_texts()
    assert states == ["new", "changed outside the chat"]
    assert "someone else has changed a.txt" in page.inner_text("#steps")


def test_a_file_that_a_tool_finds_deleted_is_gone_from_the_page_and_a_replay(desk, page):
    def delete_by_hand(_):
        (desk.workspace / "a.txt").unlink()
        return read("./a.txt")

    transcript(desk, page, script=[write(), delete_by_hand])
    assert "removed outside the chat" in page.inner_text("#steps")
    desk.run("demo", "r", "--workspace", "again")
    assert not (desk.folder / "again/a.txt").exists()


def test_a_file_that_undo_kept_is_kept_in_the_page_and_in_a_replay(desk, page):
    def edit_by_hand(_):
        desk.put("a.txt", "hunter2")
        return say()

    transcript(desk, page, script=[write(), edit_by_hand], typed="a\n/undo\n")
    assert "changed or removed since: a.txt" in page.locator("#steps > li").last.inner_text()
    assert "hunter2" not in (desk.folder / "r").read_text()
    assert "Kept a.txt" in desk.run("demo", "r")


def test_a_prompt_that_is_typed_again_is_new(desk, page):
    script = [say(), failure(400, "No.")]
    go(page, transcript(desk, page, script=script, typed="a\nb\nb\n", fails="No."), "step-10")
    assert page.locator("#talk .new .message > summary b").all_inner_texts() == ["#3 user"]


@pytest.mark.parametrize("before", ["a\n", "a\n/compact\nb\n/undo\n"])
def test_a_history_that_undo_brings_back_was_sent_before(desk, page, before):
    last_step(page, transcript(desk, page, typed=f"{before}/clear\n/undo\n"))
    assert page.locator("#talk .resent .message > summary b").all_inner_texts() == ["#1 user"]


def test_each_part_of_a_resumed_chat_has_its_own_model_prompt_and_source(desk, page):
    desk.run("demo", "hello", "--record", "first")
    url = transcript(desk, page, "--resume", "first", "--model", "qwen3", "--system", "Arr.")
    setups = []
    for step in ("step-2", "step-7"):
        go(page, url, step)
        setups.append(page.locator("#talk .setup").text_content())
    assert ["the stand-in" in setup for setup in setups] == [True, False]
    assert ["qwen3" in setup and "Arr." in setup for setup in setups] == [False, True]
    assert page.inner_text(".badge") == "Scripted replies + Recorded replies"


def test_another_model_is_not_called_claude(desk, page):
    go(page, export(desk, "real"), "transcript")
    assert "Claude" not in page.inner_text("main")
    assert "Claude" not in page.text_content("#actors")


def test_a_chat_may_start_with_a_command(desk, page):
    go(page, transcript(desk, page, typed="/clear\na\n"), "step-1")
    assert "The history is empty." in page.inner_text("#talk")


@pytest.mark.parametrize(
    "script",
    [[EDIT], [scripted(call("read_file", path="a.txt", end_line=2)), EDIT]],
    ids=["an edit", "some lines and an edit"],
)
@pytest.mark.parametrize("then", ["", "/undo\n"])
def test_the_page_holds_no_text_that_nobody_saw(desk, page, script, then):
    desk.put("a.txt", SECRET)
    transcript(desk, page, "--tools", "edit", script=script, typed=f"go\n{then}")
    assert "hunter2" not in page.content()
    assert page.locator("#steps ins").all_text_contents() == ["+debug = 1"]


def test_a_result_that_was_never_sent_is_folded_as_on_the_screen(desk, page):
    desk.put("a.txt", SECRET)
    transcript(desk, page, "--max-steps", 1, script=[read()], fails="limit of steps")
    assert "hunter2" not in page.content()
    assert "more lines" in page.inner_text("#steps .tool >> nth=1")


def test_the_walkthroughs_last_scene_shows_its_agent_and_its_files(desk, page):
    go(page, export(desk, "tests"), "transcript")
    assert "run_tests" in page.inner_text("#steps .setup")
    assert "FAILED" in page.inner_text("#steps")
    assert "year % 400" in page.inner_text("#steps ins")


@posix
def test_a_turn_in_which_the_agent_was_killed_is_shown_as_cut_short(desk, page):
    def kill(process):
        desk.api.wait_for_stall()
        process.kill()

    chat = {"script": [write(), STALL], "meanwhile": kill, "fails": "request 2"}
    last_step(page, transcript(desk, page, **chat))
    assert "cut short" in page.inner_text("#now")
    desk.run("--resume", "r")
    assert desk.api.results[0]["content"] == "Wrote a.txt."


def test_an_old_recording_shows_a_prompt_whose_request_it_lacks(desk, page):
    old = (SAMPLES / "recording-v3.jsonl").read_text()
    (desk.folder / "r").write_text(old + '{"type": "prompt", "text": "Never answered."}\n')
    last_step(page, export(desk, "r"))
    assert "Never answered." in page.inner_text("#now")
