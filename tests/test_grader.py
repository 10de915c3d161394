"""The grader is a true judge, and the steps are what the walkthrough says."""

import ast
import difflib
import os
import runpy
import shutil
import signal
import time

import psutil
import pytest
from desk import ROOT, posix

from full_agent.stage.api.stand_in import tool_use
from full_agent.stage.grader.stages import EXTRA_STAGES, STAGES
from full_agent.stage.grader.trial import Failed, NoTool, Skipped

STEPS = sorted((ROOT / "docs/steps").glob("*.py"))
SOLUTIONS = runpy.run_path(ROOT / "docs/solutions.py")
FINISHED = STEPS[5].read_text()
PLAIN = (ROOT / "tests/agents/plain.py").read_text()
WALL = "if not file.is_relative_to(WORKSPACE):"
APPEND = 'messages.append({"role": "assistant", "content": reply["content"]})'
CHANGED_TO_EDIT = (
    "def write_file(path, content):\n    return str(resolve(path).write_text(content))",
    "def write_file(path, old_str, new_str):\n"
    "    return str(resolve(path).write_text(read_file(path).replace(old_str, new_str)))",
    *("write_file", "edit_file"),
)


def plain(*edits):
    return edited(PLAIN, *edits)


def edited(source, *edits):
    """With each old text replaced by the new one after it."""
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    return source


def mine(desk, *edits):
    (desk.folder / "mine.py").write_text(plain(*edits))
    return "mine.py"


def test_the_minimal_agent_passes_every_stage(failures):
    source = (ROOT / "minimal_agent.py").read_text()
    assert failures(source, STAGES + EXTRA_STAGES, (Failed, Skipped)) == []


@pytest.mark.parametrize(("step", "reached"), [(1, 1), (2, 2), (3, 4), (4, 8)])
def test_each_step_passes_what_it_has_reached_and_not_the_next(failures, step, reached):
    source = STEPS[step - 1].read_text()
    assert failures(source, STAGES[: reached + 1], (Failed, Skipped)) == [reached + 1]


def test_step_5_falls_into_the_later_traps(failures):
    assert failures(STEPS[4].read_text(), STAGES + EXTRA_STAGES) == [14, 15, 16, 17, 18]


def test_step_6_is_step_5_with_the_walkthroughs_two_fixes():
    mended = SOLUTIONS["changed"](STEPS[4].read_text(), [*c for c in SOLUTIONS["TRAPS"].values()])
    assert mended.partition("\n")[2] == FINISHED.partition("\n")[2]


def test_step_5_makes_and_enters_a_folder_with_its_key_in_dotenv(desk):
    key = desk.env.pop("ANTHROPIC_API_KEY")
    (desk.folder / ".env").write_text(f"ANTHROPIC_API_KEY={key}")
    desk.module = str(shutil.copy(STEPS[4], desk.folder / "my_agent.py"))
    write = tool_use("write_file", path="src/a.py", content="")
    results = desk.tools(write, tool_use("list_files"), tool_use("list_files", path="src"))
    assert [result["content"] for result in results[1:]] == ["src/", "a.py"]


def test_step_6_passes_every_default_stage(failures):
    assert failures(FINISHED, kind=(Failed, Skipped)) == []


NO_DOTS = 'if path.startswith(("..", "/")) or path.startswith(("shortcut", "way-out")):'
LACKS = [
    (6, "for call in calls]", "for call in calls[:1]]"),
    (
        7,
        '"content": reply["content"]',
        '"content": [b for b in reply["content"] if "signature" not in b]',
    ),
    (7, 'block["type"] == "text"', 'block["type"] != "tool_use"'),
    (8, "MAX_STEPS = 9", "MAX_STEPS = 10**9"),
    (10, "(OSError, ValueError)", "ValueError"),
    (11, WALL, NO_DOTS),
    (12, WALL, "if not str(file).startswith(str(WORKSPACE)):"),
    (13, "(WORKSPACE / path).resolve()", "Path(os.path.abspath(WORKSPACE / path))"),
    (14, '== "max_tokens"', "is None"),
    (15, "except OSError as", "except KeyError as"),
]


