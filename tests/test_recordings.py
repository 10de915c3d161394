"""A recording is whole, or says that it is not."""

import contextlib
import io
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from desk import STALL, posix, read, say, write
from hypothesis import given, settings
from hypothesis import strategies as st
from test_layout import program

from full_agent import Agent, AgentError, Reply, Workspace
from full_agent.console.display import Display
from full_agent.console.text import new_console
from full_agent.conversation import Watchers
from full_agent.recording.read import read as read_recording
from full_agent.recording.read import resume_from
from full_agent.stage import demo
from full_agent.stage.api.stand_in import scripted, tool_use
from full_agent.stage.handout import export
from full_agent.stage.replay import as_scene

SAMPLES = Path(__file__).parent / "samples"
# These two have scripted replies, and were recorded by 0.4.0.
UNDO_PAST_CLEAR = SAMPLES / "recording-v3-undo-past-clear.jsonl"
UNDO_PAST_COMPACT = SAMPLES / "recording-v3-undo-past-compact.jsonl"


def unseen():
    return Watchers(Display(new_console(file=io.StringIO())))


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
    desk.file_limit = None
    assert "r was cut short" in desk.run("export", "r", "-o", "talk.html")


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
        assert read_recording(file, print).history
        return demo.play(scene, workspace, unseen(), paced=False)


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
    (desk.folder / "r").write_text(UNDO_PAST_CLEAR.read_text().replace("a.txt", "~/a"))
    desk.run("demo", "r", "--workspace", "again")
    assert (desk.folder / "again/~/a").read_text() == "new\n"


def test_an_old_recording_with_a_repeated_id_resumes(desk):
    text = (SAMPLES / "recording-v1-old-rules.jsonl").read_text()
    (desk.folder / "r").write_text(re.sub(r"toolu_\d+", "call_0", text))
    desk.run("--resume", "r")
    ids = [result["tool_use_id"] for result in desk.api.results]
    assert len(set(ids)) == len(ids) == 5


@pytest.mark.parametrize("again", ["as it is", "resumed", "replayed"])
def test_in_an_old_recording_undo_still_goes_past_a_clear(desk, again):
    file = UNDO_PAST_CLEAR
    if again != "as it is":
        desk.run(*["--resume" if again == "resumed" else "demo", file], "--record", "r", typed="")
        file = "r"
    desk.run("demo", file, "--workspace", "again")
    assert [file.name for file in (desk.folder / "again").iterdir()] == ["a.txt"]
    desk.run("--resume", file, typed="/save s\nnext\n")
    assert desk.api.prompts == ["What now?", "next"]
    assert "Change a.txt." not in (desk.folder / "s").read_text()


def test_in_an_old_recording_undo_still_goes_past_a_compact_that_failed(desk):
    assert "Removed a.txt." in desk.run("demo", UNDO_PAST_COMPACT)
    desk.run("--resume", UNDO_PAST_COMPACT)
    assert desk.api.prompts == ["Write b.txt.", "first"]


def test_an_undo_that_took_back_a_file_does_not_ask_for_another(desk):
    script = [write(), scripted(stop_reason="refusal")]
    ran = desk.run(script=script, typed="a\n/undo\n", fails="Removed a.txt.")
    assert "/undo again" not in ran


def test_undo_after_clear_brings_the_history_back_and_keeps_the_files(desk):
    desk.run("--record", "r", script=[write()], typed="a\n/clear\n/undo\nb\n")
    assert (desk.workspace / "a.txt").exists()
    assert desk.api.prompts == ["a", "b"]
    desk.run("demo", "r", "--workspace", "again")
    assert (desk.folder / "again/a.txt").exists()


@pytest.mark.parametrize("typed", ["a\nhunter2\n/cost\n/undo\nb\n", "hunter2\n/clear\na\nb\n"])
def test_save_leaves_out_what_was_taken_back(desk, typed):
    ran = desk.run("--record", "r", typed=f"{typed}/save s\n/save --all all\n")
    assert ran.output.count("Left out 1 turn that you undid or cleared.") == 1
    assert "hunter2" not in (desk.folder / "s").read_text()
    assert (desk.folder / "all").read_text() == (desk.folder / "r").read_text()
    assert "1 turn that you undid or cleared" in desk.run("export", "r", "-o", "r.html")
    assert "undid" not in desk.run("export", "s", "-o", "s.html")
    desk.run("--resume", "s")
    assert desk.api.prompts == ["a", "b", "first"]


def test_what_is_saved_has_the_files_that_a_cleared_turn_wrote(desk):
    desk.run(script=[write(), say(), read()], typed="a\n/clear\nb\n/save s\n")
    assert "differed" not in desk.run("demo", "s", "--minimal", "--workspace", "again")
    assert (desk.folder / "again/a.txt").read_text() == "new\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("/save s", "/save --all FILE"),
        ("/save --all", "Type /save"),
        ("/save s --all", "Type /save"),
    ],
)
def test_a_save_that_would_not_do_what_was_meant_is_refused(desk, line, cause):
    desk.run(typed=f"a\n/clear\n{line}\n", fails=cause)
    assert list(desk.folder.iterdir()) == [desk.workspace]


