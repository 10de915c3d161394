"""Keys stay off the screen and out of recordings, and files of secrets stay behind the wall."""

import pytest
from desk import KEY, read, say

from full_agent.stage import copies
from full_agent.stage.api.stand_in import tool_use as call

PRIVATE = [".env~", ".envrc", ".env_backup", "prod.env", "PROD.ENV.bak", ".env2", ".envs/a"]
PUBLIC = [".environment", ".env.example", ".env.sample", ".env.template", "env.py", ".gitignore"]


def test_the_wall_knows_files_of_secrets_by_their_usual_names(both):
    for name in PRIVATE + PUBLIC:
        both.put(name, "text")
    results = both.tools(*(call("read_file", path=name) for name in PRIVATE + PUBLIC))
    readable = zip(PRIVATE + PUBLIC, results, strict=True)
    assert [name for name, result in readable if not result["is_error"]] == PUBLIC


def test_a_lessons_copy_follows_the_same_rule(desk):
    for name in PRIVATE + PUBLIC:
        desk.put(name, "text")
    assert sorted(copies.files(desk.workspace)) == sorted(PUBLIC)


def test_a_word_that_only_holds_the_start_of_a_key_stays(both):
    assert "flask-ant-design" in both.run(script=[say("Use flask-ant-design.")])


def test_a_key_of_any_shape_is_hidden(both):
    both.env["ANTHROPIC_API_KEY"] = key = "gateway-0123456789"
    assert "It is [key]." in both.run(script=[say(f"It is {key}.")])


@pytest.mark.parametrize("before", ["\n", "\t", "é", "KEY_", '"'])
def test_a_recording_hides_any_key_and_keeps_other_words(desk, before):
    desk.put("a.txt", f"flask-ant-design {before}sk-ant-other x{KEY} xsk-ant-api03-abc")
    desk.run("--record", "r", script=[read()])
    saved = (desk.folder / "r").read_text()
    assert saved.count("sk-ant-") == saved.count("flask-ant-design") == 3


@pytest.mark.parametrize("end", ["...", "api03-...", "api", "xxxx", "your-key-here"])
def test_a_placeholder_for_a_key_stays(desk, end):
    assert f"KEY=sk-ant-{end} " in desk.run(script=[say(f"Set KEY=sk-ant-{end} first.")])


@pytest.mark.parametrize("end", ["api03-xxQ7", "api03-...Q7", "your-Q7", "api03-Q7..."])
def test_any_part_of_a_secret_makes_it_no_placeholder(desk, end):
    assert "KEY=[key] " in desk.run(script=[say(f"Set KEY=sk-ant-{end} first.")])
