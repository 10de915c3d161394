"""What sandboxed code can't do, tried against files and a server of the test's own."""

import os
import signal
import socket
import subprocess
import sys
import time

import pytest
from desk import KEY, need, posix

from full_agent.lessons.lab import engines
from full_agent.stage import copies
from full_agent.stage.api.stand_in import scripted
from full_agent.stage.api.stand_in import tool_use as call

SLEEPER = """
import subprocess, sys, time
child = "import time\\nwhile True: open('beat', 'a').write('x'); time.sleep(0.01)"
subprocess.Popen([sys.executable, "-c", child], start_new_session=%s)
time.sleep(60)
"""


@pytest.fixture(params=["bubblewrap", "podman"])
def sandbox(request):
    if request.param == "bubblewrap":
        return request.getfixturevalue("box")
    image = need(os.getenv("GLASSLOOP_TEST_IMAGE"), "a Podman image in GLASSLOOP_TEST_IMAGE")
    return engines.find("podman", None, image)


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


def python(sandbox, work, code, timeout=30, **options):
    return sandbox.run([sandbox.python, "-c", code], work, timeout, **options)


def has_ended(work):
    time.sleep(0.1)
    size = (work / "beat").stat().st_size
    time.sleep(0.2)
    return size == (work / "beat").stat().st_size


def test_it_reaches_its_folder_and_nothing_else(sandbox, work, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    secret, shown = work.with_name("secret"), work.with_name("shown")
    secret.write_text("hush")
    shown.write_text("read only")
    with socket.create_server(("127.0.0.1", 0)) as server:
        tries = [
            "open('mine', 'w').write(open('../shown').read())",
            f"open({str(secret)!r})",
            "open('../secret')",
            "open('../shown', 'w')",
            "open('/new', 'w')",
            "open(os.__file__, 'a')",
            f"socket.create_connection({server.getsockname()}, 2)",
            "bytearray(5 * 2**30)",
            f"assert any({KEY[-10:]!r} in open(f).read() for f in glob.glob('/proc/*/environ'))",
        ]
        code = f"""
import glob, os, socket
for attempt in {tries!r}:
    try: exec(attempt); print("done")
    except (OSError, MemoryError, AssertionError): print("stopped")
"""
        ran = python(sandbox, work, code, beside={"shown": "ro"})
    assert ran.output.split() == ["done", *["stopped"] * 8]
    assert (work / "mine").read_text() == "read only"


def test_a_timeout_ends_a_detached_child(sandbox, work):
    ran = python(sandbox, work, SLEEPER % True, timeout=3 if sandbox.image else 1)
    assert ran.timed_out
    assert has_ended(work)


def test_a_python_behind_a_chain_of_links_starts(box, tmp_path):
    (tmp_path / "python3").symlink_to(os.path.realpath(sys.executable))
    subprocess.run(
        [tmp_path / "python3", "-m", "venv", "--without-pip", tmp_path / "v"], check=True
    )
    assert engines.working_bubblewrap(str(tmp_path / "v/bin/python"))


def test_the_output_keeps_its_head_and_tail(box, work):
    output = python(box, work, "print('head'); print('x' * 9_000_000); print('tail')").output
    assert output.startswith("head")
    assert output.endswith("tail\n")
    assert len(output) < 8100


def test_the_output_has_plain_line_ends(work):
    none = engines.find("none", None, None)
    assert python(none, work, r"import os; os.write(1, b'a\r\nb\r\n')").output == "a\nb\n"


@posix
def test_without_a_sandbox_the_key_is_still_gone_and_children_end(work, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    none = engines.find("none", None, None)
    ran = python(none, work, "import os; print(os.environ, os.getcwd())" + SLEEPER % False, 1)
    assert "PATH" in ran.output
    assert KEY not in ran.output
    assert str(work) not in ran.output
    assert has_ended(work)


def test_ctrl_c_ends_the_code_and_keeps_the_result(desk, box):
    (desk.folder / "a.py").write_text("x = 1\n")
    edit = call("edit_file", path="a.py", old="1", new="2")

    def interrupt(process):
        while process.is_alive() and not list(desk.workspace.glob("*/work/beat")):
            time.sleep(0.02)
        os.kill(process.pid, signal.SIGINT)

    script = [scripted(edit, call("execute_code", code=SLEEPER % True))]
    ran = desk.run("fix", "a.py", "x", script=script, meanwhile=interrupt, fails="Stopped.")
    (run,) = desk.workspace.iterdir()
    assert ran.status == 130
    assert has_ended(run / "work")
    assert (run / "result/a.py").read_text() == "x = 2\n"
    assert "+x = 2" in ran


@posix
def test_a_copy_leaves_out_links_secrets_and_environments(tmp_path, work):
    for name in (
        ".env.local",
        ".git/config",
        "v/pyvenv.cfg",
        "__pycache__/a",
        "t.glassloop/a",
        "a.py",
    ):
        (work / name).parent.mkdir(exist_ok=True)
        (work / name).write_text("x")
    (tmp_path / "secret").write_text("hush")
    (work / "link.py").symlink_to(tmp_path / "secret")
    (work / "up").symlink_to(tmp_path)
    os.mkfifo(work / "pipe.py")
    copies.copy(work, tmp_path / "copy")
    assert os.listdir(tmp_path / "copy") == ["a.py"]
    assert "hush" not in copies.diff(tmp_path / "copy", work)


@posix
def test_with_no_sandbox_it_asks_or_stops(desk):
    desk.env["PATH"] = str(desk.scratch)
    (desk.folder / "a.py").write_text("raise KeyError\n")
    ran = desk.run("debug", "a.py", fails="--sandbox none")
    assert "install bubblewrap" in ran
    assert not desk.api.requests
    script = [scripted(call("write_file", path="a.py", content="print(7)\n"), call("run_script"))]
    for answer, status in (("y", 0), ("n", 130)):
        terminal = desk.terminal("debug", "a.py", script=script)
        terminal.sees("Go on without one")
        terminal.press("y\r", then="+print(7) Allow this")
        terminal.press(f"{answer}\r")
        assert terminal.status() == status
    assert "No sandbox" in desk.run("debug", "a.py", "--sandbox", "none", script=script)


def test_a_lower_hard_limit_is_taken(box):
    code = "from full_agent.lessons.lab import engines; engines.find('bubblewrap', None, None)"
    command = ["sh", "-c", 'ulimit -d 1048576; "$0" -c "$1"', sys.executable, code]
    assert subprocess.run(command).returncode == 0


@posix
def test_a_bubblewrap_that_fails_is_quoted(desk):
    (desk.scratch / "bwrap").write_text("#!/bin/sh\necho 'uid map: Permission denied'; exit 1")
    (desk.scratch / "bwrap").chmod(0o755)
    desk.env["PATH"] = str(desk.scratch)
    ran = desk.run("solve", "a task", fails="Permission denied")
    assert "uid map: Permission denied" in ran
    assert "install bubblewrap" not in ran
