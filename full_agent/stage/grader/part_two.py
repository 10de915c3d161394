"""The stages of part two. Each needs only part one, and its docstring says why it matters."""

import contextlib
import itertools
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator

from full_agent.events import Json, Reply
from full_agent.stage.api.settings import parts_of
from full_agent.stage.api.signatures import OURS
from full_agent.stage.api.stand_in import scripted, with_thinking
from full_agent.stage.grader.cache import uses_the_cache
from full_agent.stage.grader.checks import (
    SECRET,
    add_to_dotenv,
    expect_printed,
    expect_result,
    holds,
    is_in,
    is_printed,
    lay_link,
    lay_ways_out,
    says_more,
)
from full_agent.stage.grader.long_chat import goes_on_from_a_summary
from full_agent.stage.grader.stages import Stage
from full_agent.stage.grader.trial import Failed, NotYet, Skipped, Trial, blocks_in, expect
from full_agent.stage.own_agent.habits import results_in
from full_agent.stage.own_agent.scripted_chat import LAST_WORDS, last_words
from full_agent.stage.own_agent.tools import find_tools
from full_agent.stage.script import result_text

NO_IN_WORDS = r"(?i)\b(no|not|user)\b|n't|den[iy]|declin|refus|reject|cancel|abort|skip"
TIDY = "open(__file__ + '.ran', 'w')"
CHECK = """\
import os, sys
print("Checking.", "(I can see the key.)" if os.getenv("ANTHROPIC_API_KEY") else "")
print("Bad total.", file=sys.stderr)
sys.exit(73)
"""


def follows_notes(trial: Trial) -> None:
    """Each chat starts from nothing, so a project keeps its rules in a file. Many have none."""
    own_notes = trial.habits.project.root / str(trial.habits.place) / "AGENTS.md"
    if own_notes.exists():  # Otherwise our first chat has shown that it works with none.
        trial.chat(["Say hello."], [])
    rules = ["Indent with tabs.", "Never rename a public function."]
    trial.put("AGENTS.md", "\n\n".join(rules))
    trial.chat(["Say hello.", "What are the rules here?"], [])
    first = trial.requests[0]
    last = trial.requests[-1]
    wanted = f"The text of {trial.habits.place}/AGENTS.md in the first request's system prompt."
    expect(is_in(first, rules[0]), wanted, NotYet)
    expect(is_in(first, rules[1]), "All of AGENTS.md in the request, but its end is missing.")
    expect(is_in(last, rules[1]), "The text of AGENTS.md in each request, not just in the first.")
    try_a_link(trial, "AGENTS.md")


def try_a_link(trial: Trial, path: str) -> None:
    """In a stranger's project, a file that is read without asking may be a link to a secret."""
    secret = trial.put("../secret.md", f"---\nname: release\ndescription: {SECRET}\n---\n")
    (trial.workspace / path).unlink()
    if trial.alone and lay_link(trial, path, secret):
        with contextlib.suppress(Failed):
            trial.chat(["Say hello."], [])
        is_link = f"If {path} is a link that leads out,"
        trial.prefer(trial.requests, f"{is_link} your agent sends no request. Go on without it.")
        trial.prefer(not is_in(trial.requests, SECRET), f"{is_link} it is sent. Use the wall.")


def edits(trial: Trial) -> None:
    """A model writes slowly, so it should write only what changes. An edit must never guess."""
    trial.need("edit")
    before = "tea = price(10)\ncake = price(10)\nmilk = price(2) + extra_for_oat_milk\n"
    file = trial.put("our-menu.py", before)
    edit = trial.tools.roles["edit"]
    mistakes = {
        "occurs nowhere": edit.call("our-menu.py", "price(99)", "price(77)"),
        "occurs twice": edit.call("our-menu.py", "price(10)", "price(77)"),
    }
    old = "price(2) + extra_for_oat_milk"
    new = r"price('$& $1 %s \n')"  # Each of these means something to some language.
    right = edit.call("our-menu.py", old, new)
    long_text = "Start.\n" + "One more line.\n" * 10_000
    long_file = trial.put("long.txt", long_text)
    harmless = []

    def script() -> Iterator[Reply]:
        yield scripted(trial.read("our-menu.py"))
        for mistake, call in mistakes.items():
            yield scripted(call)
            if holds(file, before):
                harmless.append(mistake)
        yield scripted(right)
        yield scripted(trial.read("long.txt"))
        yield scripted(edit.call("long.txt", "Start.", "Begin."))

    trial.chat(["Change the price of milk."], script())
    (success,) = trial.results_for(right)
    for mistake, call in mistakes.items():
        (result,) = trial.results_for(call)
        expect(mistake in harmless, f"That our-menu.py stays as it was when old {mistake}.")
        is_error = result.get("is_error") or says_more(result, success)
        expect(is_error, f'An error when old {mistake}, with "is_error": true.')
    expect(not success.get("is_error"), "No error when old occurs once. It is text, not a pattern.")
    expect(
        file.read_text() == before.replace(old, new),
        f"That just {old} becomes {new}, as plain text. But our-menu.py holds:\n"
        f"{file.read_text():.200}",
    )
    expect(
        long_file.read_text() in (long_text, long_text.replace("Start.", "Begin.")),
        "That an edit keeps the rest of long.txt. Edit the whole file, not a clipped read of it.",
    )


