"""The handout, in a real browser. The replies are scripted."""

import json
import os
import runpy
from pathlib import Path

import pytest
from desk import KEY, STALL, counted, failure, need, posix, read, say, write

from full_agent.console.step.steps import loop_source
from full_agent.stage.api.stand_in import scripted, text
from full_agent.stage.api.stand_in import tool_use as call
from full_agent.stage.scenes import CALCULATOR, DIVIDE, SCENES

LAPTOP, PHONE = {"width": 1366, "height": 680}, {"width": 320, "height": 568}
ZOOMED = {"width": 640, "height": 360}  # A small laptop at 200%.
SAMPLES = Path(__file__).parent / "samples"


def export(desk, name):
    desk.run("export", name, "-o", "talk.html")
    return (desk.folder / "talk.html").as_uri()


def record(desk, *script, typed="first\n", meanwhile=None, fails=None):
    desk.run(
        "--record",
        "r",
        "--max-steps",
        300,
        script=script,
        typed=typed,
        meanwhile=meanwhile,
        fails=fails,
    )
    return export(desk, "r")


def go(page, url, place=""):
    page.goto("about:blank")
    page.goto(f"{url}#{place}")


def last_step(page, url):
    go(page, url)
    go(page, url, page.locator("#steps > li").last.get_attribute("id"))


def press(page, key):
    """The place in the address afterwards, once the page has drawn it."""
    page.keyboard.press(key)
    page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
    return page.url.partition("#")[2]


@pytest.fixture
def calculator(desk, page):
    page.set_viewport_size(LAPTOP)
    return export(desk, "calculator")


@pytest.mark.parametrize("name", SCENES)
def test_every_step_of_every_scene_draws_the_whole_loop(desk, page, name):
    errors, fetched = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(export(desk, name))
    while press(page, "ArrowRight") != "end":
        assert page.locator("#left li").all_text_contents() == loop_source().splitlines()
    assert not errors
    assert len(fetched) == 1
    assert "drawer" not in page.content()  # The secret that lies behind the wall in "escape".


@pytest.mark.parametrize(
    ("name", "words"),
    [("hello", "replies are scripted"), (SAMPLES / "recording-v1.jsonl", "replies are recorded")],
)
def test_it_opens_by_saying_what_it_is(desk, page, name, words):
    page.goto(export(desk, name))
    assert "An agent is a loop" in page.inner_text("main")
    assert words in page.inner_text("main")


@pytest.mark.parametrize(
    ("step", "line", "actor"),
    [
        (1, "prompt", "You"),
        (2, "ask(client", "Our code"),
        (3, '"content": reply', "Claude"),
        (4, "run_tool(call)", "Our code"),
        (5, "run_tool(call)", "Files"),
        (6, '"content": results', "Our code"),
        (26, "return", "Our code"),
    ],
)
def test_a_step_marks_its_line_and_its_actor(calculator, page, step, line, actor):
    go(page, calculator, f"step-{step}")
    assert line in page.inner_text("#left [aria-current]")
    assert page.text_content("#actors g.on") == actor


def test_new_is_set_apart_from_resent(calculator, page):
    go(page, calculator, "step-12")
    resent = page.locator("#talk .resent .message > summary b").all_inner_texts()
    new = page.locator("#talk .new .message > summary b").all_inner_texts()
    assert resent == ["#1 user", "#2 assistant", "#3 user"]
    assert new == ["#4 assistant", "#5 user"]


def test_the_json_is_what_went_over_the_wire(desk, page):
    desk.put("a.txt", "one\ntwo\n")
    last_step(page, record(desk, read(), write(), read(), say()))
    page.click("#talk .fold > summary")
    page.locator("#talk .fold .message").first.wait_for()
    shown = [json.loads(part) for part in page.locator("#talk .json pre").all_text_contents()]
    model, system, tools, *messages, _ = shown
    assert model | system | tools | {"messages": messages} == desk.api.requests[-1]


def test_a_call_and_its_result_lead_to_each_other_though_ids_repeat(desk, page):
    calls = [call("read_file", path=desk.put(n, f"in {n}").name) | {"id": "call_0"} for n in "ab"]
    go(page, record(desk, *map(scripted, calls)), "step-8")
    page.click("#talk .new a:text('its result')")
    assert "in b" in page.inner_text("#talk .marked")
    page.click("#talk .marked a:text('its call')")
    assert page.inner_text("#talk .marked:has(dd) dd") == "b"


