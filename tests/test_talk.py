"""A talk can be given with a clicker, and a stranger's deck runs nothing."""

import os
import re
import signal
lazy import termios

import pytest
from desk import ROOT, STALL, failure, posix, say, write

from full_agent.stage.talk import OUR_DECK
from full_agent.stage.talk.deck import MAX_BYTES, read_deck

LEFT = "\x1b[D"
ENTER_SCREEN, LEAVE_SCREEN = b"\x1b[?1049h", b"\x1b[?1049l"


def block(*lines):
    return "```sh\n" + "\n".join(lines) + "\n```"


def deck(desk, *slides):
    (desk.folder / "deck.md").write_text("\n---\n".join(slides))
    return "deck.md"


def talk(desk, *slides, flags=(), script=()):
    terminal = desk.terminal("talk", deck(desk, *slides), *flags, script=script)
    terminal.sees("q: quit")
    return terminal


def turn(terminal, key=" "):
    """Press a key, and return the next whole screen. A screen that stays fails the test."""
    before = terminal.text
    terminal.press(key)
    return terminal.until(lambda: terminal.text != before and is_drawn(terminal.screen))


def is_drawn(screen):
    return screen.cursor.y == screen.lines - 1 and re.search("Space|The end", screen.display[-1])


def notes(desk, file):
    return desk.run("talk", file, "--notes").output.partition("\n")[2]


@posix
def test_space_gives_our_whole_talk_and_left_takes_it_back(desk):
    del desk.env["ANTHROPIC_API_KEY"]
    terminal = desk.terminal("talk")
    screens = [terminal.sees("q: quit")]
    while "The end" not in screens[-1]:
        screens.append(turn(terminal))
    whole = " ".join(" ".join(screens).split())
    assert "the rest of this page" not in whole
    assert "The scene failed" not in whole
    tokens = [*slide.tokens for slide in read_deck(OUR_DECK)]
    texts = [*(token.children or [token]) for token in tokens]
    assert [text.content for text in texts if " ".join(text.content.split()) not in whole] == []
    assert "Minute" not in whole  # That is in the notes.
    assert "The user denied this call" in whole
    assert "Put back notes.txt" in whole
    assert [turn(terminal, LEFT) for _ in screens[1:]][-1] == screens[0]
    assert terminal.bytes.count(ENTER_SCREEN) == 1
    terminal.press("q")
    assert terminal.status() == 0
    assert not desk.api.requests
    assert not list(desk.scratch.glob("glassloop-*"))


def test_our_slides_show_the_code_as_it_is():
    code = [t.content for s in read_deck(OUR_DECK) for t in s.tokens if t.info.startswith("python")]
    loop, tool = code
    assert loop.startswith("def run(")
    assert loop in (ROOT / "minimal_agent.py").read_text()
    source = (ROOT / "docs/my_tools.py").read_text()
    assert [line for line in tool.splitlines() if line not in source] == []


@posix
def test_left_goes_back_out_of_a_paused_scene_and_nothing_runs_twice(desk):
    terminal = talk(desk, "One", block("full-agent demo intro --step"), "Three")
    ahead = [turn(terminal) for _ in range(4)]
    assert "n: deny" in ahead[-1]
    assert "One" in [turn(terminal, LEFT) for _ in range(4)][-1]
    assert [turn(terminal) for _ in range(4)][1:] == ahead[1:]
    (folder,) = desk.scratch.glob("glassloop-*")
    assert not list(folder.iterdir())
    turn(terminal)
    assert (folder / "fizzbuzz.py").exists()


@posix
def test_a_scene_before_the_first_slide_shown_plays_while_a_later_one_waits(desk):
    scenes = [block(f"full-agent demo {name} --quiet") for name in ("hello", "look")]
    terminal = talk(desk, *scenes, flags=["--from", "2"])
    assert "What is in the workspace?" in turn(terminal)
    screens = [turn(terminal, key) for key in [LEFT, LEFT, *" " * 6]]
    assert "An agent is a loop" in screens[3]
    assert "One file: notes.txt." in screens[-1]


@posix
def test_the_keys_of_the_step_screen_work_in_a_scene(desk):
    terminal = talk(desk, block("full-agent demo --step"))
    for _ in range(3):
        turn(terminal)
    assert '"type": "tool_use"' in terminal.press("j", then="j: back")
    turn(terminal, "j")
    assert "The user denied this call" in turn(terminal, "n")
    assert "You denied that call" in turn(terminal, "c")


@posix
@pytest.mark.parametrize("keys", ["q", "\x03", "\x03" * 50, f"{LEFT}\x03"])
@pytest.mark.parametrize("flags", ["--step", "--minimal"])
def test_a_stopped_scene_leaves_the_speaker_on_its_slide(desk, keys, flags):
    terminal = talk(desk, "First\n\n" + block(f"full-agent demo {flags}"), "Second")
    turn(terminal)
    turn(terminal)
    assert "First" in terminal.press(keys, then="The scene was stopped")
    terminal.until(lambda: "Second" in terminal.press(" "))
    assert not list(desk.scratch.glob("glassloop-*"))


