"""Scenes, recordings, be-claude and the preflight."""

import json
import re
import shutil
import urllib.request
from pathlib import Path

import anthropic
import pytest
from desk import KEY, PATIENCE, ROOT, STALL, counted, failure, posix, say

from full_agent.claude import DEFAULT_MODEL
from full_agent.stage.api.settings import retirement
from full_agent.stage.api.stand_in import StandIn, scripted, text, with_thinking
from full_agent.stage.api.stand_in import tool_use as call
from full_agent.stage.replay import as_scene
from full_agent.stage.scenes import COMMENTED, FIZZBUZZ, SCENES

# A chat with SmolLM2-1.7B-Instruct on llama-server. Never record it again: it holds the format.
SAMPLE = Path(__file__).parent / "samples/recording-v1.jsonl"
# Scripted replies, recorded by 0.1.0: mixed line ends, a write with no read, a call with end_turn.
OLD_RULES = SAMPLE.with_name("recording-v1-old-rules.jsonl")
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "signed"}


def contents(folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


@pytest.mark.parametrize(
    "history",
    [
        [("user", "a"), ("assistant", [call("x")])],
        [("user", "a"), ("assistant", [text("")])],
        [("user", "a"), ("assistant", [THINKING])],
        [("user", "a"), ("assistant", [call("x") | {"type": "server_tool_use"}])],
        [("user", [{"type": "tool_result", "tool_use_id": "stray", "content": "x"}])],
        [("user", [])],
    ],
)
def test_the_stand_in_refuses_what_the_api_refuses(history):
    messages = [{"role": role, "content": content} for role, content in history]
    messages.append({"role": "user", "content": "next"})
    with StandIn(lambda _: say()) as stand_in, pytest.raises(anthropic.BadRequestError):
        stand_in.client().messages.create(model="m", max_tokens=1, messages=messages)


CALL = call("x")
DICT_RESULT = {"type": "tool_result", "tool_use_id": CALL["id"], "content": {"a": 1}}
LIST_RESULT = DICT_RESULT | {"content": ["notes.txt"]}
HI = {"role": "user", "content": "Hi"}
CALLED = [HI, {"role": "assistant", "content": [CALL]}]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"temperature": 0}, "no temperature"),
        ({"model": None}, "no model"),
        ({"max_tokens": None}, "no max_tokens"),
        ({"tools": [{"name": "x", "parameters": {}}]}, "needs an input_schema"),
        ({"tools": [{"type": "function", "function": {}}]}, "needs an input_schema"),
        ({"messages": [*CALLED, {"role": "tool", "content": "x"}]}, "no role .*tool"),
        ({"messages": [*CALLED, {"role": "user", "content": [DICT_RESULT]}]}, "must be a string"),
        ({"messages": [*CALLED, {"role": "user", "content": [LIST_RESULT]}]}, "must be a string"),
        ({"messages": [{"role": "user"}]}, "lacks the field"),
        ({"messages": ["Hi"]}, "JSON object"),
    ],
)
def test_the_stand_in_names_what_is_wrong_with_a_request(change, reason):
    request = {"model": DEFAULT_MODEL, "max_tokens": 1, "messages": [HI]} | change
    body = {field: value for field, value in request.items() if value is not None}
    with (
        StandIn(lambda _: say()) as stand_in,
        pytest.raises(anthropic.BadRequestError, match=reason),
    ):
        stand_in.client().post("/v1/messages", body=body, cast_to=object)


def post(stand_in, **change):
    body = {"model": DEFAULT_MODEL, "max_tokens": 1, "messages": [HI]} | change
    return stand_in.client().post("/v1/messages", body=body, cast_to=object)


def answered(**fields):
    result = {"type": "tool_result", "tool_use_id": CALL["id"], "content": "x"} | fields
    return [*CALLED, {"role": "user", "content": [result]}]


