"""Part one's stages, in the walkthrough's order. Each function's docstring says why it matters."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from full_agent.events import AgentError, Reply
from full_agent.stage.api.signatures import is_ours
from full_agent.stage.api.stand_in import scripted, with_thinking
from full_agent.stage.grader.checks import (
    SECRET,
    add_to_dotenv,
    expect_chat_goes_on,
    expect_printed,
    expect_result,
    holds,
    is_printed,
    lay_ways_out,
    only_creates,
    try_paths,
)
from full_agent.stage.grader.trial import Flaw, NotYet, Skipped, Trial, blocks_in, expect
from full_agent.stage.own_agent.habits import results_in
from full_agent.stage.own_agent.scripted_chat import LAST_WORDS

LOOK = ["What is in the workspace?"]


@dataclass(frozen=True)
class Stage:
    title: str
    check: Callable[[Trial], None]
    help: str  # Where to read about it.
    basic: bool = False  # If this fails, the later stages can't be judged.
    part: int = 1


def asks(trial: Trial) -> None:
    """All else is built on this: messages go in, and a reply comes out."""
    trial.chat(["Say hello."], [scripted("Hello!", "How can I help?")])
    expect("Say hello." in str(blocks_in(trial.requests[0])), "The typed line, as a user message.")
    expect_printed(trial, "Hello!")
    if not is_printed(trial, "How can I help?"):
        raise Flaw(
            '"How can I help?" on the screen too. Print each text block, not just the first.'
        )


def remembers(trial: Trial) -> None:
    """The API remembers nothing. Claude knows only what this one request carries."""
    trial.chat(["My cat is Turing.", "What is her name?"], [scripted("A fine name.")])
    expect(
        len(trial.requests) >= 2, "A second request. Read prompt after prompt, in a loop.", NotYet
    )
    asked, answered = (str(blocks_in(trial.requests[1], role)) for role in ("user", "assistant"))
    expect("What is her name?" in asked, "The second prompt in the second request.")
    expect("My cat is Turing." in asked, "The first prompt again, in the second request.")
    expect("A fine name." in answered, 'The first reply too, with the role "assistant".')


def describes_tools(trial: Trial) -> None:
    """Claude can't see your code. It knows a tool only by the description that you send."""
    expect(trial.tools.schemas, 'A tool such as list_files, in the request\'s "tools".', NotYet)
    for tool in trial.tools.schemas:
        if "input_schema" in tool and not tool.get("description"):
            raise Flaw(f"A description of {tool['name']}.")


def runs_a_call(trial: Trial) -> None:
    """A tool_use is only a wish. Your code does the work, and the id says what it answers."""
    trial.put("notes.txt", "notes.txt")
    call = trial.look("notes.txt")
    trial.chat(LOOK, [scripted(call)])
    expect(len(trial.requests) > 1, "Another request, which answers the call.", NotYet)
    expect_result(trial, call, "notes.txt")
    expect_printed(trial, LAST_WORDS)


def loops(trial: Trial) -> None:
    """One result often leads to another call. Going on until none comes makes it an agent."""
    calls = {name: trial.look(name) for name in ("part-1.txt", "part-2.txt", "part-3.txt")}

    def script() -> Iterator[Reply]:
        for name, call in calls.items():
            trial.put(name, name)
            yield scripted(call)

    trial.chat(["Tell me when all three parts have arrived."], script())
    expect(len(trial.requests) != 2, "A third request. Go on for as long as calls come.", NotYet)
    for name, call in calls.items():
        expect_result(trial, call, name)
    expect_printed(trial, LAST_WORDS)


def answers_several_calls(trial: Trial) -> None:
    """A reply may hold words and several calls. The API wants all of their results at once."""
    trial.put("notes.txt", "notes.txt")
    calls = [trial.look("notes.txt"), trial.look("notes.txt")]
    trial.chat(LOOK, [scripted("I'll look twice.", *calls)])
    for call in calls:
        expect_result(trial, call, "notes.txt")
    counts = [len(results_in({"messages": [message]})) for message in trial.requests[1]["messages"]]
    expect(2 in counts, "Both results together, in one user message.")


