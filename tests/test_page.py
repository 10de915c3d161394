"""The page of `fix`, in a real browser. The replies are scripted; the code really runs."""

import importlib.util
import re
import shutil
import socket
import subprocess
import time

import pytest
from desk import KEY, STALL, Http, failure, need, say, wait_for
from playwright.sync_api import expect
from test_fix import BUG, FIXED, REPAIR, TESTS, lay

from full_agent.stage.api.stand_in import scripted, text
from full_agent.stage.api.stand_in import tool_use as call


class Site:
    def __init__(self, desk, page):
        self.desk, self.page = desk, page

    def open(self, *script):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        # Within a test, code that hangs is ended only by Stop and never by its time limit.
        terminal = self.desk.terminal("web", "--port", port, "--timeout", 999, script=script)
        url = re.search(r"http\S+", terminal.sees("?token="))[0]
        terminal.until(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
        self.page.goto(url)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def sees(self, words):
        self.page.get_by_text(words).first.wait_for()

    def paste_and_fix(self):
        self.page.get_by_label("Or paste it").fill(BUG)
        self.page.get_by_label("What is wrong?").fill("It subtracts.")
        self.button("Fix it").click()

    def download(self, name):
        with self.page.expect_download() as download:
            self.button(name).click()
        return download.value


@pytest.fixture
def site(desk, box, page):
    need(importlib.util.find_spec("streamlit"), 'the extra "web"')
    return Site(desk, page)


def test_from_a_key_to_a_download(site, desk, page):
    del desk.env["ANTHROPIC_API_KEY"]
    lay(desk.folder, {"m.py": BUG, "checks.py": TESTS})
    dotenv = desk.folder / ".env"
    dotenv.write_text("# Mine\nOTHER=kept\n", "utf-16")
    attack = "<img src=x> ![a](x.png) **b**"
    site.open(failure(401, "no"), say(), scripted(text(attack), REPAIR), say())
    page.get_by_label("API key", exact=True).fill(KEY)
    site.button("Check and save").click()
    site.sees("The key was refused")
    assert KEY not in dotenv.read_text("utf-16")
    site.button("Check and save").click()
    page.get_by_label("What is wrong?").fill("It subtracts.")
    assert dotenv.read_text("utf-16") == f"# Mine\nOTHER=kept\nANTHROPIC_API_KEY='{KEY}'\n"
    assert dotenv.stat().st_mode & 0o777 == 0o600
    for index, name in enumerate(["m.py", "checks.py"]):
        with page.expect_response(lambda response: "upload_file" in response.url):
            page.locator("input[type=file]").nth(index).set_input_files(desk.folder / name)
    time.sleep(0.3)
    site.button("Fix it").click()
    for words in ("Verdict: passed", "Sandbox: bubblewrap", attack):
        site.sees(words)
    assert "a + b" in site.download("Download the fix").path().read_text()
    site.button("Start again").click()
    site.sees("Use m.py again")
    assert not page.locator("label", has_text="Use m.py again").locator("input").is_checked()
    site.button("Reset the key").click()
    page.get_by_label("API key", exact=True).wait_for()
    assert dotenv.read_text("utf-16") == "# Mine\nOTHER=kept\n"
    site.button("Play the offline scene").click()
    site.sees("The tests pass.")


def test_a_run_survives_a_reload_needs_the_token_and_stops_at_once(site, desk, page):
    site.open(STALL)
    site.paste_and_fix()
    desk.api.wait_for_stall()
    url = page.url
    page.goto(url.partition("?")[0])
    site.sees("Open the whole address")
    assert site.button("Stop").count() == 0
    page.goto(url)
    site.button("Stop").click()
    site.sees("You stopped the run.")
    site.button("Start again").click()
    expect(page.get_by_label("What is wrong?")).to_have_value("It subtracts.")


def upload(site, files):
    for index, (name, source) in enumerate(files.items()):
        file = {"name": name, "mimeType": "text/x-python", "buffer": source.encode()}
        with site.page.expect_response(lambda response: "upload_file" in response.url):
            site.page.locator("input[type=file]").nth(index).set_input_files(file)
    site.page.get_by_label("What is wrong?").fill("It subtracts.")
    time.sleep(0.3)
    site.button("Fix it").click()


def test_stop_in_a_hanging_request_ends_with_a_verdict_on_the_work_so_far(site, desk, page):
    site.open(scripted(call("edit_file", path="mé.py", old="a - b", new="a + b")), STALL)
    upload(site, {"me\u0301.PY": BUG, "test_m.v2.py": TESTS.replace("from m", "from mé")})
    desk.api.wait_for_stall()
    site.button("Stop").click()
    site.sees("The tests pass.")
    assert "a + b" in site.download("Download the fix").path().read_text()
    shutil.rmtree(desk.workspace)
    page.reload()
    site.sees("are gone")


def test_advice_on_the_page_names_no_flag_and_no_temporary_path(site, desk, page):
    site.open()
    upload(site, {"random.py": BUG})
    site.sees("Python's own random")
    assert str(desk.scratch) not in page.inner_text("body")


def test_stop_ends_running_code_and_is_no_timeout(site, page):
    site.open(scripted(call("execute_code", code="import time; time.sleep(999)")))
    site.paste_and_fix()
    site.sees("time.sleep(999)")
    site.button("Stop").click()
    site.sees("You stopped the run.")
    assert "out of time" not in page.inner_text("body")


def test_it_says_why_the_model_stopped_and_marks_a_failed_attempt(site, page):
    search = {
        "type": "server_tool_use",
        "id": "s",
        "name": "web_search",
        "input": {"query": "adder"},
    }
    found = {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}
    edit = call("edit_file", path="program.py", old="a - b", new="a * b")
    site.open(scripted(search, found, edit), scripted(stop_reason="model_context_window_exceeded"))
    site.paste_and_fix()
    for words in ("Not fixed.", "query: adder", "no longer fits the model"):
        site.sees(words)
    assert "/clear" not in page.inner_text("body")
    assert site.download("Download the failed attempt").suggested_filename == "not_fixed_program.py"


def test_with_no_sandbox_a_double_click_approves_one_piece(site, desk, page):
    desk.env["PATH"] = str(desk.scratch)
    site.open(scripted(*(call("execute_code", code=f"print({n} * 111)") for n in (1, 2))))
    site.paste_and_fix()
    for question in ("Go on without one", "+print(1 * 111)"):
        site.sees(question)
        time.sleep(1.1)
        site.button("Yes").dblclick(delay=200)
    site.sees("+print(2 * 111)")
    site.sees("There is no sandbox")
    time.sleep(1.5)
    assert "222" not in page.inner_text("body")


def test_a_base_url_in_dotenv_with_no_key_asks_for_one(site, desk):
    del desk.env["ANTHROPIC_API_KEY"]
    (desk.folder / ".env").write_text(f"ANTHROPIC_BASE_URL={desk.env.pop('ANTHROPIC_BASE_URL')}")
    site.open()
    site.sees(f"One tiny request to {desk.api.url}")


def test_it_says_when_the_shells_key_wins(site, desk):
    (desk.folder / ".env").write_text("ANTHROPIC_API_KEY=saved")
    site.open()
    site.sees("A key in your shell wins")


def test_the_download_and_its_patch_have_the_users_own_names(site, desk):
    tests = TESTS.replace("from m", "from my_prog")
    files = {"my prog.py": BUG, "my tests.py": tests}
    more = call("write_file", path="my_tests.py", content=tests + "def test(): assert add(1, 1)\n")
    site.open(scripted(call("write_file", path="my_prog.py", content=FIXED), more))
    upload(site, files)
    site.sees("The tests pass.")
    assert site.download("Download the fix").suggested_filename == "my prog.py"
    lay(desk.folder, files)
    patch = site.download("Download it as a patch").path()
    subprocess.run([need(shutil.which("git"), "git"), "apply", patch], cwd=desk.folder, check=True)
    assert (desk.folder / "my prog.py").read_text() == FIXED
    assert "add(1, 1)" in (desk.folder / "my tests.py").read_text()


def test_in_a_small_window_stop_and_then_the_verdict_are_in_view(site, desk, page):
    page.set_viewport_size({"width": 500, "height": 400})
    site.open(STALL)
    site.paste_and_fix()
    desk.api.wait_for_stall()
    page.get_by_text("Working...").evaluate("caption => caption.scrollIntoView()")
    expect(site.button("Stop")).to_be_in_viewport()
    site.button("Stop").click()
    expect(page.get_by_text("You stopped the run.")).to_be_in_viewport()


def test_no_retry_goes_out_after_stop(site, desk):
    site.open(Http(529, "{}", headers={"retry-after": "4"}))
    site.paste_and_fix()
    site.sees("Trying again")
    site.button("Stop").click()
    site.sees("You stopped the run.")
    wait_for(lambda: time.monotonic() > desk.api.times[0] + 5)
    assert len(desk.api.requests) == 1


def test_the_verdict_after_stop_can_be_skipped(site, desk):
    site.open(scripted(call("write_file", path="m.py", content="while True: pass")), STALL)
    upload(site, {"m.py": BUG, "checks.py": TESTS})
    desk.api.wait_for_stall()
    site.button("Stop").dblclick(delay=300)
    site.button("Skip the tests").wait_for()
    time.sleep(1.5)  # The second click must not have skipped them.
    site.button("Skip the tests").click()
    site.sees("Not judged")
    assert "while" in site.download("Download the untested edit").path().read_text()


def test_a_failed_request_is_shown_above_the_verdict(site, page):
    site.open(scripted(REPAIR), failure(400, "No more."))
    upload(site, {"m.py": BUG, "checks.py": TESTS})
    site.button("Start again").wait_for()
    site.sees("No more.")
    assert "No more." in page.inner_text("body").partition("The tests pass.")[0]


def test_the_earlier_state_can_be_downloaded(site):
    bad = call("edit_file", path="m.py", old="a + b", new="0")
    site.open(scripted(REPAIR, call("run_tests"), bad))
    upload(site, {"m.py": BUG, "checks.py": TESTS})
    site.sees("Not fixed.")
    assert "a + b" in site.download("Download the earlier state as a patch").path().read_text()


def test_a_missing_package_is_named_with_no_flag(site, page):
    site.open()
    upload(site, {"m.py": f"import rare\n{BUG}", "checks.py": TESTS})
    site.sees("Not fixed.")
    site.sees("imports rare, which is not installed")
    assert "This page can't install a package" in page.inner_text("body")
    assert not re.search("--python|flag", page.inner_text("body"))


@pytest.mark.parametrize(
    ("name", "source", "cause"),
    [
        ("checks.txt", TESTS, "checks.txt is refused"),
        ("big.py", "#" * 6_000_000, "big.py is refused"),
        ("m.py", TESTS, "m.py has the same name as the code"),
    ],
    ids=["no Python", "too big", "the code's name"],
)
def test_a_refused_file_of_tests_is_named_and_no_run_starts(site, desk, name, source, cause):
    site.open()
    upload(site, {"m.PY": BUG, name: source})
    site.sees(cause)
    assert not desk.api.requests


def test_web_search_is_not_carried_over_to_the_next_bug(site, desk, page):
    site.open()
    page.get_by_text("Let Claude search the web").click()
    site.paste_and_fix()
    site.sees("Web search: on")
    site.button("Start again").click()
    site.button("Fix it").click()
    wait_for(lambda: len(desk.api.requests) == 2)
    assert ["web_search" in str(request) for request in desk.api.requests] == [True, False]


def test_a_second_tab_keeps_its_own_bug(site, desk, page):
    site.open(STALL)
    other = Site(desk, page.context.new_page())
    other.page.goto(page.url)
    other.page.get_by_label("Or paste it").fill("x = 1")
    other.page.get_by_label("What is wrong?").fill("Another bug.")
    page.get_by_text("Let Claude search the web").click()
    site.paste_and_fix()
    desk.api.wait_for_stall()
    other.button("Fix it").click()
    other.sees("Another tab has a run going")
    site.button("Stop").click()
    site.sees("You stopped the run.")
    other.button("Fix it").click()
    other.sees("Not fixed.")
    assert desk.api.prompts[0].startswith("Another bug.")
    assert "web_search" not in str(desk.api.requests[-1])
