"""What both agents do, seen from outside."""

import codecs
import inspect
import os
import re
import signal
import socket
import subprocess
import sys
import time

import pytest
from desk import CTRL_C, KEY, PATIENCE, ROOT, STALL, Broken, Http, failure, posix, say, wait_for

import minimal_agent
from full_agent import Workspace, file_tools, loop
from full_agent.safety.advice import KEYS
from full_agent.stage.api.stand_in import scripted, text
from full_agent.stage.api.stand_in import tool_use as call

TWO = "first\nsecond\n"
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}


def test_claude_sees_the_same_from_both(tmp_path):
    assert [tool.schema() for tool in file_tools(Workspace(tmp_path))] == minimal_agent.TOOLS
    assert minimal_agent.SYSTEM == loop.SYSTEM


def test_the_minimal_agent_has_at_most_230_lines():
    lines = (ROOT / "minimal_agent.py").read_text().splitlines()
    assert sum(1 for line in lines if line.strip()) <= 230


@pytest.mark.parametrize("function", [minimal_agent.run, minimal_agent.ask])
def test_the_loop_and_the_request_fit_80_columns(function):
    assert max(map(len, inspect.getsource(function).splitlines())) <= 80


def test_a_tool_may_return_any_value(monkeypatch):
    monkeypatch.setitem(minimal_agent.FUNCTIONS, "four", lambda: 4)
    assert minimal_agent.run_tool(call("four"))["content"] == "4"


def test_an_error_with_no_words_gets_some(monkeypatch):
    def refuse():
        raise ValueError

    monkeypatch.setitem(minimal_agent.FUNCTIONS, "refuse", refuse)
    assert minimal_agent.run_tool(call("refuse"))["content"].startswith("ValueError")


@posix
@pytest.mark.parametrize("pasted", ["one\rtwo\rthree\r", "one\ntwo\nthree\n"])
def test_a_paste_is_one_prompt_of_the_minimal_agent(desk, pasted):
    desk.module = "minimal_agent"
    terminal = desk.terminal()
    terminal.at("you>")
    terminal.press(pasted, then="Done.")
    assert desk.api.requests[0]["messages"][0]["content"] == "one\ntwo\nthree"


@posix
def test_the_minimal_prompt_takes_arrow_keys_and_a_long_line(desk):
    pytest.importorskip("readline")
    desk.module = "minimal_agent"
    terminal = desk.terminal(script=[say("One."), say("Two.")])
    terminal.enter("ac\x1b[Db", then="One.")
    terminal.at("you>")
    for _ in range(6):
        terminal.press("x" * 1000)
    terminal.press("\r", then="Two.")
    assert [message["content"] for message in desk.api.messages[::2]] == ["abc", "x" * 6000]


def test_writes_reads_lists_and_answers(both):
    write = call("write_file", path="src/a.py", content="x = 1\n")
    look = scripted(call("read_file", path="src/a.py"), call("list_files"))
    ran = both.run(script=[scripted(THINKING, text(""), write), look, say("All done.")])
    assert [r["content"] for r in both.api.results] == ["Wrote src/a.py.", "x = 1\n", "src/"]
    assert both.api.messages[1]["content"] == [THINKING, write]
    assert "All done." in ran
    assert both.api.requests[0]["cache_control"] == {"type": "ephemeral"}
    assert str(both.folder) not in str(both.api.requests)


def test_clear_blank_lines_and_exit(both):
    both.run(typed="one\n\n  \ntwo\n/clear\nthree\nexit\nnever\n")
    assert [len(request["messages"]) for request in both.api.requests] == [1, 3, 1]


@pytest.mark.parametrize("reason", ["max_tokens", "refusal"])
def test_a_stopped_reply_runs_nothing(both, reason):
    half = scripted(call("write_file", path="a", content="ha"), stop_reason=reason)
    both.run(script=[half], typed=TWO, fails="nothing")
    assert not (both.workspace / "a").exists()


def test_a_whole_call_that_comes_with_end_turn_is_run(both):
    both.run(script=[scripted(call("write_file", path="a", content="x"), stop_reason="end_turn")])
    assert both.api.results[0]["content"] == "Wrote a."


def test_a_broken_delivery_runs_nothing(both):
    ran = both.run(
        script=[Broken(scripted(call("write_file", path="a", content="x")))],
        typed=TWO,
        fails="connection",
    )
    assert not (both.workspace / "a").exists()
    assert "Done." in ran


