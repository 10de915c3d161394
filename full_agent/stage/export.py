"""The handout: a replay's own screens, exported by rich and gathered in one page."""

import html
import io
import tempfile
from pathlib import Path
from string import Template

from rich.color import parse_rgb_hex
from rich.terminal_theme import TerminalTheme

from full_agent.console import beats
from full_agent.console.display import Display
from full_agent.console.stepping import Stepper
from full_agent.console.text import new_console
from full_agent.stage import demo
from full_agent.stage.recorder import create

KEYS = "Space: next  Left: back  c: last  q: first"
# The terminal's eight colours, from black to white, dark enough for a white page.
INKS = ["1f2328", "b91c1c", "117332", "8c5a00", "095ac8", "823cc8", "0a6e7d", "ffffff"]
PAPER = TerminalTheme(parse_rgb_hex(INKS[7]), parse_rgb_hex(INKS[0]), [*map(parse_rgb_hex, INKS)])


class Camera(Stepper):
    """A stepper that never waits. At each pause it keeps the screen, and what was printed."""

    def __init__(self) -> None:
        super().__init__(on=True)
        self.console = new_console(file=io.StringIO(), width=80, record=True, legacy_windows=False)
        self.pages: list[str] = []

    def pause(self, beat: beats.Beat) -> None:
        self.view.beats.append(beat)
        printed = self.develop()
        self.console.print(beats.screen(beat, 24, KEYS))
        self.pages.append(f"<section hidden>{self.develop()}{printed}</section>")

    def develop(self) -> str:
        """Rich escapes the text, so a <script> in a prompt or a file stays text."""
        return self.console.export_html(
            theme=PAPER, code_format="<pre>{code}</pre>", inline_styles=True
        )


def film(name: str) -> Camera:
    camera = Camera()
    display = Display(camera.console, stepper=camera, live=False)
    with tempfile.TemporaryDirectory() as folder:
        demo.play(*demo.open_scene(name, Path(folder)), display, paced=False)
    return camera


def export(name: str, output: Path) -> int:
    """Write the page, and return its number of beats."""
    pages = film(name).pages
    template = Template(Path(__file__).with_name("handout.html").read_text("utf-8"))
    create(output, template.substitute(title=html.escape(Path(name).stem), pages="\n".join(pages)))
    return len(pages)
