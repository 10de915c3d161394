"""Writing the page. It is the whole transcript; its script then shows that one step at a time."""

import base64
import hashlib
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from full_agent.console import views
from full_agent.console.cost import tokens
from full_agent.console.diff import changed_lines
from full_agent.console.step.narration import loop_source
from full_agent.console.text import count, safe
from full_agent.console.wire import as_json
from full_agent.events import AgentError, Json, Reply
from full_agent.options.flags import LESSON_SCENES
from full_agent.recording.contents import what_it_holds
from full_agent.recording.write import create
from full_agent.safety.history import blocks
from full_agent.safety.text_files import as_read, decode
from full_agent.stage.demo import open_scene
from full_agent.stage.handout import markup
from full_agent.stage.handout.listener import story_of
from full_agent.stage.handout.story import Story
from full_agent.stage.script import Playback

HERE = Path(__file__).parent


def main(flags: Namespace) -> bool:
    if flags.scene in LESSON_SCENES:
        raise AgentError(
            f"{flags.scene} is a lesson's scene. A lesson runs code, and a handout shows only a "
            "chat. Export one of the other scenes in: full-agent demo --list"
        )
    steps, holds = export(flags.scene, flags.output)
    print(safe(f"Wrote {flags.output}, with {steps} steps. Open it in a browser. {holds}").strip())
    return True


def export(name: str, output: Path) -> tuple[int, str]:
    """Write the page. Returns its number of steps, and which files it gives away."""
    with tempfile.TemporaryDirectory() as folder:
        playback = Playback(*open_scene(name, Path(folder)))
        story = story_of(playback)
    if not any(step.reply for step in story.steps):
        raise AgentError(f"{name} holds no reply, so there is nothing to show. Record another.")
    create(output, render(story, playback, Path(name).stem))
    return len(story.steps), what_it_holds(playback.scene.turns) if playback.scene.recorded else ""


def render(story: Story, playback: Playback, name: str) -> str:
    script = (HERE / "page.js").read_text()
    replies = [(number, step.reply) for number, step in enumerate(story.steps, 1) if step.reply]
    counted = [(number, used) for number, reply in replies if (used := tokens(reply)).input]
    return (
        templates()
        .get_template("page.html")
        .render(
            name=name,
            story=story,
            scene=playback.scene,
            surprise=playback.surprise,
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
        text_of=lambda data: as_read(decode(data or b"")),
        changed_lines=changed_lines,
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
