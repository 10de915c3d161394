"""What a slide can run: a scene, which pauses at each page, and a chat, which has the keyboard."""

import contextlib
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

from full_agent.claude import Client
from full_agent.console.budget import MAX_COST, Budget
from full_agent.console.display import Display
from full_agent.console.keyboard import Keyboard
from full_agent.console.step.beats import Beat
from full_agent.console.step.stepper import Stepper
from full_agent.conversation import Conversation, Watchers
from full_agent.events import AgentError
from full_agent.loop import Agent
from full_agent.recording.write import Recorder
from full_agent.stage import demo
from full_agent.stage.own_agent.on_screen import habits_of
from full_agent.stage.script import Scene
from full_agent.stage.talk.deck import Slide
from full_agent.stage.talk.pages import Printout, Transcript
from full_agent.tools import file_tools
from full_agent.workspace import Workspace

MAX_EARLIER = 60  # A page keeps this many earlier prints, which is enough to fill a screen.


@contextlib.contextmanager
def opened(flags: Namespace) -> Iterator[tuple[Scene, Workspace]]:
    with tempfile.TemporaryDirectory(prefix="glassloop-") as folder:
        yield demo.open_scene(demo.scene_name(flags), Path(folder).resolve())


def foreseen_failures(slides: list[Slide]) -> Iterator[str]:
    """The speaker must hear of a damaged fallback before the Wi-Fi dies."""
    for slide in slides:
        if slide.demo:
            try:
                with opened(slide.demo) as (scene, _):
                    scene.check_agent(slide.demo.minimal, has_tool=lambda name: False)
            except (AgentError, OSError) as error:
                yield f"The scene of slide {slide.number} will fail. {error}"


class ScenePlayer(Stepper):
    """Where --step would pause, it adds a page to the talk, and waits there."""

    def __init__(
        self, flags: Namespace, add: Callable[[Beat | Printout], None], wait: Callable[[], str]
    ) -> None:
        super().__init__(on=True)
        self.flags = flags
        self.add = add
        self.wait = wait
        self.transcript = Transcript()
        self.shown = 0  # How many of its prints are on a page.

    def play(self) -> None:
        flags = self.flags
        display = Display(self.transcript, quiet=flags.quiet or flags.step, live=False)
        with opened(flags) as (scene, workspace):
            habits = habits_of(flags, workspace) if flags.minimal else None
            watchers = Watchers(display, stepper=self)
            demo.play(scene, workspace, watchers, paced=False, habits=habits)
        self.add_printout()

    def pause(self, beat: Beat) -> str:
        if self.flags.step:
            self.add(beat)
        elif not self.add_printout():
            return ""
        key = "c" if self.hurrying else self.wait()
        self.hurrying = key == "c"
        return key

    def add_printout(self) -> bool:
        """Returns False if nothing new has been printed, so that no press is spent on it."""
        printed = self.transcript.printed
        earlier = printed[max(0, self.shown - MAX_EARLIER) : self.shown]
        new = printed[self.shown :]
        self.shown = len(printed)
        if new:
            self.add(Printout(earlier, new, self.display.label))
        return bool(new)


def new_chat(volunteer: Client | None) -> Conversation:
    """With the model, or with a volunteer in its place. Its files stay after the talk."""
    workspace = Workspace(demo.new_folder(None))
    agent = Agent(file_tools(workspace), client=volunteer)
    display = Display()
    if volunteer:
        agent.model = "a volunteer"
        display = Display(label="volunteer", live=False)
    recorder = Recorder(workspace, display)
    chat = Conversation(agent, workspace, Watchers(display, Budget(MAX_COST)), recorder)
    chat.commands.table["/save"] = recorder.save
    return chat


def go_on_with(chat: Conversation, heading: str) -> None:
    """Until Ctrl-C or exit. The chat then waits, with its history, for the speaker to return."""
    chat.display.console.clear()
    chat.display.say(heading, "bold")
    if chat.agent.messages:
        chat.commands.history()
    with contextlib.suppress(EOFError, KeyboardInterrupt), Keyboard(chat.commands) as keyboard:
        while True:
            chat.enter(keyboard.read())
