"""Both agents keep what is in a file: its unseen text, its style and its mode."""

import codecs
import os
import subprocess
import sys

import pytest
from desk import Api, posix, read, say, write

import minimal_agent
from full_agent import Agent, Workspace, file_tools
from full_agent.lessons.lab.editing import editing_tools
from full_agent.stage.api.stand_in import scripted
from full_agent.stage.api.stand_in import tool_use as call


def test_a_file_that_was_not_read_is_not_replaced(both):
    file = both.put("a.txt", "mine")
    both.put("twin.txt", "mine")
    both.run(script=[read("twin.txt"), write()])
    assert file.read_text() == "mine"
    assert "Read it first" in both.api.results[1]["content"]


def test_a_read_counts_only_once_claude_has_its_result(both):
    file = both.put("a.txt", "mine")
    both.tools(call("read_file", path="a.txt"), call("write_file", path="a.txt", content="blind"))
    assert file.read_text() == "mine"


def test_a_file_that_was_read_or_written_may_be_replaced_in_a_later_turn(both):
    both.put("a.txt", "mine")
    both.run(script=[read("./a.txt"), write("b"), say(), write(), write("b")], typed="one\ntwo\n")
    assert both.api.errors == [False] * 4


def test_a_file_counts_as_read_by_any_of_its_names(both):
    both.put("src/a.py", "mine")
    both.run(script=[read("./src/../src/a.py"), write("src/a.py")])
    assert both.api.errors == [False, False]


def test_the_minimal_loop_takes_a_list_of_your_own(desk, monkeypatch):
    monkeypatch.setenv("AGENT_WORKSPACE", str(desk.workspace))
    file = desk.put("a.txt", "mine")
    with Api(read(), write()) as api:
        minimal_agent.run(api.client(), [], "go")
    assert file.read_text() == "new\n"


def test_a_read_whose_result_was_lost_to_ctrl_c_does_not_count(desk, monkeypatch):
    def stop():
        raise KeyboardInterrupt

    monkeypatch.setenv("AGENT_WORKSPACE", str(desk.workspace))
    monkeypatch.setitem(minimal_agent.FUNCTIONS, "stop", stop)
    file, history = desk.put("a.txt", "mine"), []
    with Api(scripted(call("read_file", path="a.txt"), call("stop")), write()) as api:
        with pytest.raises(KeyboardInterrupt):
            minimal_agent.run(api.client(), history, "go")
        minimal_agent.repair(history)
        minimal_agent.run(api.client(), history, "go on")
    assert file.read_text() == "mine"


def test_one_reply_may_write_a_file_twice(desk):
    desk.run(
        script=[scripted(*(call("write_file", path="c", content=n) for n in "12")), write("c")]
    )
    assert desk.api.errors == [False] * 3


@pytest.mark.parametrize("saved", ["edited", "first"])
def test_an_edit_or_a_revert_made_since_is_not_replaced(both, saved):
    file = both.put("a.txt", "first")

    def after_the_user_saves(_):
        file.write_text(saved)
        return write(content="third")

    both.run(script=[read(), write(content="second"), after_the_user_saves])
    assert file.read_text() == saved


def test_clear_forgets_what_was_seen(both):
    file = both.put("a.txt", "mine")
    both.run(script=[read(), say(), write()], typed="one\n/clear\ntwo\n")
    assert file.read_text() == "mine"


def test_undo_forgets_what_was_seen(desk):
    desk.put("a.txt", "mine")
    script = [read(), say(), say(), write(), read(), write()]
    desk.run(script=script, typed="one\ntwo\n/undo\nthree\n")
    assert desk.api.errors == [False, True, False, False]


def test_resume_forgets_what_was_seen(desk):
    desk.put("a.txt", "mine")
    desk.run("--record", "r", script=[read()])
    desk.run("--resume", "r", script=[write(), read(), write()])
    assert desk.api.errors == [False, True, False, False]


def test_agents_that_share_tools_do_not_share_what_they_have_seen(desk):
    file = desk.put("a.txt", "mine")
    tools = file_tools(Workspace(desk.workspace))
    with Api(read(), say(), write()) as api:
        for _ in range(2):
            list(Agent(tools, client=api.client()).run("go"))
    assert file.read_text() == "mine"


