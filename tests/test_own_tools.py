"""A tool of the user's own gets all that the console offers."""

import json
import shutil

import pytest
from desk import ROOT, counted, failure, posix, read, say, write

from full_agent.stage.api.stand_in import scripted
from full_agent.stage.api.stand_in import tool_use as call

SHOUT = ["--tools", ROOT / "docs/my_tools.py"]
TOOLS = """\
from full_agent import Tool

def tools(workspace):
    def function(**arguments):
        {body}
    return [Tool({name!r}, "Mine.", {{"type": "object"}}, function)]
"""


def own(desk, body, name="mine"):
    (desk.folder / "mine.py").write_text(TOOLS.format(body=body, name=name))
    return ["--tools", "mine.py"]


def shout():
    return scripted(call("shout", path="a.txt"))


def test_tools_add_up_and_the_system_prompt_is_replaced(desk):
    desk.run(*SHOUT, "--tools", "edit", "--system", "Be a pirate.")
    names = [tool["name"] for tool in desk.api.requests[0]["tools"]]
    assert names == ["read_file", "write_file", "list_files", "shout", "edit_file", "search"]
    assert desk.api.requests[0]["system"] == "Be a pirate."


def test_its_write_has_a_diff_and_can_be_undone(desk):
    file = desk.put("a.txt", "quiet\n")
    assert "-quiet +QUIET" in desk.run(*SHOUT, script=[shout()], typed="go\n/undo\n")
    assert file.read_text() == "quiet\n"


@posix
def test_its_call_can_be_denied(desk):
    file = desk.put("a.txt", "quiet\n")
    terminal = desk.terminal(*SHOUT, "--step", "-p", "go", script=[shout()])
    terminal.sees("the loop: request")
    for key, beat in zip("  n", ["reply", "tool call", "tool result"], strict=True):
        terminal.press(key, then=f"the loop: {beat}")
    assert file.read_text() == "quiet\n"


@pytest.mark.parametrize("name", ["mine", "write_file"])
@pytest.mark.parametrize("ending", ["return 'Both.'", "raise ValueError('Both.')"])
def test_a_replay_makes_its_changes_and_runs_no_code(desk, name, ending):
    desk.put("a.txt", "old\r\n")
    writes = "workspace.write_file('a.txt', 'new\\n'); workspace.write_file('b/c', 'c')"
    flags = own(desk, f"{writes}; open('ran', 'a').write('x'); {ending}", name)
    desk.run(*flags, "--record", "r", script=[scripted(call(name, path="z", content="z"))])
    ran = desk.run("demo", "r", "--workspace", "again")
    assert "Both. a.txt @@ -1 +1 @@ -old +new b/c" in ran
    assert (desk.folder / "again/a.txt").read_bytes() == b"new\r\n"
    assert not (desk.folder / "again/z").exists()
    assert (desk.folder / "ran").read_text() == "x"


def test_a_replay_shows_the_chats_own_tools_system_prompt_and_cost(desk):
    desk.put("a.txt", "quiet\n")
    flags = [*SHOUT, "--system", "Be a pirate.", "--record", "r"]
    desk.run(*flags, script=[counted(shout())], typed="go\n/cost\n")
    ran = desk.run("demo", "r")
    assert "list_files, shout" in ran
    assert "Be a pirate." in ran
    assert "This chat has cost" in ran
    desk.run("--resume", "r", "--record", "more")
    assert desk.api.prompts == ["go", "first"]
    assert "differed" not in desk.run("demo", "more")


