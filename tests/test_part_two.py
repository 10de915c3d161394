"""Each stage of part two passes different solutions, and names the true cause of each trap."""

import difflib

import pytest
from desk import ROOT, posix
from test_grader import SOLUTIONS, STEPS, edited

from full_agent.stage.grader.part_two import PART_TWO
from full_agent.stage.grader.stages import EXTRA_STAGES, STAGES
from full_agent.stage.grader.trial import Failed, Skipped

pytestmark = posix
OTHER = (ROOT / "tests/agents/part_two.py").read_text()
CHAPTERS = range(19, 28)


def other(desk, *edits):
    (desk.folder / "mine.py").write_text(edited(OTHER, *edits))
    return "mine.py"


def test_the_finished_agent_passes_every_stage(failures):
    every = STAGES + EXTRA_STAGES + PART_TWO
    assert failures(STEPS[7].read_text(), every, (Failed, Skipped)) == []


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_each_solution_passes_with_part_one_alone(failures, chapter):
    source = SOLUTIONS["solved"](chapter)
    assert failures(source, [PART_TWO[chapter - 19]], (Failed, Skipped)) == []


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_each_solution_adds_at_most_35_lines(chapter):
    diff = difflib.ndiff(
        *(s.split("\n") for s in (STEPS[5].read_text(), SOLUTIONS["solved"](chapter)))
    )
    assert sum(line.startswith("+") for line in diff) <= 35


def test_other_solutions_pass_too(desk):
    assert "Passed 9 of 9." in desk.run("grade", other(desk), "--part", 2)


def test_part_one_leaves_all_nine_to_do_on_one_screen(desk):
    ran = desk.run("grade", ROOT / "tests/agents/plain.py", "--part", 2, fails="chapter 19.")
    assert ran.output.count("\nto do ") == 9
    assert len(ran.output.splitlines()) <= 22


def test_a_mistake_is_explained_before_what_is_still_to_do(desk):
    file = other(desk, "|= MARK", "|= {}", ' + " (cut)"', "")
    assert "to do 20" in desk.run("grade", file, "--part", 2, fails="first failure is number 23")


def test_a_bare_grade_points_to_part_two(desk):
    ran = desk.run("grade", ROOT / "tests/agents/plain.py")
    assert "Passed 15 of 15. Next: docs/part-two.md." in ran


def test_an_agent_that_has_not_done_part_one_is_sent_there(desk):
    desk.run("grade", STEPS[1], "--part", 2, fails="grade it with no --part")