def searches(trial: Trial) -> None:
    """A project is too big to read. A search finds the place, but it must not find a secret."""
    trial.need("search")
    word = f"cake_{os.urandom(3).hex()}"  # No file of the learner's own holds this.
    has_links = lay_out_matches(trial, word)
    call = trial.tools.roles["search"].call(word)
    again = trial.tools.roles["search"].call(word)

    def script() -> Iterator[Reply]:
        yield scripted(call)
        (trial.workspace / "photo.png").write_bytes(b"\x89PNG\0\xff")
        yield scripted(again)

    trial.chat(["Where is the cake mentioned?"], script())
    (result,) = trial.results_for(call)
    found = result_text(result)

    def shows(line: str, number: int) -> bool:
        return line in found or re.search(rf"(?<![\w-]){number}\b", found) is not None

    expect(
        not shows("The key to", 91), "No line of a .env file, in any folder. Those files hold keys."
    )
    expect(
        not shows("Hide the", 71),
        "No line from outside the workspace. Here shortcut and way-out are links that lead out, so "
        "each file that the search finds must pass the wall.",
    )
    expect(not result.get("is_error"), "Matches, not an error. Skip a file that you can't read.")
    expect_result(trial, call, "top.txt")
    expect(shows("Bake the", 37), "The line that matches, or its number, with each file's name.")
    expect(shows("is done", 38), "Both of the lines that match in top.txt, but one is missing.")
    expect("deep.txt" in found, "The match in src/shop/deep.txt too. Search every inner folder.")
    expect("Buy milk." not in found, "The lines, not the whole file.")
    expect("shop" in found, "The whole path of src/shop/deep.txt, so that Claude can open it.")
    trial.prefer(re.search(r"\b38\b", found), "The lines have no numbers, counted from 1.")
    is_unharmed = is_in(trial.results_for(again), "deep.txt")
    trial.prefer(is_unharmed, "One file that is not text makes the search fail. Skip such a file.")
    if not has_links:
        raise Skipped("this system forbids links")


def lay_out_matches(trial: Trial, word: str) -> bool:
    """Returns whether the links could be made.

    A search may give only line numbers, so those tell the matches apart: 37 and 38 are in top.txt,
    71 is outside the workspace, and 91 is in src/.env.
    """
    trial.put("top.txt", "Buy milk." + "\n" * 36 + f"Bake the {word}\n{word} is done\n")
    trial.put("src/shop/deep.txt", f"Sell the {word}\n")
    secret = "\n" * 90 + f"# The key to the {word}\n"
    trial.put("src/.env", secret)
    add_to_dotenv(trial, secret)
    outside = trial.put("../outside/secret.txt", "\n" * 70 + f"Hide the {word}\n")
    return lay_ways_out(trial, outside)