def test_a_read_of_some_lines_does_not_count(desk):
    file = desk.put("a.txt", "one\ntwo\n")
    workspace = Workspace(desk.workspace)
    tools = [editing_tools(workspace)[0], file_tools(workspace)[1]]
    with Api(scripted(call("read_file", path="a.txt", end_line=1)), write()) as api:
        list(Agent(tools, client=api.client()).run("go"))
    assert file.read_text() == "one\ntwo\n"


def test_a_program_may_write_without_reading(desk):
    file = desk.put("a.txt", "mine")
    Workspace(desk.workspace).write_file("a.txt", "new")
    assert file.read_text() == "new"


def rewrite(desk, files, change):
    """Read each file, then write back what `change` makes of the text that Claude got."""

    def writes(request):
        texts = [result["content"] for result in request["messages"][-1]["content"]]
        pairs = zip(files, texts, strict=True)
        return scripted(*(call("write_file", path=f.name, content=change(t)) for f, t in pairs))

    desk.run(script=[scripted(*(call("read_file", path=file.name) for file in files)), writes])


def test_an_edit_changes_no_other_byte(both):
    texts = ["é\n日\n", "é\r\n日\r\n", "é\r日\r", 'é\r\n"a\nb"\r\n', "é\nb\r\n", "é\r\r\n", "é"]
    styles = [(text, code) for text in texts for code in ("utf-8", "utf-8-sig", "utf-16")]
    files = [both.put(str(n), text.encode(code)) for n, (text, code) in enumerate(styles)]
    rewrite(both, files, lambda text: text.replace("é", "ü"))
    wanted = [text.replace("é", "ü").encode(code) for text, code in styles]
    assert [file.read_bytes() for file in files] == wanted


def test_a_windows_file_is_read_with_plain_line_ends_and_keeps_its_own(both):
    file = both.put("a", "one\r\n")
    rewrite(both, [file], lambda text: text + "two\nthree\r\n")
    assert both.api.results[0]["content"] == "one\n"
    assert file.read_bytes() == b"one\r\ntwo\r\nthree\r\n"


def test_big_endian_text_stays_so(desk):
    file = desk.put("a", codecs.BOM_UTF16_BE + "one".encode("utf-16-be"))
    rewrite(desk, [file], str.upper)
    assert file.read_bytes() == codecs.BOM_UTF16_BE + "ONE".encode("utf-16-be")


def test_the_diff_shows_a_changed_line_end(desk):
    desk.put("a.txt", "one\r\ntwo\n")
    assert "-one\\r +one" in desk.run(script=[read(), write(content="one\ntwo\n")])


def test_a_read_only_file_that_claude_has_read_is_refused_as_such(both):
    both.put("a.txt", "mine").chmod(0o444)
    both.run(script=[read(), write()])
    assert "read-only" in both.api.results[1]["content"]


@posix
def test_a_write_keeps_the_mode_and_leaves_a_read_only_file(both):
    script, locked = both.put("run.sh", "old"), both.put("locked", "old")
    script.chmod(0o751)
    locked.chmod(0o444)
    rewrite(both, [script, locked], str.upper)
    assert script.read_text() == "OLD"
    assert locked.read_text() == "old"
    assert script.stat().st_mode & 0o777 == 0o751


@posix
def test_a_write_is_all_or_nothing(both):
    both.file_limit = 20_000
    file = both.put("a", "precious")
    rewrite(both, [file], lambda _: "x" * 30_000)
    assert file.read_text() == "precious"
    assert list(both.workspace.iterdir()) == [file]


@posix
def test_a_pipe_is_not_written(both):
    os.mkfifo(both.workspace / "pipe")
    assert both.tools(call("write_file", path="pipe", content="x"))[0]["is_error"]


@posix
def test_a_write_keeps_the_owner(desk):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file to another user")
    file = desk.put("a", "old")
    os.chown(file, 1234, 5678)
    Workspace(desk.workspace).write_file("a", "new")
    assert (file.stat().st_uid, file.stat().st_gid) == (1234, 5678)