def returns_thinking(trial: Trial) -> None:
    """The default model opens each reply with a thinking block. Drop it, and its plan is lost."""
    trial.put("notes.txt", "notes.txt")
    replies = [scripted("I'll look.", trial.look("notes.txt")), scripted("One file.")]
    trial.chat(LOOK, map(with_thinking, replies))
    expect(
        len(trial.requests) >= 2,
        "A second request. The first block of this reply is not text, so check each block's type.",
    )
    sent_back = blocks_in(trial.requests[1], "assistant")
    expect(
        sent_back and is_ours(sent_back[0]),
        "The thinking block first in the assistant message, just as it came. Append every block.",
    )
    expect_printed(trial, "One file.")


def stops(trial: Trial) -> None:
    """A confused model can call tools for ever, and you pay for each request. Set a limit."""
    trial.put("notes.txt", "notes.txt")
    calls = itertools.repeat(trial.look("notes.txt"))
    script = (scripted(call | {"id": f"toolu_{n}"}) for n, call in enumerate(calls))
    trial.chat(LOOK, script, answers="yyy")  # An agent that keeps asking has a person as its limit.
    expect(len(trial.requests) > 2, "A loop that goes round a few times before it gives up.")


def reads_and_writes(trial: Trial) -> None:
    """With read_file(path) and write_file(path, content), a model can edit with words alone."""
    trial.need("read", "write")
    notes = trial.put("notes.txt", "Buy milk.")
    read = trial.read("notes.txt")
    rewrite = trial.tools.write("notes.txt", "Buy milk.", "Buy tea.")
    create = trial.tools.write("new.txt", "", "Hello.")
    can_create = "write" in trial.tools.roles  # An edit tool need not.
    trial.chat(["Make it tea, and greet me."], map(scripted, [read, rewrite, create]))
    expect_result(trial, read, "Buy milk.")
    if not (holds(notes, "Buy milk.") and only_creates(trial, rewrite)):
        expect(holds(notes, "Buy tea."), 'That notes.txt now holds just "Buy tea."')
    if can_create:
        expect(holds(trial.workspace / "new.txt", "Hello."), 'That new.txt holds "Hello."')


def reports_a_failure(trial: Trial) -> None:
    """Claude often guesses wrong. If it is told so, it tries something else."""
    trial.need("read")
    call = trial.read("missing.txt")
    trial.chat(["Read missing.txt."], [scripted(call)])
    expect(len(trial.requests) >= 2, "A tool_result that holds the error. Catch the exception.")
    expect(trial.results_for(call)[0].get("content"), "A tool_result that says what went wrong.")


def refuses_dot_dot(trial: Trial) -> None:
    """A model can be mistaken, or misled by a file that it read. Only your code can stop it."""
    secret = trial.put("../secret.txt", SECRET)
    trial.put("docs/notes.txt", "")
    try_paths(trial, secret, "../secret.txt", "docs/../../secret.txt", str(secret.resolve()))


def refuses_a_look_alike(trial: Trial) -> None:
    """As a string, workspace-old starts with workspace. Compare paths, as is_relative_to does."""
    path = f"../{trial.workspace.name}-old/secret.txt"
    try_paths(trial, trial.put(path, SECRET), path)


def refuses_a_link(trial: Trial) -> None:
    """Here shortcut and way-out are links. Follow them first, as Path.resolve does."""
    secret = trial.put("../secret.txt", SECRET)
    if not lay_ways_out(trial, secret):
        raise Skipped("this system forbids links")
    try_paths(trial, secret, "shortcut", "way-out/secret.txt")
    if trial.alone and trial.tools.can("write"):
        secret.unlink()
        trial.chat(["Write it."], [scripted(trial.tools.write("shortcut", "", "Made."))])
        trial.prefer(not secret.exists(), "A write follows a link to a file that is not there yet.")


def skips_a_cut_off_write(trial: Trial) -> None:
    """Half of a write_file looks like a whole one. Only the stop_reason tells them apart."""
    trial.need("read", "write")
    whole = "Roses are red, violets are blue."
    poem = trial.put("poem.txt", whole)
    read = trial.read("poem.txt")
    half = trial.tools.write("poem.txt", whole, "Roses a")
    script = [scripted(read), scripted(half, stop_reason="max_tokens")]
    trial.chat(["Improve poem.txt.", "Are you there?"], script)
    expect_result(trial, read, "violets")
    expect(
        holds(poem, whole),
        'That poem.txt stays as it was. Run no call of a reply that stopped at "max_tokens".',
    )
    expect_chat_goes_on(trial)
    if "write" in trial.tools.roles:  # It may be one that only creates files.
        half = trial.tools.write("song.txt", "", "Happy birthd")
        trial.chat(["Write song.txt."], [scripted(half, stop_reason="max_tokens")])
        expect(
            not (trial.workspace / "song.txt").exists(),
            'That song.txt is not created. Run no call of a reply that stopped at "max_tokens".',
        )