@posix
def test_a_scene_that_fails_leaves_the_speaker_on_its_slide(desk):
    (desk.folder / "bad.jsonl").write_text("{}")
    terminal = talk(desk, "First\n\n" + block("full-agent demo bad.jsonl"), "Second")
    assert "First" in terminal.press(" ", then="The scene failed")
    assert "not a Glassloop recording" in " ".join(terminal.text.split())
    assert "Second" in turn(terminal)


@posix
@pytest.mark.parametrize("words", ["bad.jsonl", "tests", "subagent --minimal"])
def test_a_scene_that_is_sure_to_fail_is_named_before_the_talk(desk, words):
    (desk.folder / "bad.jsonl").touch()
    talk(desk, "First", block(f"full-agent demo {words}")).sees("slide 2 will fail")
    desk.run("talk", "deck.md", "--notes", fails="slide 2 will fail")


@posix
@pytest.mark.parametrize("key", ["q", LEFT])
def test_r_plays_a_stopped_or_paused_scene_from_its_start(desk, key):
    terminal = talk(desk, block("full-agent demo hello --quiet"))
    first = turn(terminal)
    assert "r: play again" in turn(terminal, key)
    assert turn(terminal, "r") == first
    assert "An agent is a loop" in turn(terminal)
    assert "The end" in turn(terminal)
    assert "r: play again" in [turn(terminal, LEFT) for _ in range(2)][-1]


@posix
def test_a_long_line_of_code_is_wrapped(desk):
    code = " + ".join(f"word_{number}" for number in range(20))
    assert code in " ".join(talk(desk, f"```python\n{code}\n```").text.split())


@posix
def test_a_chat_is_drawn_anew_at_each_size(desk):
    terminal = talk(desk, block("full-agent demo hello"))
    turn(terminal)
    for columns, lines in [(1, 1), (50, 12), (120, 35)]:
        terminal.resize(columns, lines)
        terminal.sees("")
    terminal.until(lambda: "q: stop" in terminal.screen.display[34])
    assert any(row.endswith("╮") for row in terminal.screen.display)


@posix
def test_space_shows_the_rest_of_a_tall_slide(desk):
    terminal = desk.terminal(
        "talk", deck(desk, "".join(f"- item {n}\n" for n in range(50)), "Next")
    )
    screens = [terminal.sees("the rest of this page"), turn(terminal), turn(terminal)]
    assert set(re.findall(r"item (\d+)", " ".join(screens))) == {str(n) for n in range(50)}
    assert turn(terminal, LEFT) == screens[1]


@posix
def test_a_deck_stays_text_and_runs_no_shell(desk):
    words = "\x1b]0;title\x07 &#x202e; [red]a[/red] <div>b</div> [c](http://d.example)"
    terminal = talk(desk, f"{words}\n\n" + block("touch ran", "full-agent check"), "Second")
    screen = terminal.sees("[red]a[/red] <div>b</div>")
    assert "touch ran" in screen
    assert "Second" in turn(terminal)
    assert b"\x1b]" not in terminal.bytes
    assert "\u202e".encode() not in terminal.bytes
    assert not (desk.folder / "ran").exists()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        *(
            (f"full-agent{rest}", "can't play")
            for rest in (
                " demo --agent a.py",
                " demo -- touch ran",
                " demo --workspace .",
                " demo --rec r",
                " demo look; touch ran",
                " demo;touch ran",
                " demo look && touch ran",
                " | sh",
                " --tools a.py",
                " -p go",
                " be-claude --listen",
                " be-claude --tools a.py",
            )
        ),
        ("$ full-agent demo --list", "can't play"),
        ("full-agent demo look\nfull-agent demo hello", "one scene"),
        ("full-agent demo fix", "runs code"),
        ("full-agent demo 'look", "No closing quotation"),
        ("full-agent demo $(touch)", "is no scene"),
        ("full-agent demo ../outside.jsonl", "no recording in the deck's folder"),
    ],
)
def test_any_other_demo_or_chat_is_refused_as_the_deck_loads(desk, command, cause):
    (desk.scratch / "outside.jsonl").touch()
    assert "slide 2" in desk.run("talk", deck(desk, "One", block(command)), "--notes", fails=cause)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        ("café au lait".encode("cp1252"), "Save it as UTF-8"),
        (b"One\n---\n<!-- Psst\n---\nThree", "slide 2: A note starts"),
        (b"<!-- Psst\n---\nTwo <!-- b -->", "slide 1: A note starts"),
        (b"```\ncode\n---\nTwo <!-- Psst -->", "A code block never ends"),
        (b"```python mine.py:run\n```", "Only minimal_agent.py"),
        (b"```python minimal_agent.py:nothing\n```", "no function nothing"),
        pytest.param(b"a" * (MAX_BYTES + 1), "Split it", id="long"),
    ],
)
def test_a_bad_deck_gets_a_clear_message(desk, data, cause):
    (desk.folder / "deck.md").write_bytes(data)
    desk.run("talk", "deck.md", "--notes", fails=cause)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("no.md", "There is no file"), ("--from 99", "lower --from"), ("", "needs a terminal")],
)
def test_a_talk_that_cannot_start_says_why(desk, arguments, cause):
    desk.run("talk", *arguments.split(), fails=cause)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_deck_reads_the_same_however_it_was_saved(desk, encoding, newline):
    (desk.folder / "my talk.md").write_text(OUR_DECK.read_text(), encoding, newline=newline)
    assert notes(desk, "my talk.md") == notes(desk, OUR_DECK)