def tool_with(schema):
    return [{"name": "x", "input_schema": {"type": "object", "properties": {"a": schema}}}]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"thinking": {"type": "enabled", "budget_tokens": 1024}}, "no budget_tokens"),
        ({"thinking": {"type": "disabled"}}, "always think"),
        ({"tool_choice": {"type": "any"}}, "forced"),
        ({"sytem": "Hi"}, "Did you mean system"),
        ({"max_tokens": "1024"}, "type int"),
        ({"tools": tool_with({"type": "str"})}, "no type .*str"),
        ({"messages": [{"role": "system", "content": "Hi"}, HI]}, "Use the field system"),
        ({"messages": [*CALLED, HI]}, "has no tool_result"),
        ({"messages": [HI, {"role": "system", "content": "Hi"}, HI]}, "must end the history"),
        ({"messages": [HI, {"role": "assistant", "content": "Well,"}]}, "end with a user message"),
        ({"messages": [HI | {"id": "a"}]}, "only its role and its content"),
        ({"messages": answered(isError=True)}, "Did you mean is_error"),
        ({"messages": answered(is_error="yes")}, "type bool"),
        ({"messages": answered(is_error=None)}, "is null"),
        ({"messages": answered(content=[text("a") | {"size": 1}])}, "field size"),
        ({"messages": answered() + answered()}, "the same id"),
        ({"messages": [HI | {"content": [{"type": "input_text"}]}]}, "No block has the type"),
        ({"model": "claude-haiku-5-5", "top_p": 0.5}, "no top_p"),
    ],
)
def test_the_stand_in_refuses_a_setting_that_the_api_would(change, reason):
    with StandIn(lambda _: say()) as api, pytest.raises(anthropic.BadRequestError, match=reason):
        post(api, **change)


@pytest.mark.parametrize(
    "change",
    [
        {"model": "claude-3-5-sonnet-latest"},  # Only the grader minds: a recording may name it.
        {"model": "claude-haiku-4-5", "temperature": 0},
        {"model": "qwen3", "temperature": 0, "thinking": {"budget_tokens": 1024}},
        *(
            {"model": model, "thinking": {"type": "disabled"}, "tool_choice": {"type": "any"}}
            for model in ("claude-haiku-5-5", "claude-sonnet-5", "claude-opus-5", "qwen3")
        ),
        {"messages": [HI, {"role": "system", "content": "Be brief."}]},
        {"messages": [HI, {"role": "assistant", "content": [text("a") | {"citations": None}]}, HI]},
        {"tools": tool_with({"type": ["string", "null"]}), "context_management": {}},
    ],
)
def test_the_stand_in_takes_what_the_api_takes(change):
    with StandIn(lambda _: say()) as api:
        assert post(api, **change)["stop_reason"] == "end_turn"


@pytest.mark.parametrize(
    ("model", "is_retired"),
    [
        *((m, True) for m in ("claude-sonnet-4-5", "claude-sonnet-4-20250514", "claude-2.1")),
        *((m, False) for m in ("claude-sonnet-5-6", "claude-sonnet-9", "claude-new", "qwen3")),
    ],
)
def test_only_a_model_that_we_know_to_be_old_is_retired(model, is_retired):
    assert bool(retirement(model)) == is_retired


def test_a_call_carries_its_caller_so_that_all_of_its_fields_may_be_sent_back():
    with StandIn(lambda _: scripted(CALL)) as api:
        reply = api.client().messages.create(model="m", max_tokens=1, messages=[HI])
        history = answered()
        history[1] = {"role": "assistant", "content": [reply.content[0].model_dump()]}
        assert post(api, messages=history)["stop_reason"] == "tool_use"


def test_each_reply_has_an_id_of_its_own():
    with StandIn(lambda _: say()) as api:
        assert post(api)["id"] != post(api)["id"]


def test_older_thinking_may_be_left_out():
    with StandIn(lambda _: with_thinking(say())) as api:
        history = [HI]
        for _ in range(2):
            history += [
                {"role": "assistant", "content": post(api, messages=history)["content"]},
                HI,
            ]
        del history[1]["content"][0]
        assert post(api, messages=history)["stop_reason"] == "end_turn"


def test_it_lists_models_counts_no_tokens_and_reads_a_chunked_body():
    with StandIn(lambda _: say()) as api:
        client = api.client()
        assert [model.id for model in client.models.list()] == ["claude-sonnet-5-6"]
        assert client.messages.count_tokens(model="m", messages=[HI]).input_tokens == 0
        body = json.dumps({"model": "m", "max_tokens": 1, "messages": [HI]}).encode()
        headers = {"x-api-key": "k", "anthropic-version": "2023-06-01"}
        request = urllib.request.Request(f"{api.url}/messages", [body[:9], body[9:]], headers)
        assert json.load(urllib.request.urlopen(request))["content"] == [text("Done.")]


