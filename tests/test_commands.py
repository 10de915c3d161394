"""The chat does what it was told, and says what a recording holds."""

import itertools
import signal
import sys

import pytest
from desk import ROOT, Api, failure, posix, read, say, write
from test_own_tools import own

from full_agent import Agent, Workspace, chat, file_tools
from full_agent.recording.read import read as read_recording
from full_agent.stage.api.stand_in import scripted
from full_agent.stage.api.stand_in import tool_use as call


@pytest.mark.parametrize("command", ["undo", "clear", "cost", "history", "help", "step", "raw"])
def test_a_command_refuses_words_that_it_does_not_take(desk, command):
    desk.run(
        script=[write()],
        typed=f"a\n/{command} only the docstring\nb\n",
        fails=f"/{command} takes no",
    )
    assert (desk.workspace / "a.txt").exists()
    assert desk.api.prompts == ["a", "b"]


def test_a_line_that_only_starts_like_a_command_is_a_prompt(desk):
    desk.run("--record", "r", script=[say("Logs.")], typed="/tmp is full, why?\n")
    assert desk.api.prompts == ["/tmp is full, why?"]
    assert "Logs." in desk.run("demo", "r")


READS = {
    "edit": (["--tools", "edit"], [read()]),
    "search": (["--tools", "edit"], [scripted(call("search", text="hush"))]),
    "subagent": (["--tools", "subagent"], [scripted(call("delegate", task="?")), read()]),
    "own": (None, [scripted(call("mine"))]),
}


@pytest.mark.parametrize("way", READS)
def test_save_and_export_name_each_file_that_a_recording_holds(desk, way):
    desk.put("a.txt", "hush")
    desk.put("other.txt", "nothing")
    flags, script = READS[way]
    flags = flags or own(desk, "return workspace.read_file('a.txt')")
    ran = desk.run(*flags, script=script, typed="go\n/save r\n")
    assert "It holds text from: a.txt." in ran
    assert "It holds text from: a.txt." in desk.run("export", "r", "-o", "talk.html")


def test_a_replay_makes_the_write_of_a_renamed_tool(desk):
    (desk.folder / "mine.py").write_text(
        "from full_agent import Tool\n"
        "tools = lambda workspace: [Tool('save', '', {'type': 'object'}, workspace.write_file)]"
    )
    save = scripted(call("save", path="a", content="x"))
    desk.run("--tools", "mine.py", "--record", "r", script=[save])
    desk.run("demo", "r", "--workspace", "again")
    assert (desk.folder / "again/a").read_text() == "x"


@pytest.mark.parametrize("paths", [("a", "a/b"), ("a/b", "a")])
def test_a_replay_follows_a_file_that_became_a_folder_or_the_reverse(desk, paths):
    before, after = paths
    file = desk.put(before, "one")

    def swap(_):
        file.unlink()
        if file.parent != desk.workspace:
            file.parent.rmdir()
        desk.put(after, "two")
        return read(after)

    desk.run("--record", "r", script=[read(before), swap])
    ran = desk.run("demo", "r", "--workspace", "again")
    assert "differed" not in ran
    assert (desk.folder / "again" / after).read_text() == "two"


def test_a_tool_that_exits_is_an_error_for_the_model(desk):
    ran = desk.run(*own(desk, "import sys; sys.exit(3)"), script=[scripted(call("mine"))])
    assert "SystemExit: 3" in desk.api.results[0]["content"]
    assert "Done." in ran


def test_a_tool_that_changes_the_folder_moves_no_recording(desk):
    flags = own(desk, "import os; os.chdir(workspace.root)")
    desk.run(*flags, "--record", "r", script=[scripted(call("mine"))], typed="go\n/save s\n")
    assert not list(desk.workspace.iterdir())
    assert (desk.folder / "r").read_text() == (desk.folder / "s").read_text()


def press_at_line(number, lines):
    """A real Ctrl-C at the nth line that runs in the agent or its recorder."""
    files = ("loop.py", "workspace.py", "drafts.py", "conversation.py", "write.py", "undo.py")

    def trace(frame, event, _):
        if not frame.f_code.co_filename.endswith(files):
            return None
        if event == "line" and (lines or frame.f_code.co_name == "enter"):
            lines.append(frame.f_lineno)
            if len(lines) == number:
                signal.raise_signal(signal.SIGINT)
        return trace

    sys.settrace(trace)


@posix
def test_after_ctrl_c_at_any_line_undo_works_and_the_recording_opens(tmp_path, monkeypatch):
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    with Api() as api:
        for number in itertools.count(1):
            workspace, lines = Workspace(tmp_path / str(number)), []
            record = tmp_path / f"{number}.jsonl"

            def typed(number=number, lines=lines):
                yield "first\n"
                press_at_line(number, lines)
                yield "go\n"
                sys.settrace(None)
                yield from ["/undo\n", "exit\n"]

            monkeypatch.setattr(sys, "stdin", Typed(typed()))
            api.script = [write("first"), say(), write()]
            agent = Agent(file_tools(workspace), client=api.client())
            chat(agent, workspace, record=record, quiet=True)
            # If the second turn had not begun, /undo has taken back the first.
            left = [file.name for file in workspace.root.iterdir()]
            assert (left, len(agent.messages)) in [(["first"], 4), ([], 0)], number
            assert read_recording(record, print).history == agent.messages, number
            if len(lines) < number:
                break
    signal.signal(signal.SIGINT, usual)
    assert number > 100, "the turn was not traced"


class Typed:
    def __init__(self, lines):
        self.readline, self.isatty = lines.__next__, lambda: True


def test_resume_says_what_differs_from_the_recording(desk):
    desk.run("--tools", "edit", "--model", "old", "--system", "Arr.", "--record", "r")
    ran = desk.run("--resume", "r", "--tools", ROOT / "docs/my_tools.py")
    assert (
        "This differs from the recording: the model was old; the system prompt was another; "
        "missing tools: edit_file, search; new or changed tools: read_file, shout."
    ) in ran


def test_resume_says_nothing_if_nothing_differs(desk):
    desk.run("--record", "r")
    ran = desk.run("--resume", "r")
    assert "Resumed 2 messages. Files are as they are now. Model:" in ran


def test_effort_is_sent_only_if_it_is_given(desk):
    desk.run()
    desk.run("--effort", "low")
    assert [r.get("output_config") for r in desk.api.requests] == [None, {"effort": "low"}]


@pytest.mark.parametrize("command", [[], ["solve", "a task", "--sandbox", "none"]])
@pytest.mark.parametrize(
    ("flags", "tokens"),
    [("--effort high", 16_000), ("--effort xhigh", 64_000), ("--effort max --max-tokens 9", 9)],
)
def test_the_highest_efforts_get_room_to_think(desk, command, flags, tokens):
    desk.run(*command, *flags.split(), script=[failure(400, "Enough.")], fails="Enough.")
    assert desk.api.requests[0]["max_tokens"] == tokens


def test_raw_says_so_if_no_reply_came(desk):
    ran = desk.run(script=[failure(400, "No.")], typed="go\n/raw\n", fails="400")
    assert "No whole reply came." in ran
