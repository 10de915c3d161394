"""`debug`: its reports, its seven guards and its cache."""

import json

import pytest
from desk import failure, say
from test_fix import lay

from full_agent.lessons.debug.runner import ScriptRunner
from full_agent.lessons.lab import Lab
from full_agent.lessons.lab.executor import Executor
from full_agent.lessons.lab.folders import Folders
from full_agent.stage.api.stand_in import scripted
from full_agent.stage.api.stand_in import tool_use as call

SCRIPT = """\
def price(item):
    tax = 2
    return item["cost"] * tax

print(price({"costs": 1}))
"""
STILL_FAILS = "Verdict: it still fails."


def edit(old, new, path="s.py"):
    return call("edit_file", path=path, old=old, new=new)


@pytest.fixture
def debug(desk, box):
    """Makes the calls one to a reply, and returns what the model was told of each."""

    def run(*calls, source=SCRIPT, flags=(), fails=None):
        (desk.folder / "s.py").write_text(source)
        script = [scripted(each) for each in calls]
        desk.ran = desk.run(
            "debug", "s.py", "--max-steps", len(calls) + 1, *flags, script=script, fails=fails
        )
        assert (desk.folder / "s.py").read_text() == source
        last = [request["messages"][-1]["content"] for request in desk.api.requests[1:]]
        return [told if isinstance(told, str) else told[0]["content"] for told in last]

    return run


def test_a_working_script_costs_no_request_and_gets_its_arguments(debug, desk):
    debug(source="import sys\nassert sys.argv[1:] == ['--x', '1']", flags=["--", "--x", 1])
    assert desk.ran.status == 0
    assert not desk.api.requests


def test_guard_1_restores_any_version(debug):
    restore = call("restore_file", path="s.py", version=1)
    told = debug(
        edit("= 2", "= 3"),
        edit("= 3", "= 4"),
        restore,
        call("read_file", path="s.py"),
        fails=STILL_FAILS,
    )
    assert told[3] == SCRIPT.replace("= 2", "= 3")


def test_guard_2_refuses_what_does_not_parse(debug, desk):
    assert "Guard 2" in debug(edit("= 2", "= (2"), fails=STILL_FAILS)[0]
    assert "Guard 2" in desk.ran


def test_guard_2_lets_old_syntax_errors_go_one_at_a_time(debug, desk):
    debug(edit('"a)', '"a")'), edit("f()", "f():"), source='def f()\n    return 1\nprint("a)\n')
    assert desk.ran.status == 0


def test_guard_3_protects_libraries_and_points_to_the_caller(debug, desk):
    (desk.folder / "vendor").mkdir()
    (desk.folder / "vendor/lib.py").write_text("def f(n):\n    return 1 / n\n")
    paths = ["./vendor/lib.py", "/usr/lib/python3/json.py", "a/site-packages/b.py", "json.py"]
    writes = [call("write_file", path=path, content="def f(n): pass") for path in paths]
    told = debug(
        *writes,
        source="from vendor.lib import f\nf(0)\n",
        flags=["--protect", "vendor"],
        fails=STILL_FAILS,
    )
    assert all("Guard 3" in each for each in told)
    assert "called from s.py, line 2" in desk.api.requests[0]["messages"][0]["content"]


def test_guard_4_notices_repeats_and_then_demands_a_read(debug):
    good = edit("= 2", "= 3")
    told = debug(
        *[edit("nowhere", "x")] * 5, good, call("read_file", path="s.py"), good, fails=STILL_FAILS
    )
    assert "very call" in told[1]
    assert "Call read_file" in told[5]
    assert "Wrote" in told[7]


def test_guard_5_rolls_back_an_earlier_failure_but_not_progress(debug):
    run, read = call("run_script"), call("read_file", path="s.py")
    told = debug(
        edit("= 2", "= 2\n    tax /= 0"),
        run,
        read,
        edit('["cost"] * tax', '["costs"] * tx'),
        run,
        fails=STILL_FAILS,
    )
    assert "Guard 5" in told[1]
    assert told[2] == SCRIPT
    assert "Guard" not in told[4]
    assert "Closest names in the code: tax" in told[4]


def test_guard_6_keeps_functions(debug):
    assert "Guard 6" in debug(edit("def price", "def cost"), fails=STILL_FAILS)[0]


def test_guard_6_lets_a_function_be_renamed_with_its_callers(debug, desk):
    source = "def sum(rows): return sum(r for r in rows)\nassert sum([1]) == 1\n"
    debug(edit("def sum", "def total"), edit("assert sum", "assert total"), source=source)
    assert desk.ran.status == 0
    assert "+assert total" in desk.ran
    renamed = SCRIPT.replace("price", "cost").replace("costs", "cost")
    debug(call("write_file", path="s.py", content=renamed))
    assert desk.ran.status == 0


def test_a_misspelt_import_is_fixed_with_a_patch_and_the_scripts_output(debug, desk):
    debug(edit("jsno", "json"), source="import jsno\nprint(6 * 7)\n")
    assert "The script now prints: 42" in desk.ran
    assert "+import json" in next(desk.workspace.glob("*/debug.patch")).read_text()