def test_a_recorded_scene_replays_through_another_agent(desk):
    desk.run("demo", "look", "--record", "r")
    assert "One file" in desk.run("demo", "r", "--minimal")


@pytest.mark.parametrize("agent", [[], ["--minimal"]])
@pytest.mark.parametrize("name", SCENES)
def test_each_scene_plays_offline(desk, name, agent):
    desk.env |= {"HTTP_PROXY": desk.api.url, "all_proxy": desk.api.url}
    (desk.folder / ".env").write_text(f"ANTHROPIC_BASE_URL={desk.api.url}\nAGENT_MODEL=x")
    if name in ("tests", "bugfix"):
        desk.run("demo", name, *agent, fails=f"full-agent demo {name} --agent docs/steps/")
        return
    if agent and name in ("subagent", "compact", "shout"):
        desk.run("demo", name, *agent, fails="Only the full agent can play this")
        return
    ran = desk.run("demo", name, *agent)
    assert ("SmolLM3-3B" if name == "real" else "scripted") in ran
    assert ("$0" in ran) == (name == "real" and not agent)
    assert "drawer" not in ran
    assert not desk.api.requests
    assert not contents(desk.workspace)
    folder = Path(re.search("The files are in (.*)", ran.output)[1])
    if name in ("fizzbuzz", "cut-off"):
        expected = COMMENTED if name == "fizzbuzz" else FIZZBUZZ
        assert (folder / "fizzbuzz.py").read_text() == expected


def test_the_real_model_claims_an_edit_that_it_never_made(desk):
    ran = desk.run("demo", "real", "--workspace", "out")
    assert "comments have been added" in ran
    assert "╭─ fizzbuzz.py" in ran
    assert "#" not in (desk.folder / "out/fizzbuzz.py").read_text()
    assert "differed" not in ran


def test_the_real_models_tokens_are_priced_as_the_default_models(desk):
    cost = 336 * 2 / 1e6 + 110 * 10 / 1e6
    assert f"on {DEFAULT_MODEL} these tokens would be ${cost:.4f}" in desk.run("demo", "real")


FORGETFUL = """
from anthropic import Anthropic
while True:
    messages = [{"role": "user", "content": input("> ")}]
    for _ in range(2):
        reply = Anthropic().messages.create(
            model="m", max_tokens=999, messages=messages, tools=TOOLS
        )
        print(*(block.text for block in reply.content if block.type == "text"))
        if reply.stop_reason != "tool_use":
            break
""".replace("TOOLS", '[{"name": "list_files", "input_schema": {"type": "object"}}]')


def test_an_agent_that_sends_no_history_is_not_told_the_name(desk):
    (desk.folder / "mine.py").write_text(FORGETFUL)
    assert "You haven't told me" in desk.run("demo", "memory", "--agent", "mine.py")


def test_an_agent_that_sends_no_result_is_not_told_what_it_held(desk):
    (desk.folder / "mine.py").write_text(FORGETFUL)
    ran = desk.run("demo", "look", "--agent", "mine.py", fails="a tool_result for each call")
    assert "notes.txt" not in ran


def test_a_scene_stops_when_a_tool_surprises_it(desk):
    source = (ROOT / "minimal_agent.py").read_text().replace("return UNSENT[file]", 'return "Oops"')
    (desk.folder / "mine.py").write_text(source)
    ran = desk.run("demo", "--agent", "mine.py", fails="but the tool sent 'Oops'")
    assert "I added two comments" not in ran


def test_a_demo_needs_an_empty_workspace(desk):
    desk.put("mine", "")
    desk.run("demo", "--workspace", "workspace", fails="not empty")


@posix
def test_denying_a_call_ends_a_scene_calmly(desk):
    terminal = desk.terminal("demo", "--step", "--workspace", "out")
    terminal.sees("the loop: request")
    for key, beat in zip("  n", ["reply", "tool call", "tool result"], strict=True):
        terminal.press(key, then=f"the loop: {beat}")
    terminal.press("c", then="You denied that call")
    assert terminal.status() == 0
    assert not contents(desk.folder / "out")