@posix
def test_a_file_whose_owner_cannot_be_kept_is_not_replaced(desk, monkeypatch):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file to another user")
    file = desk.put("a", "old")
    os.chown(file, 1234, 5678)
    monkeypatch.setattr(os, "chown", lambda *_: None)  # As for anyone but root.
    with pytest.raises(PermissionError):
        Workspace(desk.workspace).write_file("a", "new")


@posix
def test_after_a_kill_in_mid_write_the_file_is_whole(desk):
    file = desk.put("a", "precious")
    program = """if True:
        import resource, signal, full_agent
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # Like kill -9, this runs no finally.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        full_agent.Workspace(".").write_file("a", "x" * 9999)
    """
    assert subprocess.run([sys.executable, "-c", program], cwd=desk.workspace).returncode < 0
    assert file.read_text() == "precious"
    (draft,) = set(desk.workspace.iterdir()) - {file}
    assert draft.stat().st_mode & 0o077 == 0, "the file may be private, so its draft is"


def test_two_agents_that_write_one_file_each_publish_a_whole_text(desk):
    file = desk.put("a", "0" * 200_000)
    program = """if True:
        import sys, full_agent
        for _ in range(150):
            full_agent.Workspace(".").write_file("a", sys.argv[1] * 200_000)
    """
    writers = [
        subprocess.Popen([sys.executable, "-c", program, digit], cwd=desk.workspace)
        for digit in "12"
    ]
    texts = set()
    while None in [writer.poll() for writer in writers]:
        texts.add(file.read_text())
    assert [writer.returncode for writer in writers] == [0, 0]
    assert texts <= {digit * 200_000 for digit in "012"}
    assert list(desk.workspace.iterdir()) == [file]


@pytest.mark.parametrize("path", ["~/notes.txt", "~", "./a/~/b", "$HOME/notes.txt"])
def test_nothing_is_named_like_the_home_folder(both, path):
    (result,) = both.tools(call("write_file", path=path, content="x"))
    assert "not the home folder" in result["content"]
    assert list(both.workspace.iterdir()) == []


@pytest.mark.parametrize("path", ["~notes.bak", "notes~", "old/~/new"])
def test_other_names_with_a_tilde_and_a_folder_that_is_there_are_ordinary(both, path):
    (both.workspace / "old/~").mkdir(parents=True)
    both.run(script=[write(path)])
    assert (both.workspace / path).read_text() == "new\n"


@pytest.mark.parametrize("old", ["", "one\r\n"])
@pytest.mark.parametrize("content", ["a\r\nb\r\n", "a\nb\r\n", "\ufeffa,b\r\n"])
def test_claude_may_replace_what_it_wrote_whatever_its_line_ends(both, old, content):
    both.put("a.txt", old)
    both.run(script=[read(), write(content=content), write()])
    assert both.api.errors == [False] * 3


@pytest.mark.parametrize(
    ("real", "typed"),
    [
        ("Shot 9.41\u202fAM.txt", "Shot 9.41 AM.txt"),
        ("my\xa0notes/a  b", "my notes/a b"),
        ("a\u200b.txt ", "a.txt"),
    ],
)
def test_a_missing_file_that_looks_like_a_real_one_names_it(desk, real, typed):
    desk.put(real, "text")
    assert real in desk.tools(call("read_file", path=typed))[0]["content"]


@posix
def test_no_look_alike_is_sought_outside_the_workspace(desk):
    (desk.folder / "a\xa0b").touch()
    (desk.workspace / "way\xa0out").symlink_to(desk.folder)
    (result,) = desk.tools(call("read_file", path="way out/a b"))
    assert result["content"] == "No such file or directory"


@pytest.mark.parametrize(
    ("before", "after"), [("utf-8", "utf-8-sig"), ("utf-8-sig", "utf-8-sig"), ("utf-16", "utf-16")]
)
def test_a_bom_that_claude_sends_is_written_once(both, before, after):
    file = both.put("a.txt", "old".encode(before))
    both.run(script=[read(), write(content="\ufeffnew")])
    assert file.read_bytes() == "new".encode(after)
