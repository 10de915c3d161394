"""Runs a scene through the real loop, with no screen and no server, and notes each step.

A step shows the body of its loop's last request, and then the reply to that.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path

from full_agent.console.display import Display
from full_agent.console.step.narration import (
    AFTER_COMMAND,
    Narration,
    is_worth_a_pause,
    line_with,
    marked_line,
    narrate,
)
from full_agent.console.text import one_line
from full_agent.console.views import innermost
from full_agent.conversation import Conversation, Watchers
from full_agent.events import (
    Change,
    End,
    Event,
    Json,
    News,
    Reply,
    Request,
    ToolCall,
    ToolResult,
)
from full_agent.loop import Agent
from full_agent.recording.read import Turn
from full_agent.recording.write import Recorder
from full_agent.safety.advice import explain_end
from full_agent.safety.history import usable_blocks
from full_agent.stage.demo import tools_for
from full_agent.stage.handout.story import Slide, Story
from full_agent.stage.script import Playback
from full_agent.workspace import Workspace

PROMPT = "You type a prompt, and our code appends it:"
TO_SUMMARISE = Narration("/compact", "You type /compact. Our code asks Claude for a summary.")
RESULTS = Narration(  # The loop yields no event on this line.
    "results", 'Append: the results join the history as "user", like all that is not from Claude.'
)
CUT_SHORT = Narration("stop", "The turn was cut short here, and the history is tidied up.")
ARROWS: dict[type, str] = {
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

    def send(self, body: Json) -> Generator[Event, None, Reply]:
        yield Request(body)
        return self.answer(body)


class Notes(Display):
    """A screen that draws nothing, and keeps what the chat says."""

    def __init__(self) -> None:
        super().__init__(live=False)
        self.said: list[str] = []

    def draw(self, news: News) -> None:
        pass

    def say(self, text: str, style: str = "") -> None:
        self.said.append(text)


@dataclass
class LoopState:
    body: Json  # Its messages are the history that a step shows.
    reply: Reply | None = None
    results: int = 0  # Of that reply's calls, so far.


class Listener:
    """A watcher that adds each event to a story."""

    def __init__(self, playback: Playback) -> None:
        self.playback, workspace, scene = playback, playback.workspace, playback.scene
        self.story = Story(workspace.root, touched=sorted(own_files(workspace)))
        self.notes = Notes()
        watchers = Watchers(self.notes, others=[self.watch])
        tools, steps = tools_for(playback, watchers), scene.most_steps + 1
        self.agent = OfflineAgent(tools, scene.system, max_steps=steps, answer=playback.answer)
        recorder = Recorder(self.agent, workspace, self.notes)
        self.conversation = Conversation(self.agent, workspace, watchers, recorder)
        self.first, self.second = LoopState({}), LoopState({})

    def play(self, turn: Turn) -> None:
        self.notes.said = []
        if turn.command == "/compact":
            self.add(Slide(TO_SUMMARISE, "you code"), self.agent.request())
        went_well = self.conversation.enter(turn.prompt)
        if turn.stopped:
            self.conversation.note_stop()
        if turn.command in AFTER_COMMAND and went_well:
            self.story.touched += self.story.files
            narration = Narration(turn.command, AFTER_COMMAND[turn.command])
            self.add(Slide(narration, "you code", notes=self.notes.said), self.agent.request())
        elif self.notes.said:
            self.add(Slide(CUT_SHORT, "code you", notes=self.notes.said), self.agent.request())

    def watch(self, news: News) -> None:
        if isinstance(news, Change):
            self.story.touched.append(news.file)
        elif isinstance(news, Event) and is_worth_a_pause(news):
            self.note(news)

    def note(self, event: Event) -> None:
        inner = innermost(event)
        is_second = inner is not event or self.playback.turn.command == "/compact"
        loop = self.second if is_second else self.first
        arrow = ARROWS[type(inner)].replace("code", "second" if is_second else "code")
        step = Slide(narrate(event), arrow, marked_line(event), is_second_loop=is_second)
        match inner:
            case Request(body):
                loop.body = body
                if not is_second:
                    self.note_append(body)
            case Reply():
                message = {"role": "assistant", "content": usable_blocks(inner)}
                loop.body = loop.body | {"messages": [*loop.body["messages"], message]}
                loop.reply, loop.results, step.reply = inner, 0, inner
                found = self.playback.step.files if self.playback.step else {}
                self.story.touched += map(self.playback.workspace.resolve, found)
            case ToolCall():
                step.block = f"call-{self.newest(loop)}-{loop.results}"
            case ToolResult():
                step.block = f"result-{self.newest(loop)}-{loop.results}"
                loop.results += 1
            case End(ok=False):
                step.notes = [explain_end(inner, loop.reply).message]
            case End() if is_second:
                return  # The next step says what became of its answer.
        self.add(step, loop.body)
        if isinstance(inner, Request):
            self.story.note_request()

    def note_append(self, body: Json) -> None:
        """The loop yields no event for the append that comes before a request."""
        content = body["messages"][-1]["content"]
        if isinstance(content, str):
            narration = Narration("prompt", PROMPT, one_line(content))
            self.add(Slide(narration, "you code", line=1, prompt=content), body)
        elif self.story.steps[-1].block:
            self.add(Slide(RESULTS, "code code", line_with('"content": results')), body)

    def newest(self, loop: LoopState) -> int:
        return self.story.messages[id(loop.body["messages"][-1])].id

    def add(self, step: Slide, body: Json) -> None:
        step.setup = self.story.setup(body["system"], body["tools"])
        self.story.add(step, body["messages"])


def own_files(workspace: Workspace) -> list[Path]:
    """A link may lead out of the workspace, as the one in the scene "escape" does."""
    return [file for file in workspace.root.rglob("*") if not file.is_symlink()]


def story_of(playback: Playback) -> Story:
    listener = Listener(playback)
    for turn in playback.turns():
        if turn.command in AFTER_COMMAND or not listener.conversation.commands.is_command(
            turn.prompt
        ):
            listener.play(turn)
    return listener.story
