"""The full agent's screen, prompt and commands."""

import inspect
import json
import re
import subprocess
import sys

import pytest
from desk import STALL, Api, Http, counted, failure, posix, read, say, write

import minimal_agent
from full_agent import Agent, End, Reply, Tool, Workspace, file_tools
from full_agent.stage.api.stand_in import scripted, text
from full_agent.stage.api.stand_in import tool_use as call

RIGHT, LEFT, PAGE_UP, PAGE_DOWN = "\x1b[C", "\x1b[D", "\x1b[5~", "\x1b[6~"


def test_the_library_yields_each_beat_and_takes_a_tool_of_your_own(tmp_path):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    double = Tool("double", "Doubles n.", schema, lambda n: n * 2)
    with Api(scripted(call("double", n=21))) as api:
        agent = Agent(tools=[*file_tools(Workspace(tmp_path)), double], client=api.client())
        beats = [type(event).__name__ for event in agent.run("Double 21")]
    assert [beat for beat in beats if beat != "Delta"] == (
        ["Request", "Reply", "ToolCall", "ToolResult", "Request", "Reply", "End"]
    )
    assert api.results[0]["content"] == "42"
    assert agent.messages[:-1] == api.messages


def test_a_paused_turn_is_sent_back():
    search = {"type": "server_tool_use", "id": "srv", "name": "web_search", "input": {"q": "x"}}
    with Api(scripted(search, stop_reason="pause_turn")) as api:
        *_, end = Agent([], client=api.client()).run("Search")
    assert api.messages[-1] == {"role": "assistant", "content": [search]}
    assert end == End("end_turn")
    assert not api.refused


@pytest.mark.parametrize("module", ["cli", "stage.demo", "lessons.scenes", "lessons.fix.web"])
def test_no_slow_library_loads_before_it_is_used(module):
    code = f"import sys, full_agent.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    slow = {"anthropic", "asyncio", "genai_prices", "mcp", "prompt_toolkit", "streamlit"}
    assert slow & set(loaded) == set()


def test_one_prompt_and_its_exit_status(desk):
    assert desk.run("-p", "hi", "--model", "claude-haiku-4-5", "--max-tokens", 99).status == 0
    assert desk.api.requests[0]["max_tokens"] == 99
    assert "thinking" not in desk.api.requests[0]
    desk.run("-p", "hi", script=[failure(400, "no")], fails="answered 400")
    assert desk.api.requests[1]["thinking"]["display"] == "summarized"
    desk.run("-p", "hi", "--max-steps", 1, script=[write()], fails="limit of steps")


def test_quiet_has_one_line_a_call(desk):
    ran = desk.run("--quiet", "-p", "hi", script=[write()])
    assert [line.strip() for line in ran.output.splitlines()] == ["> write_file a.txt: ok", "Done."]


def test_retries_and_a_login_page_are_named(desk):
    ran = desk.run(
        script=[failure(529, "busy"), Http(200, "<p>Hi</p>", "text/html")], fails="Wi-Fi login page"
    )
    assert "Retry 1: the API answered 529" in ran


def test_the_x_ray_shows_what_is_resent_and_what_it_costs(desk):
    desk.put("a.txt", "same\nold\n")
    script = [read(), counted(write(content="same\nnew\n"), cached=0), counted(say())]
    ran = desk.run(
        script=script, typed="first\n/cost\n/history\n/raw all\n/nope\n", fails="There is no /nope"
    )
    assert 'resent 1 user "first"' in ran
    assert "NEW 5 user tool_result Wrote a.txt." in ran
    assert "same -old +new" in ran
    assert "1,000 in (900 cached), 50 out" in ran
    assert "$0.0008, $0.0015 for the chat" in ran  # At $2 fresh, $0.10 cached, $10 out a million.
    fresh = "#" * (5 if sys.platform == "win32" else 6)  # There, rich leaves the last column free.
    assert re.search(r"3 +1,000 \$0.0008 ={50}" + fresh + "\n", ran.output)
    raw = json.loads(ran.output.partition("/raw all\n")[2].partition("you>")[0])
    assert raw["request"] == desk.api.requests[-1]


def test_an_unknown_model_has_no_price(desk):
    ran = desk.run(script=[counted(say(), model="local.gguf")])
    assert "1,000 in" in ran
    assert "$" not in ran


def test_a_long_history_stays_one_screen_high(desk):
    script = [scripted(call("list_files")) for _ in range(250)]
    ran = desk.run("--max-steps", 251, "-p", "go", script=script)
    last = ran.output.rpartition("request 251")[2]
    assert "501 messages" in last
    assert last.count("\n") < 24


@posix
def test_a_paste_is_one_message_and_up_recalls_it(desk):
    terminal = desk.terminal("--quiet", script=[say("One."), say("Two.")])
    terminal.enter("\x1b[200~a\nb\x1b[201~", then="One.")
    terminal.at("you>")
    terminal.press("\x1b[A")
    terminal.at("b")
    terminal.press("\r", then="Two.")
    terminal.enter("exit")
    assert terminal.status() == 0
    assert [m["content"] for m in desk.api.messages[::2]] == ["a\nb"] * 2


