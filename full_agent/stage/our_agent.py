"""The full agent, as `demo` plays a scene through it."""

import time
from typing import Self

from rich.text import Text

from full_agent.console import views
from full_agent.console.keyboard import load_in_background
from full_agent.console.step.steps import is_worth_a_pause, narrate
from full_agent.console.text import cropped
from full_agent.conversation import Conversation, Watchers
from full_agent.events import End, News, Reply, Request, ToolCall
from full_agent.loop import Agent
from full_agent.recording.read import resumable
from full_agent.recording.write import Recorder
from full_agent.safety.text_files import contents
from full_agent.stage.api.stand_in import StandIn
from full_agent.stage.replay import Replay
from full_agent.stage.script import MODEL, Playback, Turn
from full_agent.toolsets import with_tools


class OurAgent:
    def __init__(
        self, playback: Playback, watchers: Watchers, recorder: Recorder, paced: bool
    ) -> None:
        self.scene = playback.scene
        self.display = watchers.display
        self.recorder = recorder
        self.paced = paced
        self.replay = Replay(playback) if playback.scene.recorded else None
        watchers.others += [playback.watch, self.deny, self.pace]
        if self.scene.narrated:
            watchers.others.append(self.narrate)
        if self.replay:
            watchers.others.append(self.replay.watch)
        self.agent = Agent(with_tools(playback.workspace, playback.scene.toolsets), model=MODEL)
        self.chat = Conversation(self.agent, playback.workspace, watchers, recorder)
        self.stand_in = StandIn(playback.answer, paced)
        self.stand_in.checks_fields = not playback.scene.recorded
        self.client = load_in_background(self.stand_in.client)  # While the first prompt is typed.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self.stand_in.close()
        writes = [*changes for changes in self.chat.journal.turns]
        name = self.scene.last_file or (writes[-1].name if writes else "")
        if name and not error:  # By now, what was written has scrolled away.
            data = contents(self.chat.workspace.root / name)
            self.display.console.print(views.file(name, views.file_text(data)))

    def wait_for_prompt(self) -> None:
        self.display.console.print("you> ", style="bold", end="")

    def play(self, turn: Turn) -> None:
        agent = self.agent
        agent.client = self.client.result()
        agent.max_steps = len(turn.exchanges) + 1
        if self.replay and turn.settings and not turn.prompt.command:
            agent.model = str(turn.settings.get("model"))
            agent.system = str(turn.settings.get("system"))
            agent.tools = self.replay.tools(turn)
        if turn.prompt.command == "/resume":
            agent.go_on_from(resumable(turn.end.history))
            self.recorder.start_from(agent.messages)
        else:
            self.chat.journal.can_undo = turn.end.undoable or not turn.prompt.command
            self.chat.journal.to_keep = turn.prompt.kept
            self.chat.journal.was_stopped = turn.end.stopped
            self.chat.enter(turn.prompt.text)

    def deny(self, news: News) -> None:
        if isinstance(news, ToolCall) and news.id in self.scene.denials:
            self.agent.deny()

    def narrate(self, news: News) -> None:
        if isinstance(news, Request | Reply | ToolCall | End):
            self.display.waiting.stop()
            self.display.console.print(cropped(Text(f"  {narrate(news).said}", "magenta")))

    def pace(self, news: News) -> None:
        if self.paced and is_worth_a_pause(news):
            time.sleep(0.7)