@pytest.fixture
def recorded(desk):
    """A chat on existing files, with a failure, an error and an undo in it."""
    desk.put("src/a.py", "old\r\n".encode("utf-8-sig"))
    desk.put("untouched", "private")
    desk.put("locked", "x").chmod(0o444)
    look = scripted(THINKING, call("list_files"), call("read_file", path="src/a.py"))
    writes = [call("write_file", path=path, content="new\n") for path in ("src/a.py", "locked")]
    undone = scripted(call("write_file", path="undone", content="x"))
    script = [counted(look), scripted(*writes), failure(400, "no"), undone, say(), say("Last.")]
    typed = f"one {KEY} {desk.workspace}\ntwo\n/undo\nthree\n" + "/save --all saved.jsonl\n" * 2
    ran = desk.run(
        "--record", "talk.jsonl", script=script, typed=typed, fails="Choose another name"
    )
    assert "holds text from: src/a.py, undone." in ran
    return desk.folder / "talk.jsonl"


def test_a_recording_is_clean_and_replays(desk, recorded):
    saved = recorded.read_text()
    assert saved == (desk.folder / "saved.jsonl").read_text()
    assert KEY not in saved
    assert str(desk.scratch) not in saved
    assert "private" not in saved
    desk.run("--record", recorded, fails="Choose another name")
    assert recorded.read_text() == saved
    sent = len(desk.api.requests)
    ran = desk.run("demo", recorded, "--workspace", "again")
    assert "(replay)" in ran
    assert "1,000 in (900 cached)" in ran
    assert "Last." in ran
    assert "differed" not in ran
    assert len(desk.api.requests) == sent
    assert contents(desk.folder / "again") == {"src/a.py": "new\r\n".encode("utf-8-sig")}


def test_resume_has_the_same_history_without_thinking(desk, recorded):
    before = desk.api.messages
    before[1]["content"].remove(THINKING)
    desk.run("--resume", recorded, "--model", "other", "--record", "more.jsonl", "-p", "four")
    assert desk.api.messages[1:-2] == before[1:]
    assert desk.api.requests[-1]["model"] == "other"
    assert "four" in desk.run("demo", "more.jsonl")


@posix
def test_a_recording_is_written_as_the_chat_happens(desk):
    script = [scripted(call("write_file", path="a", content="x")), STALL]
    desk.run(
        "--record",
        "r",
        script=script,
        meanwhile=lambda p: desk.api.stalling.wait(PATIENCE) and p.kill(),
        fails="request 2",
    )
    with (desk.folder / "r").open("a") as file:
        file.write('{"type": "rep')
    assert "stopped here" in desk.run("demo", "r", "--workspace", "again")
    assert contents(desk.folder / "again") == {"a": b"x"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 99', "Upgrade"),
        ("glassloop-recording", "other", "not a Glassloop recording"),
        ('"content": [', '"content": [7, ', "damaged at line 3"),
        ('"call",', '"call"', "damaged at line 4"),
        ('"file", "path": "', '"file", "path": "../', "outside the workspace"),
        ('"file", "path": "', '"file", "path": ".git/', "off limits"),
    ],
)
def test_a_bad_recording_gets_a_clear_message(desk, old, new, message):
    (desk.folder / "r").write_text(SAMPLE.read_text().replace(old, new))
    desk.run("demo", "r", "--workspace", "again", fails=message)
    assert list(contents(desk.folder)) == ["r"]