def test_a_recorded_change_stays_behind_the_wall(desk):
    desk.put("a.txt", "quiet\n")
    desk.run(*SHOUT, "--record", "r", script=[shout()])
    file = desk.folder / "r"
    file.write_text(
        file.read_text().replace('"path": "a.txt", "text"', '"path": "../escaped", "text"')
    )
    desk.run("demo", "r", "--workspace", "again", fails="outside the workspace")
    assert not (desk.folder / "escaped").exists()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def tools(workspace):\n    return [Tol()]", "line 2, in tools return [Tol()]"),
        ("def tools(", "line 1 def tools("),
        ("import no_such_module", "line 1, in <module> import no_such_module"),
        ("x = 1", "must define tools(workspace)"),
        ("def tools(workspace): return [print]", "a list of Tool"),
        (TOOLS.format(body="pass", name="my tool"), "only letters"),
        (TOOLS.format(body="pass", name="a").replace("object", "string"), "input_schema of a"),
    ],
)
def test_a_mistake_in_the_file_is_named(desk, source, message):
    (desk.folder / "mine.py").write_text(source)
    desk.run("--tools", "mine.py", fails=message)


def test_a_mistake_in_a_call_names_its_line(desk):
    ran = desk.run(*own(desk, "return oops"), script=[scripted(call("mine"))])
    assert "'oops' is not defined (mine.py, line 5)" in ran


def test_a_program_gets_the_console_with_one_call(desk):
    shutil.copy(ROOT / "docs/my_tools.py", desk.folder)
    (desk.folder / "app.py").write_text(
        "import runpy\nfrom full_agent import Agent, Workspace, chat\n"
        "workspace = Workspace('workspace')\n"
        "chat(Agent(runpy.run_path('my_tools.py')['tools'](workspace)), workspace, record='r')"
    )
    desk.module = "app.py"
    desk.put("a.txt", "quiet\n")
    assert "Put back a.txt." in desk.run(script=[shout()], typed="go\n/undo\n")
    assert (desk.folder / "r").exists()


def test_one_line_of_a_large_file_is_found_read_and_edited(desk):
    lines = [f"value_{number} = {number}\r\n" for number in range(8000)]
    file = desk.put("big.py", "".join(lines))
    desk.put(".env", "value_7000 = secret")
    edit = scripted(call("edit_file", path="big.py", old="= 7000\n", new="= 0\n"))
    look = call("read_file", path="big.py", start_line=7001, end_line=7001)
    script = [
        scripted(call("search", text="value_7000")),
        scripted(look),
        edit,
        write("big.py"),
    ]
    desk.run("--tools", "edit", script=script)
    assert desk.api.results[0]["content"] == "big.py:7001: value_7000 = 7000"
    assert desk.api.errors == [False, False, False, True]
    assert file.read_bytes() == "".join(lines).replace("= 7000\r", "= 0\r").encode()


@posix
def test_a_search_stays_behind_the_wall_and_is_bounded(desk):
    (desk.folder / "outside").write_text("hush")
    (desk.workspace / "link").symlink_to(desk.folder / "outside")
    (desk.workspace / "up").symlink_to(desk.folder)
    desk.put("many", "x\n" * 999)
    calls = [call("search", text="hush"), call("search", text="hush", path="..")]
    desk.run("--tools", "edit", script=[scripted(*calls, call("search", text="x"))])
    inside, outside, many = (result["content"] for result in desk.api.results)
    assert inside == "(no match)"
    assert "outside the workspace" in outside
    assert len(many.split("\n")) == 101


def test_an_edit_needs_no_read(desk):
    file = desk.put("a.txt", "old")
    desk.run(
        "--tools", "edit", script=[scripted(call("edit_file", path="a.txt", old="o", new="g"))]
    )
    assert file.read_text() == "gld"


@pytest.mark.parametrize(
    ("line", "name"),
    [("a\xa0b", "NO-BREAK SPACE"), ("a \u200bb", "ZERO WIDTH SPACE"), ("a\tb", "U+0009")],
)
def test_an_edit_that_misses_by_an_invisible_character_names_it(desk, line, name):
    desk.put("a.txt", f"\u2003other\n{line}\n")
    edit = call("edit_file", path="a.txt", old="a b", new="")
    desk.run("--tools", "edit", script=[scripted(edit)])
    assert name in desk.api.results[0]["content"]
    assert "EM SPACE" not in desk.api.results[0]["content"]


