"""A recording is whole, or says that it is not."""

import io
import json
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from desk import STALL, posix, read, say, write
from hypothesis import given, settings
from hypothesis import strategies as st

from full_agent import AgentError, Reply
from full_agent.console.display import Display
from full_agent.console.text import new_console
from full_agent.conversation import Watchers
from full_agent.recording.resume import as_history
from full_agent.stage import demo

SAMPLES = Path(__file__).parent / "samples"


def test_a_resumed_model_cannot_write_a_scrubbed_path_back(desk):
    code = f"DATA = '{desk.env['HOME']}/data.csv'\n"
    file = desk.put("a.txt", code)
    desk.run("--record", "r", script=[read()])
    desk.run("--resume", "r", script=[write(content="DATA = '~/data.csv'\nMORE = 1\n")])
    assert desk.api.results[0]["content"] == "DATA = '~/data.csv'\n"
    assert file.read_text() == code


@posix
def test_save_on_a_full_disk_leaves_no_file(desk):
    desk.file_limit = 20_000
    desk.put("a.txt", "x" * 15_000)
    desk.run("--quiet", script=[read()], typed="go\n/save r\n", fails="Can't create r")
    assert list(desk.folder.iterdir()) == [desk.workspace]


@posix
def test_a_recording_that_a_full_disk_cut_short_says_so_then_and_later(desk):
    desk.file_limit = 20_000
    desk.put("a.txt", "x" * 15_000)
    desk.run("--quiet", "--record", "r", script=[read()], fails="Recording has stopped")
    assert "r was cut short" in desk.run("--quiet", "--resume", "r")
    assert "r was cut short" in desk.run("demo", "r", "--quiet")


@pytest.mark.parametrize("replaced", [False, True])
def test_a_recording_that_is_moved_in_mid_chat(desk, replaced):
    def move(_):
        shutil.move(desk.folder / "r", desk.folder / "moved")
        if replaced:
            (desk.folder / "r").write_text("mine")
        return say("Second.")

    ran = desk.run(
        "--record",
        "r",
        script=[say("First."), move],
        typed="a\nb\n",
        fails="Another program has changed r" if replaced else None,
    )
    if replaced:
        assert "Saved" not in ran
        assert (desk.folder / "r").read_text() == "mine"
    else:
        assert "First. you> b Second." in desk.run("demo", "r", "--quiet")


def test_a_learners_agent_cannot_be_recorded_and_says_so(desk):
    desk.run("be-claude", "--agent", "a.py", "--record", "r", fails="Drop --agent")


def test_a_server_that_repeats_its_call_ids(desk):
    def call_0(reply):
        return Reply(reply.message | {"content": [reply.message["content"][0] | {"id": "call_0"}]})

    desk.run("--record", "r", script=[call_0(write()), call_0(read("missing"))])
    live = desk.api.messages
    assert "differed" not in desk.run("demo", "r", "--workspace", "again")
    assert (desk.folder / "again/a.txt").read_text() == "new\n"
    desk.run("--resume", "r")
    assert desk.api.messages[:-2] == live


def test_an_edit_made_in_mid_turn_is_replayed(desk):
    def edit(_):
        desk.put("a.txt", "edited")
        return read()

    desk.run("--record", "r", script=[write(), edit])
    ran = desk.run("demo", "r")
    assert "< edited" in ran
    assert "differed" not in ran


FIELDS = ["name", "input", "id", "text", "thinking", "content", "citations", "tool_use_id", "url"]
KINDS = ["text", "thinking", "tool_use", "server_tool_use", "new", "web_search_tool_result"]
values = st.recursive(
    st.sampled_from([None, 1, "", "x"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner),
    max_leaves=3,
)
odd_fields = st.dictionaries(st.sampled_from(FIELDS), values, max_size=3)
USUAL = {"text": "x", "thinking": "x", "id": "x", "name": "x", "input": {}}


def plays(block):
    """False if a recording with this block is refused in words. Any other failure is raised."""
    lines = (SAMPLES / "recording-v1.jsonl").read_text().splitlines()[:7]
    reply = json.loads(lines[2])
    reply["message"]["content"].append(block)
    lines[2] = json.dumps(reply)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "r")
        file.write_text("\n".join(lines))
        try:
            scene, workspace = demo.open_scene(str(file), Path(folder, "again"))
        except AgentError as error:
            assert "damaged at line 3" in str(error)
            return False
        assert as_history(scene.turns)
        unseen = Watchers(Display(new_console(file=io.StringIO())))
        return demo.play(scene, workspace, unseen, paced=False)


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(st.sampled_from(KINDS), odd_fields)
def test_a_block_plays_unless_a_field_that_it_needs_has_the_wrong_type(kind, fields):
    block = USUAL | fields | {"type": kind}
    needed = ["id", "name", "input"] if kind.endswith("tool_use") else {kind} & USUAL.keys()
    assert plays(block) == all(type(block[field]) is type(USUAL[field]) for field in needed)


@posix
def test_the_replay_of_a_stopped_turn_can_itself_be_recorded(desk):
    desk.run("--record", "r", script=[write(), STALL], meanwhile=desk.ctrl_c, fails="Stopped.")
    desk.run("demo", "r", "--record", "again")
    assert desk.run("demo", "again").status == 0


def test_an_old_recording_that_made_a_folder_named_like_home_replays(desk):
    desk.run("--record", "r", script=[write("tilde/a")])
    file = desk.folder / "r"
    file.write_text(file.read_text().replace("tilde", "~"))
    desk.run("demo", "r", "--workspace", "again")
    assert (desk.folder / "again/~/a").read_text() == "new\n"


def test_an_old_recording_with_a_repeated_id_resumes(desk):
    desk.run("--record", "r", script=[write(), write("b")])
    file = desk.folder / "r"
    file.write_text(re.sub(r"toolu_\d+", "call_0", file.read_text()))
    desk.run("--resume", "r")
    assert len({result["tool_use_id"] for result in desk.api.results}) == 2
