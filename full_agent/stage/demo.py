"""Playing a scene or a recording through a real agent, in a folder of its own."""

import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from full_agent import workspace as files
from full_agent.console.chat import Chat
from full_agent.console.display import Display
from full_agent.console.text import one_line, safe
from full_agent.events import AgentError, Delta, Event, Request, ToolCall
from full_agent.loop import NOT_RUN, Agent
from full_agent.stage import guest, recording
from full_agent.stage.recorder import Recorder
from full_agent.stage.scenes import SCENES
from full_agent.stage.script import Prompter, Scene, Turn
from full_agent.stage.stand_in import StandIn
from full_agent.tools import Tool, file_tools
from full_agent.workspace import Workspace

SCRIPTED = "The replies are scripted. The loop, the HTTP and the files are real."
REPLAY = "This is a replay: the replies are recorded. The loop, reads and writes are real."


def new_folder(name: str | None) -> Path:
    folder = Path(name or tempfile.mkdtemp(prefix="glassloop-")).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise AgentError(f"{name} is not empty. Give a demo a new folder, or no --workspace.")
    return folder.resolve()


def open_scene(name: str, folder: Path) -> tuple[Scene, Workspace]:
    if name in SCENES:
        scene = SCENES[name](folder)
    elif Path(name).exists():
        scene = recording.as_scene(recording.read(Path(name)))
    else:
        raise AgentError(f"There is no file {name}, nor such a scene: {', '.join(SCENES)}.")
    workspace = Workspace(folder / scene.subfolder)
    # Going backwards, each file ends up as the chat first found it.
    lay_out(workspace, {p: d for turn in scene.turns[::-1] for p, d in turn.files.items()})
    return scene, workspace


def lay_out(workspace: Workspace, found: dict[str, bytes | None]) -> None:
    for path, data in found.items():
        try:
            file = workspace.resolve(path)
            if data is None:
                file.unlink(missing_ok=True)
            elif not file.is_dir():
                files.replace(file, data)
            else:
                raise ValueError("It is a folder.")
        except (OSError, ValueError) as error:
            problem = f"The recording's file {one_line(path)} can't be laid out. {error}"
            raise AgentError(problem) from error


def prompts(prompter: Prompter, workspace: Workspace) -> Iterator[Turn]:
    """Each turn in order, with the stage set for it, for as long as the script holds."""
    for turn in prompter.scene.turns:
        lay_out(workspace, turn.files)
        prompter.replies = list(turn.replies)
        yield turn
        if prompter.denied:
            return
        if not prompter.scene.recorded and (prompter.surprise or prompter.replies):
            raise AgentError(prompter.surprise or "The agent stopped before the scene's end.")


def play(
    scene: Scene, workspace: Workspace, display: Display, paced: bool, record: Path | None = None
) -> None:
    prompter = Prompter(scene)

    def direct(event: Event) -> None:
        if paced and not display.stepper.on and not isinstance(event, Delta):
            time.sleep(0.7)
        if isinstance(event, ToolCall):
            current[:] = [event]
        if isinstance(event, Request) and scene.recorded and not prompter.replies:
            raise AgentError("The recorded turn stopped here.")

    def as_recorded(tool: Tool) -> Tool:
        """A failure, a denial or a listing came from things that a recording does not hold."""

        def function(**arguments: object) -> object:
            content, is_error = scene.results.get(current[0].id, (NOT_RUN, True))
            if is_error:
                raise ValueError(content)
            return content if tool.name == "list_files" else tool.function(**arguments)

        return replace(tool, function=function) if scene.recorded else tool

    current: list[ToolCall] = []
    display.label = scene.label
    display.watchers.append(direct)
    with StandIn(prompter.answer, paced) as stand_in:
        tools = [as_recorded(tool) for tool in file_tools(workspace)]
        steps = max(len(turn.replies) for turn in scene.turns) + 1
        agent = Agent(tools, model=scene.model, max_steps=steps, client=stand_in.client())
        chat = Chat(agent, workspace, display)
        recorder = Recorder(chat, record)
        del chat.commands["/save"]  # A recording's prompts must not write outside the folder.
        announce(scene, display)
        for turn in prompts(prompter, workspace):
            display.console.print("you> ", style="bold", end="")
            type_out(turn.prompt, display, paced)
            chat.enter(turn.prompt)
    if record:
        recorder.report(record)
    remark(prompter, display)


def play_guest(
    scene: Scene, workspace: Workspace, display: Display, paced: bool, agent: Path
) -> None:
    """The same scene through minimal_agent.py, or a learner's copy of it."""
    if any(turn.prompt == "/undo" for turn in scene.turns):
        raise AgentError("This recording uses /undo. Replay it with the full agent.")
    prompter, keyboard = Prompter(scene), sys.stdin

    def typed() -> Iterator[str]:
        for turn in prompts(prompter, workspace):
            type_out(turn.prompt, display, paced)
            yield turn.prompt
            while prompter.replies and not prompter.surprise and keyboard.isatty():
                yield keyboard.readline().strip()  # In mid-turn, the question is for a person.
        type_out("exit", display, paced)

    announce(scene, display)
    with StandIn(prompter.answer, paced) as stand_in:
        guest.run(agent, stand_in, workspace, typed())
    remark(prompter, display)


def announce(scene: Scene, display: Display) -> None:
    display.say(REPLAY if scene.recorded else SCRIPTED, "bold")
    if scene.note:
        display.say(scene.note)


def remark(prompter: Prompter, display: Display) -> None:
    if prompter.surprise:
        display.say(f"The replay differed from the recording. {prompter.surprise}", "red")


def type_out(prompt: str, display: Display, paced: bool) -> None:
    words = safe(prompt) + "\n"
    for part in words if paced and len(words) < 300 else [words]:
        display.console.out(part, end="")
        time.sleep(0.025 if paced else 0)