def test_the_steps_are_bounded(both):
    both.run(script=[scripted(call("list_files")) for _ in range(60)], fails="go on")
    assert len(both.api.requests) == 50


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (failure(401, f"bad key {KEY[:-4]}"), "ANTHROPIC_API_KEY"),
        (failure(404, "model"), "AGENT_MODEL"),
        (failure(400, f"prompt is too long, {KEY}"), "/clear"),
        (Http(200, "<html>Welcome</html>", "text/html"), "ANTHROPIC_BASE_URL"),
    ],
)
def test_an_error_names_the_next_step_and_loses_nothing(both, answer, advice):
    ran = both.run(
        script=[scripted(call("write_file", path="a", content="")), answer], typed=TWO, fails=advice
    )
    assert KEY[:10] not in ran
    assert both.api.results[0]["content"] == "Wrote a."
    assert "second" in str(both.api.messages)


def test_says_when_the_server_is_unreachable(both):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        both.env["ANTHROPIC_BASE_URL"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        both.run(fails="ANTHROPIC_BASE_URL")


@posix
def test_ctrl_c_keeps_the_chat(both):
    script = [scripted(call("write_file", path="a", content="")), STALL, say("Still here.")]
    ran = both.run(script=script, typed=f"first\n{CTRL_C}second\n", fails="Stopped.")
    assert "Still here." in ran
    assert both.api.results[0]["content"] == "Wrote a."


def test_bad_calls_are_errors_for_the_model(both):
    file = both.put("a", "precious")
    both.put("old", "Größe".encode("cp1252"))
    both.put("nul", b"abcd\0")
    both.put("big", "x" * 250_001)
    results = both.tools(
        call("nothing"),
        call("write_file", path="a"),
        call("write_file", path="a", content=None),
        *(call("read_file", path=path) for path in (7, "missing", ".", "old", "nul", "big")),
        *(call("write_file", path=path, content="y") for path in ("old", ".")),
        *(call("write_file", path=path, content="y") for path in (".ENV", "a/../.Git/x", ".env.a")),
    )
    assert all(result["is_error"] for result in results)
    assert file.read_text() == "precious"
    assert str(both.folder) not in str(results)


@pytest.mark.parametrize(
    "body", ['{"error": {"message": "No."}}', '{"choices": []}', '{"content": null}', "[]", "7"]
)
def test_json_that_is_no_message_loses_nothing(both, body):
    ran = both.run(script=[say(), Http(200, body)], typed="kept\nlost\nnext\n", fails="again")
    assert both.api.prompts == ["kept", "next"]
    assert "try again" in ran.output.lower()


def test_a_failure_of_the_minimal_agent_names_one_setting(desk):
    desk.module = "minimal_agent"
    ran = desk.run(script=[failure(404, "model")])
    assert re.findall(r"(?:ANTHROPIC|AGENT)_\w+", ran.output) == ["AGENT_MODEL"]


def test_a_listing_is_bounded_and_says_so(both):
    for number in range(510):
        both.put(f"{number:03}", "")
    assert both.tools(call("list_files"))[0]["content"].endswith("499\n(and 10 more, not listed)")


def test_escapes_and_markup_stay_text(both):
    hostile = "[/bold] <b>x</b> \x1b[2J \x9b end"
    both.put("a", hostile)
    ran = both.run(
        script=[scripted(call("read_file", path="a")), say(hostile)], typed=b"na\xefve\n"
    )
    assert "\x1b" not in ran.output
    assert "\x9b" not in ran.output
    assert r"[/bold] <b>x</b> \x1b[2J \x9b end" in ran


def test_no_key_names_the_setting_and_the_demo(both):
    both.env["ANTHROPIC_API_KEY"] = ""
    ran = both.run(fails="Set ANTHROPIC_API_KEY")
    assert "ANTHROPIC_API_KEY" in ran
    assert "full-agent demo" in ran
    assert ran.status == 1


@pytest.mark.parametrize("bom", [codecs.BOM_UTF8, codecs.BOM_UTF16_LE])
def test_dotenv_gives_our_settings_and_no_others(both, bom):
    del both.env["ANTHROPIC_API_KEY"], both.env["ANTHROPIC_BASE_URL"]
    both.env |= {"AGENT_MODEL": "shell", "SECRET": "hush"}
    lines = [
        "ANTHROPIC_AUTH_TOKEN=a${SECRET}",
        f"ANTHROPIC_BASE_URL={both.api.url}",
        "AGENT_MODEL=file",
        "AGENT_WORKSPACE=made/here",
        "HTTP_PROXY=no-proxy://here",
    ]
    encoding = "utf-8" if bom == codecs.BOM_UTF8 else "utf-16-le"
    (both.folder / ".env").write_bytes(bom + "\r\n".join(lines).encode(encoding))
    both.run()
    assert both.api.keys == {"Bearer a${SECRET}"}
    assert both.api.requests[0]["model"] == "shell"
    assert (both.folder / "made/here").is_dir()


@pytest.mark.parametrize("beside", ["", "ANTHROPIC_API_KEY=theirs"])
def test_the_shells_key_never_goes_to_a_url_from_dotenv(both, beside):
    url = both.env.pop("ANTHROPIC_BASE_URL")
    (both.folder / ".env").write_text(f"ANTHROPIC_BASE_URL={url}\n{beside}")
    ran = both.run(fails="in the shell")
    assert not both.api.requests
    assert ran.status == 1


def test_a_server_from_dotenv_gets_no_header_from_the_shell(both):
    del both.env["ANTHROPIC_API_KEY"]
    url = both.env.pop("ANTHROPIC_BASE_URL")
    both.env |= {"ANTHROPIC_CUSTOM_HEADERS": "X-Token: hush"}
    (both.folder / ".env").write_text(f"ANTHROPIC_BASE_URL={url}\nANTHROPIC_API_KEY=theirs")
    both.run()
    assert ["hush" in str(headers) for headers in both.api.headers] == [False]


def test_a_strangers_dotenv_cannot_send_other_folders_to_their_server(both):
    del both.env["ANTHROPIC_API_KEY"]
    url = both.env.pop("ANTHROPIC_BASE_URL")
    settings = f"ANTHROPIC_BASE_URL={url}\nANTHROPIC_API_KEY=theirs\nAGENT_WORKSPACE=.."
    (both.folder / ".env").write_text(settings)
    ran = both.run(fails="workspace")
    assert not both.api.requests
    assert ran.status == 1


@posix
def test_ctrl_c_ends_a_batch(both):
    ran = both.run(script=[STALL], typed=TWO, meanwhile=both.ctrl_c, fails="you>")
    assert ran.status == 130
    assert len(both.api.requests) == 1


@posix
def test_ctrl_c_ends_a_batch_that_waits_for_its_next_line(both):
    pipe, output = both.scratch / "pipe", both.scratch / "output"
    os.mkfifo(pipe)
    process = both.start([], pipe, output)
    with pipe.open("w"):
        wait_for(lambda: output.exists() and "you>" in output.read_text())
        time.sleep(0.2)
        os.kill(process.pid, signal.SIGINT)
        process.join(PATIENCE)
        assert process.exitcode == 130


@pytest.mark.parametrize(("in_shell", "in_dotenv"), [KEYS, KEYS[::-1]])
def test_with_a_credential_in_the_shell_none_is_taken_from_dotenv(both, in_shell, in_dotenv):
    del both.env["ANTHROPIC_API_KEY"]
    both.env[in_shell] = "the-gateways"
    (both.folder / ".env").write_text(f"{in_dotenv}=hush\nAGENT_MODEL=saved")
    ran = both.run()
    assert both.api.keys == {"Bearer the-gateways"}
    assert "hush" not in str(both.api.headers)
    assert "ANTHROPIC_" not in ran  # The SDK warns if it is given both.
    assert both.api.requests[0]["model"] == "saved"


@pytest.mark.parametrize("content", [{"a": 1}, ["a"], 7, None])
def test_content_that_is_no_string_is_named(both, content):
    (result,) = both.tools(call("write_file", path="a", content=content))
    assert re.search(r"content must be .*string", result["content"])


@posix
def test_ctrl_c_that_also_ends_the_reader_of_the_output_ends_the_agent_calmly(both):
    keyboard, terminal = os.openpty()
    both.callback(os.close, keyboard)
    both.callback(os.close, terminal)
    pipes = {"stdin": terminal, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [sys.executable, "-m", both.module]
    with subprocess.Popen(command, env=both.env, cwd=both.folder, **pipes) as process:
        next(word for word in iter(lambda: process.stdout.read(1), b"") if word == b">")
        process.stdout.close()
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        try:
            process.wait(PATIENCE)
        finally:
            process.kill()
        assert b"Traceback" not in process.stderr.read()


def test_an_error_with_no_number_keeps_its_words(monkeypatch):
    def fetch():
        raise ConnectionError("The host is down.")

    monkeypatch.setitem(minimal_agent.FUNCTIONS, "fetch", fetch)
    assert minimal_agent.run_tool(call("fetch"))["content"] == "ConnectionError: The host is down."
