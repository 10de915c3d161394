"""The command `export`. Its page is the whole transcript, which a script shows step by step."""

import base64
import hashlib
import io
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from full_agent.console import views
from full_agent.console.cost import tokens
from full_agent.console.display import Display
from full_agent.console.step.steps import loop_source
from full_agent.console.text import count, new_console, safe
from full_agent.console.wire import as_json
from full_agent.conversation import Watchers
from full_agent.events import AgentError, Json, Reply
from full_agent.loop import DENIED
from full_agent.options.flags import LESSON_SCENES
from full_agent.recording.check import is_block
from full_agent.recording.log import Log, what_it_holds
from full_agent.recording.read import read
from full_agent.recording.write import create
from full_agent.safety.history import CUT_OFF, MAY_HAVE_RUN, NOT_RUN, STOPPED, blocks
from full_agent.stage.demo import open_scene, play
from full_agent.stage.handout import markup
from full_agent.stage.handout.story import Story
from full_agent.stage.scenes import SCENES
from full_agent.stage.script import Scene, result_text
from full_agent.workspace import Workspace

HERE = Path(__file__).parent


def main(flags: Namespace) -> bool:
    if flags.scene in LESSON_SCENES:
        raise AgentError(
            f"{flags.scene} is a lesson's scene. A lesson runs code, and a handout shows only a "
            "chat. Export one of the other scenes in: full-agent demo --list"
        )
    print(safe(export(flags.scene, flags.output)))
    return True


def export(name: str, output: Path) -> str:
    """Write the page. Returns what to tell the user, such as which files it gives away."""
    log, scene = recording_of(name)
    story = Story(log)
    if not (story.requests and story.replies):
        raise AgentError(f"{name} holds no reply, so there is nothing to show. Record another.")
    create(output, render(story, scene, Path(name).stem))
    report = f"Wrote {output}, with {len(story.slides)} steps. Open it in a browser."
    if name in SCENES:
        return report
    report = " ".join(filter(None, [report, what_it_holds(log), scene.note]))
    if number := log.count_taken_back():
        report += (
            f"\nIt also shows {count(number, 'turn')} that you undid or cleared. "
            "A recording that is made with /save leaves such turns out."
        )
    return report


def recording_of(name: str) -> tuple[Log, Scene]:
    """A scene is played once, unseen, into a recording."""
    if name not in SCENES and Path(name).exists():
        warnings: list[str] = []
        return read(Path(name), warnings.append), Scene(note=" ".join(warnings))
    with tempfile.TemporaryDirectory() as folder:
        scene, workspace = open_scene(name, Workspace(Path(folder, "scene")).root)
        file = scene.recording or Path(folder, "scene.jsonl")
        if not scene.recording:
            unseen = Watchers(Display(new_console(file=io.StringIO()), quiet=True))
            play(scene, workspace, unseen, paced=False, record=file)
        return read(file, print), scene


def render(story: Story, scene: Scene, name: str) -> str:
    script = (HERE / "page.js").read_text()
    counted = [(n, used) for n, reply in story.replies.items() if (used := tokens(reply)).input]
    return (
        templates()
        .get_template("page.html")
        .render(
            name=name,
            story=story,
            scene=scene,
            loop=[markup.code(line, "loop.py") for line in loop_source().splitlines()],
            counted=counted,
            style=Markup((HERE / "page.css").read_text()),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(HERE),
        autoescape=True,
        finalize=without_secrets,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        blocks=blocks,
        count=count,
        summary=views.summary,
        preview=preview,
        sources=lambda block: views.sources(Reply({"content": [block]})),
        as_json=partial(as_json, width=76),
        is_block=is_block,
        result_text=result_text,
        OUR_RESULTS=[NOT_RUN, CUT_OFF, MAY_HAVE_RUN, DENIED],
        STOPPED=STOPPED,
        code=markup.code,
        prose=markup.prose,
    )
    return environment


def preview(content: list[Json]) -> str:
    said = [block for block in content if "thinking" not in block["type"]]
    return ", ".join(map(views.summary, said)) or "(empty)"


def without_secrets(value: object) -> object:
    """Every value passes through here before it is escaped. Markup has been through already."""
    return safe(value) if isinstance(value, str) and not isinstance(value, Markup) else value