def test_a_file_is_as_it_was_at_that_step(calculator, page):
    go(page, calculator, "step-19")
    assert page.text_content("#files .whole") == CALCULATOR
    go(page, calculator, "step-20")
    assert page.text_content("#files .whole") == CALCULATOR + DIVIDE
    added = page.locator("#files ins").all_text_contents()
    assert added == [f"+{line}" for line in DIVIDE.splitlines()]


def test_a_long_file_copies_as_code_that_runs(desk, page):
    lines = [f'\tnames.append("<名前 {number}> & {"x" * 100}")' for number in range(60)]
    program = "\n".join(["", "names = []", "\f", "if True:", *lines, ""])
    go(page, record(desk, write("p.py", program)), "step-5")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.click("#files .copy")
    page.wait_for_selector("#files .copy:text('Copied')")
    copied = desk.put("copied.py", page.evaluate("navigator.clipboard.readText()"))
    assert copied.read_text() == program
    assert len(runpy.run_path(copied)["names"]) == 60


def test_tokens_are_charted_only_where_they_were_counted(desk, page):
    go(page, export(desk, "look"), "end")
    assert page.locator(".tokens").count() == 0
    (desk.folder / "talk.html").unlink()
    go(page, record(desk, counted(read(), 500, 0), counted(say(), 250, 750)), "end")
    bars = page.locator("#tokens td span").evaluate_all("bars => bars.map(bar => bar.style.width)")
    assert bars == ["0%", "50%", "75%", "25%"]


def test_the_address_holds_the_step(calculator, page):
    page.goto(calculator)
    places = [press(page, key) for key in ("Space", "Enter", "ArrowRight", "PageDown", "PageUp")]
    assert places == ["step-1", "step-2", "step-3", "step-4", "step-3"]
    page.reload()
    assert page.inner_text("#contents") == "Step 3 of 26"
    page.click("#contents summary")
    page.click("#contents a:has-text('12.')")
    page.wait_for_selector("#title:has-text('Step 12')")


def test_the_browsers_back_button_takes_back_a_link_and_then_leaves(calculator, page):
    go(page, calculator, "step-3")
    for key in ("PageDown", "PageDown", "PageUp"):
        press(page, key)
    page.click("#view")
    page.wait_for_selector("#steps")
    page.go_back()
    page.wait_for_selector("#title:has-text('Step 4')")
    page.go_back()
    assert page.url == "about:blank"


def test_the_transcript_keeps_its_reader_and_leads_back_to_the_step(calculator, page):
    go(page, calculator, "step-3")
    page.click("#view")
    page.locator("#steps a:text('its result')").last.click()
    assert press(page, "ArrowRight").startswith("result")
    assert page.is_visible("#steps")
    page.click("#view")
    page.wait_for_selector("#title:has-text('Step 3')")


@pytest.mark.parametrize("key", ["Enter", "Space"])
def test_a_key_presses_the_focused_button(calculator, page, key):
    go(page, calculator, "step-3")
    page.focus("#back")
    assert press(page, key) == "step-2"


def test_space_scrolls_before_it_steps(calculator, page):
    page.set_viewport_size(PHONE)
    go(page, calculator, "step-15")
    assert press(page, "Space") == "step-15"
    page.wait_for_timeout(500)
    assert page.evaluate("scrollY") > 0
    page.evaluate("scrollTo(0, 10 ** 6)")
    assert press(page, "Space") == "step-16"


@pytest.mark.parametrize(
    ("command", "words"), [("/undo", "is taken back"), ("/clear", "The list is empty")]
)
def test_a_closing_command_is_shown(desk, page, command, words):
    last_step(page, record(desk, write(), typed=f"first\n{command}\n"))
    assert words in page.inner_text("#now")
    assert page.locator("#talk .message").count() == 0
    assert ("removed" in page.inner_text("#files")) == (command == "/undo")


def test_a_turn_that_failed_is_shown(desk, page):
    last_step(page, record(desk, say(), failure(400, "no"), typed="first\nsecond\n", fails="400"))
    assert "cut short" in page.inner_text("#now")
    assert "That prompt was dropped" in page.inner_text("#now")


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (failure(400, "No credit."), "No credit."),
        (scripted(stop_reason="refusal"), "Claude refused"),
    ],
)
def test_a_request_that_was_refused_has_its_step_and_its_reason(desk, page, answer, reason):
    go(page, record(desk, answer, say(), typed="first\nsecond\n", fails=reason), "transcript")
    assert "request" in page.inner_text("#step-2")
    assert reason in page.inner_text("#steps")


