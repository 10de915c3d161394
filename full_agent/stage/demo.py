"""Playing a scene or a recording through a real agent, in a folder of its own."""

import sys
import tempfile
import time
from argparse import Namespace
from functools import partial
from pathlib import Path

from full_agent.console.display import Display
from full_agent.console.step.stepper import Stepper
from full_agent.console.terminal import echo
from full_agent.console.text import safe
from full_agent.conversation import Watchers
from full_agent.events import AgentError
from full_agent.recording.write import Recorder
from full_agent.stage.our_agent import OurAgent
from full_agent.stage.own_agent.habits import Habits
from full_agent.stage.own_agent.on_screen import habits_of
from full_agent.stage.own_agent.play import own_agent
from full_agent.stage.own_agent.tools import Toolbox
from full_agent.stage.replay import as_scene
from full_agent.stage.scenes import SCENES
from full_agent.stage.script import Playback, Scene, lay_out
from full_agent.workspace import Workspace

SCRIPTED = "The replies are scripted. The loop, the HTTP and the files are real."
REPLAY = "This is a replay: the replies are recorded. The loop and the files are real."
WHAT_NEXT = (
    "To make each move yourself: full-agent demo --step\nFor the whole story: full-agent talk"
)


def main(flags: Namespace) -> bool:
    watchers = Watchers(Display(quiet=flags.quiet), stepper=Stepper(on=flags.step))
    folder = new_folder(flags.workspace)
    scene, workspace = open_scene(scene_name(flags), folder)
    paced = sys.stdout.isatty() and not flags.step
    try:
        with echo(on=False):  # The speaker's clicker must not write among our words.
            habits = habits_of(flags, workspace) if names_an_agent(flags) else None
            return play(scene, workspace, watchers, paced, flags.record, habits)
    finally:
        watchers.display.console.out(f"\nThe files are in {folder}")
        if scene.narrated:
            watchers.display.say(WHAT_NEXT, "bold")


def names_an_agent(flags: Namespace) -> bool:
    return bool(flags.minimal or flags.agent or flags.arguments)


def scene_name(flags: Namespace) -> str:
    """A newcomer's first command must fit on one screen."""
    is_bare = not (flags.step or flags.quiet or names_an_agent(flags))
    return flags.scene or ("intro" if is_bare else "fizzbuzz")


def new_folder(name: str | None) -> Path:
    folder = Path(name or tempfile.mkdtemp(prefix="glassloop-")).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise AgentError(f"{name} is not empty. Give a demo a new folder, or no --workspace.")
    return folder.resolve()


def open_scene(name: str, folder: Path) -> tuple[Scene, Workspace]:
    if name not in SCENES and not Path(name).exists():
        raise AgentError(f"There is no file {name}, nor such a scene: {', '.join(SCENES)}.")
    scene = SCENES[name](folder) if name in SCENES else as_scene(Path(name))
    workspace = Workspace(folder / scene.subfolder)
    if scene.recorded:  # Going backwards, each file ends up as the chat first found it.
        for exchange in reversed([*turn.exchanges for turn in scene.turns]):
            lay_out(workspace, exchange.files)
    return scene, workspace


def play(
    scene: Scene,
    workspace: Workspace,
    watchers: Watchers,
    paced: bool,
    record: Path | None = None,
    habits: Habits | None = None,
) -> bool:
    """`habits` are those of an agent other than ours. Returns False if the recording failed."""
    playback = Playback(scene, workspace, own_agent=bool(habits))
    display = watchers.display
    display.quiet |= scene.narrated
    scene.check_agent(playback.own_agent, (habits.tools if habits else Toolbox()).like)
    start = partial(own_agent, habits) if habits else OurAgent
    display.say(REPLAY if scene.recorded else SCRIPTED, "bold")
    if scene.note:
        display.say(scene.note)
    with (
        Recorder(workspace, display, record) as recorder,
        start(playback, watchers, recorder, paced) as agent,
        watchers.stepper.staying(),
    ):
        for turn in playback.turns():
            display.label = scene.label(turn)
            recorder.source = turn.prompt.source
            watchers.stepper.note = turn.note or scene.note
            if turn.note:
                display.say(turn.note, "bold")
            if turn.prompt.command == "/resume":  # Nobody typed this.
                display.say("Here the chat was resumed.", "dim")
            else:
                agent.wait_for_prompt()
                type_out(turn.prompt.text, display, paced)
            agent.play(turn)
    if scene.afterword and not playback.denied:
        display.say(scene.afterword, "bold")
    if playback.surprise:
        display.say(f"The replay differed from the recording. {playback.surprise}", "red")
    return not recorder.failed


def type_out(prompt: str, display: Display, paced: bool) -> None:
    words = safe(prompt) + "\n"
    for part in words if paced and len(words) < 300 else [words]:
        display.console.out(part, end="")
        time.sleep(0.025 if paced else 0)
