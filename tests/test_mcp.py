"""`mcp`, against mcp-server-git and an awkward server of our own."""

import shlex
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from desk import ROOT, posix
from mcp_servers import GIT

from full_agent.lessons.mcp_chat.translation import flat_schema, text_of_result
from full_agent.stage.api.stand_in import scripted
from full_agent.stage.api.stand_in import tool_use as call


@posix
def test_mcp_asks_no_more_after_always_and_outlives_its_server(desk, odd):
    calls = [
        call("mcp_echo_it"),
        call("mcp_echo_it"),
        call("mcp_read_file"),
        call("mcp_fail"),
        call("mcp_die"),
    ]
    terminal = desk.terminal("mcp", *odd, "--quiet", "-p", "go", script=[scripted(*calls)])
    for name, answer in {"echo.it": "a", "read_file": "n", "fail": "y", "die": "y"}.items():
        terminal.sees(f"{name} runs outside the wall")
        terminal.press(f"{answer}\r")
    assert terminal.status() == 0
    assert len(desk.api.requests[0]["tools"]) == 8
    assert [result["is_error"] for result in desk.api.results] == [False, False, True, True, True]
    assert desk.api.results[0]["content"] == "echo.it got {}"
    assert b"Traceback" not in terminal.bytes


@posix
def test_a_yes_is_for_one_call_which_is_shown_whole(desk, odd):
    long = "x" * 3000 + "\u200b\x1b[2J\nthe end"
    calls = [call("mcp_echo_it", path="a.txt", text=long), call("mcp_echo_it", text="second")]
    terminal = desk.terminal("mcp", *odd, "--quiet", "-p", "go", script=[scripted(*calls)])
    assert "'path': 'a.txt'" in terminal.sees("Allow it?")
    assert repr(long).encode() in terminal.bytes
    terminal.press("y\r", then="'text': 'second'")
    terminal.press("\r")
    terminal.status()
    assert desk.api.errors == [False, True]


@posix
def test_mcp_with_a_server_that_we_did_not_write(desk, repo):
    script = [scripted(call("mcp_git_log", repo_path=str(repo)))]
    terminal = desk.terminal("mcp", *GIT, "-p", "go", script=script)
    terminal.sees("Allow it?")
    terminal.press("y\r")
    assert terminal.status() == 0
    assert "First" in desk.api.results[0]["content"]
    assert b"tools/list" in terminal.bytes
    assert b"tools/call git_log" in terminal.bytes


@posix
def test_the_model_and_the_user_learn_which_folder_is_which(desk, odd):
    script = [scripted(call("list_files"), call("mcp_echo_it"))]
    terminal = desk.terminal("mcp", *odd, "-p", "go", script=script, columns=400)
    question = terminal.sees("Allow it?")
    terminal.press("y\r")
    terminal.status()
    assert str(desk.workspace) in desk.api.requests[0]["system"]
    assert "Echo twice." in desk.api.requests[0]["system"]
    assert (f'"." is {desk.folder}.' in question) == (odd[0] == "--mcp-command")
    assert desk.api.results[0]["content"] == "(empty)"


@posix
def test_ctrl_c_cancels_a_call(desk, odd):
    script = [scripted(call("mcp_echo_it", touch=str(desk.folder / "late")))]
    terminal = desk.terminal("mcp", *odd, "--allow", "echo.it", script=script)
    terminal.enter("go", then="MCP tools/call")
    time.sleep(0.5)
    terminal.press("\x03", then="Stopped.")
    time.sleep(2.5)
    assert not (desk.folder / "late").exists()


def test_a_pointer_inside_a_pointer_keeps_its_parameter():
    inner = {"properties": {"a": {}}, "required": ["a"]}
    outer = {"allOf": [{"$ref": "#/$defs/In"}, {"$ref": "#/$defs/Out"}]}
    schema = {"allOf": [{"$ref": "#/$defs/Out"}], "$defs": {"Out": outer, "In": inner}}
    assert flat_schema(schema)["required"] == ["a"]


def test_a_server_that_does_not_start_is_named(desk):
    desk.run("mcp", "--mcp-command", "no-such-program", fails="Could not reach the MCP server")


def test_with_no_terminal_a_tool_must_be_allowed(desk, odd):
    script = [scripted(call("mcp_echo_it", tags__=["x"]))]
    desk.run("mcp", *odd, "-p", "go", script=script, fails="--allow echo.it")
    assert desk.run("mcp", *odd, "--allow", "echo.it", "-p", "go", script=script).status == 0
    assert desk.api.results[0]["content"] == "echo.it got {'tags[]': ['x']}"


def test_a_server_gets_only_the_variables_that_are_named(desk):
    desk.env |= {"MY_TOKEN": "given", "OTHER": "hush"}
    note = "import os; open('seen', 'w').write(str(os.environ))\n"
    (desk.folder / "server.py").write_text(note + (ROOT / "tests/odd_server.py").read_text())
    command = shlex.join([sys.executable, "server.py"])
    desk.run("mcp", "--mcp-command", command, "--mcp-env", "MY_TOKEN", "-p", "go")
    seen = (desk.folder / "seen").read_text()
    assert "'MY_TOKEN': 'given'" in seen
    assert "hush" not in seen


def test_a_header_comes_from_the_environment_and_a_401_is_named(desk):
    sent = set()

    class Refuser(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            sent.add(self.headers["authorization"])
            self.send_error(401)

    desk.env["MY_TOKEN"] = "hush"
    with HTTPServer(("127.0.0.1", 0), Refuser) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, header = f"http://127.0.0.1:{server.server_port}", "Authorization: Bearer {MY_TOKEN}"
        ran = desk.run("mcp", "--mcp-url", url, "--mcp-header", header, fails="answered 401")
        server.shutdown()
    assert sent == {"Bearer hush"}
    assert "answered 401" in ran
    assert "hush" not in ran


@pytest.mark.parametrize(("choice", "required"), [("anyOf", []), ("allOf", ["a", "b"])])
def test_a_choice_at_a_schemas_root_keeps_its_parameters(choice, required):
    a, b = ({"properties": {name: {}}, "required": [name]} for name in "ab")
    flat = flat_schema({choice: [a, {"$ref": "#/$defs/B"}], "$defs": {"B": b}})
    assert sorted(flat["properties"]) == ["a", "b"]
    assert flat["required"] == required


@pytest.mark.parametrize(
    ("block", "structured", "text"),
    [
        ({"type": "resource", "resource": {"text": "A file."}}, None, "A file."),
        ({"type": "resource_link", "name": "a", "uri": "file:///a"}, None, "a: file:///a"),
        ({"type": "text", "text": "Found."}, {"n": 3}, 'Found.\n{"n": 3}'),
        ({"type": "text", "text": "a\nb"}, {"result": "a\nb"}, "a\nb"),
    ],
)
def test_a_result_loses_no_text_and_repeats_none(block, structured, text):
    assert text_of_result({"content": [block], "structured_content": structured}) == text
