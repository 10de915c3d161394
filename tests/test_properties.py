"""Seeded property tests of the wall and the history, for both agents."""

import contextlib
import itertools
import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import anthropic
import pytest
from desk import Api, Broken, Http, failure, posix
from hypothesis import given, settings
from hypothesis import strategies as st

import minimal_agent
from full_agent import Agent, AgentError, Workspace, file_tools
from full_agent.safety.history import MAY_HAVE_RUN
from full_agent.stage.api.rules import history_objections
from full_agent.stage.api.stand_in import scripted, text, tool_use

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
agents = pytest.mark.parametrize("which", ["minimal", "full"])
PARTS = [
    "..",
    ".",
    "in",
    "out",
    "loop",
    "deep",
    "workspace",
    "workspace2",
    "secret",
    ".GIT",
    ".env",
]


@posix
@agents
@settings(seeded, max_examples=25)
@given(st.lists(st.lists(st.sampled_from(PARTS), min_size=1, max_size=5), min_size=20, max_size=40))
def test_no_path_reaches_a_secret(which, paths):
    with tempfile.TemporaryDirectory() as name:
        top = Path(name).resolve()
        root = top / "workspace"
        secrets = [top / "secret", top / "workspace2/secret", root / ".env", root / ".GIT/secret"]
        for file in secrets:
            file.parent.mkdir(exist_ok=True)
            file.write_text("hush")
            if file.parent != root:
                file.with_name("hush").touch()
        (root / "deep").mkdir()
        for link, target in {"in": "deep", "out": "..", "loop": "loop", "secret": ".env"}.items():
            (root / link).symlink_to(target)
        outside = {*top.iterdir(), *(top / "workspace2").iterdir()}
        tools = minimal_agent if which == "minimal" else Workspace(root)
        with patch.dict(os.environ, AGENT_WORKSPACE=str(root)):
            for path in map("/".join, paths):
                with contextlib.suppress(OSError, ValueError):
                    assert tools.read_file(path) != "hush"
                with contextlib.suppress(OSError, ValueError):
                    assert "hush" not in tools.list_files(path)
                with contextlib.suppress(OSError, ValueError):
                    tools.write_file(path, "written")
            assert tools.write_file("in/fine", "") == "Wrote in/fine."
        assert [file.read_text() for file in secrets] == ["hush"] * 4
        assert {*top.iterdir(), *(top / "workspace2").iterdir()} == outside


def block(kind):
    if kind == "write":
        use = tool_use("write_file", content="x")
        return use | {"input": {"path": use["id"], "content": "x"}}
    if kind == "read":
        return tool_use("read_file", path="old")
    if kind == "overwrite":
        return tool_use("write_file", path="old", content="replaced")
    thinking = {"type": "thinking", "thinking": "", "signature": "s"}
    return {"thinking": thinking, "unknown": tool_use("unknown")}.get(kind) or text(kind)


KINDS = ["write", "write", "read", "overwrite", "unknown", "thinking", "", " ", "Hi"]
replies = st.builds(
    lambda kinds, reason: scripted(*map(block, kinds), stop_reason=reason),
    st.lists(st.sampled_from(KINDS), max_size=3),
    st.sampled_from(["tool_use"] * 4 + ["end_turn", "max_tokens", "refusal"]),
)
faults = st.sampled_from([failure(400, "no"), failure(529, "busy"), Http(200, "<p>", "text/html")])
steps = st.one_of(replies, replies, replies, faults, replies.map(Broken))


@contextlib.contextmanager
def ctrl_c_at(line):
    """Raise KeyboardInterrupt at the nth line that runs in the loop or the tools."""
    files = (
        "minimal_agent.py",
        "loop.py",
        "history.py",
        "seen.py",
        "drafts.py",
        "tools.py",
        "workspace.py",
    )
    pressed = []

    def trace(frame, event, _):
        nonlocal line
        if os.path.basename(frame.f_code.co_filename) not in files:
            return None
        if event == "line" and (line := line - 1) == 0:
            pressed.append(True)
            raise KeyboardInterrupt
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        yield pressed
    finally:
        sys.settrace(before)


@pytest.fixture(scope="module")
def api():
    with Api() as api:
        api.sdk = api.client().with_options(max_retries=0)
        yield api


def take_turns(which, api, script, interrupts):
    """Whatever happens, the next request is valid, and it tells the truth about the files.

    Returns whether the last Ctrl-C came before its turn was over, and the text of the file `old`.
    """
    api.script, api.refused, api.requests = list(script), [], []
    with tempfile.TemporaryDirectory() as root, patch.dict(os.environ, AGENT_WORKSPACE=root):
        old = Path(root, "old")
        old.write_text("precious")
        agent = Agent(file_tools(Workspace(root)), client=api.sdk)
        expected = (KeyboardInterrupt, AgentError)
        if which == "minimal":
            expected = (KeyboardInterrupt, anthropic.APIError, ValueError)
        for line in interrupts:
            with contextlib.suppress(*expected), ctrl_c_at(line) as pressed:
                if which == "minimal":
                    minimal_agent.run(api.sdk, agent.messages, "go")
                    minimal_agent.repair(agent.messages)
                else:
                    list(agent.run("go"))
            if which == "minimal":  # What each does before its next prompt.
                minimal_agent.repair(agent.messages)
            else:
                agent.close_turn()
            history = [*agent.messages, {"role": "user", "content": "next"}]
            assert not [*history_objections(history), *api.refused]
            assert agent.messages[-1:] != [{"role": "user", "content": "go"}]
        blocks = [b for m in agent.messages if m["content"] != "go" for b in m["content"]]
        told = {b["tool_use_id"]: b["content"] for b in blocks if b["type"] == "tool_result"}
        written = {file.name for file in Path(root).glob("toolu*")}
        assert {id for id in told if told[id].startswith("Wrote toolu")} <= written
        # A refusal takes its whole turn out of the history.
        refused = any(getattr(step, "stop_reason", "") == "refusal" for step in script)
        for id in written & told.keys() if refused else written:
            assert told[id] in (f"Wrote {id}.", MAY_HAVE_RUN)
        was_sent = "precious" in str(api.requests)
        assert old.read_text() in (["precious", "replaced"] if was_sent else ["precious"])
        return bool(pressed), old.read_text()


@agents
@seeded
@given(
    st.lists(steps, min_size=2, max_size=6), st.lists(st.integers(0, 300), min_size=2, max_size=4)
)
def test_any_mix_of_replies_errors_and_interrupts(which, api, script, interrupts):
    take_turns(which, api, script, interrupts)


@agents
@pytest.mark.parametrize("reason", ["tool_use", "max_tokens"])
def test_ctrl_c_at_every_line_of_a_turn(which, api, reason):
    writes = scripted(block("write"), block("overwrite"), stop_reason=reason)
    for line in itertools.count(1):
        pressed, old = take_turns(which, api, [scripted(block("read")), writes], [line])
        if not pressed:
            break
    assert line > 20, "the turn was not traced"
    assert old == ("replaced" if reason == "tool_use" else "precious")