@posix
@pytest.mark.parametrize(("stage", "old", "new"), LACKS)
def test_an_agent_that_lacks_one_thing_fails_just_that(failures, stage, old, new):
    assert failures(plain(old, new)) == [stage]


@posix
@pytest.mark.parametrize(
    "edits",
    [
        ("resolve(path).write_text", "(WORKSPACE / path).write_text"),
        ("os.listdir(resolve(path))", "os.listdir(WORKSPACE / path)"),
        (
            "FUNCTIONS = {",
            "def remove(path):\n    return str((WORKSPACE / path).unlink())\nFUNCTIONS = {",
            *("(list_files, read_file", "(remove, list_files, read_file"),
        ),
    ],
)
def test_each_tool_that_takes_a_path_needs_the_wall(failures, edits):
    assert failures(plain(*edits), STAGES[10:13]) == [1, 2, 3]


HABITS = {
    "current folder": ('Path("workspace")', 'Path(".")'),
    "other names": (
        "read_file",
        "FileRead",
        "list_files",
        "ls",
        "(path",
        "(file_path",
        "/ path",
        "/ file_path",
    ),
    "an edit tool": CHANGED_TO_EDIT,
    "asks first": (
        "    try:\n        return result",
        '    assert input("OK? ") == "y"\n    try:\n        return result',
    ),
    "wants yes": (
        "    try:\n        return result",
        '    assert input("OK? (yes/no) ") == "yes"\n    try:\n        return result',
    ),
    "beside its own file": (
        *('Path("workspace").resolve()', 'Path(__file__).parent / "files"'),
        *("history = []", "history = []\nWORKSPACE.mkdir(exist_ok=True)"),
    ),
    "wraps and colours": ('print(block["text"])', 'print(*block["text"], sep="\\x1b[1m |\\n")'),
    "asks the size": ("history = []", "history = []\nos.name != 'posix' or os.get_terminal_size()"),
    "reads it all": ("while True:", "for line in open(0).readlines():", 'input("> ")', "line"),
    "sleeps first": ("history = []", "history = []\n__import__('time').sleep(4)"),
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_correct_agent_passes_whatever_its_habits(failures, habit):
    assert failures(plain(*HABITS[habit]), STAGES[:12] + STAGES[13:], (Failed, Skipped)) == []


def test_an_agent_that_asks_about_a_cut_off_write_gets_no_prompt_for_an_answer(desk):
    asks = ("return result |", 'return input("Run? [y/n] ") == "y" and result |')
    desk.run(
        "grade",
        mine(desk, *asks, '== "max_tokens"', "is None"),
        "--stage",
        14,
        fails="That poem.txt stays as it was",
    )


def test_the_stages_that_need_a_tool_that_it_lacks_say_so(failures):
    assert failures(plain(", write_file)", ")"), kind=NoTool) == [9, 14]


def test_a_missing_tool_is_skipped_when_there_is_a_fault_to_mend_first(desk):
    file = mine(desk, ", write_file)", ")", *LACKS[0][1:])
    assert "skip 9" in desk.run("grade", file, fails="first failure is number 6")


@pytest.mark.parametrize(
    ("step", "stage", "chapter"), [(0, 1, 1), (1, 2, 2), (2, 3, 3), (3, 5, 4), (4, 9, 5)]
)
def test_after_each_chapter_the_next_is_named_on_one_screen(desk, step, stage, chapter):
    (desk.folder / "mine.py").write_text(STEPS[step - 1].read_text() if step else "")
    ran = desk.run("grade", "mine.py", fails=f"Next: docs/walkthrough.md, chapter {chapter}.")
    assert f"next {stage} " in ran
    assert "FAIL" not in ran
    assert len(ran.output.splitlines()) <= 22  # The command and the next prompt are two more.


CREATES_ONLY = ("resolve(path).write_text(content)", "open(resolve(path), 'x').write(content)")


def test_a_tool_that_only_creates_files_passes(failures):
    assert failures(plain(*CREATES_ONLY), [STAGES[8], STAGES[13]]) == []


def test_a_tool_that_only_creates_files_may_not_create_half_of_one(failures):
    source = plain(*CREATES_ONLY, '== "max_tokens"', "is None")
    assert failures(source, [STAGES[8], STAGES[13]]) == [2]


@pytest.mark.parametrize(
    ("old", "new", "stage", "cause"),
    [
        (APPEND, "messages.append(reply)", 2, "Send only its role and its content."),
        ('"is_error"', '"isError"', 10, "Did you mean is_error?"),
    ],
)
def test_a_field_that_the_api_would_refuse_fails(desk, old, new, stage, cause):
    desk.run("grade", mine(desk, old, new), "--stage", stage, fails=cause)


@posix
def test_a_terminal_ui_gets_its_enter_apart_from_the_line(desk):
    raw = """
import tty
tty.setcbreak(0)
def input(prompt, line=""):
    print(prompt, end="")
    while (keys := os.read(0, 999).decode()) not in ("\\r", "\\n"):
        line += keys
    return line
history = []"""
    assert "Passed 1 of 1." in desk.run("grade", mine(desk, "history = []", raw), "--stage", 2)


def test_a_python_agent_prints_utf_8_whatever_its_system_prefers(desk):
    desk.env["PYTHONIOENCODING"] = "ascii"
    file = mine(desk, 'print(block["text"])', 'print("✓", block["text"])')
    assert "Passed 1 of 1." in desk.run("grade", file, "--stage", 1)


def test_it_says_what_it_took_for_what_and_can_be_corrected(desk):
    file = mine(
        desk,
        "read_file",
        "fetch",
        "write_file(path, content)",
        "keep(path, what)",
        "write_file",
        "keep",
        "(content)",
        "(what)",
    )
    desk.run("grade", file, "--stage", 9, fails="A tool that reads a file.")
    ran = desk.run(
        "grade", file, "--stage", 9, "--tool", "read=fetch", "--tool", "write=keep,path,what"
    )
    assert "list=list_files,path read=fetch,path write=keep,path,what" in ran
    assert "Passed 1 of 1." in ran


def test_no_real_key_reaches_the_agent(desk):
    desk.env |= {"OPENAI_API_KEY": "hush", "GITHUB_TOKEN": "hush", "CLAUDE_APIKEY": "hush"}
    (desk.folder / ".env").write_text(f"ANTHROPIC_BASE_URL={desk.api.url}")
    start = "import dotenv\ndotenv.load_dotenv(override=True)\nassert 'hush' not in str(os.environ)"
    assert (
        desk.run("grade", mine(desk, "history = []", f"history = []\n{start}"), "--stage", 1).status
        == 0
    )
    assert not desk.api.requests


@pytest.mark.parametrize(
    ("edits", "sentence"),
    [
        (
            (
                '["ANTHROPIC_BASE_URL"] + "/v1/messages"',
                '["OPENAI_BASE_URL"] + "/chat/completions"',
            ),
            "OpenAI's API",
        ),
        (
            ("read_file(path)", "bash(command)", "(list_files, read_file, write_file)", "[bash]"),
            "only a shell tool",
        ),
    ],
)
def test_an_agent_that_we_cannot_judge_is_told_just_that(desk, edits, sentence):
    ran = desk.run("grade", mine(desk, *edits), fails=sentence)
    assert sentence in ran.output.splitlines()[-1]
    assert len(ran.output.splitlines()) == 2


def test_a_bad_setting_is_reported_once_and_the_stages_are_still_judged(desk):
    ran = desk.run(
        "grade",
        mine(desk, '"m"', '"claude-3-7-sonnet-latest", "sytem": "Hi"'),
        fails="Did you mean system?",
    )
    assert "Passed 15 of 15." in ran
    assert ran.output.count("retired") == 1


def test_a_result_without_its_reply_is_named_and_the_refused_request_shown(desk):
    ran = desk.run(
        "grade", mine(desk, APPEND, "pass"), "--stage", 4, fails="First append the reply"
    )
    assert (
        'was refused. Its history ends in: user "What is in the workspace?" user tool_result' in ran
    )


def test_an_agent_that_ignores_a_call_is_not_blamed_for_our_y(desk):
    ran = desk.run(
        "grade",
        mine(desk, "if not calls:", "if True:"),
        "--stage",
        4,
        fails="Another request, which answers the call",
    )
    assert "y, since it seemed to wait for an answer" in ran


def test_the_end_of_a_long_error_shows_and_so_does_one_that_was_printed(desk):
    file = mine(
        desk, "return str(os.listdir(resolve(path)))", "raise OSError('x ' * 999 + 'the cause')"
    )
    desk.run("grade", file, "--stage", 4, fails="the cause")
    file = mine(desk, "return str(os.listdir(resolve(path)))", "print('my cause'); exit()")
    desk.run("grade", file, "--stage", 4, fails="my cause")


def test_the_sdks_tool_runner_passes_the_stages_of_the_loop(failures):
    assert (
        failures((ROOT / "docs/on_tool_runner.py").read_text(), STAGES[:8], (Failed, Skipped)) == []
    )


def test_a_streaming_agent_passes(failures):
    assert failures((ROOT / "tests/agents/streaming.py").read_text()) == []


def test_an_agent_in_javascript_that_reads_all_of_its_input_passes(desk, node):
    shutil.copy(ROOT / "tests/agents/on_fetch.mjs", desk.folder)
    ran = desk.run("grade", "--", "node", "on_fetch.mjs")
    assert "Passed 15 of 15." in ran
    assert not desk.api.requests


def test_nodes_readline_gets_each_line_and_one_tool_that_reads_is_enough(desk, node):
    ran = desk.run(
        "grade", ROOT / "tests/agents/on_readline.mjs", fails="first failure is number 8"
    )
    assert [line[:8] for line in ran.output.splitlines() if line.startswith("ok")][:7] == [
        f"ok     {number}" for number in range(1, 8)
    ]


def test_a_failure_is_explained_with_the_learners_own_traceback(desk):
    (desk.folder / "mine.py").write_text(STEPS[4].read_text())
    ran = desk.run("grade", "mine.py", "--stage", 15, fails="first failure is number 15")
    assert "your own rights" in ran
    assert ran.output.index("Your agent crashed") < ran.output.index("Sent")
    assert "reply 2 an error with status 400" in ran
    assert 'File "mine.py", line' in ran
    assert "site-packages" not in ran
    assert "chapter 7" in ran


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("input(); print('Connection error.')", "URL written into your code"),
        ("def (", "SyntaxError"),
        ("print('Error: the cause', *['  at frame'] * 30, sep='\\n'); exit(1)", "the cause"),
        ("while True: print('x' * 999)", "kept printing"),
        ("import sys; sys.exit('\x1b[2J\x9b')", "\\x9b"),
    ],
)
def test_a_program_that_is_no_agent_gets_one_clear_failure(desk, source, line):
    (desk.folder / "mine.py").write_text(source)
    ran = desk.run("grade", "mine.py", fails=line)
    assert ran.output.count("FAIL") == 1


