"""What Windows, macOS and other Linuxes need. Most of it can be tested on any system."""

import _thread
import os
import shutil
import sys
import threading
import time
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
from desk import PATIENCE, STALL, Api, failure, need, posix, say, write

import minimal_agent
from full_agent import Agent, AgentError, Delta, End, Workspace
from full_agent.lessons.lab import Lab, engines, wrappers
from full_agent.lessons.lab.executor import open_executor
from full_agent.safety import windows
from full_agent.stage.api.stand_in import tool_use as call

ROOT = PureWindowsPath("C:/Users/me/workspace")
ELSEWHERE = [
    "//host.invalid/share/a",
    r"\\host.invalid\share\a",
    r"/\host.invalid/share/a",
    r"\\?\UNC\host.invalid\share\a",
    r"\\.\pipe\a",
    "D:/a",
    "D:a",
]
ALIASES = [".env.", ".env ", ".env::$DATA", ".git./config", ".git::$INDEX_ALLOCATION/config"]
DEVICES = ["NUL", "con", "src/COM1.txt"]


@pytest.fixture
def as_on_windows(monkeypatch):
    monkeypatch.setattr(windows, "HERE", True)


@pytest.mark.parametrize("path", ELSEWHERE + ALIASES + DEVICES)
def test_the_wall_refuses_before_it_opens(as_on_windows, tmp_path, path):
    workspace = Workspace(tmp_path)
    workspace.root = ROOT
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ValueError, match=r"outside|Windows"):
        patch.delattr(os.path, "realpath")
        workspace.resolve(path)


@pytest.mark.parametrize("path", ELSEWHERE)
def test_the_minimal_wall_refuses_before_it_opens(path):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ValueError, match="outside"):
        patch.setattr(minimal_agent, "workspace", lambda: ROOT)
        patch.delattr(os.path, "realpath")
        minimal_agent.resolve(path)


@pytest.mark.parametrize("path", ALIASES)
def test_the_minimal_wall_knows_the_other_names_of_a_private_file(tmp_path, monkeypatch, path):
    monkeypatch.setenv("AGENT_WORKSPACE", str(tmp_path))
    with pytest.raises(ValueError, match="off limits"):
        minimal_agent.resolve(path)


@pytest.mark.parametrize("path", [".", "a/../b.txt", "c:/users/me/workspace/a", "console.py"])
def test_an_ordinary_path_passes_the_windows_rules(path):
    assert windows.refuse_odd_path(ROOT, path) is None


@pytest.mark.skipif(os.name != "nt", reason="needs Windows")
def test_on_windows_neither_agent_reaches_a_device_or_an_alias(both):
    secret = both.put(".env", "hush")
    reads = [call("read_file", path=path) for path in [*ALIASES, "NUL", "CON"]]
    writes = [call("write_file", path=path, content="x") for path in [*ALIASES, "NUL", "CON"]]
    assert all(result["is_error"] for result in both.tools(*reads, *writes))
    assert list(both.workspace.iterdir()) == [secret]


def press_ctrl_c_when(event):
    """This is how Windows delivers it: a flag is set, and no blocking call is woken."""

    def press():
        if event.wait(PATIENCE):
            time.sleep(0.5)  # By now the client is waiting on its socket.
            _thread.interrupt_main()

    threading.Thread(target=press).start()


def test_ctrl_c_ends_a_wait_for_the_api(as_on_windows):
    with Api(STALL, say("Still here.")) as api:
        agent = Agent([], client=api.client())
        press_ctrl_c_when(api.stalling)
        with pytest.raises(KeyboardInterrupt):
            list(agent.run("first"))
        assert api.stalling.is_set()  # So the server had not yet given up.
        events = list(agent.run("second"))
    assert [event.text for event in events if isinstance(event, Delta)] == ["Still here."]
    assert events[-1] == End("end_turn")


def test_a_request_that_was_stopped_is_not_tried_again(as_on_windows):
    arrived, stopped = threading.Event(), threading.Event()

    def busy_once_stopped(_):
        arrived.set()
        stopped.wait(PATIENCE)
        return failure(529, "busy")

    with Api(busy_once_stopped) as api:
        press_ctrl_c_when(arrived)
        with pytest.raises(KeyboardInterrupt):
            list(Agent([], client=api.client()).run("go"))
        stopped.set()
        time.sleep(1)
    assert len(api.requests) == 1