def test_a_file_that_a_tool_reads_is_named_whatever_the_tool_is_called(desk):
    desk.put("a.txt", "hunter2")
    program(
        desk,
        """if True:
        from full_agent import Agent, Tool, Workspace, chat
        workspace = Workspace("workspace")
        tool = Tool("write_file", "", {"type": "object"}, lambda: workspace.read_file("a.txt"))
        chat(Agent([tool]), workspace, record="r")
        """,
    )
    assert "It holds text from: a.txt." in desk.run(script=[scripted(tool_use("write_file"))])


def test_a_file_that_was_only_checked_for_a_refused_write_is_not_named(desk):
    desk.put("a.txt", "hunter2")
    assert "It holds text" not in desk.run("--record", "r", script=[write()])


def test_resume_names_the_files_that_are_missing(desk):
    script = [write("gone"), write("here"), say(), write("undone")]
    desk.run("--record", "r", script=script, typed="a\nb\n/undo\n")
    assert "missing" not in desk.run("--resume", "r")
    (desk.workspace / "gone").unlink()
    assert "missing here: gone." in desk.run("--resume", "r")


def test_a_replay_shows_each_part_of_a_resumed_chat_with_its_own_model(desk):
    desk.run("demo", "look", "--record", "r")
    desk.run("--resume", "r", "--model", "other", "--system", "Arr.", "--record", "more")
    before, _, after = desk.run("demo", "more").output.partition("the chat was resumed")
    assert "request 2 to the stand-in" in before
    assert "request 3 to other" in after
    assert "(replay)" in after


def test_an_export_of_a_recording_loads_no_sdk(desk):
    command = [sys.executable, "-X", "importtime", "-m", "full_agent", "export"]
    command += [SAMPLES / "recording-v3.jsonl", "-o", "talk.html"]
    ran = subprocess.run(command, cwd=desk.folder, capture_output=True, text=True, check=True)
    assert "jinja2" in ran.stderr
    assert "anthropic" not in ran.stderr


def test_a_recording_grows_as_the_chat_does(desk):
    for turns in (5, 50):
        script = [scripted(tool_use("delegate", task="?")), say(), say()] * turns
        flags = ["--tools", "subagent", "--quiet", "--record", turns]
        desk.run(*flags, script=script, typed="go\n" * turns)
    small, large = ((desk.folder / name).stat().st_size for name in ("5", "50"))
    assert large < 10 * small


@pytest.mark.parametrize("sample", ["recording-v3.jsonl", "recording-v4.jsonl"])
def test_a_recording_without_one_of_its_lines_or_values_opens_or_is_refused(sample, tmp_path):
    rows = (SAMPLES / sample).read_text().splitlines()
    dice, opened = random.Random(0), 0
    for number in range(150):
        damaged, place = list(rows), dice.randrange(len(rows))
        value = dice.choice([*re.finditer(r'(?<=": )("[^"\\]*"|\w+|\[\])', rows[place])])
        other = dice.choice(["null", "7", '""', "[]", "{}", "[{}]"])
        changed = rows[place][: value.start()] + other + rows[place][value.end() :]
        damaged[place] = changed if number % 3 else ""
        file = tmp_path / f"{number}.jsonl"
        file.write_text("\n".join(damaged) + "\n")
        with contextlib.suppress(AgentError):
            export(str(file), file.with_suffix(".html"))
            as_scene(file)
            resume_from(file, Agent([]), Workspace(tmp_path), unseen().display)
            opened += 1
    assert 10 < opened < 140


@pytest.mark.parametrize(("command", "left"), [("/undo", ["a"]), ("/clear", [])])
def test_a_command_counts_although_the_file_ends_in_it(desk, command, left):
    desk.run("--record", "r", typed=f"a\nhunter2\n{command}\n")
    file = desk.folder / "r"
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:-1]))
    desk.run("--resume", "r", typed="next\n/save s\n")
    assert desk.api.prompts == [*left, "next"]
    assert "hunter2" not in (desk.folder / "s").read_text()


def test_a_history_that_a_program_gives_up_front_is_saved_and_replayed(desk):
    program(
        desk,
        """if True:
        from full_agent import Agent, Workspace, chat
        given = [{"role": "user", "content": "Given."}, {"role": "assistant", "content": "Yes."}]
        chat(Agent([], messages=given), Workspace("workspace"))
        """,
    )
    desk.run(script=[say("Short.")], typed="/save early\n/compact\n/save late\n")
    desk.module = "full_agent"
    assert "Short." in desk.run("demo", "late")
    desk.run("--resume", "early")
    assert desk.api.prompts == ["Given.", "Yes.", "first"]


def test_a_chat_with_nothing_in_it_is_not_saved(desk):
    desk.run(typed="/cost\n/save s\n", fails="nothing to save")
    assert not (desk.folder / "s").exists()


@pytest.mark.parametrize(
    ("old", "new", "number"),
    [
        ('"system": "You are', '"system": 7, "other": "', 1),
        ('"system": "You look', '"system": 7, "other": "', 5),
        ('"content": "Milk.", "is_error": false', '"content": "", "is_error": true', 9),
        ('"summary", "text": "A', '"summary", "text": " ", "other": "', 15),
    ],
)
def test_an_old_recording_that_no_release_wrote_is_refused(desk, old, new, number):
    (desk.folder / "r").write_text((SAMPLES / "recording-v3.jsonl").read_text().replace(old, new))
    desk.run("--resume", "r", fails=f"damaged at line {number}.")


def test_be_claude_gives_no_tools_to_an_agent_of_your_own(desk):
    desk.run("be-claude", "--agent", "a.py", "--tools", "edit", fails="Drop --agent")