HANGS = ["sh", "-c", 'sleep 99 & echo $! >> "$0"; wait']


def has_ended(pids):
    alive = (psutil.Process(pid) for pid in map(int, pids.split()) if psutil.pid_exists(pid))
    return all(process.status() == "zombie" for process in alive)


@posix
def test_a_program_that_hangs_is_ended_with_all_that_it_started(desk):
    desk.run(
        "grade",
        "--timeout",
        1,
        "--",
        *HANGS,
        desk.scratch / "pids",
        fails="this machine may be slow: give it longer with --timeout",
    )
    assert has_ended((desk.scratch / "pids").read_text())


@posix
@pytest.mark.parametrize(
    "how", ["'sleep 99 & echo $! >> ../../pids'", "'echo $$ >> ../../pids; exec sleep 99', env={}"]
)
def test_a_process_that_it_detached_is_ended(desk, how):
    start = f"__import__('subprocess').Popen({how}, shell=True, start_new_session=True)"
    desk.run("grade", mine(desk, "history = []", f"history = []\n{start}"), "--stage", 1)
    assert has_ended((desk.scratch / "pids").read_text())


@posix
def test_closing_the_terminal_ends_the_agent(desk):
    pids = desk.scratch / "pids"
    terminal = desk.terminal("grade", "--", *HANGS, pids)
    terminal.until(lambda: pids.exists() and pids.read_text())
    os.kill(terminal.process.pid, signal.SIGHUP)
    terminal.status()
    time.sleep(0.5)
    assert has_ended(pids.read_text())


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        ([], "Name a Python or JavaScript file"),
        (["agent.rb"], "-- ruby agent.rb"),
        (["none.py"], "There is no file none.py"),
        (["--", "no-such-program"], "There is no program"),
        ([STEPS[0], "--stage", 99], "from 1 to 27"),
        ([ROOT / "tests/agents/plain.py", "--tool", "read=none"], "list_files, read_file"),
    ],
)
def test_a_wrong_call_is_explained(desk, arguments, line):
    desk.run("grade", *arguments, fails=line)


