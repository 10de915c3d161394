"""Stepping is only waiting before we ask the loop for its next event."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from full_agent.console.beats import KEYS, Beat, screen
from full_agent.console.text import new_console
from full_agent.tools import Tool

DENIED = "The user denied this call, so it did not run. Ask what they want instead."
ON = (" ", "enter", "right", "pagedown")
BACK = ("left", "pageup")


@dataclass
class Stepper:
    on: bool = False
    hurrying: bool = False
    denied: bool = False
    beats: list[Beat] = field(default_factory=list)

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
        self.beats.append(beat)
        key = "c" if self.hurrying else look(self.beats)
        self.denied, self.hurrying = key == "n", key == "c"
        if key == "q":
            raise KeyboardInterrupt


def look(beats: list[Beat]) -> str:
    """Show the last beat, or earlier ones, until a key lets the loop move. Returns that key."""
    from prompt_toolkit import ANSI, Application
    from prompt_toolkit.input.typeahead import clear_typeahead
    from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
    from prompt_toolkit.layout import FormattedTextControl, Layout, Window

    back = 0

    def draw() -> ANSI:
        height, width = app.output.get_size()
        console = new_console(
            width=width, force_terminal=True, color_system="standard", legacy_windows=False
        )
        keys = KEYS
        if back:
            keys = f"Looking back {back}: nothing runs again.  Space: next"
        elif beats[-1].deniable:
            keys += "  n: deny"
        with console.capture() as picture:
            console.print(screen(beats[-1 - back], height, keys))
        return ANSI(picture.get().rstrip("\n"))

    def handler(key: str) -> Callable[[KeyPressEvent], None]:
        def press(_: KeyPressEvent) -> None:
            nonlocal back
            if key in BACK:
                back = min(back + 1, len(beats) - 1)
            elif key in ON and back:
                back -= 1
            elif key != "n" or (beats[-1].deniable and not back):
                app.exit(result="q" if key == "c-c" else key)

        return press

    bindings = KeyBindings()
    for key in (*ON, *BACK, "c", "n", "q", "c-c"):
        bindings.add(key)(handler(key))
    layout = Layout(Window(FormattedTextControl(draw, show_cursor=False)))
    app: Application[str] = Application(layout, key_bindings=bindings, full_screen=True)
    # A click made before the room could see this beat must not skip it.
    clear_typeahead(app.input)
    with app.input.raw_mode():
        app.input.read_keys()
    return app.run()