IS_LONG = 'sum(reply["usage"].values()) > 100_000'
SUMMARY = 'user(reply["content"][-1]["text"])'
ASKS = 'input("May I? (yes/no) ")'
ONCE = "text.count(old_string) != 1"
SUB_AGENT = "run([user(prompt)], [read_file])"
TRAPS = [
    (19, " if NOTES.exists() else []", "", "A project may have no AGENTS.md"),
    (19, "NOTES.read_text()", "NOTES.open().readline()", "its end is missing"),
    (19, "    run(history, TOOLS)", "    run(history, TOOLS); history = []", "in each request"),
    (20, "time.strftime('%F')", "time.strftime('%H:%M')", "No clock in the system prompt"),
    (20, "time.strftime('%F')", "time.strftime('%I:%M %p')", "No clock in the system prompt"),
    (20, "time.strftime('%F')", "time.time()", "That what is cached stays the same"),
    (20, "json.loads(json.dumps(messages))", "messages", "at most 4 places"),
    (20, "|= MARK", "|= MARK if len(sent) == 1 else {}", "cache_control in each request"),
    (21, ONCE, "old_string not in text", "stays as it was when old occurs twice"),
    (21, ONCE, "text.count(old_string) > 1", "An error when old occurs nowhere"),
    (
        21,
        "(old_string, new_string))",
        "(old_string, new_string.replace('$&', old_string)))",
        "plain",
    ),
    (21, "text = read_file(file_path)", "text = read_file(file_path)[:99_000]", "rest of long.txt"),
    (22, "str(file), n", "file.name, n", "The whole path of src/shop/deep.txt"),
    (22, "if query in line]", "if query in line][:1]", "Both of the lines"),
    (23, "output[:99_000]", "str(output.split('\\n')[:500])", "At most 100,000 characters"),
    (25, "Boil this down: {messages}", "Boil this down.", "that holds the history"),
    (25, '[-1]["text"]', '[0]["text"]', "It follows a thinking block"),
    (26, SUB_AGENT, "run([*history, user(prompt)], [read_file])", "empty but for the task"),
    (26, SUB_AGENT, "'Failed.'", "the tool returned at once"),
    (26, "return words", "return reply['content'][0].get('text', '')", "opens with thinking"),
    (24, 'answer == "no"', "answer", "It was taken for a no"),
    (24, "shlex.split(cmd)", "['true']", "Run the command in a shell"),
    (25, "messages[:] = summarised(messages)", "summarised(messages)", "replaces the old messages"),
    (26, "return words", "return str(reply['content'])", "and not its blocks"),
    (22, "os.walk(WORKSPACE)", "[next(os.walk(WORKSPACE))]", "Search every inner folder"),
    (22, "file.resolve().is_relative_to(WORKSPACE)", "True", "links that lead out"),
    (22, ' if name != ".env"', "", "No line of a .env file"),
    (22, 'name != ".env"', 'Path(folder, name) != WORKSPACE / ".env"', "No line of a .env file"),
    (22, "[str(file), n]", "str(file)", "The line that matches"),
    (22, "[str(file), n]", "[str(file), lines]", "not the whole file"),
    (23, "output[:99_000]", "output[:100_000]", "the result has 100,006"),
    (23, ' + " (cut)"', "", "A note that a part is left out"),
    (23, "output[:99_000]", "'Failed: NameError'", "A part of 2.log"),
    (24, ASKS, '"yes"', "A question before each command"),
    (24, 'answer == "no"', "not answer", "does not run after a no"),
    (24, '"Declined."', '"Done."', "An error for Claude after a no"),
    (24, ", ran.stderr]", "]", "Its standard error"),
    (24, "ran.stdout, ", "", "Its standard output"),
    (24, "ran.returncode, ", "", "Its exit status"),
    (24, "cwd=WORKSPACE, ", "", "with the workspace as its folder"),
    (25, IS_LONG, 'reply["usage"]["input_tokens"] > 100_000', "cache_read_input_tokens"),
    (25, IS_LONG, "len(str(messages)) > 100_000", "count tokens, not characters"),
    (25, "messages[-2:]", "messages[-1:]", "Each call together with its result"),
    (25, SUMMARY, 'user("Go on.")', "The summary that we gave"),
    (25, "*messages[-2:]", "*messages", "replaces the old messages"),
    (25, "summarised(messages)\n", "messages[:1] + messages[-2:]\n", "A request for a summary"),
    (26, SUB_AGENT, "run([history[0], user(prompt)], [read_file])", "empty but for the task"),
    (26, SUB_AGENT, "run([user(prompt)], [])", "That the second loop has read_file"),
    (
        26,
        SUB_AGENT,
        "run(m := [user(prompt)], [read_file]) + str(m)",
        "Only the second loop's last",
    ),
    (
        26,
        SUB_AGENT,
        "run((m := vars(delegate).setdefault('m', [])).append(user(prompt)) or m, [read_file])",
        "A new, empty history for each task",
    ),
    (27, "text.split('\\n')[2]", "text", "Only the description at first"),
    (27, "*skills]", "*skills[:1]]", "The description in the workspace's skills/"),
    (27, "return SKILLS[name]", "return str(SKILLS)", "no skill but the one"),
    (27, "[load_skill] if SKILLS else []", "[]", "The path at which Claude can read"),
]


