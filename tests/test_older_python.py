"""Our code that runs in the user's own environment works on Debian's Python, which is older."""

import shlex
import subprocess

import pytest
from desk import need, say
from mcp_servers import ODD
from test_debug import SLOW, edit
from test_fix import BUG, REPAIR, TESTS, lay

from full_agent.stage.api.stand_in import scripted
from full_agent.stage.api.stand_in import tool_use as call

PYTHON = "/usr/bin/python3"


@pytest.fixture
def older(box):
    probe = "import pytest, sys; assert (3, 10) <= sys.version_info < (3, 15)"
    ran = subprocess.run(shlex.join([PYTHON, "-c", probe]), shell=True, capture_output=True)
    need(ran.returncode == 0, f"an older {PYTHON} with pytest")
    return ["--python", PYTHON]


def test_fix(desk, older):
    lay(desk.folder / "p", {"m.py": BUG, "test_m.py": TESTS})
    assert "passed (2 passed" in desk.run("fix", "p", "wrong", *older, script=[scripted(REPAIR)])


def test_debug_with_its_cache(desk, older):
    (desk.folder / "s.py").write_text(SLOW.replace('raise KeyError("first")', "helpr()"))
    script = [
        scripted(edit("helpr()", "os._exit(3)")),
        scripted(edit("import time", "import os, time"), call("run_script")),
    ]
    ran = desk.run("debug", "s.py", "--cache", *older, script=script, fails="it still fails")
    assert "Closest names in the code: helper" in ran
    assert "< got 111 Exit status 3." in ran  # It did not print "loading" again.


def test_codemode(desk, older):
    script = [say("```python\nfrom LIB import *\nprint(echo_it())\n```"), say("DONE: Yes.")]
    task = ["--mcp-command", shlex.join(ODD), "--issue-title", "Go", "--execute"]
    desk.run("codemode", *task, *older, script=script)
    assert "echo.it got {}" in desk.api.prompts[1]
