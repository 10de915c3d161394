"""Stepping is only waiting before we ask the loop for its next event."""

from dataclasses import dataclass, field, replace
from functools import partial

from rich.console import Group
lazy from prompt_toolkit import ANSI, Application
lazy from prompt_toolkit.key_binding import KeyBindings
lazy from prompt_toolkit.layout import FormattedTextControl, Layout, Window

from full_agent.console.step.beats import KEYS, Beat, json_of, json_screen, listing, screen
from full_agent.console.step.steps import AFTER_COMMAND, Step, Steps, is_worth_a_pause
from full_agent.console.terminal import drop_typed_keys
from full_agent.console.text import need_terminal, new_console
from full_agent.console.wire import whats_new
from full_agent.events import Event, Json, News, Request, ToolCall, Watcher
from full_agent.loop import Agent
from full_agent.workspace import Workspace

ON = (" ", "enter", "right", "pagedown")
BACK = ("left", "pageup")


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
        return screen(beat, width, height, f"n: deny  {KEYS}" if beat.deniable else KEYS)

    def press(self, key: str) -> bool:
        """Returns whether this key lets the loop move."""
        if key == "j":
            self.as_json = not self.as_json
        elif key in BACK:
            self.back = min(self.back + 1, len(self.beats) - 1)
        elif key in ON and self.back:
            self.back -= 1
        else:
            return key != "n" or (self.beats[-1].deniable and not self.back)
        return False


@dataclass
class Stepper:
    on: bool = False

    def __post_init__(self) -> None:
        if self.on:
            need_terminal("--step")
        self.view, self.steps = View(), Steps()
        self.hurrying = False  # To the end of this turn.
        self.request: Request | None = None  # The last one.
        self.new: Json = {}  # What that added to the one before it.

    def start_turn(self) -> None:
        self.hurrying = False

    def watcher(self, agent: Agent, workspace: Workspace, label: str) -> Watcher:
        """For one turn."""
        self.start_turn()

        def watch(news: News) -> None:
            if isinstance(news, Event) and is_worth_a_pause(news):
                can_deny = isinstance(news, ToolCall)
                if self.show(news, workspace, label, can_deny) == "n":
                    agent.deny()

        return watch

    def show(
        self,
        event: Event,
        workspace: Workspace,
        label: str,
        deniable: bool = False,
        refusal: str = "",
    ) -> str:
        """Returns the key that ended the pause, if there was one."""
        if not self.on:
            return ""
        if isinstance(event, Request) and not event.again:
            self.new, self.request = whats_new(event, self.request), event
        step = self.steps.step(event)
        title = f"{step.title} ({label})" if label else step.title
        # While a sub-agent works, the screen shows that our own history stays as it is.
        step = replace(step, title=title, history=self.steps.first.messages)
        json = json_of(event, self.new)
        return self.pause(Beat(step, listing(workspace), json, deniable, refusal))

    def after_command(self, command: str, history: list[Json], workspace: Workspace) -> None:
        if self.on:
            self.start_turn()
            step = Step(command, AFTER_COMMAND[command], history=list(history))
            self.pause(Beat(step, listing(workspace), {"messages": history[-2:]}))

    def pause(self, beat: Beat) -> str:
        """Returns the key that ended the pause."""
        self.view.beats.append(beat)
        self.view.back = 0
        key = "c" if self.hurrying else look(self.view)
        self.hurrying = key == "c"
        if key == "q":
            raise KeyboardInterrupt
        return key


def look(view: View) -> str:
    """Show the view until a key lets the loop move. Returns that key."""

    def draw() -> ANSI:
        height, width = app.output.get_size()
        return ANSI(as_ansi(view.picture(width, height), width))

    def press(key: str, _: object) -> None:
        if view.press(key):
            app.exit(result="q" if key == "c-c" else key)

    bindings = KeyBindings()
    for key in (*ON, *BACK, "j", "c", "n", "q", "c-c"):
        bindings.add(key)(partial(press, key))
    layout = Layout(Window(FormattedTextControl(draw, show_cursor=False)))
    app: Application[str] = Application(layout, key_bindings=bindings, full_screen=True)
    drop_typed_keys()  # A click made before the room could see this beat must not skip it.
    return app.run()


def as_ansi(picture: Group, width: int) -> str:
    console = new_console(
        width=width, force_terminal=True, color_system="standard", legacy_windows=False
    )
    with console.capture() as captured:
        console.print(picture)
    return captured.get().rstrip("\n")
