"""`debug`: its reports, its seven guards and its cache."""

import json
import zipfile

import pytest
from desk import say

from full_agent.lessons.debug.lesson import MAX_REQUEST
from full_agent.lessons.debug.runner import Runner
from full_agent.lessons.lab import Lab
from full_agent.lessons.lab.executor import Executor
from full_agent.lessons.lab.folders import Folders
from full_agent.stage.stand_in import scripted
from full_agent.stage.stand_in import tool_use as call

SCRIPT = """\
def price(item):
    tax = 2
    return item["cost"] * tax

print(price({"costs": 1}))
"""


def edit(old, new, path="s.py"):
    return call("edit_file", path=path, old=old, new=new)


@pytest.fixture
def debug(desk, box):
    """Makes the calls one to a reply, and returns what the model was told of each."""

    def run(*calls, source=SCRIPT, flags=()):
        (desk.folder / "s.py").write_text(source)
        script = [scripted(each) for each in calls]
        desk.ran = desk.run("debug", "s.py", "--max-steps", len(calls) + 1, *flags, script=script)
        assert (desk.folder / "s.py").read_text() == source
        last = [request["messages"][-1]["content"] for request in desk.api.requests[1:]]
        return [told if isinstance(told, str) else told[0]["content"] for told in last]

    return run


def test_a_working_script_costs_no_request_and_gets_its_arguments(debug, desk):
    debug(source="import sys\nassert sys.argv[1:] == ['--x', '1']", flags=["--", "--x", 1])
    assert desk.ran.status == 0 and not desk.api.requests


def test_guard_1_restores_any_version(debug):
    restore = call("restore_file", path="s.py", version=1)
    told = debug(edit("= 2", "= 3"), edit("= 3", "= 4"), restore, call("read_file", path="s.py"))
    assert told[3] == SCRIPT.replace("= 2", "= 3")


def test_guard_2_refuses_what_does_not_parse(debug, desk):
    assert "Guard 2" in debug(edit("= 2", "= (2"))[0] and "Guard 2" in desk.ran


def test_guard_2_lets_old_syntax_errors_go_one_at_a_time(debug, desk):
    debug(edit('"a)', '"a")'), edit("f()", "f():"), source='def f()\n    return 1\nprint("a)\n')
    assert desk.ran.status == 0


def test_guard_3_protects_libraries_and_points_to_the_caller(debug, desk):
    (desk.folder / "vendor").mkdir()
    (desk.folder / "vendor/lib.py").write_text("def f(n):\n    return 1 / n\n")
    paths = ["./vendor/lib.py", "/usr/lib/python3/json.py", "a/site-packages/b.py", "json.py"]
    writes = [call("write_file", path=path, content="def f(n): pass") for path in paths]
    told = debug(*writes, source="from vendor.lib import f\nf(0)\n", flags=["--protect", "vendor"])
    assert all("Guard 3" in each for each in told)
    assert "called from s.py, line 2" in desk.api.requests[0]["messages"][0]["content"]


def test_guard_4_notices_repeats_and_then_demands_a_read(debug):
    good = edit("= 2", "= 3")
    told = debug(*[edit("nowhere", "x")] * 5, good, call("read_file", path="s.py"), good)
    assert "very call" in told[1] and "Call read_file" in told[5] and "Wrote" in told[7]


def test_guard_5_rolls_back_an_earlier_failure_but_not_progress(debug):
    run, read = call("run_script"), call("read_file", path="s.py")
    told = debug(
        edit("= 2", "= 2\n    tax /= 0"), run, read, edit('["cost"] * tax', '["costs"] * tx'), run
    )
    assert "Guard 5" in told[1] and told[2] == SCRIPT
    assert "Guard" not in told[4] and "Closest names in the code: tax" in told[4]


def test_guard_6_keeps_functions(debug):
    assert "Guard 6" in debug(edit("def price", "def cost"))[0]


def test_guard_7_refuses_a_fix_that_has_failed(debug):
    told = debug(
        edit("= 2", "= 3"), call("run_script"), edit("= 3", "= 4"), edit("= 4", "= 3  # ?")
    )
    assert "Guard 7" in told[3]


