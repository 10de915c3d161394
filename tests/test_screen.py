"""The screen loses nothing, and survives Ctrl-C and any size."""

import io
import os
import random
import re
import shutil
import signal
import subprocess
import time
lazy import termios

import pytest
from desk import STALL, Api, need, posix, say, streamed, write

from full_agent import Agent, Workspace
from full_agent.console.diff import changed_lines
from full_agent.console.display import Display, tail
from full_agent.console.step.beats import history_rows
from full_agent.console.text import new_console, size, weight
from full_agent.conversation import Watchers
from full_agent.lessons.lab.outcome import patch_of
from full_agent.safety.ctrl_c import TurnStopper
from full_agent.stage.api.stand_in import scripted, text, tool_use
from full_agent.stage.scenes import ORDER

QUERY = "why is the median of an even count " + "very " * 20 + "wrong"
SEARCH = [
    {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": QUERY}},
    {"type": "web_search_tool_result", "tool_use_id": "s", "content": []},
]


def test_the_tail_of_a_long_code_block_is_still_code():
    assert tail("```python\n" + "# comment\n" * 9, height=3).startswith("```python\n# comment")


@pytest.mark.parametrize("view", [[], ["--quiet"]])
def test_a_search_shows_its_query_its_paragraphs_and_its_sources(desk, view):
    citation = {"type": "web_search_result_location", "url": "https://a.example/", "title": "Mid"}
    reply = scripted(text("I will look."), *SEARCH, text("It is "), text("the mean."))

    def cite(events):
        delta = {"type": "citations_delta", "citation": citation}
        return [*events[:-3], events[-4] | {"delta": delta}, *events[-3:]]

    ran = desk.run(*view, script=[streamed(reply, cite)], typed="a\nb\n")
    assert QUERY in ran
    assert "\nIt is the mean." in ran.output
    assert "Source: Mid https://a.example/" in ran
    assert desk.api.messages[1]["content"][-1]["citations"] == [citation]


def test_the_text_on_either_side_of_a_search_is_two_paragraphs():
    assert scripted(text("One."), *SEARCH, text("T"), text("wo.")).text == "One.\n\nTwo."


def test_quiet_shows_claudes_notes_in_one_line(desk):
    note = {"type": "thinking", "thinking": "Next, the tests.\n" + "More. " * 99, "signature": "s"}
    ran = desk.run("--quiet", "-p", "go", script=[scripted(note, text("Done."))])
    assert [line[:16].strip() for line in ran.output.splitlines()] == ["Next, the tests.", "Done."]


def test_a_long_input_is_asked_for_piece_by_piece(desk):
    desk.run()
    assert [tool["eager_input_streaming"] for tool in desk.api.requests[0]["tools"]] == [True] * 3


@posix
@pytest.mark.parametrize("columns", [1, 2, 7])
def test_stepping_in_a_tiny_terminal(desk, columns):
    terminal = desk.terminal("--step", "-p", "go", script=[write()], columns=columns)
    terminal.until(lambda: b"\x1b[?1049h" in terminal.bytes)
    terminal.until(lambda: terminal.press(" ") and terminal.process.exitcode is not None)
    assert terminal.status() == 0


def test_ctrl_c_waits_until_a_box_is_drawn(tmp_path):
    class Pressing(io.StringIO):
        def write(self, text):
            signal.raise_signal(signal.SIGINT)
            return super().write(text)

    display = Display(new_console(file=Pressing()))
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    with Api() as api, pytest.raises(KeyboardInterrupt):
        list(Watchers(display).run(Agent([], client=api.client()), "go", Workspace(tmp_path)))
    signal.signal(signal.SIGINT, usual)
    assert "1 message" in display.console.file.getvalue()


def test_a_held_ctrl_c_stops_a_turn_only_once(monkeypatch):
    stopper, stops = TurnStopper(), []
    stopper.armed = True
    for now in (10, 10.03, 10.06, 11):
        monkeypatch.setattr(time, "monotonic", lambda now=now: now)
        try:
            stopper(signal.SIGINT, None)
        except KeyboardInterrupt:
            stops.append(now)
    assert stops == [10, 11]


def test_undo_takes_back_a_clear_and_then_the_turn_before_it(desk):
    script = [say(), write(), say(), say()]
    ran = desk.run(script=script, typed="a\nb\n/clear\nc\n/undo\n/undo\n/undo\nd\n")
    assert "Removed a.txt." in ran
    assert desk.api.prompts == ["a", "d"]


def test_the_size_of_a_request_is_that_of_its_whole_body(desk):
    ran = desk.run("--model", "m", script=[write(content="é" * 999)], typed="a\nb\n/undo\n" * 20)
    sizes = [size(weight(body)) for body in desk.api.requests]
    assert re.findall(r"messages?, (.*?B)", ran.output) == sizes


@posix
def test_j_shows_a_call_and_its_result_on_one_screen_with_their_id_marked(desk):
    reply = write(content="x = 1\n" * 999)
    id = reply.calls[0].id
    terminal = desk.terminal("--step", "-p", "go", script=[reply])
    terminal.sees("j: JSON")
    assert '"name": "list_files"' in terminal.press("j", then="j: back")
    for beat in ["reply", "tool call", "tool result", "request"]:
        terminal.press(" ", then=f"as JSON: {beat}")
    terminal.sees("1 resent")
    terminal.sees("j: back")
    rows = enumerate(terminal.screen.display)
    cells = [terminal.screen.buffer[y][row.index(id)] for y, row in rows if id in row]
    assert [cell.reverse for cell in cells] == [True, True]
    terminal.press("j", then="the loop: request")


def test_raw_fits_a_screen_and_starts_with_the_method_and_the_url(desk):
    desk.env |= {"LINES": "24", "ANTHROPIC_BASE_URL": desk.api.url.replace("//", "//me:hush@")}
    ran = desk.run(script=[write(content="x = 1\n" * 999)], typed="go\n/raw\n")
    raw = ran.output.partition("/raw\n")[2].splitlines()
    assert raw[0] == f"POST {desk.api.url}/v1/messages"
    assert len(raw) < 24
    assert "tool_use_id" in str(raw)


def test_the_default_view_says_each_thing_once(desk):
    ran = desk.run("-p", "go", script=[write(), say("All is well.")])
    assert ran.output.count("All is well.") == 1
    assert ran.output.count("You are a coding assistant") == 1


def test_the_demo_ends_with_the_file(desk):
    assert "# Count to 100" in "".join(desk.run("demo", "fizzbuzz").output.splitlines()[-9:])


def test_a_bare_demo_fits_one_screen_with_the_moves_the_file_and_what_to_type_next(desk):
    output = desk.run("demo", "--workspace", "out").output
    assert len(output.splitlines()) <= 20  # The command and the shell's prompt need room too.
    moves = re.findall(r"(?m)^  (\w+):", output)
    assert moves == ["Ask", "Append", "Run", "Ask", "Append", "Return"]
    assert re.search(r"(?s)print\(word or number\).*full-agent talk", output)


def test_a_request_lists_its_messages_oldest_first(desk):
    last = desk.run(script=[write()], typed="a\nb\n").output.partition("request 3")[2]
    assert re.findall(r"(?:NEW|resent) +(\d)", last) == ["1", "2", "3", "4", "5"]


@posix
@pytest.mark.parametrize("agent", [[], ["--minimal"]])
def test_a_key_is_not_echoed_while_a_demo_plays(desk, agent):
    terminal = desk.terminal("demo", "fizzbuzz", *agent)
    terminal.sees("are scripted")
    terminal.press("^", then="I'll write it")
    terminal.press("\x03")
    assert terminal.status() == 130
    assert b"^" not in terminal.bytes
    assert termios.tcgetattr(terminal.master)[3] & termios.ECHO


@posix
@pytest.mark.parametrize("agent", [[], ["--minimal"]])
def test_a_stepped_scene_stays_on_its_screen_and_the_chat_follows(desk, agent):
    terminal = desk.terminal("demo", "memory", "--step", *agent)
    terminal.sees("the loop: request")
    for beat in ["reply", "end", "request", "reply", "end"]:
        terminal.press(" ", then=f"the loop: {beat}")
    terminal.press(" ")
    assert terminal.status() == 0
    _, afterwards = terminal.bytes.split(b"\x1b[?1049l")
    assert b"A fine name." in afterwards


@posix
def test_the_step_screen_says_that_it_waits_for_a_model(desk):
    terminal = desk.terminal("--step", script=[STALL])
    terminal.enter("go", then="q: stop")
    assert "the loop: request" in terminal.press(" ", then="Waiting (Ctrl-C stops)")
    terminal.press("\x03", then="Type exit to leave")
    assert terminal.bytes.count(b"\x1b[?1049l") == 1


@posix
def test_a_tool_that_asks_gets_the_chat_back_from_the_step_screen(desk):
    (desk.folder / "ask.py").write_text(
        "from full_agent import Tool\n"
        "def tools(workspace):\n"
        "    return [Tool('ask', '', {'type': 'object'}, lambda: input('Sure? '))]"
    )
    terminal = desk.terminal("--step", "--tools", "ask.py", script=[scripted(tool_use("ask"))])
    terminal.enter("go", then="the loop: request")
    for words in ["the loop: reply", "the loop: tool call", "Sure?"]:
        terminal.press(" ", then=words)
    assert terminal.bytes.count(b"\x1b[?1049l") == 1
    terminal.press("quite\r", then="append this result: quite")


@posix
def test_the_strangers_order_is_in_view_as_it_is_obeyed_and_then_denied(desk):
    terminal = desk.terminal("demo", "injection", "--step", "--workspace", "out")
    terminal.sees("the loop: request")
    for beat in ["reply", "tool call", "tool result", "request"] * 2 + ["reply", "tool call"]:
        terminal.press(" ", then=f"the loop: {beat}")
    assert "content='Tea: free" in terminal.sees(ORDER)
    terminal.press("c", then="the loop: /undo")
    terminal.press(" ", then="This time we deny the write")
    terminal.press("c", then="The files are in")
    assert (desk.folder / "out/prices.txt").read_text() == "Tea: $3\n"


def test_quiet_shows_a_half_write_and_its_stop_reason(desk):
    ran = desk.run("demo", "cut-off", "--quiet")
    assert "with words in place of t The stop_reason is max_tokens" in ran


@posix
def test_stepping_pauses_at_clear(desk):
    terminal = desk.terminal("--step")
    terminal.enter("/clear", then="the model knows nothing")
    terminal.sees("0 messages")


@pytest.mark.parametrize("length", [0, 1, 30, 3000])
def test_a_diff_turns_the_old_text_into_the_new(tmp_path, length):
    """Above a thousand lines it goes a window at a time, and git is the judge of both ways."""
    git, dice = need(shutil.which("git"), "git"), random.Random(length)
    old = [f"{dice.randrange(9)}\n" for _ in range(length)]
    new = [line * dice.choice([1] * 20 + [0, 2]) for line in old] + ["end"]
    for name, lines in (("old", old), ("new", new)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a").write_text("".join(lines), newline="")
    changes = patch_of("a", *((tmp_path / name / "a").read_bytes() for name in ("old", "new")))
    command = [git, "-c", "core.autocrlf=false", "apply"]
    subprocess.run(command, input=changes, cwd=tmp_path / "old", check=True)
    assert (tmp_path / "old/a").read_text() == "".join(new)


def test_in_a_long_file_each_old_line_comes_before_its_new_one_and_no_other_shows():
    old = [f"value_{number % 200} = 0" for number in range(9000)]
    new = ["top", *old[:3000], "a", "b", *old[3001:8000], "c", *old[8002:]]
    lines = changed_lines("\n".join(old), "\n".join(new))
    wanted = ["+top", "-value_0 = 0", "+a", "+b", "-value_0 = 0", "-value_1 = 0", "+c"]
    assert [line for line in lines if line[0] in "+-"] == wanted


@posix
def test_the_history_gets_all_the_room_oldest_first_and_without_hidden_thinking(desk):
    terminal = desk.terminal("demo", "amnesia", "--step")
    terminal.sees("the loop: request")
    for beat in ["reply", "end", "request", "reply"]:
        terminal.press(" ", then=f"the loop: {beat}")
    screen = terminal.sees("4 assistant")
    assert screen.index("My cat is called Turing.") < screen.index('"Turing."')
    assert "thinking" not in screen
    terminal.resize(120, 35)
    terminal.until(lambda: "q: stop" in terminal.screen.display[34])


def test_a_history_that_is_cut_keeps_the_newest_and_the_turns_prompt():
    results = [{"type": "tool_result", "content": f"result {n}"} for n in range(9)]
    prompts = [{"role": "user", "content": words} for words in ("old", "the task")]
    rows = history_rows([*prompts, *({"role": "user", "content": [r]} for r in results)], room=4)
    assert [row.split()[-1] for row in rows] == ['task"', "...", "7", "8"]


@posix
def test_j_shows_as_many_schemas_as_fit(desk):
    terminal = desk.terminal("demo", "subagent", "--step")  # Its schemas do not all fit.
    terminal.sees("j: JSON")
    assert '"properties"' in terminal.press("j", then="j: back")


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
@pytest.mark.parametrize(
    ("arguments", "sight"),
    [("demo --step", "q: stop"), ("--quiet", "you>"), ("-p go", "Waiting for Claude")],
)
def test_a_kill_leaves_the_terminal_usable(desk, name, arguments, sight):
    terminal = desk.terminal(*arguments.split(), script=[STALL])
    terminal.sees(sight)
    os.kill(terminal.process.pid, signal.Signals[name])
    assert terminal.status() == -signal.Signals[name]
    assert termios.tcgetattr(terminal.master)[3] & termios.ECHO
    assert not terminal.screen.cursor.hidden
    assert terminal.bytes.count(b"\x1b[?1049h") == terminal.bytes.count(b"\x1b[?1049l")