def test_guard_7_refuses_a_fix_that_has_failed(debug):
    told = debug(
        edit("= 2", "= 3"),
        call("run_script"),
        edit("= 3", "= 4"),
        edit("= 4", "= 3  # ?"),
        fails=STILL_FAILS,
    )
    assert "Guard 7" in told[3]


def test_a_command_is_no_way_round_the_guards(debug, desk):
    told = debug(
        call("run_command", command="echo pass > s.py; cat s.py"),
        call("run_script"),
        fails=STILL_FAILS,
    )
    assert told[0].startswith("pass")
    assert "KeyError" in told[1]


def test_the_report_has_the_cause_and_the_whole_message(debug):
    source = "try:\n    {}['k']\nexcept KeyError as e:\n    raise ValueError('\\nmore') from e\n"
    assert (
        "ValueError:\nmore\nCaused by KeyError: 'k' at s.py:2"
        in debug(call("run_script"), source=source, fails=STILL_FAILS)[0]
    )


def test_a_crash_that_only_the_copy_has_costs_no_request(desk, box):
    script = desk.put("s.py", "import sys\nopen(sys.argv[1] if sys.argv[1:] else '../data')")
    (desk.folder / "data").touch()
    assert desk.run("debug", script, "--", desk.put("beside", "")).status == 0
    desk.run("debug", script, fails="Put ../data in that folder")
    desk.run("debug", script, "--", "data", fails="Put data in that folder")
    desk.env["HOME"] = str(desk.workspace)
    desk.run("debug", script, fails="your home folder")
    assert not desk.api.requests


def test_a_silenced_error_is_pointed_out(debug, desk):
    debug(edit("print(price(", "raise SystemExit\nprint(price("))
    assert desk.ran.status == 0
    assert "may only silence the error" in desk.ran


def test_a_long_script_fits_a_small_context(debug, desk):
    filler = "".join(f"def f{n}():\n    return {{'coast': {n}}}\n" for n in range(5000))
    reads = [call("read_file", path="s.py", start_line=n) for n in range(1, 7)]
    debug(*reads, edit('"cost"', '"costs"'), source=filler + SCRIPT, flags=["--context", 4096])
    first, last = (desk.api.requests[at]["messages"][0]["content"] for at in (0, -1))
    assert ">10003|" in first
    assert "in the code: costs, coast" in first
    assert "Tried so far" in last
    assert max(len(json.dumps(request)) for request in desk.api.requests) < 2 * 4096 + 400
    assert desk.ran.status == 0


def test_a_missing_module_is_named_before_any_request(debug, desk):
    debug(source="import rare\n", fails="needs the module rare")
    assert not desk.api.requests


@pytest.mark.parametrize("place", ["shell", ".env"])
def test_a_variable_that_we_withheld_is_named_and_can_be_given(debug, desk, place):
    (desk.folder / "config.py").write_text("import os\nPORT = os.getenv('PORT')")
    if place == "shell":
        desk.env["PORT"] = "80"
    else:
        (desk.folder / ".env").write_text("PORT=80")
    source = "import config\nassert int(config.PORT) == 80\n"
    debug(source=source, fails="Pass --env PORT")
    debug(source=source, flags=["--env", "PORT"])
    assert desk.ran.status == 0
    assert not desk.api.requests


@pytest.mark.parametrize("path", ["os.path.expanduser('~/d.csv')", "pathlib.Path.home() / 'd.csv'"])
def test_a_file_in_the_home_folder_is_named(debug, desk, path):
    (desk.scratch / "home").mkdir()
    (desk.scratch / "home/d.csv").touch()
    debug(source=f"import os, pathlib\nopen({path})\n", fails="Put ~/d.csv in that folder")
    assert not desk.api.requests


def test_a_sibling_package_needs_the_project(desk, box):
    desk.put("p/tools/__init__.py", "")
    up = "import pathlib, sys\nsys.path.append(str(pathlib.Path(__file__).resolve().parents[1]))\n"
    script = desk.put("p/scripts/s.py", up + "import tools\n")
    desk.run("debug", script, fails="give --project")
    assert desk.run("debug", script, "--project", script.parents[1]).status == 0


def test_the_model_can_give_up(desk, box):
    (desk.folder / "s.py").write_text(SCRIPT)
    desk.run(
        "debug",
        "s.py",
        "--",
        "-n",
        "a b",
        script=[say("The data is wrong.")],
        fails="The model gave up: The data is wrong.",
    )
    assert len(desk.api.requests) == 1
    assert "python s.py -n 'a b'" in desk.api.prompts[0]


def test_by_default_a_long_result_is_sent_whole(debug):
    source = "# A comment.\n" * 2000 + SCRIPT
    assert debug(call("read_file", path="s.py"), source=source, fails=STILL_FAILS) == [source]


def test_the_context_shrinks_when_the_server_says_that_it_is_full(desk, box):
    (desk.folder / "s.py").write_text("# A comment.\n" * 2000 + SCRIPT)
    read = scripted(call("read_file", path="s.py"))
    script = [read, failure(400, "prompt is too long"), scripted(edit('"cost"', '"costs"'))]
    assert desk.run("debug", "s.py", script=script).status == 0
    assert len(desk.api.requests[2]["messages"]) == 1


