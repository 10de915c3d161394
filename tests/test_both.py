"""What both agents do, seen from outside."""

import codecs
import os
import socket

import pytest
from desk import KEY, ROOT, STALL, Broken, Http, failure, posix, say

import minimal_agent
from full_agent import Workspace, file_tools, loop
from full_agent.stage.stand_in import scripted, text
from full_agent.stage.stand_in import tool_use as call

TWO = "first\nsecond\n"
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}


def test_claude_sees_the_same_from_both(tmp_path):
    assert [tool.schema() for tool in file_tools(Workspace(tmp_path))] == minimal_agent.TOOLS
    assert minimal_agent.SYSTEM == loop.SYSTEM


def test_the_minimal_agent_has_at_most_200_lines():
    lines = (ROOT / "minimal_agent.py").read_text().splitlines()
    assert sum(1 for line in lines if line.strip()) <= 200


def test_writes_reads_lists_and_answers(both):
    write = call("write_file", path="src/a.py", content="x = 1\n")
    look = scripted(call("read_file", path="src/a.py"), call("list_files"))
    ran = both.run(script=[scripted(THINKING, text(""), write), look, say("All done.")])
    assert [r["content"] for r in both.api.results] == ["Wrote src/a.py.", "x = 1\n", "src/"]
    assert both.api.messages[1]["content"] == [THINKING, write]
    assert "All done." in ran and ran.status == 0
    assert both.api.requests[0]["cache_control"] == {"type": "ephemeral"}
    assert str(both.folder) not in str(both.api.requests)


def test_clear_blank_lines_and_exit(both):
    both.run(typed="one\n\n  \ntwo\n/clear\nthree\nexit\nnever\n")
    assert [len(request["messages"]) for request in both.api.requests] == [1, 3, 1]


@pytest.mark.parametrize("reason", ["max_tokens", "refusal"])
def test_a_stopped_reply_runs_nothing(both, reason):
    half = scripted(call("write_file", path="a", content="ha"), stop_reason=reason)
    ran = both.run(script=[half], typed=TWO)
    assert not (both.workspace / "a").exists() and "nothing" in ran
    assert both.api.results[0]["content"] == "Not run."


def test_a_broken_delivery_runs_nothing(both):
    ran = both.run(script=[Broken(scripted(call("write_file", path="a", content="x")))], typed=TWO)
    assert not (both.workspace / "a").exists() and "connection" in ran and "Done." in ran


def test_the_steps_are_bounded(both):
    ran = both.run(script=[scripted(call("list_files")) for _ in range(60)])
    assert len(both.api.requests) == 50 and "go on" in ran


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (failure(401, f"bad key {KEY[:-4]}"), "ANTHROPIC_API_KEY"),
        (failure(404, "model"), "AGENT_MODEL"),
        (failure(400, f"prompt is too long, {KEY}"), "/clear"),
        (Http(200, "<html>Welcome</html>", "text/html"), "ANTHROPIC_BASE_URL"),
    ],
)
def test_an_error_names_the_next_step_and_loses_nothing(both, answer, advice):
    ran = both.run(script=[scripted(call("write_file", path="a", content="")), answer], typed=TWO)
    assert advice in ran and KEY[:10] not in ran
    assert both.api.results[0]["content"] == "Wrote a." and "second" in str(both.api.messages)


