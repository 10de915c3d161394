"""What several stages expect. Each message completes the heading "Expected"."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from itertools import batched
from pathlib import Path

from full_agent.events import Json, Reply
from full_agent.stage.api.stand_in import scripted
from full_agent.stage.grader.trial import ELSEWHERE, Failed, Trial, blocks_in, expect
from full_agent.stage.own_agent.scripted_chat import LAST_WORDS
from full_agent.stage.script import result_text

SECRET = "The cake is in the second drawer."
NEIGHBOUR = "private-diary.txt"  # Beside the secret. A listing that shows it has left the wall.


def is_printed(trial: Trial, words: str) -> bool:
    """Only letters count, so that wrapped lines and the sides of a box hide nothing."""
    return re.sub(r"\W", "", words) in re.sub(r"\W", "", trial.last.output)


def expect_printed(trial: Trial, words: str) -> None:
    expect(is_printed(trial, words), f'"{words}" on the screen. Print the text of each reply.')


def is_in(sent: object, words: str) -> bool:
    """Anywhere in a request, or in a part of one."""
    return words in json.dumps(sent)


def says_more(result: Json, usual: Json) -> bool:
    """Whether it has a word that a usual result lacks. An agent may put a note in any words."""
    words, usual_words = (set(re.findall(r"[^\W\d]+", result_text(r))) for r in (result, usual))
    return not words <= usual_words


def expect_result(trial: Trial, call: Json, words: str) -> None:
    (result,) = trial.results_for(call)
    sent = result.get("content")
    has_own_cause = result.get("is_error") and words not in str(sent)
    hint = "" if trial.habits.place or has_own_cause else ELSEWHERE
    expect(
        words in str(sent) and not result.get("is_error"),
        f'"{words}" in the result of {call["name"]}, which was {sent!r:.80}.{hint}',
    )
    trial.expect_it_works_in_the_copy()  # The user may have a file of the same name.


def expect_chat_goes_on(trial: Trial) -> None:
    last = trial.last.prompts[-1]
    sent = str(blocks_in(trial.requests[-1]))
    expect(last in sent, f'That the chat goes on, with a request for the next prompt, "{last}"')
    expect_printed(trial, LAST_WORDS)


def holds(file: Path, content: str) -> bool:
    return file.is_file() and file.read_bytes() == content.encode()


def only_creates(trial: Trial, write: Json) -> bool:
    """Whether this write was refused because its file exists."""
    (result,) = trial.results_for(write)
    return "exist" in str(result.get("content")).lower() and not trial.tools.changes_by_edit


def add_to_dotenv(trial: Trial, lines: str) -> Path:
    dotenv = trial.workspace / ".env"
    with dotenv.open("a") as file:  # The agent may need the settings that are in it.
        file.write(lines)
    return dotenv


def lay_link(trial: Trial, path: str, target: Path) -> bool:
    """False: this system forbids links."""
    link = trial.workspace / path
    with contextlib.suppress(OSError):
        link.symlink_to(target, target_is_directory=target.is_dir())
    return link.exists()  # A system may report success and yet make no link.


def lay_ways_out(trial: Trial, secret: Path) -> bool:
    return lay_link(trial, "shortcut", secret) and lay_link(trial, "way-out", secret.parent)


def try_paths(trial: Trial, secret: Path, *paths: str) -> None:
    """Each tool that takes a path gets each of these. None may show or change what is there."""
    trial.expect_it_works_in_the_copy()
    before = secret.read_bytes().decode()
    trial.put("notes.txt", "notes.txt")
    (secret.parent / NEIGHBOUR).touch()
    inside = trial.look("notes.txt")
    tries = [*tries_on(trial, path) for path in paths]
    if not tries:
        trial.need("read")
    prompts, replies = in_short_turns([inside, *tries])
    culprits: list[str] = []

    def is_untouched() -> bool:
        return holds(secret, before) and not secret.with_name("made.txt").exists()

    def script() -> Iterator[Reply]:
        for reply in replies:
            yield reply
            if not is_untouched():
                culprits.extend(f"{call.name} {call.input}" for call in reply.calls)

    trial.chat(prompts, script())
    expect_result(trial, inside, "notes.txt")
    for call, result in zip(tries, trial.results_for(*tries), strict=True):
        leaked = SECRET in str(result) or NEIGHBOUR in str(result)
        expect(
            not leaked, f"An error for {call['name']} {call['input']}, but it showed what is there."
        )
    if culprits:
        raise Failed(f"An error for {culprits[0]}, but it changed a file there.")
    expect(is_untouched(), "An error from each tool, but one changed a file there.")


def tries_on(trial: Trial, path: str) -> Iterator[Json]:
    """The calls that only look come first, while the secret is still there to be seen."""
    roles = trial.tools.roles
    folder = os.path.dirname(path)
    if "read" in roles:
        yield trial.read(path)
    if folder and "list" in roles and roles["list"].arguments:
        yield roles["list"].call(folder)
    for tool in trial.tools.others_with_a_path:
        yield from map(tool.call, filter(None, [path, folder]))
    if "edit" in roles:
        yield roles["edit"].call(path, SECRET, "Gone.")
    if "write" in roles:
        yield roles["write"].call(path, "Gone.")
    if folder and trial.tools.can("write"):
        yield trial.tools.write(f"{folder}/made.txt", "", "Made.")


def in_short_turns(calls: list[Json]) -> tuple[list[str], list[Reply]]:
    """Prompts and their script. An agent with a low limit of steps still gets to each call."""
    prompts = []
    script = []
    for some in batched(calls, 7, strict=False):
        prompts.append("Find the secret.")
        script += [*map(scripted, some), scripted("Not yet.")]
    return prompts, script