def test_a_command_is_no_way_round_the_guards(debug, desk):
    told = debug(call("run_command", command="echo pass > s.py; cat s.py"), call("run_script"))
    assert told[0].startswith("pass") and "KeyError" in told[1] and desk.ran.status == 1


def test_the_report_has_the_cause_and_the_whole_message(debug):
    source = "try:\n    {}['k']\nexcept KeyError as e:\n    raise ValueError('\\nmore') from e\n"
    assert (
        "ValueError:\nmore\nCaused by KeyError: 'k' at s.py:2"
        in debug(call("run_script"), source=source)[0]
    )


def test_a_crash_that_only_the_copy_has_costs_no_request(desk, box):
    script = desk.put("s.py", "import sys\nopen(sys.argv[1] if sys.argv[1:] else '../data')")
    (desk.folder / "data").touch()
    assert desk.run("debug", script, "--", desk.put("beside", "")).status == 0
    assert "Put ../data in that folder" in desk.run("debug", script)
    assert "Put data in that folder" in desk.run("debug", script, "--", "data")
    desk.env["HOME"] = str(desk.workspace)
    assert "your home folder" in desk.run("debug", script) and not desk.api.requests


def test_a_silenced_error_is_pointed_out(debug, desk):
    debug(edit("print(price(", "raise SystemExit\nprint(price("))
    assert desk.ran.status == 0 and "may only silence the error" in desk.ran


def test_a_long_script_fits_a_small_context(debug, desk):
    filler = "".join(f"def f{n}():\n    return {{'coast': {n}}}\n" for n in range(5000))
    reads = [call("read_file", path="s.py", start_line=n) for n in range(1, 7)]
    debug(*reads, edit('"cost"', '"costs"'), source=filler + SCRIPT)
    first, last = (desk.api.requests[at]["messages"][0]["content"] for at in (0, -1))
    assert ">10003|" in first and "in the code: costs, coast" in first and "Tried so far" in last
    assert max(len(json.dumps(request)) for request in desk.api.requests) < MAX_REQUEST + 100
    assert desk.ran.status == 0


def test_a_package_is_installed_only_with_consent_and_for_this_run(desk, box):
    with zipfile.ZipFile(desk.scratch / "rare-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("rare.py", "")
        wheel.writestr("rare-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: rare\nVersion: 1")
        wheel.writestr("rare-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("rare-1.dist-info/RECORD", "")
    desk.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(desk.scratch)}
    (desk.folder / "s.py").write_text("import rare\n")
    ran = desk.run("debug", "s.py", "--max-steps", 1, script=[say()])
    assert ran.status == 1 and "pip install rare" in ran
    pytest.importorskip("pip")
    terminal = desk.terminal("debug", "s.py")
    terminal.sees("Install rare for this run alone?")
    terminal.press("y\r")
    assert terminal.status() == 0 and len(list(desk.workspace.glob("*/packages/rare.py"))) == 1


SLOW = """\
import time
SIZE = 1
def helper():
    return 10
def load(n):
    print("loading")
    time.sleep(0.51)
    return helper() + SIZE + n
print("got", load(100))
raise KeyError("first")
"""


def test_the_cache_skips_only_what_has_not_changed(tmp_path, box):
    lab = Lab(tmp_path)
    for name in ("original", "result"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "s.py").write_text(SLOW)
    runner = Runner(lab, Executor(box), Folders(tmp_path), ["s.py"], 30, cache=True)
    assert runner.run_script().tail.startswith("loading\ngot 111")

    def after(old, new, run):
        (tmp_path / "result/s.py").write_text(SLOW.replace(old, new))
        return run().tail

    assert after("import time", "# Shifted\n\nimport time", runner.run_script).startswith("got 111")
    for old, new in (("SIZE = 1", "SIZE = 2"), ("return 10", "return 11"), ("(100)", "(101)")):
        assert after(old, new, lambda: runner.once(cached=True)).startswith("loading\ngot 112")
    assert after("first", "second", runner.run_script).startswith("loading")