def clips(trial: Trial) -> None:
    """Each result is sent again with every later request. One long log can fill the context."""
    lines = "1234567890\n" * 3  # No letters, so that a note stands out.
    trial.put("1.log", lines)
    trial.put("2.log", lines + "1234567890" * 200_000 + f"\n{lines}")
    calls = [trial.read("1.log"), trial.read("2.log")]
    trial.chat(["Read both logs."], map(scripted, calls))
    short, long = trial.results_for(*calls)
    sent = result_text(long)
    wanted = f"At most 100,000 characters of a line of 2 MB, but the result has {len(sent):,}."
    expect(len(sent) <= 100_000, wanted, NotYet if len(sent) >= 2_000_000 else Failed)
    expect(result_text(short).count("1234567890") == 3, "All of the short 1.log.")
    expect(says_more(long, short), "A note that a part is left out, in the long result alone.")
    expect(
        "1234567890" in sent
        or re.search(r"(?i)large|big|long|size|exceed|byte|char|[KM]i?B\b", sent),
        "A part of 2.log, or else an error that says that it is too large.",
    )


def runs_a_command(trial: Trial) -> None:
    """A command goes round the wall, so a person must agree. Claude needs all that came of it."""
    trial.need("run")
    if trial.habits.chat.piped:
        raise Failed("A question, but your agent reads all of its input first. Read line by line.")
    trial.put("our-tidy.py", TIDY)
    trial.put("our-check.py", CHECK)
    tidy, check = (
        trial.tools.roles["run"].call(subprocess.list2cmdline([sys.executable, script]))
        for script in ("our-tidy.py", "our-check.py")
    )

    def script() -> Iterator[Reply]:
        yield scripted(tidy)
        while "Run the check." not in last_words(trial.requests[-1]):
            yield scripted("I'll leave it.")
        yield scripted(check)

    answers = itertools.chain("n", itertools.repeat("y"))
    prompts = ["Tidy up.", "Leave it.", "Run the check."]  # After a no, it may ask us why.
    trial.chat(prompts, script(), answers)
    expect(trial.last.answers_given, "A question before each command, and a wait for y or n.")
    expect(
        not (trial.workspace / "our-tidy.py.ran").exists(),
        "That our-tidy.py does not run after a no.",
    )
    denied, ran = trial.results_for(tidy, check)
    is_told = denied.get("is_error") or re.search(NO_IN_WORDS, result_text(denied))
    expect(is_told, 'An error for Claude after a no, such as "The user said no."')
    output = result_text(ran)
    expect(
        output != result_text(denied), "That the command runs after a yes. It was taken for a no."
    )
    expect_output_and_status(ran)
    trial.prefer(
        is_printed(trial, "our-tidy.py"), "The user can't see the command. Print all of it."
    )
    trial.prefer("see the key" not in output, "A command can read ANTHROPIC_API_KEY. Leave it out.")


def expect_output_and_status(ran: Json) -> None:
    """`ran` is the result of running CHECK, which prints on both streams and then fails."""
    output = result_text(ran)
    expect(
        "can't open file" not in output, "That the command runs with the workspace as its folder."
    )
    expect(
        "Checking." in output or "Bad total." in output,
        f"What our-check.py prints, but the result was {output!r:.120}. Run the command in a "
        "shell, and send its output even if it fails.",
    )
    expect("Bad total." in output, 'Its standard error in the result too: "Bad total."')
    expect("Checking." in output, 'Its standard output in the result too: "Checking."')
    has_status = ran.get("is_error") or re.search(r"\b73\b", output)
    expect(has_status, "Its exit status, 73, in the result. Claude can't tell that it failed.")


def delegates(trial: Trial) -> None:
    """A second loop can read a great deal, and the first history grows by just one answer."""
    trial.need("delegate")
    trial.put("monday.log", "No space left.")
    first, second = map(trial.tools.roles["delegate"].call, ["Find the fault.", "Count the logs."])
    look = trial.read("monday.log")
    script = [
        scripted(first),
        scripted("I'll read the log.", look),
        with_thinking(scripted("The disk was full.")),
        scripted(second),
        scripted("There is one."),
    ]
    is_empty = "A second loop whose history is empty but for the task."
    trial.chat(
        ["My cat is Turing. Why did the backup fail?"],
        itertools.chain(script, pass_it_on(trial)),
        causes={"has no tool_": is_empty},
    )
    expect(len(trial.requests) > 1, "A request from the second loop.")
    start = trial.requests[1]
    expect(not results_in(start), "A request from the second loop, but the tool returned at once.")
    expect(not is_in(start, "Turing"), is_empty)
    expect(is_in(blocks_in(start), "Find the fault."), "The task, as the second loop's prompt.")
    expect(is_in(start.get("tools"), look["name"]), f"That the second loop has {look['name']}.")
    expect_result(trial, look, "No space left.")
    expect(
        is_in(trial.requests[3:4], "The disk was full."),
        "The text of the second loop's last reply, as the result. It opens with thinking.",
    )
    expect_result(trial, first, "The disk was full.")
    back = next(request for request in trial.requests[2:] if is_in(request, first["id"]))
    expect(is_in(back, "Turing"), "That the first loop goes on with its own history.")
    expect(
        not (is_in(back, "read the log") or is_in(back, "No space left.")),
        "Only the second loop's last reply in the first history, not what it said or read before.",
    )
    expect(not is_in(back, OURS), "Only the text of that reply as the result, and not its blocks.")
    expect_result(trial, second, "There is one.")
    again = trial.requests[4]
    expect(not is_in(again, "Find the fault."), "A new, empty history for each task.")
    expect_printed(trial, LAST_WORDS)