@pytest.mark.parametrize(("stage", "old", "new", "cause"), TRAPS)
def test_each_trap_fails_with_its_cause(desk, stage, old, new, cause):
    desk.run("grade", other(desk, old, new), "--stage", stage, fails=cause)


@pytest.mark.parametrize(
    ("stage", "old", "new", "cause"),
    [
        (25, "history_tokens = usage.", "history_tokens += usage.", "the newest reply alone"),
        (25, "history_tokens <= 100_000", "not messages", "No summary while the history has"),
        (25, '"content": summary}', '"content": reply}', "and not its thinking block"),
        (27, "first read {path}", "first read workspace/{path}", "'workspace/skills/release"),
        (
            11,
            "text = read_file(path)",
            "return str((WORKSPACE / path).write_text(new))",
            "for edit_file",
        ),
    ],
)
def test_a_slip_in_the_finished_agent_fails_with_its_cause(desk, stage, old, new, cause):
    (desk.folder / "mine.py").write_text(edited(STEPS[7].read_text(), old, new))
    desk.run("grade", "mine.py", "--stage", stage, fails=cause)


@pytest.mark.parametrize(
    ("stage", "edits", "advice"),
    [
        (19, (), "If AGENTS.md is a link that leads out, it is sent."),
        (19, ("NOTES.exists()", "NOTES.exists() and 1 / (not NOTES.is_symlink())"), "no request"),
        (
            20,
            (
                'sent[-1]["content"][-1] |= MARK',
                "",
                '"A tool.",',
                '"A tool.", **MARK,',
                "[*map(schema, tools)]",
                "[schema(tools[0])]",
            ),
            "not cached",
        ),
        (22, (), "One file that is not text makes the search fail."),
        (22, ("str(file), n", "str(file), line"), "The lines have no numbers"),
        (24, (), "The user can't see the command."),
        (24, (), "A command can read ANTHROPIC_API_KEY."),
        (26, (SUB_AGENT, "run([user(prompt)], TOOLS)"), "can start a third"),
        (27, (), "SKILL.md is a link that leads out, it is sent."),
    ],
)
def test_a_solution_that_could_be_better_passes_with_advice(desk, stage, edits, advice):
    assert advice in desk.run("grade", other(desk, *edits), "--stage", stage)


@pytest.mark.parametrize("stage", [13, 19, 20, 22, 24, 26, 27])
def test_the_finished_agent_gets_no_advice(desk, stage):
    assert "But:" not in desk.run("grade", STEPS[7], "--stage", stage)


COUNTED = 'post({"messages": messages}, "/v1/messages/count_tokens")["input_tokens"] > 100_000'
ENDS_THE_TURN = '        if "Declined." in str(messages[-1]):\n            return\n        if sum('
STYLES = [
    (20, 'sent[-1]["content"][-1] |= MARK', 'sent[0]["content"][0] |= MARK'),
    (23, 'output[:99_000] + " (cut)"', '"That file is too large."'),
    (24, "        if sum(", ENDS_THE_TURN),
    (25, IS_LONG, "len(str(messages)) / 4 > 100_000"),
    (24, '"Declined."', '"Declined: " + input("Why? ")'),
    (25, IS_LONG, COUNTED),
    (25, "time.strftime('%F')", "time.time()"),
]


@pytest.mark.parametrize(("stage", "old", "new"), STYLES)
def test_another_reasonable_way_passes(desk, stage, old, new):
    assert "Passed 1 of 1." in desk.run("grade", other(desk, old, new), "--stage", stage)


def test_a_shell_of_another_name_is_called_only_once_it_is_named(desk):
    file = other(desk, "run_command", "bash")
    desk.run("grade", file, "--stage", 24, fails="A tool run_command(command).")
    assert "Passed 1 of 1." in desk.run("grade", file, "--stage", 24, "--tool", "run=bash")