def test_a_long_error_is_cut_between_words(debug):
    told = debug(call("run_script"), source="raise ValueError('a_word ' * 999)", fails=STILL_FAILS)
    assert " a_word ..." in told[0]


@pytest.mark.parametrize("flags", [[], ["--cache"]])
def test_400_elifs(debug, desk, flags):
    chain = "n = 0\nif n: pass\n" + "".join(f"elif n == {n + 1}: pass\n" for n in range(400))
    debug(edit('"cost"', '"costs"'), source=chain + SCRIPT, flags=flags)
    assert desk.ran.status == 0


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
    runner = ScriptRunner(lab, Executor(box), Folders(tmp_path), ["s.py"], 30, cache=True)
    assert runner.run_script().tail.startswith("loading\ngot 111")

    def after(old, new, run):
        (tmp_path / "result/s.py").write_text(SLOW.replace(old, new))
        return run().tail

    assert after("import time", "# Shifted\n\nimport time", runner.run_script).startswith("got 111")
    for old, new in (("SIZE = 1", "SIZE = 2"), ("return 10", "return 11"), ("(100)", "(101)")):
        assert after(old, new, lambda: runner.once(cached=True)).startswith("loading\ngot 112")
    assert after("first", "second", runner.run_script).startswith("got 111")


LOADER = (
    "import time\ndef load():\n    print('loading')\n    time.sleep(0.51)\n    {}\n    return 1\n"
)


@pytest.mark.parametrize(
    ("effect", "script", "is_skipped"),
    [
        ("", "from loader import load\nmodel = load()", True),
        ("", "import loader\ndef main():\n    print(loader.load() + 1)\nmain()", True),
        (
            "",
            "import json, loader\nn = json.load(open('n'), parse_int=eval) and loader.load()",
            True,
        ),
        ("open('out', 'w')", "from loader import load\nmodel = load()", False),
        ("global TABLE; TABLE = 1", "from loader import load\nmodel = load()", False),
    ],
)
def test_the_cache_skips_an_imported_loader_unless_it_has_effects(
    tmp_path, box, effect, script, is_skipped
):
    files = {"loader.py": LOADER.format(effect), "n": "1", "s.py": f"{script}\nraise KeyError"}
    for name in ("original", "result"):
        lay(tmp_path / name, files)
    runner = ScriptRunner(Lab(tmp_path), Executor(box), Folders(tmp_path), ["s.py"], 30, cache=True)
    assert runner.run_script().error == "KeyError"
    assert ("loading" not in runner.run_script().tail) == is_skipped


def test_the_verdict_comes_from_a_run_without_the_cache(debug, desk):
    debug(edit('"cost"', '"costs"'), call("run_script"), flags=["--cache"])
    assert "with the cache. Running s.py. <" in desk.ran


@pytest.mark.parametrize(
    ("typo", "right"), [("pathlibb", "pathlib"), ("os.pathh", "os.path"), ("cvs", "csv")]
)
def test_a_misspelt_module_goes_to_the_model(debug, desk, typo, right):
    debug(edit(typo, right), source=f"import {typo}\n")
    assert "Verdict: the script exits 0." in desk.ran


def test_a_missing_module_is_known_whatever_the_script_says_of_it(debug, desk):
    source = "try:\n    import rare\nexcept ImportError:\n    raise SystemExit('Install it.')\n"
    debug(source=source, fails="needs the module rare.")


def test_a_script_whose_own_file_hides_a_standard_module_still_crashes(desk, box):
    lay(desk.folder / "p/sub", {"json.py": "", "s.py": "import json\njson.dumps(1)\n"})
    desk.run("debug", "p/sub/s.py", "--project", "p", fails="has no attribute 'dumps'")


@pytest.mark.parametrize("module", ["tomli", "ujson", "urllib9"])
def test_a_package_whose_name_is_only_like_one_that_is_there_is_missing(debug, module):
    debug(source=f"import {module}\n", fails=f"needs the module {module}.")


@pytest.mark.parametrize("flags", [[], ["--cache"]])
def test_a_script_runs_as_it_does_under_python(debug, desk, flags):
    debug(source="size: range(3) = __builtins__.len('a')\n", flags=flags)
    assert not desk.api.requests


def test_a_file_above_the_scripts_own_is_named(desk, box):
    desk.put("data", "")
    script = desk.put("p/s.py", "import pathlib\nopen(pathlib.Path(__file__).parents[1] / 'data')")
    desk.run("debug", script, fails="Put ../data in that folder")


def test_if_what_looked_like_a_typo_is_not_mended_the_user_hears_of_the_flag(debug):
    debug(source="import timm\n", fails="If timm is no typo, give --python")


def test_a_typo_is_known_beside_a_file_named_like_a_standard_module(debug, desk):
    (desk.folder / "string.py").touch()
    debug(edit("jsno", "json"), source="import jsno\n")
    assert "Verdict: the script exits 0." in desk.ran