def test_a_search_says_what_it_skipped(desk):
    desk.put("binary", b"abcd\0")
    desk.put("old", "Größe".encode("latin-1"))
    desk.put(".env", "Größe")
    desk.run("--tools", "edit", script=[scripted(call("search", text="Größe"))])
    assert desk.api.results[0]["content"].endswith("too large or not UTF-8 text: binary, old)")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "latin-1"])
def test_a_search_finds_a_line_of_a_long_log(desk, encoding):
    desk.put("log", ("café\r\n" * 100_000 + "\0" + "x" * 999 + " needle\r\n").encode(encoding))
    desk.run("--tools", "edit", script=[scripted(call("search", text="needle"))])
    assert desk.api.results[0]["content"] == f"log:100001: {'x' * 193} needle"


def test_an_edit_that_matches_twice_names_the_lines(desk):
    desk.put("a.txt", "a\nx\nb\nx\n")
    edit = call("edit_file", path="a.txt", old="x", new="")
    desk.run("--tools", "edit", script=[scripted(edit)])
    assert "at lines 2, 4." in desk.api.results[0]["content"]


def test_an_argument_of_the_wrong_type_is_named_with_both_types(desk):
    desk.put("a.txt", "a")
    desk.run("--tools", "edit", script=[scripted(call("read_file", path="a.txt", start_line="1"))])
    assert desk.api.results[0]["content"] == "start_line must be of the type integer, not string."


def delegate():
    return scripted(call("delegate", task="What is in a.txt?"))


def test_a_sub_agent_has_its_own_history_and_cannot_write(desk):
    file = desk.put("a.txt", "a long text")
    script = [delegate(), read(), write(), say("Words."), write()]
    ran = desk.run("--tools", "subagent", "--model", "mine", script=script)
    assert desk.api.requests[1]["messages"] == [{"role": "user", "content": "What is in a.txt?"}]
    assert desk.api.requests[1]["model"] == "mine"
    assert desk.api.results[0]["content"] == "Words."
    assert "a long text" not in json.dumps(desk.api.messages)
    assert "\n      > read_file a.txt: ok" in ran.output
    assert file.read_text() == "a long text"


def test_a_sub_agent_counts_in_the_cost_also_in_a_replay(desk):
    script = [delegate(), counted(say("Words."), 500_000, 0)]
    ran = desk.run("--tools", "subagent", "--record", "r", script=script, typed="go\n/cost\n")
    assert "This chat has cost $1.0005." in ran
    assert "This chat has cost $1.0005." in desk.run("demo", "r")


def test_a_sub_agent_is_stopped_at_the_limit_of_cost(desk):
    costly = [counted(scripted(call("list_files")), 600_000, 0) for _ in range(9)]
    desk.run(
        "--tools",
        "subagent",
        script=[delegate(), *costly[:2]],
        typed="go\nnext\n",
        fails="--max-cost",
    )
    assert [len(request["messages"]) for request in desk.api.requests] == [1, 1, 3, 4]


def test_a_sub_agents_failure_is_an_error_for_the_first_agent(desk):
    desk.run("--tools", "subagent", script=[delegate(), failure(400, "No credit.")])
    assert "No credit." in desk.api.results[0]["content"]


def test_a_sub_agent_with_a_full_context_gets_less_next_time(desk):
    desk.run("--tools", "subagent", script=[delegate(), failure(400, "prompt is too long")])
    assert "Hand over less" in desk.api.results[0]["content"]
    assert "/compact" not in desk.api.results[0]["content"]


def test_a_tool_that_times_out_says_so(desk):
    desk.run(*own(desk, "raise TimeoutError"), script=[scripted(call("mine"))])
    assert desk.api.results[0]["content"] == "TimeoutError"
