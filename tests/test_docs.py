"""The docs' commands run, and the exercises can be done."""

import re
import runpy
import shlex
import shutil

import pytest
from desk import ROOT, posix, say

from full_agent.stage.api.stand_in import scripted, tool_use

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
solve = runpy.run_path(ROOT / "docs/exercises/solutions.py")["solve"]


def commands(page):
    text = page.read_text()
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", re.sub(r"(?ms)^````.*?^````", "", text))
    tables = re.findall(r"(?m)^\|.*?\| `(full-agent (?:demo|be-claude)(?:(?!FILE)[^`])*)`", text)
    return list(dict.fromkeys([*"".join(blocks).splitlines(), *tables]))


@posix
@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=lambda page: page.name)
def test_each_offline_command_runs(desk, page):
    del desk.env["ANTHROPIC_API_KEY"]
    for name in ("minimal_agent.py", "docs", "tests"):
        (desk.folder / name).symlink_to(ROOT / name)
    for command in commands(page):
        program, *arguments = shlex.split(command)
        desk.module = "full_agent"
        if program == "cp":
            shutil.copy(*(desk.folder / name for name in arguments))
        elif program == "python":
            desk.module = "docs.exercises.check"
            assert arguments[0] == "docs/exercises/check.py"
            desk.run(*arguments[1:], fails="FAIL")
        elif "--step" in arguments:
            terminal = desk.terminal(*arguments)
            terminal.sees("the loop: request")
            terminal.press("q", then="Stopped.")
        elif "be-claude" in arguments:
            terminal = desk.terminal(*arguments)
            terminal.at("you>")
            terminal.press("\x04", then="The files are in")
        elif "grade" in arguments:
            desk.run(*arguments, fails="FAIL")
        else:
            assert program == "full-agent"
            assert desk.run(*arguments).status == 0, command
    assert not desk.api.requests


@pytest.mark.parametrize("number", range(1, 6))
def test_each_solution_passes_its_check(desk, number):
    desk.module = "docs.exercises.check"
    source, mine = (ROOT / "minimal_agent.py").read_text(), desk.folder / "mine.py"
    for text, fails in ((source, "FAIL"), (solve(number, source), None)):
        mine.write_text(text)
        desk.run(number, mine, "../workspace-old/secret.txt", fails=fails)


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
