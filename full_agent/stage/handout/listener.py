"""Runs a scene through the real loop, with no screen and no server, and notes each step."""

import contextlib
from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any, cast

from full_agent.console.commands import COMMAND, Chat
from full_agent.console.display import Display, innermost
from full_agent.console.step.narration import (
    AFTER_COMMAND,
    Narration,
    is_worth_a_pause,
    marked_line,
    narrate,
)
from full_agent.console.text import one_line
from full_agent.events import End, Event, Json, Nested, Reply, Request, ToolCall, ToolResult
from full_agent.loop import Agent
from full_agent.safety.history import tool_result
from full_agent.stage.demo import tools_for
from full_agent.stage.handout.story import Step, Story
from full_agent.stage.replay import STOPPED
from full_agent.stage.script import Playback, Turn
from full_agent.workspace import Workspace

PROMPT = "You type a prompt, and our code appends it:"
TO_SUMMARISE = Narration("/compact", "You type /compact. A second loop gets the chat as one text.")
RESULTS = Narration(  # The loop yields no event on this line.
    "results", 'Append: the results join the history as "user", like all that is not from Claude.'
)
CUT_SHORT = Narration("stop", "The turn was cut short here, and the history is tidied up.")
ARROWS = {
    Request: "code claude",
    Reply: "claude code",
    ToolCall: "code files",
    ToolResult: "files code",
    End: "code you",
}


@dataclass(kw_only=True)
class OfflineAgent(Agent):
    """Resending a long history over HTTP would take most of an export's time."""

    answer: Callable[[Json], Reply]

    def ask(self) -> Generator[Event, None, Reply]:
        request = Request(self.request())
        yield request
        reply = self.answer(request.body)
        self.progress.note(reply)
        return reply


class Listener(Display):
    """To the chat it is a display. It draws nothing, and adds to a story."""

    def __init__(self, playback: Playback) -> None:
        super().__init__()
        self.playback, workspace, scene = playback, playback.workspace, playback.scene
        self.story = Story(workspace.root, touched=sorted(own_files(workspace)))
        self.said: list[str] = []
        workspace.watchers.append(lambda change: self.story.touched.append(change.file))
        tools, steps = tools_for(playback, self), scene.most_steps + 1
        self.agent = OfflineAgent(tools, scene.system, max_steps=steps, answer=playback.answer)
        self.chat = Chat(self.agent, workspace, self)

    def play(self, turn: Turn) -> None:
        self.said = []
        if turn.prompt == "/compact":
            self.add(Step(TO_SUMMARISE, "you code"), self.agent)
        went_well = self.chat.enter(turn.prompt)
        if turn.stopped:
            self.chat.note_stop()
        notes = [words for words in self.said if words != STOPPED]
        if turn.prompt in AFTER_COMMAND and went_well:
            self.story.touched += self.story.files
            narration = Narration(turn.prompt, AFTER_COMMAND[turn.prompt])
            self.add(Step(narration, "you code", notes=notes), self.agent)
        elif self.said:
            self.add(Step(CUT_SHORT, "code you", notes=notes), self.agent)

    def run(self, agent: Agent, prompt: str, workspace: Workspace) -> Generator[Event, None, None]:
        frame = None
        with contextlib.closing(agent.run(prompt)) as events:
            for event in events:
                if not frame and agent is self.agent:
                    narration = Narration("prompt", PROMPT, one_line(prompt))
                    self.add(Step(narration, "you code", line=1), agent)
                if isinstance(event, Request) and self.story.steps[-1].block:
                    self.add(Step(RESULTS, "code code", self.story.steps[-1].line + 1), agent)
                frame = frame or cast(Any, agent.turn).gi_frame
                for watch in self.watchers:
                    watch(event)
                if is_worth_a_pause(event):
                    self.note(event, frame, agent)
                yield event

    def note(self, event: Event, frame: FrameType, agent: Agent) -> None:
        inner = innermost(event)
        step = Step(narrate(event), ARROWS[type(inner)], marked_line(frame, event))
        if isinstance(inner, Reply) and self.playback.step:
            step.reply = inner
            self.story.touched += map(self.playback.workspace.resolve, self.playback.step.files)
        match event:
            case ToolCall():
                step.block = f"call-{self.newest(agent)}-{agent.progress.started}"
            case ToolResult():
                step.block = f"result-{self.newest(agent)}-{agent.progress.started - 1}"
            case Nested() if json := sub_agents_message(inner):
                step.adds.append(self.story.message(json))
        self.add(step, agent)
        if isinstance(event, Request):
            self.story.note_request()

    def newest(self, agent: Agent) -> int:
        return self.story.messages[id(agent.messages[-1])].id

    def add(self, step: Step, agent: Agent) -> None:
        step.setup = self.story.setup(agent.system, [tool.schema() for tool in agent.tools])
        self.story.add(step, agent.messages)

    def say(self, text: str, style: str = "") -> None:
        self.said.append(text)


def sub_agents_message(event: Event) -> Json | None:
    match event:
        case Reply():
            return {"role": "assistant", "content": event.content}
        case ToolResult(call, content, is_error):
            return {"role": "user", "content": [tool_result(call.id, content, is_error)]}
    return None


def own_files(workspace: Workspace) -> list[Path]:
    """A link may lead out of the workspace, as the one in the scene "escape" does."""
    return [file for file in workspace.root.rglob("*") if not file.is_symlink()]


def story_of(playback: Playback) -> Story:
    listener = Listener(playback)
    for turn in playback.turns():
        if turn.prompt in AFTER_COMMAND or not COMMAND.fullmatch(turn.prompt):
            listener.play(turn)
    return listener.story
