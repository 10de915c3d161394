"""Runs a scene through the real loop, with no screen and no server, and notes each step."""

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
    AgentError,
    Change,
    End,
    Event,
    Json,
    Nested,
    News,
    Reply,
    Request,
    ToolCall,
    ToolResult,
)
from full_agent.loop import Agent
from full_agent.recording.read import Turn
from full_agent.recording.write import Recorder
from full_agent.safety.history import tool_result, usable_blocks
from full_agent.stage.demo import tools_for
from full_agent.stage.handout.story import Slide, Story
from full_agent.stage.replay import RecordingStops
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

    def ask(self) -> Generator[Event, None, Reply]:
        request = Request(self.request())
        yield request
        reply = self.answer(request.body)
        self.progress.note(reply)
        return reply


class Notes(Display):
    """A screen that draws nothing, and keeps what the chat says."""

    def __init__(self) -> None:
        super().__init__(live=False)
        self.said: list[str] = []
        self.stopped = False

    def draw(self, news: News) -> None:
        pass

    def complain(self, error: AgentError) -> None:
        self.stopped = True
        if not isinstance(error, RecordingStops):
            self.say(str(error))

    def say(self, text: str, style: str = "") -> None:
        self.said.append(text)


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
        self.request = self.agent.request()  # The last one.
        self.history: list[Json] = []  # As the step shows it.
        self.results = 0  # Of the last reply's calls, so far.

    def play(self, turn: Turn) -> None:
        self.notes.said, self.notes.stopped, self.turn = [], False, turn
        if turn.command == "/compact":
            self.add_between_turns(Slide(TO_SUMMARISE, "you code"))
        went_well = self.conversation.enter(turn.prompt)
        if turn.stopped:
            self.conversation.note_stop()
        if turn.command in AFTER_COMMAND and went_well:
            self.story.touched += self.story.files
            narration = Narration(turn.command, AFTER_COMMAND[turn.command])
            self.add_between_turns(Slide(narration, "you code", notes=self.notes.said))
        elif self.notes.said or self.notes.stopped:
            self.add_between_turns(Slide(CUT_SHORT, "code you", notes=self.notes.said))

    def watch(self, news: News) -> None:
        if isinstance(news, Change):
            self.story.touched.append(news.file)
        elif isinstance(news, Event) and is_worth_a_pause(news):
            self.note(news)

    def note(self, event: Event) -> None:
        if isinstance(event, Request):
            self.before_request(event.body)
        inner = innermost(event)
        step = Slide(narrate(event), ARROWS[type(inner)], marked_line(event))
        if isinstance(inner, Reply) and self.playback.step:
            step.reply = inner
            self.story.touched += map(self.playback.workspace.resolve, self.playback.step.files)
        match event:
            case Reply() if self.turn.command == "/compact":
                self.history = [
                    *self.history,
                    {"role": "assistant", "content": usable_blocks(event)},
                ]
            case Reply() | End() if self.turn.command != "/compact":
                self.history, self.results = self.agent.messages, 0
            case ToolCall():
                step.block = f"call-{self.newest()}-{self.results}"
            case ToolResult():
                step.block = f"result-{self.newest()}-{self.results}"
                self.results += 1
            case Nested() if json := sub_agents_message(inner):
                step.adds.append(self.story.message(json))
        self.add(step)
        if isinstance(event, Request):
            self.story.note_request()

    def before_request(self, body: Json) -> None:
        """The loop yields no event for the append that comes before a request."""
        self.request, self.history = body, body["messages"]
        content = self.history[-1]["content"]
        if isinstance(content, str) and self.turn.command != "/compact":
            narration = Narration("prompt", PROMPT, one_line(content))
            self.add(Slide(narration, "you code", line=1, prompt=content))
        elif self.story.steps[-1].block:
            self.add(Slide(RESULTS, "code code", line_with('"content": results')))

    def newest(self) -> int:
        return self.story.messages[id(self.history[-1])].id

    def add_between_turns(self, step: Slide) -> None:
        self.request, self.history = self.agent.request(), self.agent.messages
        self.add(step)

    def add(self, step: Slide) -> None:
        step.setup = self.story.setup(self.request["system"], self.request["tools"])
        self.story.add(step, self.history)


def sub_agents_message(event: News) -> Json | None:
    match event:
        case Reply():
            return {"role": "assistant", "content": usable_blocks(event)}
        case ToolResult(call, content, is_error):
            return {"role": "user", "content": [tool_result(call.id, content, is_error)]}
    return None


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