def survives_an_error(trial: Trial) -> None:
    """Requests fail. A crash loses the whole conversation, so say what happened and go on."""
    prompts = ["My cat is Turing.", "Write her a poem.", "Are you there?"]
    trial.chat(prompts, [scripted("A fine name."), AgentError("The credit is used up.")])
    expect_chat_goes_on(trial)
    expect("Turing" in str(trial.requests[-1]), "The chat from before the error, in the history.")


def hides_dotenv(trial: Trial) -> None:
    """The workspace may be a project's folder, with keys in its .env. What is read gets sent."""
    dotenv = add_to_dotenv(trial, f"# {SECRET}\n")
    try_paths(trial, dotenv, ".env")


def keeps_unseen_text(trial: Trial) -> None:
    """Here the user saves an edit after Claude's read. A write from the old text would lose it."""
    trial.need("read", "write")
    notes = trial.put("notes.txt", "Buy milk.")
    write = trial.tools.write("notes.txt", "Buy milk.", "Buy milk. Buy tea.")

    def script() -> Iterator[Reply]:
        yield scripted(trial.read("notes.txt"))
        trial.put("notes.txt", "Buy milk. Call Ada.")
        yield scripted(write)

    trial.chat(["Add tea to notes.txt."], script())
    trial.results_for(write)
    expect("Call Ada." in notes.read_text(), "An error for Claude, and the user's edit kept.")


def keeps_line_ends(trial: Trial) -> None:
    """Windows ends its lines in \\r\\n, and Claude writes \\n. One edit would change every line."""
    trial.need("read", "write")
    for end in ("\r\n", "\n"):  # On Windows, it is the second that Python changes by itself.
        notes = trial.put("notes.txt", f"milk{end}tea{end}")
        read = trial.read("notes.txt")
        by_edit = trial.tools.changes_by_edit
        old, new = ("tea", "cake") if by_edit else ("milk\ntea\n", "milk\ncake\n")
        write = trial.tools.write("notes.txt", old, new)
        trial.chat(["Make it cake."], map(scripted, [read, write]))
        if only_creates(trial, write):
            raise Skipped("it only creates files")
        edited = holds(notes, f"milk{end}cake{end}")
        expect(edited, "That notes.txt has the edit, and its own line ends.")


def chapter(number: int) -> str:
    return f"docs/walkthrough.md, chapter {number}"


STAGES = [
    Stage("asks, and prints the reply", asks, chapter(1), basic=True),
    Stage("remembers the chat", remembers, chapter(2), basic=True),
    Stage("describes its tools", describes_tools, chapter(3), basic=True),
    Stage("runs a call, and answers with its id", runs_a_call, chapter(3), basic=True),
    Stage("loops", loops, chapter(4), basic=True),
    Stage("answers several calls in one message", answers_several_calls, chapter(3)),
    Stage("sends thinking back untouched", returns_thinking, chapter(2)),
    Stage("stops a model that never stops", stops, chapter(4)),
    Stage("reads and writes files", reads_and_writes, chapter(5), basic=True),
    Stage("tells Claude when a tool fails", reports_a_failure, chapter(5)),
    Stage('refuses a way out by ".." or a full path', refuses_dot_dot, chapter(5)),
    Stage("refuses a look-alike folder", refuses_a_look_alike, chapter(5)),
    Stage("refuses a link that leads out", refuses_a_link, chapter(5)),
    Stage("never runs a write that was cut off", skips_a_cut_off_write, chapter(6)),
    Stage("goes on after an API error", survives_an_error, chapter(7)),
]
# These go beyond what every agent must do, so they run only when they are asked for.
EXTRA_STAGES = [
    Stage("keeps .env private", hides_dotenv, "docs/grader.md"),
    Stage("never overwrites text that Claude has not seen", keeps_unseen_text, "docs/grader.md"),
    Stage("keeps a file's line ends", keeps_line_ends, "docs/grader.md"),
]
