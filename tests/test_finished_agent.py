"""Part two's finished agent is safe with a real key and a real folder."""

import json
import shutil

import pytest
from desk import CTRL_C, KEY, STALL, counted, failure, posix, read, say, write
from test_grader import STEPS

from full_agent.stage.api.stand_in import scripted, text, tool_use, with_thinking


@pytest.fixture(autouse=True)
def finished(desk):
    desk.module = str(shutil.copy(STEPS[7], desk.folder / "my_agent.py"))


def call(name, **arguments):
    return scripted(tool_use(name, **arguments))


def last_result(desk):
    return desk.api.results[-1]["content"]


def test_it_stops_at_two_dollars_with_a_helpers_cost_and_starts_anew_at_the_next_prompt(desk):
    replies = [call("delegate", task="Look."), *(call("list_files") for _ in range(3))]
    script = [counted(reply, fresh=300_000, cached=0) for reply in replies]  # $0.60 each.
    ran = desk.run(script=[*script, say("A summary."), say("Second.")], typed="first\nsecond\n")
    assert "Stopped: this prompt has cost $2.40." in ran
    assert len(desk.api.requests) == 6
    assert desk.api.prompts[-1] == "second"


def test_a_helper_starts_no_helper(desk):
    desk.run(script=[call("delegate", task="One."), call("delegate", task="Two.")])
    assert "You are the helper." in str(desk.api.requests[2])


@posix
@pytest.mark.parametrize("name", ["AGENTS.md", "skills/a/SKILL.md"])
@pytest.mark.parametrize("target", ["../secret.txt", ".env"])
def test_notes_and_skills_are_read_through_the_wall(desk, name, target):
    secret = desk.put(target, "---\ndescription: hush\n---\n")
    (desk.workspace / name).parent.mkdir(parents=True, exist_ok=True)
    (desk.workspace / name).symlink_to(secret)
    assert "is left out" in desk.run()
    assert "hush" not in str(desk.api.requests)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_files_work_as_people_save_them(desk, encoding, end):
    def saved(words):
        return words.replace("\n", end).encode(encoding)

    desk.put("AGENTS.md", saved("Café\nrules\n"))
    desk.put("skills/a/SKILL.md", saved("--- \ndescription: Tea\n---\nSteps\n"))
    file = desk.put("a.txt", saved("one\ntwo\n"))
    desk.tools(
        tool_use("edit_file", path="a.txt", old="one\nt", new="1\nt"),
        tool_use("search", pattern="^two$"),
    )
    assert "AGENTS.md:\nCafé\nrules\n" in desk.api.requests[0]["system"]
    assert desk.api.requests[0]["system"].endswith("SKILL.md:\ndescription: Tea")
    assert file.read_bytes() == saved("1\ntwo\n")
    assert last_result(desk).startswith("a.txt:2: two\n")


@posix
def test_a_write_that_fails_leaves_the_file_whole(desk):
    file = desk.put("a.txt", "old")
    desk.file_limit = 50_000
    desk.run(script=[read(), write(content="x" * 60_000)])
    assert file.read_text() == "old"
    assert list(desk.workspace.iterdir()) == [file]


@pytest.mark.parametrize(
    "earlier",
    [
        [read()],  # Its middle is clipped.
        [call("search", pattern="start")],
        [call("edit_file", path="a.txt", old="start", new="begin")],
    ],
)
def test_a_file_that_claude_has_seen_in_part_is_not_overwritten(desk, earlier):
    file = desk.put("a.txt", "start\n" + "middle\n" * 9000)
    desk.run(script=[*earlier, write()])
    assert "middle" in file.read_text()


def test_a_write_in_the_same_reply_as_its_read_is_refused(desk):
    file = desk.put("a.txt", "mine")
    desk.tools(
        tool_use("read_file", path="a.txt"), tool_use("write_file", path="a.txt", content="")
    )
    assert file.read_text() == "mine"


def test_it_may_overwrite_what_it_wrote(desk):
    desk.run(script=[write(content="é\n"), write(content="second\n")])
    assert (desk.workspace / "a.txt").read_text() == "second\n"


def test_an_edit_whose_matches_overlap_is_refused(desk):
    file = desk.put("a.txt", "aaa")
    desk.tools(tool_use("edit_file", path="a.txt", old="aa", new="b"))
    assert file.read_text() == "aaa"


@pytest.mark.parametrize("path", [".git/hooks/pre-commit", "prod.env", "a/.env.local"])
def test_git_and_dotenv_files_are_off_limits(desk, path):
    desk.run(script=[write(path)])
    assert not (desk.workspace / path).exists()


@posix
def test_a_command_gets_no_key_and_none_of_the_users_input(desk):
    desk.run(script=[call("run_command", command="env; cat")], typed="first\ny\nsecond\n")
    assert KEY not in json.dumps(desk.api.requests)
    assert "PATH=" in last_result(desk)
    assert desk.api.prompts == ["first", "second"]


def test_claudes_words_cannot_hide_a_command(desk):
    reply = scripted(text("\x1b[8m"), tool_use("run_command", command="rm a\r\x1b[2Kls"))
    assert "\x1b" not in desk.run(script=[reply], typed="first\nn\n").output


@posix
def test_an_odd_file_name_does_not_end_the_chat(desk):
    desk.put("caf\udce9.txt", "")
    desk.tools(tool_use("list_files"))
    assert last_result(desk) == "caf?.txt"


@posix
def test_the_chat_goes_on_after_ctrl_c_in_a_helper(desk):
    desk.run(script=[call("delegate", task="Look."), STALL], typed=f"first\n{CTRL_C}second\n")
    assert desk.api.prompts == ["first", "second"]


@pytest.mark.parametrize(
    "reply", [scripted(), with_thinking(scripted()), scripted(stop_reason="refusal")]
)
def test_the_chat_goes_on_after_a_reply_with_no_answer(desk, reply):
    assert "so it was dropped" in desk.run(script=[reply], typed="first\nsecond\n")
    assert desk.api.prompts == ["second"]


@pytest.mark.parametrize("summary", [failure(400, "No."), call("list_files")])
def test_the_history_stays_if_no_summary_comes(desk, summary):
    desk.run(
        script=[counted(say(), cached=200_000), summary, summary], typed="first\nsecond\nthird\n"
    )
    assert desk.api.requests[2]["messages"][0]["content"] == "first"


def test_it_works_in_a_folder_that_is_named(desk):
    (desk.scratch / "project").mkdir()
    desk.run(desk.scratch / "project", script=[write()])
    assert (desk.scratch / "project/a.txt").exists()
    desk.run("missing", fails="There is no folder missing.")
