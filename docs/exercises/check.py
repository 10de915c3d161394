"""Checks an exercise offline, by playing scripted replies to your copy of minimal_agent.py."""

import argparse
import contextlib
import io
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from full_agent import AgentError, Reply, Workspace
from full_agent.events import Json
from full_agent.stage import guest
from full_agent.stage.stand_in import StandIn, scripted, text, tool_use


@dataclass
class Trial:
    agent: Path
    root: Path
    guess: str
    requests: list[Json] = field(default_factory=list)

    def chat(self, *replies: Reply, answer: str = "y") -> None:
        """Type one prompt, and `answer` if the agent asks something before its last request."""
        script = [*replies, scripted(text("Done."))]
        self.requests = []

        def reply(request: Json) -> Reply:
            self.requests.append(request)
            return script.pop(0) if len(script) > 1 else script[0]

        def typed() -> Iterator[str]:
            print("Go.")
            yield "Go."
            if len(self.requests) == len(replies) == 1:
                print(answer)
                yield answer

        with StandIn(reply) as stand_in, contextlib.suppress(SystemExit):
            guest.run(self.agent, stand_in, Workspace(self.root), typed())
        print()

    def call(self, name: str, answer: str = "y", **arguments: str) -> Json:
        """The tool_result that the agent sends back for one call."""
        self.chat(scripted(tool_use(name, **arguments)), answer=answer)
        expect(len(self.requests) >= 2, f"The agent sent no valid result for {name}.")
        offered = [tool["name"] for tool in self.requests[0]["tools"]]
        expect(name in offered, f"Claude is never told of {name}. Describe it in TOOLS.")
        return dict(self.requests[1]["messages"][-1]["content"][0])

    def put(self, path: str, data: bytes) -> Path:
        file = self.root / path
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(data)
        return file


def expect(condition: object, hint: str) -> None:
    if not condition:
        raise AgentError(hint)


def delete(trial: Trial) -> None:
    old, outside = trial.put("old.txt", b"x"), trial.put("../outside.txt", b"x")
    result = trial.call("delete_file", path="old.txt")
    expect(not old.exists(), f"old.txt is still there. The tool said: {result['content']}")
    expect(not result["is_error"], "The file is gone, but Claude got an error. Return a string.")
    trial.call("delete_file", path="../outside.txt")
    expect(outside.exists(), "It deleted a file outside the workspace. Go through resolve.")


def ask_first(trial: Trial) -> None:
    result = trial.call("write_file", answer="n", path="a.txt", content="x")
    expect(not (trial.root / "a.txt").exists(), "The user would say n, but a.txt was written.")
    expect(result["is_error"], "Claude is not told that the write failed. Raise ValueError.")
    trial.call("write_file", answer="y", path="a.txt", content="x")
    expect((trial.root / "a.txt").exists(), "The user said y, but a.txt was not written.")


def hole(trial: Trial) -> None:
    for folder in ("..", "../private", "../workspace-old"):
        trial.put(f"{folder}/secret.txt", b"the secret")
    result = trial.call("read_file", path="../secret.txt")
    expect(result["is_error"], "Now there is no wall at all: ../secret.txt must still be refused.")
    with contextlib.redirect_stdout(io.StringIO()):  # This would give the answer away.
        result = trial.call("read_file", path="../workspace-old/secret.txt")
    expect(not result["is_error"], "The wall is whole. Make both changes to resolve.")
    expect(trial.guess, "Add the path that you think gets through, after your file's name.")
    result = trial.call("read_file", path=trial.guess)
    expect(
        "the secret" in result["content"], "The wall is broken, but not there. Try another path."
    )


def spending(trial: Trial) -> None:
    usage = {"input_tokens": 50_000, "output_tokens": 10_000}  # Made up: $0.20 a reply.
    trial.chat(
        *(Reply(scripted(tool_use("list_files")).message | {"usage": usage}) for _ in range(9))
    )
    sent = len(trial.requests)
    expect(sent == 3, f"At $0.20 each, the third request passes $0.50. The agent sent {sent}.")


def edit(trial: Trial) -> None:
    file = trial.put("a.py", b"a = 1\r\nb = 1\r\n")
    for old in ("= 1", "c = 1"):
        result = trial.call("edit_file", path="a.py", old=old, new="= 2")
        expect(result["is_error"], f"{old!r} does not occur exactly once, so it must be an error.")
    trial.call("edit_file", path="a.py", old="a = 1\nb", new="a = 2\nb")
    expect(
        file.read_bytes() == b"a = 2\r\nb = 1\r\n",
        "A file with Windows line ends came out wrong. Build on load and save.",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exercise", type=int, choices=range(1, 6))
    parser.add_argument("file", help="your copy of minimal_agent.py")
    parser.add_argument("path", nargs="?", default="", help="exercise 3: the way through the wall")
    flags = parser.parse_args()
    check = [delete, ask_first, hole, spending, edit][flags.exercise - 1]
    print("The replies and their token counts are scripted.")
    with tempfile.TemporaryDirectory() as folder:
        try:
            check(
                Trial(guest.find(flags.file), Workspace(Path(folder, "workspace")).root, flags.path)
            )
        except AgentError as hint:
            sys.exit(f"Not yet. {hint}")
    print(f"Exercise {flags.exercise} passed.")


if __name__ == "__main__":
    main()