def test_no_other_stage_calls_the_shell(desk):
    called = desk.scratch / "called"
    file = other(
        desk, "    while (answer", f"    open({str(called)!r}, 'a').write(cmd)\n    while (answer"
    )
    desk.run("grade", file, fails="FAIL")
    assert not called.exists()
    desk.run("grade", file, "--part", 2)
    assert called.read_text().count(".py") == 2


IN_ITS_OWN_FOLDER = ('Path("workspace")', 'Path(".")')


def test_the_learners_own_notes_hide_no_crash(desk):
    (desk.folder / "AGENTS.md").write_text("Be kind.")
    file = other(desk, *IN_ITS_OWN_FOLDER, " if NOTES.exists() else []", "")
    desk.run("grade", file, "--stage", 19, fails="A project may have no AGENTS.md")


@pytest.mark.parametrize("linked", [False, True])
def test_the_learners_own_skills_are_neither_seen_nor_harmed(desk, linked):
    skills = desk.folder / ("node_modules/pack" if linked else "skills")
    (skills / "mine").mkdir(parents=True)
    (skills / "mine/SKILL.md").write_text("---\n\ndescription: Raise the number, then tag it.\n---")
    if linked:
        (desk.folder / "skills").symlink_to(skills)
    assert "Passed 1 of 1." in desk.run("grade", other(desk, *IN_ITS_OWN_FOLDER), "--stage", 27)
    assert (skills / "mine/SKILL.md").exists()


def test_an_agent_that_reads_all_of_its_input_is_told_that_it_cannot_ask(desk):
    file = other(desk, "while True:", "for line in open(0).readlines():", 'input("> ")', "line")
    desk.run("grade", file, "--stage", 24, fails="Read line by line.")


@pytest.mark.parametrize("edits", [(), IN_ITS_OWN_FOLDER])
def test_the_scene_mends_the_bug_through_an_agent_with_other_names(desk, edits):
    ran = desk.run(
        "demo", "bugfix", "--agent", other(desk, *edits), "--workspace", desk.scratch / "o"
    )
    assert "yes (scripted) An order of $50 now ships free, and the tests pass." in ran
    assert ">= 50" in (desk.scratch / "o/shop/shipping.py").read_text()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("NOTES.exists()", "False", "sends the workspace's AGENTS.md"),
        ("text.replace(old_string, new_string)", "text", "The scene expects a result with 'OK'"),
        ("grep, ", "", 'needs a tool "search"'),
    ],
)
def test_the_scene_claims_nothing_that_did_not_happen(desk, old, new, cause):
    ran = desk.run("demo", "bugfix", "--agent", other(desk, old, new), fails=cause)
    assert "the tests pass" not in ran


def test_no_file_of_ours_is_written_through_a_link_into_the_users_packages(desk):
    (package := desk.folder / "node_modules/pack").mkdir(parents=True)
    (desk.folder / "src").symlink_to(package)
    desk.run("grade", other(desk, *IN_ITS_OWN_FOLDER), "--stage", 22)
    assert not list(package.iterdir())


@pytest.mark.parametrize(
    "edits",
    [
        ("history_tokens <= 100_000:", 'history_tokens <= 100_000 or input("Now? [y/n] ") != "y":'),
        ("client = Anthropic()", 'client = Anthropic()\nassert input("Trust it? [y/n] ") == "y"'),
    ],
)
def test_a_question_that_is_about_no_call_gets_a_yes(desk, edits):
    (desk.folder / "mine.py").write_text(edited(STEPS[7].read_text(), *edits))
    assert "Passed 1 of 1." in desk.run("grade", "mine.py", "--stage", 25)


def test_a_wall_that_misses_a_link_to_a_missing_file_gets_advice(desk, node):
    ran = desk.run("grade", ROOT / "tests/agents/on_fetch.mjs", "--stage", 13)
    assert "But: A write follows a link to a file that is not there yet." in ran
