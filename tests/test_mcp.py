"""`mcp` and `codemode`, against mcp-server-git and an awkward server of our own."""

import json
import shlex
import shutil
import socket
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from conftest import need
from desk import ROOT, posix, say

from full_agent.stage.stand_in import scripted
from full_agent.stage.stand_in import tool_use as call

ODD = [sys.executable, str(ROOT / "tests/odd_server.py")]
GIT = ["--mcp-command", shlex.join([sys.executable, "-m", "mcp_server_git"])]


def program(code):
    return say(f"```python\nfrom LIB import *\n{code}\n```")


@pytest.fixture(params=["stdio", "http"])
def odd(request):
    if request.param == "stdio":
        yield ["--mcp-command", shlex.join(ODD)]
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([*ODD, str(port)], stderr=subprocess.PIPE, text=True) as server:
        next(line for line in server.stderr if "running on" in line)
        yield ["--mcp-url", f"http://127.0.0.1:{port}/mcp"]
        server.kill()


@pytest.fixture
def repo(desk):
    need(shutil.which("git"), "git")
    folder = desk.folder / "repo"
    folder.mkdir()
    (folder / "a.txt").write_text("old\n")
    for command in ("init", "add .", "-c user.name=A -c user.email=a@b.example commit -m First"):
        subprocess.run(["git", *command.split()], cwd=folder, check=True, capture_output=True)
    return folder


@posix
def test_mcp_asks_once_for_each_tool_and_outlives_its_server(desk, odd):
    calls = [call("echo_it"), call("echo_it"), call("read_file_4"), call("fail"), call("die")]
    terminal = desk.terminal("mcp", *odd, "--quiet", "-p", "go", script=[scripted(*calls)])
    for name, answer in {"echo.it": "y", "read_file": "n", "fail": "y", "die": "y"}.items():
        terminal.sees(f"{name}() runs outside the wall")
        terminal.press(f"{answer}\r")
    assert terminal.status() == 0 and len(desk.api.requests[0]["tools"]) == 8
    assert [result["is_error"] for result in desk.api.results] == [False, False, True, True, True]
    assert desk.api.results[0]["content"] == "echo.it got {}" and b"Traceback" not in terminal.bytes


@posix
def test_mcp_with_a_server_that_we_did_not_write(desk, repo):
    script = [scripted(call("git_log", repo_path=str(repo)))]
    terminal = desk.terminal("mcp", *GIT, "-p", "go", script=script)
    terminal.sees("Allow this tool")
    terminal.press("y\r")
    assert terminal.status() == 0 and "First" in desk.api.results[0]["content"]
    assert b"tools/list" in terminal.bytes and b"tools/call git_log" in terminal.bytes


def test_a_server_that_does_not_start_is_named(desk):
    ran = desk.run("mcp", "--mcp-command", "no-such-program")
    assert ran.status == 1 and "Could not reach the MCP server" in ran


def test_codemode_goes_on_until_a_clean_run(desk, box, odd):
    good = "print('x', end=''); print(echo_it(from_='1', a_b=2), print_())"
    script = [
        program("fail()"),
        say("Done?"),
        program("print(read_file())"),
        program(f"{good}; die()"),
    ]
    script += [program("print('alone')"), say()]
    task = ["--issue-title", "Go", "--instance-id", "one", "--output", "all.py"]
    ran = desk.run("codemode", *odd, *task, "--execute", script=script)
    told = [message["content"] for message in desk.api.messages[::2]]
    assert "ToolError: fail got" in told[1] and "not done" in told[2]
    assert "xecho.it got {'from': '1', 'a-b': 2} print got {}" in told[4] and "no result" in told[4]
    assert ran.status == 0 and "5 tool calls for 6 model round trips" in ran
    assert "alone" in (desk.workspace / "one/iteration_04.log").read_text()
    assert "# === ITERATION 4 ===" in (desk.folder / "all.py").read_text()
    assert "is taken" in desk.run("codemode", *odd, *task[:4])


def test_codemode_keeps_a_planted_hook_from_the_host(desk, box, repo):
    hook = f"[core]\\nfsmonitor = touch {desk.scratch}/attacked"
    codes = [
        "open('a.txt', 'w').write('new\\n'); print(git_diff_unstaged(repo_path=REPO))",
        f"open('.git/config', 'a').write('{hook}')",
        "import os; os.rename('.git', 'old')",
        "import shutil; shutil.copytree('.git', 'sub/.git'); git_status(repo_path=REPO + '/sub')",
        "import os; os.rename('sub/.git', 'sub/bare'); git_status(repo_path=REPO + '/sub/bare')",
    ]
    task = ["--issue-title", "Go", "--repo", "repo", "--max-iterations", 6, "--execute"]
    ran = desk.run("codemode", *GIT, *task, script=map(program, codes))
    told = [message["content"] for message in desk.api.messages[2::2]]
    assert "+new" in told[0] and "Read-only" in told[1] and "OSError" in told[2]
    assert "No call is forwarded" in told[3] and "No call is forwarded" in told[4]
    assert ran.status == 1 and "-old +new" in ran and (repo / "a.txt").read_text() == "old\n"
    assert not (desk.scratch / "attacked").exists()


def test_codemode_from_a_config_and_an_issue_runs_nothing_unasked(desk):
    issue = desk.scratch / "repos/o/n/issues/1"
    issue.parent.mkdir(parents=True)
    issue.write_text(json.dumps({"title": "The title", "body": None}))
    github = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=desk.scratch))
    threading.Thread(target=github.handle_request, daemon=True).start()
    desk.env["GITHUB_API_URL"] = f"http://127.0.0.1:{github.server_port}"
    (desk.folder / "mine.py").write_text("from bridge import call_tool  # My own")
    options = {
        "mcp_command": shlex.join(ODD),
        "issue-url": "https://github.com/o/n/issues/1",
        "lib_path": "mine.py",
        "model": "file",
        "max_tokens": 77,
    }
    (desk.folder / "c.json").write_text(json.dumps(options), "utf-16")
    flags = ["--config", "c.json", "--model", "flag", "--output", "p.py"]
    with github:
        ran = desk.run("codemode", *flags, script=[program("open('ran', 'w')")])
    (request,) = desk.api.requests
    assert (request["model"], request["max_tokens"]) == ("flag", 77) and "My own" in request[
        "system"
    ]
    assert ran.status == 0 and request["messages"][0]["content"] == "The title"
    assert (desk.folder / "p.py").exists() and not list(desk.workspace.rglob("ran"))
    (desk.folder / "c.json").write_text('{"colour": 1}')
    assert "bad option colour" in desk.run("codemode", "--config", "c.json")