def test_notes_and_rules_count_only_outside_code(desk):
    first = "---\nmarp: true\n---\n# One <!-- a\n\n---\nb -->\n```\n---\n<!-- code -->\n```\n`<!--`"
    assert notes(desk, deck(desk, first, "Two\n-----\n<!-- c -->", "")).split() == (
        ["1.", "One", "a", "---", "b", "2.", "Two", "c"]
    )


def test_a_block_in_a_list_ends_and_what_only_looks_like_front_matter_stays(desk):
    first = "---\nAgenda:\n" + "    item\n" * 40 + "\n- ```\n  code\n  ```"
    assert "2. Two" in notes(desk, deck(desk, first, "Two"))


LIVE = "Try it\n\n" + block("full-agent", "full-agent demo rehearsal.jsonl")


@pytest.fixture
def rehearsed(desk):
    desk.run("--record", "rehearsal.jsonl", "-p", "go", script=[say("Rehearsed.")])
    desk.api.requests.clear()
    return desk


@posix
def test_without_the_flag_a_live_slide_plays_its_recording(rehearsed):
    terminal = talk(rehearsed, LIVE)
    assert "(not live)" in terminal.text
    assert "(replay)" in turn(terminal, "\r")
    assert "Rehearsed." in turn(terminal)
    assert not rehearsed.api.requests


@posix
@pytest.mark.parametrize("slide", [LIVE, block("full-agent be-claude")])
def test_space_passes_a_slide_that_needs_typing(rehearsed, slide):
    assert "Second" in turn(talk(rehearsed, slide, "Second", flags=["--live"]))


@posix
@pytest.mark.parametrize("trouble", [STALL, failure(400, "Gone")])
def test_a_live_chat_falls_back_and_is_still_there_afterwards(rehearsed, trouble):
    script = [write(), say("Live words."), trouble, say("Again.")]
    terminal = talk(rehearsed, LIVE, flags=["--live"], script=script)
    terminal.press("\r", then="This is live")
    terminal.enter("one", then="Live words.")
    terminal.enter("two")
    terminal.until(lambda: len(rehearsed.api.requests) == 3)
    if trouble is not STALL:
        terminal.at("you>")
    terminal.press("\x03", then="r: play the recording")
    assert "(replay)" in turn(terminal, "r")
    turn(terminal, LEFT)
    terminal.press("\r", then='assistant "Live words."')
    terminal.enter("three", then="Again.")
    assert rehearsed.api.prompts == ["one", "three"]
    terminal.enter("exit", then="q: quit")
    terminal.press("q", then="The files of slide 1")
    assert terminal.status() == 0
    assert [file.name for file in rehearsed.scratch.glob("glassloop-*/*")] == ["a.txt"]


@posix
def test_a_live_talk_without_a_key_stops_before_its_first_slide(desk):
    del desk.env["ANTHROPIC_API_KEY"]
    terminal = desk.terminal("talk", "--live")
    assert terminal.status() == 1
    assert "drop --live" in terminal.text


@posix
def test_a_volunteer_plays_claude_on_a_slide(desk):
    terminal = talk(desk, "Your turn\n\n" + block("full-agent be-claude"))
    terminal.press("\r", then="hand the keyboard")
    terminal.enter("Greet me", then="You are Claude")
    terminal.enter("Hello there.", prompt="claude>", then="(volunteer)")
    assert "Your turn" in terminal.enter("exit", then="q: quit")
    assert not desk.api.requests


@posix
@pytest.mark.parametrize("ending", ["q", "SIGTERM"])
def test_the_terminal_is_usable_after_a_talk(desk, ending):
    terminal = talk(desk, block("full-agent demo --step"))
    turn(terminal)
    turn(terminal, LEFT)
    if ending == "q":
        terminal.press("q")
    else:
        os.kill(terminal.process.pid, signal.SIGTERM)
    assert terminal.status() == (0 if ending == "q" else -signal.SIGTERM)
    assert termios.tcgetattr(terminal.master)[3] & termios.ECHO
    assert not terminal.screen.cursor.hidden
    assert terminal.bytes.count(LEAVE_SCREEN) == 1