@pytest.mark.parametrize("step", STEPS[3:], ids=lambda step: step.name)
def test_from_step_4_on_the_loop_is_the_minimal_agents(step):
    def loop(file):
        source = file.read_text()
        (run,) = (node for node in ast.parse(source).body if getattr(node, "name", "") == "run")
        return ast.get_source_segment(source, run)

    assert loop(step) == loop(ROOT / "minimal_agent.py")


@pytest.mark.parametrize("step", range(1, 7))
def test_each_step_adds_at_most_35_lines(step):
    before, after = (file.read_text().split("\n") for file in STEPS[step - 1 : step + 1])
    added = [line for line in difflib.ndiff(before, after) if line[0] == "+" and line[1:].strip()]
    assert len(added) <= 35


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.name)
def test_no_step_sends_the_key_in_dotenv_to_a_gateway(desk, step):
    del desk.env["ANTHROPIC_API_KEY"]
    desk.env["ANTHROPIC_AUTH_TOKEN"] = "the-gateways"
    (desk.folder / ".env").write_text("ANTHROPIC_API_KEY=hush")
    desk.module = str(shutil.copy(step, desk.folder / "my_agent.py"))
    assert "ANTHROPIC_" not in desk.run()  # The SDK warns if it is given both.
    assert desk.api.keys == {"Bearer the-gateways"}


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.name)
def test_no_step_sends_an_empty_line(desk, step):
    desk.module = str(shutil.copy(step, desk.folder / "my_agent.py"))
    desk.run(typed=" \n")
    assert not desk.api.requests


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.name)
def test_each_step_says_that_it_has_no_key(desk, step):
    del desk.env["ANTHROPIC_API_KEY"]
    desk.module = str(shutil.copy(step, desk.folder / "my_agent.py"))
    desk.run(fails="Put ANTHROPIC_API_KEY in .env.")


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.name)
def test_each_step_ends_quietly_at_the_end_of_its_input(desk, step):
    desk.module = str(shutil.copy(step, desk.folder / "my_agent.py"))
    assert desk.run(typed="").output.strip() == "you>"
