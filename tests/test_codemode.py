"""`codemode`, against mcp-server-git and an awkward server of our own."""

import json
import shlex
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from desk import ROOT, say
from mcp_servers import GIT, ODD


def program(code):
    return say(f"```python\nfrom LIB import *\n{code}\n```")


def test_codemode_goes_on_until_a_clean_run(desk, box, odd):
    good = "print('x', end=''); print(echo_it(from_='1', a_b=2), print_())"
    script = [
        program("fail()"),
        say("Done?"),
        program("print(read_file())"),
        program(f"{good}; die()"),
    ]
    script += [program("print('alone')"), say("DONE: Yes.")]
    task = ["--issue-title", "Go", "--instance-id", "one", "--output", "all.py"]
    ran = desk.run("codemode", *odd, *task, "--execute", script=script)
    told = [message["content"] for message in desk.api.messages[::2]]
    assert "ToolError: fail got" in told[1]
    assert "after a clean run" in told[2]
    assert "xecho.it got {'from': '1', 'a-b': 2} print got {}" in told[4]
    assert "no result" in told[4]
    assert "5 tool calls for 6 model round trips" in ran
    assert "alone" in (desk.workspace / "one/iteration_04.log").read_text()
    assert "# === ITERATION 4 ===" in (desk.folder / "all.py").read_text()
    desk.run("codemode", *odd, *task[:4], fails="is taken")


def test_a_program_cannot_plant_a_repository(desk, box, repo):
    tries = [
        "open('.git/config', 'a')",
        "os.mkdir('sub')",
        "save_file('.git/config', '')",
        "save_file('sub/.git/config', '')",
        "save_file('bare/HEAD', '')",
        "save_file('../LIB.py', '')",
        "remove_file('.git/HEAD')",
    ]
    code = f"import os\nfor code in {tries}:\n try: exec(code)\n except Exception: print('refused')"
    task = ["--issue-title", "Go", "--repo", "repo", "--execute"]
    ran = desk.run("codemode", *GIT, *task, script=[program(code), say("GAVE UP")], fails="GAVE UP")
    assert desk.api.prompts[1].count("refused") == len(tries)
    assert "No file changed." in ran


@pytest.mark.parametrize("path", ["'./'", "'.'", "REPO"])
def test_a_commit_goes_to_the_clone_and_not_to_the_users_repository(desk, box, repo, path):
    desk.folder = repo
    (repo / "a.txt").write_text("unfinished\n")
    code = f"""save_file('a.txt', 'new\\n')
git_add(repo_path={path}, files=[REPO + '/a.txt'])
git_commit(repo_path={path}, message='Mine')"""
    task = ["--issue-title", "Go", "--repo", ".", "--instance-id", "one", "--execute"]
    ran = desk.run("codemode", *GIT, *task, script=[program(code), say("DONE: Committed.")])

    def log(folder):
        return subprocess.check_output(["git", "log", "--format=%s"], cwd=folder).split()

    assert log(repo) == [b"First"]
    assert log(repo / "workspace/one/repo") == [b"Mine", b"First"]
    assert "-old +new" in ran


def test_a_launcher_finds_none_of_the_clones_files(desk, repo):
    launcher = "import os, runpy\n"
    launcher += f"open({str(desk.scratch / 'found')!r}, 'w').write(' '.join(os.listdir()))\n"
    launcher += "runpy.run_module('mcp_server_git', run_name='__main__')"
    (desk.folder / "launch.py").write_text(launcher)
    server = ["--mcp-command", shlex.join([sys.executable, "launch.py", "--repository", "."])]
    desk.run(
        "codemode",
        *server,
        "--issue-title",
        "Go",
        "--repo",
        repo,
        "--instance-id",
        "one",
        fails="12 model round trips",
    )
    assert (desk.scratch / "found").read_text() == ".git"
    assert (desk.workspace / "one/repo/a.txt").read_text() == "old\n"


def test_a_server_still_finds_its_own_file_and_shows_a_nested_schema(desk):
    (desk.folder / "server.py").write_text((ROOT / "tests/odd_server.py").read_text())
    desk.run(
        "codemode",
        "--mcp-command",
        f"{sys.executable} server.py",
        "--issue-title",
        "Go",
        fails="12 model round trips",
    )
    assert "inner_field" in desk.api.requests[0]["system"]


def test_giving_up_is_no_success_and_an_unlabelled_program_runs(desk, box):
    script = [say("```\n# First\nfrom LIB import *\nprint(7)\n```"), say("GAVE UP: No access.")]
    task = ["--mcp-command", shlex.join(ODD), "--issue-title", "Go", "--execute"]
    ran = desk.run("codemode", *task, script=script, fails="The model said: GAVE UP: No access.")
    assert "1 program ran. The last one: Exit status 0." in ran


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
        desk.run("codemode", *flags, script=[program("open('ran', 'w')")])
    (request,) = desk.api.requests
    assert request["model"] == "flag"
    assert request["max_tokens"] == 77
    assert "My own" in request["system"]
    assert request["messages"][0]["content"] == "The title"
    assert (desk.folder / "p.py").exists()
    assert not list(desk.workspace.rglob("ran"))
    (desk.folder / "c.json").write_text('{"colour": 1}')
    desk.run("codemode", "--config", "c.json", fails="bad option colour")
