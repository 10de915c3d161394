"""Playing a scene or a recording through a real agent, in a folder of its own."""

import sys
import tempfile
import time
from argparse import Namespace
from pathlib import Path

from full_agent.console import views
from full_agent.console.display import Display
from full_agent.console.keyboard import load_in_background
from full_agent.console.step.narration import is_worth_a_pause
from full_agent.console.step.stepper import Stepper
from full_agent.console.text import safe
from full_agent.console.undo import Journal
from full_agent.conversation import Conversation, Watchers
from full_agent.events import AgentError, News, Watcher
from full_agent.loop import Agent
from full_agent.recording.read import read
from full_agent.recording.write import Recorder
from full_agent.safety.text_files import decode
from full_agent.stage.api.stand_in import StandIn
from full_agent.stage.own_agent.habits import Habits
from full_agent.stage.own_agent.on_screen import habits_of, on_screen
from full_agent.stage.own_agent.play import Player
from full_agent.stage.replay import Replay
from full_agent.stage.scenes import SCENES
from full_agent.stage.script import Playback, Scene, as_scene, lay_out
from full_agent.tools import Tool
from full_agent.toolsets import with_tools
from full_agent.workspace import Workspace

SCRIPTED = "The replies are scripted. The loop, the HTTP and the files are real."
REPLAY = "This is a replay: the replies are recorded. The loop and the files are real."


def main(flags: Namespace) -> bool:
    display, paced = Display(quiet=flags.quiet), sys.stdout.isatty()
    watchers = Watchers(display, stepper=Stepper(on=flags.step))
    is_own = flags.minimal or flags.agent or flags.arguments
    if is_own and flags.record:
        raise AgentError("Only the full agent can --record. Drop --minimal or --agent.")
    folder = new_folder(flags.workspace)
    scene, workspace = open_scene(flags.scene, folder)
    try:
        if not is_own:
            return play(scene, workspace, watchers, paced, flags.record)
        play_own_agent(scene, workspace, watchers, paced, habits_of(flags, workspace))
    finally:
        display.console.out(f"\nThe files are in {folder}")
    return True


def new_folder(name: str | None) -> Path:
    # A learner's agent looks for ./workspace, and not every system lets us link to it.
    folder = Path(name or Path(tempfile.mkdtemp(prefix="glassloop-"), "workspace")).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise AgentError(f"{name} is not empty. Give a demo a new folder, or no --workspace.")
    return folder.resolve()


def open_scene(name: str, folder: Path) -> tuple[Scene, Workspace]:
    if name in SCENES:
        scene = SCENES[name](folder)
    elif Path(name).exists():
        warnings: list[str] = []
        scene = as_scene(read(Path(name), warnings.append))
        scene.note = " ".join(warnings)
    else:
        raise AgentError(f"There is no file {name}, nor such a scene: {', '.join(SCENES)}.")
    workspace = Workspace(folder / scene.subfolder)
    if scene.recorded:  # Going backwards, each file ends up as the chat first found it.
        for step in reversed([*turn.steps for turn in scene.turns]):
            lay_out(workspace, step.files)
    return scene, workspace


def play(
    scene: Scene, workspace: Workspace, watchers: Watchers, paced: bool, record: Path | None = None
) -> bool:
    """Returns False if it was to be recorded, and that failed."""
    playback, display = Playback(scene, workspace), watchers.display
    display.label = scene.label
    tools = tools_for(playback, watchers)
    watchers.others += [playback.watch, pacer(watchers.stepper, paced)]
    agent = Agent(tools, scene.system, scene.model, max_steps=scene.most_steps + 1)
    with (
        StandIn(playback.answer, paced) as stand_in,
        Recorder(agent, workspace, display, record) as recorder,
    ):
        conversation = Conversation(agent, workspace, watchers, recorder)
        announce(scene, display)
        loading = load_in_background(stand_in.client)  # While the first prompt is typed out.
        for turn in playback.turns():
            display.console.print("you> ", style="bold", end="")
            type_out(turn.prompt, display, paced)
            agent.client = loading.result()
            conversation.enter(turn.prompt)
            if turn.stopped:
                conversation.note_stop()
        show_last_file(conversation.journal, display)
    remark(playback, display)
    return not recorder.failed


def tools_for(playback: Playback, watchers: Watchers) -> list[Tool]:
    playback.scene.need_own_tool([])
    if not playback.scene.recorded:
        return with_tools(playback.workspace, playback.scene.toolsets)
    replay = Replay(playback)
    watchers.others.append(replay.watch)
    return replay.tools()


def show_last_file(journal: Journal, display: Display) -> None:
    """By the end, what was written has scrolled away."""
    if writes := [*changes for changes in journal.turns]:
        display.console.print(views.file(writes[-1].name, decode(writes[-1].after)))


def pacer(stepper: Stepper, paced: bool) -> Watcher:
    def wait(news: News) -> None:
        if paced and not stepper.on and is_worth_a_pause(news):
            time.sleep(0.7)

    return wait


def play_own_agent(
    scene: Scene, workspace: Workspace, watchers: Watchers, paced: bool, habits: Habits
) -> None:
    """The same scene through minimal_agent.py, or a learner's agent."""
    if scene.toolsets or any(turn.command in ("/undo", "/compact") for turn in scene.turns):
        raise AgentError("Only the full agent can play this. Drop --minimal or --agent.")
    scene.need_own_tool(habits.tools.schemas)
    scene.turns = [turn for turn in scene.turns if turn.command != "/cost"]
    playback, display = Playback(scene, workspace, own_agent=True), watchers.display
    display.label = scene.label
    announce(scene, display)
    if scene.own_tool:  # So that the user can read the code before it runs.
        display.console.out(f"The files are in {workspace.root}")
    with on_screen(habits, workspace, display, [turn.prompt for turn in scene.turns]) as runner:
        runner.stand_in.paced = paced and not watchers.stepper.on
        player = Player(runner, playback, habits.tools, display, watchers.stepper)
        try:
            for turn in playback.turns():
                player.wait_for_prompt()
                type_out(turn.prompt, display, paced)
                player.play(turn)
            player.wait_for_prompt()
        finally:
            display.console.out("")  # Its prompt is still open.
    remark(playback, display)


def announce(scene: Scene, display: Display) -> None:
    display.say(REPLAY if scene.recorded else SCRIPTED, "bold")
    if scene.note:
        display.say(scene.note)


def remark(playback: Playback, display: Display) -> None:
    if playback.scene.afterword and not playback.denied:
        display.say(playback.scene.afterword, "bold")
    if playback.surprise:
        display.say(f"The replay differed from the recording. {playback.surprise}", "red")


def type_out(prompt: str, display: Display, paced: bool) -> None:
    words = safe(prompt) + "\n"
    for part in words if paced and len(words) < 300 else [words]:
        display.console.out(part, end="")
        time.sleep(0.025 if paced else 0)
