"""Stepping is only waiting before we ask the loop for its next event."""

from dataclasses import dataclass, field, replace
from functools import partial

from rich.console import Group

from full_agent.console.step.beats import KEYS, Beat, json_screen, screen
from full_agent.console.text import new_console
from full_agent.tools import Tool

DENIED = "The user denied this call, so it did not run. Ask what they want instead."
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
            return screen(beat, height, f"Looking back {self.back}: nothing runs again.")
        return screen(beat, height, f"n: deny  {KEYS}" if beat.deniable else KEYS)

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
    hurrying: bool = False
    denied: bool = False
    view: View = field(default_factory=View)

    def start_turn(self) -> None:
        self.hurrying = self.denied = False

    def deniable(self, tool: Tool) -> Tool:
        """To the loop, a denied call is a tool that failed."""

        def function(**arguments: object) -> object:
            if self.denied:
                raise ValueError(DENIED)
            return tool.function(**arguments)

        return replace(tool, function=function)

    def pause(self, beat: Beat) -> None:
        self.view.beats.append(beat)
        self.view.back = 0
        key = "c" if self.hurrying else look(self.view)
        self.denied, self.hurrying = key == "n", key == "c"
        if key == "q":
            raise KeyboardInterrupt


def look(view: View) -> str:
    """Show the view until a key lets the loop move. Returns that key."""
    from prompt_toolkit import ANSI, Application
    from prompt_toolkit.input.typeahead import clear_typeahead
    from prompt_toolkit.key_binding import KeyBindings
    from prompt_toolkit.layout import FormattedTextControl, Layout, Window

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
    # A click made before the room could see this beat must not skip it.
    clear_typeahead(app.input)
    with app.input.raw_mode():
        app.input.read_keys()
    return app.run()


def as_ansi(picture: Group, width: int) -> str:
    console = new_console(
        width=width, force_terminal=True, color_system="standard", legacy_windows=False
    )
    with console.capture() as captured:
        console.print(picture)
    return captured.get().rstrip("\n")
