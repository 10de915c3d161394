"""A seeded property test: a recording holds what the server got, whatever the chat did."""

import contextlib
import json
import random
import re
import signal

import pytest
from desk import KEY, Api, Broken, counted, failure, posix, read, say, write
from test_recordings import unseen

from full_agent import Agent, AgentError, Request, Workspace
from full_agent.console.budget import Budget
from full_agent.console.views import innermost
from full_agent.conversation import Conversation
from full_agent.events import Closed
from full_agent.recording import TurnOver
from full_agent.recording.read import read as read_recording
from full_agent.recording.read import resume_from
from full_agent.recording.write import Recorder
from full_agent.stage import demo
from full_agent.stage.api.stand_in import scripted, tool_use, with_thinking
from full_agent.stage.handout.story import Story
from full_agent.toolsets import with_tools

COMMANDS = ["/undo", "/undo", "/clear", "/compact", "/cost"]


def answer(dice):
    calls = [tool_use("write_file", path=dice.choice("ab"), content=str(dice.random()))]
    calls.append(tool_use("read_file", path="a"))
    replies = [
        *(say(), say(), say(), read("a"), write("b"), scripted(*calls), scripted(*calls)),
        scripted(tool_use("delegate", task="Look.")),
        counted(read("b"), fresh=600_000),  # This is over the budget.
        scripted(*calls, stop_reason=dice.choice(["max_tokens", "refusal"])),
    ]
    faults = [failure(529, "busy"), failure(400, "no"), failure(400, "prompt is too long")]
    return dice.choice([*map(with_thinking, replies), *faults, Broken(say())])


def run(dice, api, workspace, number, standing):
    """One run of the chat, which goes on from the run before. Returns its history.

    `standing` holds each line that has not been undone.
    """

    def sometimes_ctrl_c(news):
        if dice.random() < 0.02 and not isinstance(news, Closed):
            signal.raise_signal(signal.SIGINT)

    watchers, folder = unseen(), workspace.root.parent
    watchers.budget = Budget(1, ask=lambda _: False)
    watchers.others.append(sometimes_ctrl_c)
    tools = with_tools(workspace, ["subagent"])
    agent = Agent(tools, f"Run {number}.", max_steps=3, client=api.client())
    earlier = folder / f"{number - 1}.jsonl"
    log = resume_from(earlier, agent, workspace, watchers.display) if number else None
    with Recorder(workspace, watchers.display, folder / f"{number}.jsonl", log) as recorder:
        if agent.messages:
            recorder.start_from(agent.messages)
        chat = Conversation(agent, workspace, watchers, recorder)
        prompts = ["again", f"see {KEY} in {workspace.root}"] + ["<unique>"] * 5
        for line in ["start", *dice.choices([*prompts, *COMMANDS], k=10)]:
            line = line.replace("unique", str(dice.random()))
            turns = len(agent.checkpoints)
            with contextlib.suppress(KeyboardInterrupt):
                chat.enter(line)
            if len(agent.checkpoints) > turns:
                standing.append(line)
            elif len(agent.checkpoints) < turns:
                standing.pop()
        with contextlib.suppress(AgentError):  # Nothing may be left to save.
            recorder.save(f"{folder}/saved-{number}.jsonl")
    return agent.messages


def unique_prompts(text):
    return set(re.findall(r"<[\d.]+>", text))


def scrubbed(value, workspace):
    text = json.dumps(value).replace(KEY, "[key]").replace(str(workspace.root), ".")
    return json.loads(text)


def without_thinking(messages):
    return [
        m | {"content": [b for b in m["content"] if b["type"] != "thinking"]}
        if m["role"] == "assistant"
        else m
        for m in messages
    ]


def roles_after_each_turn(file):
    ends = (entry for entry in read_recording(file, pytest.fail) if isinstance(entry, TurnOver))
    return [[message["role"] for message in end.history] for end in ends]


@posix
@pytest.mark.parametrize("seed", range(30))
def test_any_chat_is_recorded_as_it_was_sent_and_resumes_as_it_stood(tmp_path, seed):
    dice, workspace = random.Random(seed), Workspace(tmp_path / "workspace")
    standing = ["/clear"]
    with Api(*(answer(dice) for _ in range(300))) as api:
        for number in range(3):
            history = run(dice, api, workspace, number, standing)
            history = without_thinking(scrubbed(history, workspace))
            log = read_recording(tmp_path / f"{number}.jsonl", pytest.fail)
            requests = [e.body for e in map(innermost, log) if isinstance(e, Request)]
            assert requests == scrubbed(api.requests, workspace)
            assert Story(log).requests == len(api.requests)
            for file in tmp_path.glob(f"*{number}.jsonl"):
                resume_from(file, resumed := Agent([]), workspace, unseen().display)
                assert resumed.messages == history, file.name
            for file in tmp_path.glob(f"saved-{number}.jsonl"):
                since_clear = " ".join(standing).rpartition("/clear")[2]
                assert unique_prompts(file.read_text()) == unique_prompts(since_clear)
        assert not api.refused
    for file in tmp_path.glob("*2.jsonl"):
        watchers, again = unseen(), file.with_suffix(".again")
        demo.play(*demo.open_scene(str(file), tmp_path / file.stem), watchers, False, again)
        assert "differed" not in watchers.display.console.file.getvalue(), file.name
        assert roles_after_each_turn(again) == roles_after_each_turn(file), file.name