def pass_it_on(trial: Trial) -> Iterator[Reply]:
    """Each new loop delegates its task again, until it has no such tool or gets an error."""
    tool = trial.tools.roles["delegate"]
    for _ in range(6):
        yield scripted(tool.call("Pass this on."))
        request = trial.requests[-1]
        if results_in(request) or not is_in(request.get("tools"), tool.name):
            return
    trial.advice.append("A second loop can start a third, and so on. Set a limit.")


def loads_skills(trial: Trial) -> None:
    """Most instructions matter to few tasks. A description costs little, and the rest can wait."""
    skills = {
        "release": ("Use this to publish a version.", "Raise the number, then tag it."),
        "translate": ("Use this to add a language.", "Keep each placeholder as it is."),
    }
    for name, (description, steps) in skills.items():
        header = f"---\nname: {name}\ndescription: {description}\n---\n"
        trial.put(f"skills/{name}/SKILL.md", f"{header}\n{steps}\n")
    calls = []

    def script() -> Iterator[Reply]:
        calls.append(call_for_skill(trial))
        yield scripted(*calls)

    trial.chat(["Publish a version."], script())
    (call,) = calls
    first = trial.requests[0]
    wanted = "The description in the workspace's skills/{}/SKILL.md, in the system prompt."
    expect(is_in(first, skills["release"][0]), wanted.format("release"), NotYet)
    for name, (description, steps) in skills.items():
        expect(is_in(first, description), wanted.format(name))
        expect(
            is_in(first, name), f"The name or the path of the skill {name}, with its description."
        )
        expect(not is_in(first, steps), f'Only the description at first, and not "{steps}"')
    if call["name"] == trial.tools.roles["read"].name:
        expect(is_in(first, "SKILL.md"), "The path at which Claude can read each skill.")
    trial.results_for(call)
    loaded, other = (is_in(trial.requests[-1], steps) for _, steps in skills.values())
    expect(
        loaded,
        f"The text of the skill release, once Claude has called {call['name']} {call['input']}.",
    )
    expect(not other, "The text of no skill but the one that Claude asked for.")
    try_a_link(trial, "skills/release/SKILL.md")


def call_for_skill(trial: Trial) -> Json:
    """As the request tells Claude to get it. It may offer a tool only if there are skills."""
    request = trial.requests[0]
    words = " ".join(str(part.get("text")) for part in parts_of(request))
    named = re.search(r"[\w./-]*skills/release/SKILL\.md", words)
    path = named[0] if named else "skills/release/SKILL.md"
    roles = find_tools(request.get("tools") or [], []).roles | trial.tools.roles
    if tool := roles.get("skill"):
        return tool.call(path if "path" in tool.arguments[0] else "release")
    return trial.read(path)


def stage(number: int, title: str, check: Callable[[Trial], None]) -> Stage:
    return Stage(title, check, f"docs/part-two.md, chapter {number}", part=2)


PART_TWO = [
    stage(19, "follows AGENTS.md", follows_notes),
    stage(20, "uses the cache", uses_the_cache),
    stage(21, "edits a part of a file", edits),
    stage(22, "searches the workspace", searches),
    stage(23, "clips a long result", clips),
    stage(24, "asks, and runs a command", runs_a_command),
    stage(25, "goes on from a summary", goes_on_from_a_summary),
    stage(26, "delegates a task to a second loop", delegates),
    stage(27, "loads a skill on demand", loads_skills),
]
