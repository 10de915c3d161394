"""`codemode`, against mcp-server-git and an awkward server of our own."""

import json
import shlex
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

from desk import say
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