@pytest.mark.parametrize("recorded", [False, True])
def test_a_sub_agent_has_its_own_prompt_tools_history_and_place(desk, page, recorded):
    desk.run("demo", "subagent", "--record", "r")
    go(page, export(desk, "r" if recorded else "subagent"))
    requests = page.locator("#steps > li", has_text="sub-agent's request")
    go(page, page.url.partition("#")[0], requests.last.get_attribute("id"))
    talk = page.text_content("#talk")
    assert "You look through a workspace" in talk
    assert "2 tools" in talk
    assert "When did the backup fail?" not in talk
    assert page.locator("#talk .message").count() == 5
    assert page.text_content("#actors g.on") == "2nd loop"


def test_the_request_for_a_summary_is_no_part_of_the_chat(desk, page):
    go(page, url := export(desk, "compact"), "transcript")
    asking = page.locator("#steps > li", has_text="Summarise this chat")
    go(page, url, asking.get_attribute("id"))
    assert "every time" not in page.inner_text("#talk")
    assert page.text_content("#actors g.on") == "2nd loop"
    assert "whole history" not in page.text_content("#end")


def test_space_reaches_the_end_of_a_tall_step(desk, page):
    page.set_viewport_size({"width": 1280, "height": 800})
    go(page, export(desk, "compact"), "step-7")
    seen = "e => e.getBoundingClientRect().bottom <= innerHeight"
    assert not page.locator("#talk .marked").evaluate(seen)
    reached = False
    while press(page, "Space") == "step-7":
        reached = page.locator("#talk .marked").evaluate(seen)
    assert reached


def test_a_clicker_passes_a_result_of_300_lines_in_one_press(desk, page):
    page.set_viewport_size(LAPTOP)
    go(page, export(desk, "compact"), "step-7")
    assert [press(page, key) for key in ("PageDown", "PageUp", "PageUp")] == [
        f"step-{number}" for number in (8, 7, 6)
    ]


def test_in_a_low_window_the_marked_line_is_in_sight(calculator, page):
    page.set_viewport_size({"width": 1093, "height": 550})
    go(page, calculator, "step-16")  # The turn ends, on the last line of the loop.
    line, pane = (page.locator(s).bounding_box() for s in ("#left [aria-current]", "#left"))
    assert line["y"] + line["height"] <= pane["y"] + pane["height"] + 1


def test_the_transcript_opens_at_the_present_step(calculator, page):
    go(page, calculator, "step-20")
    page.click("#view")
    page.wait_for_selector("#steps")
    assert 0 <= page.locator("#step-20").bounding_box()["y"] < 100


def test_the_list_of_steps_works_by_keyboard(calculator, page):
    go(page, calculator, "step-3")
    page.focus("#contents summary")
    assert [press(page, key) for key in ("Enter", "ArrowDown", "ArrowDown", "Enter")][
        -1
    ] == "step-5"


def test_no_fast_key_press_is_lost(calculator, page):
    page.goto(calculator)
    key = "new KeyboardEvent('keydown', {key: 'ArrowRight', bubbles: true})"
    page.evaluate(f"for (let n = 0; n < 5; n++) document.body.dispatchEvent({key})")
    assert page.url.endswith("step-5")


def test_a_card_that_was_closed_prints_whole(calculator, page):
    go(page, calculator, "transcript")
    page.click("#m1 > summary")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.is_visible("#m1 > p")


def test_a_compact_that_failed_is_not_shown_as_done(desk, page):
    last_step(page, record(desk, say(), failure(400, "no"), typed="first\n/compact\n", fails="400"))
    assert "No summary replaces the history" in page.inner_text("#now")


@posix
def test_a_turn_that_the_user_stopped_is_shown(desk, page):
    last_step(page, record(desk, write(), STALL, meanwhile=desk.ctrl_c, fails="Stopped."))
    assert "You stopped the turn" in page.inner_text("#now")
    assert "our code wrote this in your name:\n\nI stopped that turn" in page.inner_text("#talk")


