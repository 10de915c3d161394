"""Protections that no other test would miss."""

import os
import sys

import pytest
from desk import Api, failure, posix, say, write

from full_agent import Agent, AgentError, Tool, Workspace, chat, file_tools
from full_agent.stage.api.stand_in import scripted, text
from full_agent.stage.api.stand_in import tool_use as call


@posix
def test_a_loop_of_links_hides_no_way_out(both):
    (both.folder / "outside").write_text("hush")
    (both.workspace / "loop").symlink_to("loop")
    (both.workspace / "out").symlink_to(both.folder / "outside")
    assert "hush" not in str(both.tools(call("read_file", path="loop/../out")))


@posix
def test_a_private_name_is_refused_even_if_it_is_a_link_to_a_plain_one(both):
    (both.workspace / ".env").symlink_to(both.put("settings", "hush"))
    assert both.tools(call("read_file", path=".env"))[0]["is_error"]


def test_a_reply_that_ends_in_thinking_is_not_sent_back_so(both):
    thinking = {"type": "thinking", "thinking": "", "signature": "s"}
    both.run(script=[scripted(text("Hm."), thinking)], typed="a\nb\n")
    assert thinking not in [m["content"][-1] for m in both.api.messages]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file name that is not UTF-8")
def test_a_file_name_that_is_no_text_can_be_listed(both):
    both.put(os.fsdecode(b"caf\xe9"), "")
    assert both.tools(call("list_files"))[0]["content"] == "caf?"


def test_a_server_from_dotenv_needs_its_key_from_there_too(both):
    del both.env["ANTHROPIC_API_KEY"]
    (both.folder / ".env").write_text(f"ANTHROPIC_BASE_URL={both.env.pop('ANTHROPIC_BASE_URL')}")
    both.run(fails="ANTHROPIC_BASE_URL in")


def test_a_file_that_is_no_text_is_not_replaced_by_a_program_either(desk):
    file = desk.put("a", b"\xff\x00\x01")
    with pytest.raises(ValueError, match="text"):
        Workspace(desk.workspace).write_file("a", "new")
    assert file.read_bytes() == b"\xff\x00\x01"


def test_half_of_a_character_in_a_prompt_is_sent_as_a_question_mark():
    with Api() as api:
        list(Agent([], client=api.client()).run("a\udce9"))
    assert api.prompts == ["a?"]


def test_a_huge_prompt_is_not_sent(desk):
    desk.run("--quiet", "-p", "x" * 1_000_001, fails="1,000,000 characters")
    assert not desk.api.requests


def test_a_chat_leaves_no_watcher_behind(desk):
    workspace = Workspace(desk.workspace)
    chat(Agent(file_tools(workspace), client=desk.api.client()), workspace, prompt="go")
    assert workspace.watchers == []


def test_a_program_that_empties_the_history_can_still_overwrite_what_is_read(desk):
    file = desk.put("a.txt", "old")
    agent = Agent(file_tools(Workspace(desk.workspace)), client=desk.api.client())
    agent.go_on_from([{"role": "user", "content": "Earlier."}] * 9)
    agent.messages.clear()
    desk.api.script = [scripted(call("read_file", path="a.txt")), write()]
    list(agent.run("go"))
    assert file.read_text() == "new\n"


def test_the_library_hides_a_key_in_an_error_too():
    with Api(failure(400, "Bad: sk-ant-api03-hush")) as api, pytest.raises(AgentError) as raised:
        list(Agent([], client=api.client()).run("go"))
    assert "hush" not in str(raised.value)


@posix
def test_a_failed_request_stops_the_animation(desk):
    terminal = desk.terminal(script=[failure(400, "No."), say()])
    terminal.enter("go", then="That prompt was dropped")
    terminal.at("you>")
    assert "Waiting for Claude" not in terminal.text


@posix
def test_undo_follows_no_link_that_has_taken_a_folders_place(desk):
    outside = desk.folder / "outside"

    def swap(_):
        (desk.workspace / "a").rename(outside)
        (desk.workspace / "a").symlink_to(outside)
        return say()

    desk.run(script=[write("a/b"), swap], typed="go\n/undo\n")
    assert (outside / "b").exists()


def test_undo_keeps_an_edit_made_since(desk):
    desk.run(script=[write(), lambda _: desk.put("a.txt", "mine") and say()], typed="go\n/undo\n")
    assert (desk.workspace / "a.txt").read_text() == "mine"


def test_an_error_with_no_words_gets_some(desk):
    def refuse():
        raise ValueError

    desk.api.script = [scripted(call("refuse"))]
    list(Agent([Tool("refuse", "", {"type": "object"}, refuse)], client=desk.api.client()).run("?"))
    assert desk.api.results[0]["content"] == "Refused."