def test_a_failure_in_the_waiting_thread_is_explained(as_on_windows):
    with Api(failure(401, "no")) as api, pytest.raises(AgentError, match="key was refused"):
        list(Agent([], client=api.client()).run("go"))


def test_a_draft_lies_beside_its_file(both):
    """On Windows, a file that is moved out of a temporary folder keeps that folder's rights."""
    spy = "import os, runpy, sys\n"
    spy += "sys.addaudithook(lambda what, a: what == 'os.rename' and print('FROM', a[0]))\n"
    spy += f"runpy.run_module({both.module!r}, run_name='__main__')"
    (both.folder / "spy.py").write_text(spy)
    both.module = "spy.py"
    ran = both.run(script=[write()])
    drafts = [line.partition("FROM ")[2] for line in ran.output.splitlines() if "draft" in line]
    assert [Path(draft).parent for draft in drafts] == [both.workspace]


@pytest.mark.parametrize(
    ("system", "advice"), [("linux", "apt install"), ("darwin", "Colima"), ("win32", "WSL")]
)
def test_the_advice_fits_the_system(monkeypatch, system, advice):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    monkeypatch.setattr(engines, "works", lambda *_: False)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(engines.NoSandbox, match=advice):
        patch.setattr(sys, "platform", system)
        engines.find("auto", None, None)


def program(tmp_path, monkeypatch, name, script):
    """Put a shell script before the real program."""
    (tmp_path / name).write_text(f"#!/bin/sh\n{script}")
    (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")


@posix
def test_apparmor_is_named_where_it_forbids_bubblewrap(tmp_path, monkeypatch):
    program(tmp_path, monkeypatch, "bwrap", "echo 'uid map: Permission denied'; exit 1")
    monkeypatch.setattr(engines, "APPARMOR", tmp_path / "switch")
    engines.APPARMOR.write_text("1\n")
    with pytest.raises(AgentError, match="apparmor_parser"):
        engines.find("bubblewrap", None, None)


def test_a_bubblewrap_that_knows_no_size_works(box, tmp_path, monkeypatch):
    real = shutil.which("bwrap")
    old = f'case "$*" in --help) echo usage;; *--size*) exit 1;; *) exec {real} "$@";; esac'
    program(tmp_path, monkeypatch, "bwrap", old)
    assert engines.working_bubblewrap(None)


def test_docker_limits_only_the_containers_own_processes():
    mount = wrappers.Mount(Path("work"), PurePosixPath("/lesson/work"), writable=True)
    command = " ".join(wrappers.container("docker", "name", [mount]))
    assert "--pids-limit" in command
    assert "nproc" not in command


def test_docker_gets_no_proxy_and_podman_may_read_its_mounts_under_selinux():
    mounts = [wrappers.Mount(Path("work"), PurePosixPath("/lesson/work"), writable=True)]
    assert {"--env=HTTPS_PROXY=", "--env=all_proxy="} <= {*wrappers.container("docker", "", mounts)}
    assert "work:/lesson/work:rw,z" in wrappers.container("podman", "", mounts)


@pytest.fixture
def sharing_only_home(desk, monkeypatch):
    """Podman, made to mount an empty folder for any outside the home folder, as Colima does."""
    image = need(os.getenv("GLASSLOOP_TEST_IMAGE"), "a Podman image in GLASSLOOP_TEST_IMAGE")
    for name in ("empty", "home"):
        (desk.scratch / name).mkdir()
    script = f"""for word; do shift
        case $word in {desk.scratch}/home/*) ;; /*:*) word={desk.scratch}/empty:${{word#*:}};; esac
        set -- "$@" "$word"
    done
    exec {shutil.which("podman")} "$@"
    """
    program(desk.scratch, monkeypatch, "podman", script)
    return {"sandbox": "podman", "image": image}


def test_a_container_gets_its_scratch_folders_from_the_workspace(desk, sharing_only_home):
    executor = open_executor(Lab(desk.scratch / "home/workspace", **sharing_only_home))
    with executor.sandbox.scratch() as folder:
        Path(folder, "a.py").write_text("print(7)")
        assert executor.run([executor.sandbox.python, "a.py"], Path(folder), 30).output == "7\n"


def test_a_workspace_that_the_container_cannot_see_is_refused(desk, sharing_only_home):
    with pytest.raises(AgentError, match="in your home folder"):
        open_executor(Lab(desk.workspace, **sharing_only_home))