@posix
def test_the_screen_says_what_it_waits_for(desk):
    desk.api.paced = True
    thought = {"type": "thinking", "thinking": "Let me see. " * 9, "signature": "s"}
    slow = scripted(thought, text("So " * 50), call("write_file", path="a", content="x" * 300))
    terminal = desk.terminal(script=[Reply(slow.message, 0, 1.5), STALL])
    terminal.enter("go")
    # Each is on the screen for only a moment, so we look in all that was ever drawn.
    in_order = re.compile(rb"Receiving write_file.*Waiting for Claude, 0 s", re.DOTALL)
    terminal.until(lambda: in_order.search(terminal.bytes))
    terminal.press("\x03", then="Stopped.")
    assert b"Let me see." in terminal.bytes


@posix
def test_stepping_shows_the_whole_loop_and_marks_the_line_that_works(desk):
    loop = [line.strip() for line in inspect.getsource(minimal_agent.run).splitlines()[2:-1]]
    terminal = desk.terminal("--step", "-p", "go", script=[write()])
    marks = {
        "request": "ask(client, messages)",
        "reply": 'append({"role": "assistant"',
        "tool call": "run_tool(call)",
        "tool result": "run_tool(call)",
        "end": "return",
    }
    for beat in ["request", "reply", "tool call", "tool result", "request", "reply", "end"]:
        terminal.sees(f"the loop: {beat}")
        screen = terminal.sees("q: stop")
        assert [line for line in loop if line not in screen] == []
        assert marks[beat] in re.search("│ > .*", screen)[0]
        terminal.press(" ")


@posix
@pytest.mark.parametrize("columns", [80, 60])
def test_stepping_looks_back_and_runs_nothing_meanwhile(desk, columns):
    terminal = desk.terminal("--step", "-p", "go", script=[write()], columns=columns)
    terminal.sees("q: stop")
    assert not desk.api.requests
    terminal.press(" ", then="the loop: reply")
    terminal.press(RIGHT, then="n: deny")
    terminal.press(LEFT + PAGE_UP, then="Looking back 2")
    terminal.press("n\r\r", then="n: deny")
    assert len(desk.api.requests) == 1
    assert not (desk.workspace / "a.txt").exists()
    terminal.press(PAGE_DOWN, then="the loop: tool result")
    terminal.press("c")
    assert terminal.status() == 0
    assert (desk.workspace / "a.txt").exists()


@posix
def test_deny_tells_the_model_and_q_stops_the_turn(desk):
    terminal = desk.terminal(script=[write(), write()])
    terminal.enter("/step", then="Stepping is on")
    terminal.enter("go", then="the loop: request")
    for key, beat in zip(
        "  n   ", ["reply", "tool call", "tool result", "request", "reply"], strict=False
    ):
        terminal.press(key, then=f"the loop: {beat}")
    terminal.press("q", then="Stopped.")
    terminal.enter("/step", then="Stepping is off")
    terminal.enter("again", then="Done.")
    assert "denied" in desk.api.results[0]["content"]
    assert not list(desk.workspace.iterdir())
    assert desk.api.results[1]["content"] == "Not run."


def test_stepping_needs_a_terminal(desk):
    desk.run("--step", fails="needs a terminal")


@posix
def test_undo_goes_back_turn_by_turn_and_keeps_the_users_edits(desk):
    original = b"\xfe\xff" + "one\r\ntwo\n".encode("utf-16-be")
    old = desk.put("old.txt", original)
    first = [read("old.txt"), write("old.txt"), write("old.txt", "newer"), write("made/deep/b")]
    terminal = desk.terminal(
        "--quiet", script=[*first, say("First."), write("mine"), say("Second.")]
    )
    terminal.enter("one", then="First.")
    terminal.enter("two", then="Second.")
    desk.put("mine", "edited by hand")
    terminal.enter("/undo", then="Kept mine as it is")
    terminal.enter("/undo", then="Removed made/deep/b. Put back old.txt.")
    terminal.enter("/undo", then="no turn to undo")
    terminal.enter("three", then="Done.")
    assert old.read_bytes() == original
    assert len(desk.api.messages) == 1
    assert sorted(file.name for file in desk.workspace.iterdir()) == ["mine", "old.txt"]


def test_a_setting_in_a_legacy_encoding_is_not_guessed_at(desk):
    (desk.folder / ".env").write_text("AGENT_WORKSPACE=Größe", "cp1252")
    desk.run(fails="Save the file as UTF-8")
    assert not desk.api.requests


def test_a_blank_prompt_never_enters_the_history():
    agent = Agent([])
    with pytest.raises(ValueError, match="blank"):
        next(agent.run(" "))
    assert agent.messages == []


@posix
def test_ctrl_c_stops_a_prompt_that_starts_with_a_path(desk):
    terminal = desk.terminal(script=[STALL])
    terminal.enter("/src/app.py is broken", then="Waiting for Claude")
    terminal.press("\x03", then="Stopped.")