@pytest.mark.parametrize(
    ("name", "reason"),
    [("empty", "holds no chat"), ("unanswered", "holds no reply"), ("fix", "A lesson runs code")],
)
def test_what_has_no_story_is_refused(desk, name, reason):
    desk.run("--record", "empty", typed="")
    desk.run(
        "--record",
        "unanswered",
        script=[failure(400, "no")],
        typed="/clear\nfirst\n",
        fails="answered 400",
    )
    desk.run("export", name, "-o", "talk.html", fails=reason)
    assert not (desk.folder / "talk.html").exists()


def test_an_export_overwrites_nothing(desk):
    (desk.folder / "talk.html").write_text("mine")
    desk.run("export", "hello", "-o", "talk.html", fails="Choose another name")
    assert (desk.folder / "talk.html").read_text() == "mine"


@posix
def test_markup_stays_text(desk, page):
    name = "\"'><img src=x onerror=alert(1)>.html"
    attack = f"</pre></script><script>alert(1)</script>{name} {{{{ 7 * 7 }}}} ![a](b) [c](d)"
    odd = call(name, **{name: attack}) | {"id": name}
    script = [write(name, attack), scripted(text(attack), odd), write(name, attack * 2)]
    desk.run("--record", name, "--system", attack, "-p", attack, script=script)
    recording = desk.folder / name
    recording.write_text(recording.read_text().replace("Done.", KEY))
    go(page, export(desk, name), "transcript")
    assert page.locator("img, [onerror], a:not([href^='#'])").count() == 0
    assert page.locator("script").count() == 1
    assert page.inner_text("#m1 p") == attack
    assert page.inner_text("#steps .message.assistant > p") == attack
    assert page.locator(".file b").all_inner_texts() == [name, name]
    assert KEY not in page.content()


def test_without_a_script_and_in_print_it_is_the_whole_transcript(calculator, page):
    plain = page.context.browser.new_context(java_script_enabled=False).new_page()
    plain.goto(calculator)
    go(page, calculator, "step-2")
    page.emulate_media(media="print")
    for view in (plain, page):
        assert view.locator("h3:visible").count() == 26
        assert view.locator("button:visible").count() == 0
        assert "def divide" in view.inner_text("main")
        assert "The end" in view.inner_text("main")


@pytest.fixture
def busy(desk):
    """Each kind of thing that a page can hold."""
    desk.put("a.py", "# 古い\nx = 1\n" + "y" * 300)
    words = "# Title\n\n| a | b |\n| - | - |\n| 1 | 2 |\n\n```py\nprint(1)\n```\n\n" + "z" * 200
    script = [read("a.py"), read("missing"), write("a.py", "x = '新'\n"), say(words)]
    return record(desk, *map(counted, script))


PLACES = ["start", "step-10", "step-15", "step-18", "end", "transcript"]


@pytest.mark.parametrize("size", [LAPTOP, PHONE, ZOOMED])
def test_it_fits_the_window_and_a_finger(busy, page, size):
    page.set_viewport_size(size)
    for place in PLACES:
        go(page, busy, place)
        targets = page.locator("a:visible, button:visible, summary:visible")
        sides = targets.evaluate_all("all => all.flatMap(e => [e.offsetWidth, e.offsetHeight])")
        assert min(sides) >= 44
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]


@pytest.mark.parametrize(("size", "scheme"), [(LAPTOP, "light"), (PHONE, "dark")])
def test_axe_finds_nothing(busy, page, size, scheme):
    axe = Path(need(os.getenv("GLASSLOOP_AXE"), "GLASSLOOP_AXE, the path of axe-core's axe.min.js"))
    page.set_viewport_size(size)
    page.emulate_media(color_scheme=scheme)
    for place in PLACES:
        go(page, busy, place)
        page.evaluate(axe.read_text())
        found = page.evaluate("axe.run()")["violations"]
        assert [(fault["id"], fault["nodes"][0]["html"]) for fault in found] == []


@pytest.mark.parametrize("content", ["", "if x:\n    print('a', \"<b>\")  # c\n" * 30])
def test_the_page_grows_only_as_the_recording_does(desk, content):
    record(desk, *(write(f"{number}.py", content) for number in range(200)))
    page, recording = ((desk.folder / name).stat().st_size for name in ("talk.html", "r"))
    assert page <= 8 * recording + 150_000