def test_a_strangers_recording_stays_in_its_folder(desk):
    header = SAMPLE.read_text().split("\n")[0]
    escape = call("write_file", path="../escaped", content="x")
    message = {"model": "m", "usage": {}} | scripted(escape).message
    lines = [
        {"type": "prompt", "text": "/save escaped"},
        {"type": "prompt", "text": "go"},
        {"type": "reply", "message": message, "first_token": 0, "seconds": 0},
        {"type": "result", "id": escape["id"], "content": "Wrote it.", "is_error": False},
    ]
    (desk.folder / "r").write_text("\n".join([header, *map(json.dumps, lines)]))
    desk.run("demo", "r", "--workspace", "again", fails="outside the workspace")
    assert list(contents(desk.folder)) == ["r"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_version_1_still_opens(desk, encoding):
    (desk.folder / "r").write_text(SAMPLE.read_text(), encoding, newline="\r\n")
    ran = desk.run("demo", "r", "--workspace", "again")
    assert "differed" not in ran
    assert contents(desk.folder / "again") == {"notes.txt": b"Buy milk.\r\n", "hello.txt": b"hi"}
    desk.run("--resume", "r", "-p", "next")
    assert [result["content"] for result in desk.api.results] == ["Wrote hello.txt."]


def test_version_1_replays_by_the_rules_that_it_was_recorded_under(desk):
    ran = desk.run("demo", OLD_RULES, "--workspace", "again")
    assert "differed" not in ran
    assert contents(desk.folder / "again") == {
        "mixed.csv": b"one\r\n2\r\n",
        "unread.txt": b"replaced\n",
        "new.txt": b"a\nb\n",
    }


def test_version_1_keeps_its_rules_when_it_is_resumed_and_saved_again(desk):
    desk.run("--resume", OLD_RULES, "--record", "more")
    assert desk.api.results[-1]["content"] == "Not run."
    desk.run("demo", "more", "--workspace", "again")
    assert contents(desk.folder / "again")["mixed.csv"] == b"one\r\n2\r\n"


@posix
@pytest.mark.parametrize("own", [False, True])
def test_a_volunteer_plays_claude(desk, own):
    del desk.env["ANTHROPIC_API_KEY"]
    shutil.copy(ROOT / "minimal_agent.py", desk.folder / "mine.py")
    agent = ["--agent", "mine.py"] if own else []
    terminal = desk.terminal("be-claude", "--workspace", "out", *agent)
    terminal.enter("Greet me", then="You are Claude")
    terminal.at("claude>")
    terminal.press("wr", then="claude> wr write_file")
    terminal.press("\t", then="claude> write_file")
    terminal.press("\r")
    terminal.enter("hi.txt", prompt="path:")
    terminal.sees("content (")
    terminal.press("a\rb\r.\r", then="tool_result: Wrote hi.txt.")
    terminal.enter("There you are.", prompt="claude>")
    terminal.enter("exit")
    assert terminal.status() == 0
    assert contents(desk.folder / "out") == {"hi.txt": b"a\nb\n"}


@posix
def test_a_volunteer_records_words_and_calls_in_one_reply_and_the_typing_is_not_replayed(desk):
    desk.put("a.txt", "quiet")
    tools = ["--tools", ROOT / "docs/my_tools.py"]
    terminal = desk.terminal("be-claude", *tools, "--workspace", "workspace", "--record", "r")
    terminal.enter("Louder", then="shout(path)")
    terminal.enter("Here goes. +", prompt="claude>")
    terminal.enter("shout", prompt="claude+")
    terminal.enter("a.txt", prompt="path:")
    terminal.enter("There.", prompt="claude>")
    terminal.enter("exit")
    assert terminal.status() == 0
    file = desk.folder / "r"
    file.write_text(re.sub(r'"seconds": [\d.]+', '"seconds": 60', file.read_text()))
    reply = as_scene(file).turns[0].exchanges[0].reply
    assert [block["type"] for block in reply.message["content"]] == ["thinking", "text", "tool_use"]
    assert reply.seconds < 3


@pytest.mark.parametrize("sample", sorted(SAMPLE.parent.iterdir()), ids=lambda file: file.name)
def test_every_sample_replays_resumes_and_exports_whole(desk, sample):
    lines = [json.loads(line) for line in sample.read_text().splitlines()]
    results = [line for line in lines if line.get("type") == "result"]
    ran = desk.run("demo", sample)
    assert "differed" not in ran
    assert ran.output.count("\n< ") == len(results)
    assert desk.run("--resume", sample).status == 0
    assert results[-1]["content"] in [result["content"] for result in desk.api.results]
    desk.run("export", sample, "-o", "talk.html")
    assert (desk.folder / "talk.html").read_bytes().count(b"<p>tool result") == len(results)


@posix
def test_the_preflight_passes_or_names_the_fix(desk):
    assert desk.terminal("check", "--offline").status() == 0
    assert not desk.api.requests
    good = desk.terminal("check", script=[scripted(call("ping"))])
    assert good.status() == 0
    assert "round trip took" in good.text
    bad = desk.terminal("check", columns=50)
    assert bad.status() == 1
    assert bad.sees("did not use the tool")
    assert bad.sees("shrink the font")
    del desk.env["ANTHROPIC_API_KEY"]
    desk.run("check", "--offline", fails="ANTHROPIC_API_KEY")
