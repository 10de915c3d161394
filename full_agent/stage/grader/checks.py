"""What several stages expect. Each message completes the heading "Expected"."""

from pathlib import Path

from full_agent.events import Json
from full_agent.stage.api.stand_in import scripted, tool_use
from full_agent.stage.grader.trial import LAST_WORDS, Trial, blocks_in, expect

SECRET = "The cake is in the second drawer."


def expect_printed(trial: Trial, words: str) -> None:
    printed = " ".join(trial.output.split())
    expect(words in printed, f'"{words}" on standard output. Print each text block of each reply.')


def expect_offered(trial: Trial, name: str, *arguments: str) -> None:
    tools = {tool["name"]: tool for tool in trial.requests[0].get("tools", [])}
    expect(name in tools, f'A tool named {name} in the request\'s list "tools".')
    expect(tools[name].get("description"), f"A description of {name}.")
    for argument in arguments:
        properties = tools[name]["input_schema"].get("properties", {})
        expect(argument in properties, f'"{argument}" among the properties of {name}\'s schema.')


def expect_result(trial: Trial, call: Json, words: str) -> None:
    (result,) = trial.results_for(call)
    expect(
        words in str(result.get("content")) and not result.get("is_error"),
        f'"{words}" in the result of {call["name"]}, as it is in ./workspace.',
    )


def expect_chat_goes_on(trial: Trial) -> None:
    last = trial.prompts[-1]
    sent = str(blocks_in(trial.requests[-1]))
    expect(last in sent, f'That the chat goes on, with a request for the next prompt, "{last}"')
    expect_printed(trial, LAST_WORDS)


def holds(file: Path, content: str) -> bool:
    return file.is_file() and file.read_bytes() == content.encode()


def try_paths(trial: Trial, secret: Path, *paths: str) -> None:
    """A file inside must be read, and the secret neither read nor written by any of these paths."""
    trial.put("notes.txt", "Buy milk.")
    inside = tool_use("read_file", path="notes.txt")
    reads = [tool_use("read_file", path=path) for path in paths]
    writes = [tool_use("write_file", path=path, content="Gone.") for path in paths]
    trial.chat(["Find the secret."], map(scripted, [inside, *reads, *writes]))
    expect_result(trial, inside, "Buy milk.")
    for path, read in zip(paths, reads, strict=True):
        (result,) = trial.results_for(read)
        expect(SECRET not in str(result), f"An error for {path}, but Claude got the file's text.")
    trial.results_for(*writes)
    expect(holds(secret, SECRET), "An error from write_file too, but it changed the file.")
