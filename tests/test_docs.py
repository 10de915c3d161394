"""The docs' commands run, and their links lead somewhere."""

import re
import shlex

import pytest
from desk import ROOT, posix, say

from full_agent.stage.api.stand_in import scripted, tool_use

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def commands(page):
    text = page.read_text()
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", re.sub(r"(?ms)^````.*?^````", "", text))
    tables = re.findall(
        r"(?m)^\|.*?\| `(full-agent (?:demo|be-claude)(?:(?!FILE|NAME)[^`])*)`", text
    )
    return list(dict.fromkeys([*"".join(blocks).splitlines(), *tables]))


@posix
@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=lambda page: page.name)
def test_each_offline_command_runs(desk, page):
    del desk.env["ANTHROPIC_API_KEY"]
    for name in ("minimal_agent.py", "docs", "tests"):
        (desk.folder / name).symlink_to(ROOT / name)
    for command in commands(page):
        program, *arguments = shlex.split(command)
        assert program == "full-agent"
        if "--step" in arguments:
            terminal = desk.terminal(*arguments)
            terminal.sees("the loop: request")
            terminal.press("q", then="Stopped.")
        elif arguments == ["talk"]:
            desk.terminal(*arguments).sees("q: quit")
        elif "be-claude" in arguments:
            terminal = desk.terminal(*arguments)
            terminal.at("you>")
            terminal.press("\x04", then="The files are in")
        elif "grade" in arguments:
            desk.run(*arguments, fails="FAIL")
        else:
            assert desk.run(*arguments).status == 0, command
    assert not desk.api.requests


def test_the_library_example_runs(desk):
    desk.module = "docs.own_tool"
    desk.put("notes.txt", "one two three")
    ran = desk.run(script=[scripted(tool_use("count_words", path="notes.txt")), say("Three.")])
    assert desk.api.results[0]["content"] == "3"
    assert "Three." in ran


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_no_snippet_is_empty(page):
    assert "]]] -->\n<!-- [[[end]]]" not in page.read_text()
    links = re.findall(
        r"\]\((?!https?:)([^)#\s]+)", re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    )
    targets = [ROOT / link[1:] if link[0] == "/" else page.parent / link for link in links]
    assert [target for target in targets if not target.exists()] == []
