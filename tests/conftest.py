import os
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from desk import PATIENCE, ROOT, Desk, need
lazy from playwright.sync_api import expect, sync_playwright

from full_agent.lessons.lab import engines
from full_agent.stage import grader
from full_agent.stage.copies.project import open_project
from full_agent.stage.grader.stages import STAGES
from full_agent.stage.grader.trial import Failed
from full_agent.stage.own_agent.habits import find_habits

pytest_plugins = ["mcp_servers"]

# No test may see a real credential, or reach a proxy.
for name in list(os.environ):
    if name.startswith(("ANTHROPIC_", "AGENT_")) or name.lower().endswith("_proxy"):
        del os.environ[name]

# Under `nohup` or `&` these signals are ignored, and each agent that we start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if os.name == "posix":
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture
def desk(tmp_path):
    """The full agent in a scratch folder."""
    with Desk(tmp_path) as desk:
        yield desk


@pytest.fixture(params=["minimal_agent", "full_agent"])
def both(request, desk):
    desk.module = request.param
    return desk


@pytest.fixture
def page():
    """A page in a real browser."""
    chromium = need(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        window = browser.new_context()
        window.set_default_timeout(PATIENCE * 1000)
        expect.set_options(timeout=PATIENCE * 1000)
        yield window.new_page()
        browser.close()


@pytest.fixture(scope="session")
def box():
    """Bubblewrap, with the Python that runs the tests."""
    return need(engines.working_bubblewrap(None), "bubblewrap")


@pytest.fixture(scope="session")
def node():
    wanted = int((ROOT / ".node-version").read_text())
    version = subprocess.check_output([need(shutil.which("node"), "Node.js"), "--version"])
    need(int(version[1:].partition(b".")[0]) >= wanted, f"Node.js {wanted}")


@pytest.fixture
def failures(tmp_path):
    """The numbers of the stages that an agent with this source fails, or else skips."""

    def run(source, stages=STAGES, kind=Failed):
        (file := tmp_path / "agent.py").write_text(source)
        habits = find_habits(open_project(str(file), []), [])
        with ThreadPoolExecutor(8) as pool:
            graded = pool.map(lambda s: grader.run_stage(s, habits, threading.Event()), stages)
            return [n for n, one in enumerate(graded, 1) if isinstance(one.problem, kind)]

    return run
