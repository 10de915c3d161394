"""Stepping is only waiting before we ask the loop for its next event."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from rich.console import Group

from full_agent.console.display import Display
from full_agent.console.step.beats import Beat, json_of, json_screen, listing, screen
from full_agent.console.step.full_screen import FullScreen
from full_agent.console.step.steps import AFTER_COMMAND, Step, Steps, is_worth_a_pause
from full_agent.console.text import need_terminal
from full_agent.console.views import innermost
from full_agent.console.wire import whats_new
from full_agent.events import Closed, Delta, Event, Json, News, Request, ToolCall, Watcher
from full_agent.loop import Agent
from full_agent.workspace import Workspace

ON = (" ", "enter", "right", "pagedown")
BACK = ("left", "pageup")
STOP = ("q", "ctrl-c")


@dataclass
class View:
    """What the keys have chosen: how many beats back we look, and whether as JSON."""

    beats: list[Beat] = field(default_factory=list)
    back: int = 0
    as_json: bool = False

    def picture(self, width: int, height: int) -> Group:
        beat = self.beats[-1 - self.back]
        if self.as_json:
            return json_screen(beat, width, height)
        if self.back:
            return screen(beat, width, height, f"Looking back {self.back}: nothing runs again.")
        return screen(beat, width, height, beat.keys)

    def press(self, key: str) -> bool:
        """Returns whether this key ends the pause."""
        if key == "j":
            self.as_json = not self.as_json
        elif key in BACK:
            self.back = min(self.back + 1, len(self.beats) - 1)
        elif key in ON and self.back:
            self.back -= 1
        elif key == "n":
            return self.beats[-1].deniable and not self.back
        else:
            return key in (*ON, *STOP, "c")
        return False


@dataclass
class Stepper:
    on: bool = False

    def __post_init__(self) -> None:
        if self.on:
            need_terminal("--step")
        self.view = View()
        self.steps = Steps()
        self.screen = FullScreen()
        self.stays = False  # On the step screen, from one turn to the next.
        self.note = ""  # It stands under each beat.
        self.request: Request | None = None  # The last one.
        self.new: Json = {}  # What that added to the one before it.
        self.received = 0  # Characters, since the last pause.

    @contextlib.contextmanager
    def staying(self) -> Iterator[None]:
        """For a scene, in which nobody needs the chat to type the next prompt."""
        self.stays = True
        try:
            yield
        finally:
            self.stays = False
            self.back_to_chat()

    def back_to_chat(self) -> None:
        if not self.stays:
            self.screen.leave()

    def start_turn(self, workspace: Workspace, display: Display) -> None:
        self.workspace = workspace
        self.display = display
        self.hurrying = False  # To the end of this turn.

    def watcher(self, agent: Agent, workspace: Workspace, display: Display) -> Watcher:
        """For one turn."""
        self.start_turn(workspace, display)

        def watch(news: News) -> None:
            if isinstance(news, Event) and is_worth_a_pause(news):
                if self.show(news, deniable=isinstance(news, ToolCall)) == "n":
                    agent.deny()
            elif isinstance(piece := innermost(news), Delta):
                self.received += len(piece.text)
                self.say_while_waiting(f"Receiving, {self.received:,} characters so far")
            elif isinstance(news, Closed):
                self.back_to_chat()

        return watch

    def show(self, event: Event, deniable: bool = False, refusal: str = "") -> str:
        """Returns the key that ended the pause, if there was one."""
        if not self.on:
            return ""
        if isinstance(event, Request) and not event.again:
            self.new = whats_new(event, self.request)
            self.request = event
        step = self.steps.step(event)
        label = self.display.label
        title = f"{step.title} ({label})" if label else step.title
        # While a sub-agent works, the screen shows that our own history stays as it is.
        step = replace(step, title=title, history=self.steps.first.messages)
        json = json_of(event, self.new)
        return self.pause(Beat(step, listing(self.workspace), json, deniable, refusal, self.note))

    def show_command(self, command: str, history: list[Json]) -> None:
        if self.on:
            step = Step(command, AFTER_COMMAND[command], history=list(history))
            json = {"messages": history[-2:]}
            try:
                self.pause(Beat(step, listing(self.workspace), json, note=self.note))
            finally:
                self.back_to_chat()

    def pause(self, beat: Beat) -> str:
        """Returns the key that ended the pause."""
        self.view.beats.append(beat)
        self.view.back = 0
        self.received = 0
        if self.hurrying:
            return "c"
        key = self.screen.look(self.view.picture, self.view.press, self.display.console)
        if key in STOP:
            raise KeyboardInterrupt
        if key == "c":
            self.hurrying = True
            self.back_to_chat()
        self.say_while_waiting("Waiting")
        return key

    def say_while_waiting(self, words: str) -> None:
        if not self.display.label:  # A scripted reply comes at once.
            self.screen.say(f"{words} (Ctrl-C stops)")