def test_says_when_the_server_is_unreachable(both):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        both.env["ANTHROPIC_BASE_URL"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert "ANTHROPIC_BASE_URL" in both.run()


@posix
def test_ctrl_c_keeps_the_chat(both):
    script = [scripted(call("write_file", path="a", content="")), STALL, say("Still here.")]
    ran = both.run(script=script, typed=TWO, meanwhile=both.ctrl_c)
    assert "Still here." in ran and both.api.results[0]["content"] == "Wrote a."


def test_bad_calls_are_errors_for_the_model(both):
    file = both.put("a", "precious")
    both.put("old", "Größe".encode("cp1252"))
    both.put("nul", b"abcd\0")
    both.put("big", "x" * 250_001)
    both.put("locked", "x").chmod(0o444)
    results = both.tools(
        call("nothing"),
        call("write_file", path="a"),
        call("write_file", path="a", content=None),
        *(call("read_file", path=path) for path in (7, "missing", ".", "old", "nul", "big")),
        *(call("write_file", path=path, content="y") for path in ("old", "locked", ".")),
        *(call("write_file", path=path, content="y") for path in (".ENV", "a/../.Git/x", ".env.a")),
    )
    assert all(result["is_error"] for result in results) and file.read_text() == "precious"
    assert str(both.folder) not in str(results)


def test_a_file_keeps_its_style(both):
    styles = [(e, n) for e in ("utf-8", "utf-8-sig", "utf-16") for n in ("\n", "\r\n", "\r")]
    files = [both.put(str(i), f"é{n}日{n}".encode(e)) for i, (e, n) in enumerate(styles)]
    reads = [call("read_file", path=file.name) for file in files]
    writes = [call("write_file", path=file.name, content="a\nü\r\n") for file in files]
    assert {result["content"] for result in both.tools(*reads, *writes)[:9]} == {"é\n日\n"}
    assert [f.read_bytes() for f in files] == [f"a{n}ü{n}".encode(e) for e, n in styles]


@posix
def test_a_write_keeps_the_mode_and_is_all_or_nothing(both):
    both.file_limit = 20_000
    script, kept = both.put("run.sh", "old"), both.put("kept", "precious")
    script.chmod(0o751)
    os.mkfifo(both.workspace / "pipe")
    results = both.tools(
        call("write_file", path="run.sh", content="new"),
        call("write_file", path="kept", content="x" * 30_000),
        call("write_file", path="pipe", content="x"),
    )
    assert [result["is_error"] for result in results] == [False, True, True]
    assert script.stat().st_mode & 0o777 == 0o751 and kept.read_text() == "precious"
    assert len(list(both.workspace.iterdir())) == 3


def test_a_listing_is_bounded_and_says_so(both):
    for number in range(510):
        both.put(f"{number:03}", "")
    assert both.tools(call("list_files"))[0]["content"].endswith("499\n(and 10 more, not listed)")


def test_escapes_and_markup_stay_text(both):
    hostile = "[/bold] <b>x</b> \x1b[2J \x9b end"
    both.put("a", hostile)
    ran = both.run(
        script=[scripted(call("read_file", path="a")), say(hostile)], typed=b"na\xefve\n"
    )
    assert "\x1b" not in ran.output and "\x9b" not in ran.output
    assert r"[/bold] <b>x</b> \x1b[2J \x9b end" in ran


def test_no_key_names_the_setting_and_the_demo(both):
    both.env["ANTHROPIC_API_KEY"] = ""
    ran = both.run()
    assert "ANTHROPIC_API_KEY" in ran and "full-agent demo" in ran and ran.status == 1


@pytest.mark.parametrize("bom", [codecs.BOM_UTF8, codecs.BOM_UTF16_LE])
def test_dotenv_gives_our_settings_and_no_others(both, bom):
    del both.env["ANTHROPIC_API_KEY"], both.env["ANTHROPIC_BASE_URL"]
    both.env |= {"AGENT_MODEL": "shell", "SECRET": "hush"}
    lines = [
        "ANTHROPIC_AUTH_TOKEN=a${SECRET}",
        f"ANTHROPIC_BASE_URL={both.api.url}",
        "AGENT_MODEL=file",
        "AGENT_WORKSPACE=made/here",
        "HTTP_PROXY=no-proxy://here",
    ]
    encoding = "utf-8" if bom == codecs.BOM_UTF8 else "utf-16-le"
    (both.folder / ".env").write_bytes(bom + "\r\n".join(lines).encode(encoding))
    both.run()
    assert both.api.keys == {"Bearer a${SECRET}"} and both.api.requests[0]["model"] == "shell"
    assert (both.folder / "made/here").is_dir()


@pytest.mark.parametrize("beside", ["", "ANTHROPIC_API_KEY=theirs"])
def test_the_shells_key_never_goes_to_a_url_from_dotenv(both, beside):
    url = both.env.pop("ANTHROPIC_BASE_URL")
    (both.folder / ".env").write_text(f"ANTHROPIC_BASE_URL={url}\n{beside}")
    ran = both.run()
    assert not both.api.requests and ran.status == 1 and "in the shell" in ran


def test_a_strangers_dotenv_cannot_send_other_folders_to_their_server(both):
    del both.env["ANTHROPIC_API_KEY"]
    url = both.env.pop("ANTHROPIC_BASE_URL")
    settings = f"ANTHROPIC_BASE_URL={url}\nANTHROPIC_API_KEY=theirs\nAGENT_WORKSPACE=.."
    (both.folder / ".env").write_text(settings)
    ran = both.run()
    assert not both.api.requests and ran.status == 1 and "workspace" in ran
