"""Someone else's agent, as `demo` plays a scene through it."""

import contextlib
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from full_agent.console.terminal import echo
from full_agent.console.text import at_terminal
from full_agent.conversation import Watchers
from full_agent.events import AgentError, Event, Json, Request
from full_agent.recording.write import Recorder
from full_agent.safety.history import with_content
from full_agent.stage.api.inbox import Arrival
from full_agent.stage.own_agent.habits import Habits
from full_agent.stage.own_agent.observer import Observer
from full_agent.stage.own_agent.on_screen import on_screen
from full_agent.stage.own_agent.runner import Runner
from full_agent.stage.script import Playback, Turn

OUR_TOOLS = {"read_file": "read", "write_file": "write", "list_files": "list"}


@contextlib.contextmanager
def own_agent(
    habits: Habits, playback: Playback, watchers: Watchers, recorder: Recorder, paced: bool
) -> Iterator[OwnAgent]:
    scene = playback.scene
    turns = scene.turns[: scene.own_turns]
    scene.turns = [turn for turn in turns if turn.prompt.command in ("", "/clear")]
    if scene.own_tools:  # So that the user can read the code before it runs.
        watchers.display.console.out(f"The files are in {playback.workspace.root}")
    prompts = [turn.prompt.text for turn in scene.turns]
    with on_screen(habits, recorder, prompts) as runner:
        runner.inbox.paced = paced
        runner.inbox.checks_fields = not scene.recorded
        runner.mirror.wanted = scene.paths()
        if scene.subfolder != ".":
            runner.mirror.copy_surroundings()
        try:
            yield (agent := OwnAgent(runner, playback, habits, watchers, recorder))
            agent.wait_for_prompt()
        finally:
            watchers.display.console.out("")  # Its prompt is still open.


@dataclass
class OwnAgent:
    runner: Runner
    playback: Playback
    habits: Habits
    watchers: Watchers
    recorder: Recorder

    def __post_init__(self) -> None:
        self.observer = Observer(self.playback.workspace, self.recorder, self.pause)

    def wait_for_prompt(self) -> None:
        """After a turn it is waiting already, unless its input was piped."""
        is_piped = self.runner.piped is not None
        is_first = not self.recorder.log.prompts
        if (not self.playback.coming if is_piped else is_first) and self.runner.wait():
            raise AgentError("Your agent sent a request that the scene has no prompt for.")

    def play(self, turn: Turn) -> None:
        """Type the prompt, and answer until the agent wants its next one."""
        self.observer.note_line(turn.prompt.text)
        if self.runner.piped is None:
            self.runner.type(turn.prompt.text)
        self.observer.calls = []
        self.watchers.stepper.start_turn(self.playback.workspace, self.watchers.display)
        silence = 2 if self.runner.inbox.current.body or turn.prompt.command else math.inf
        while arrival := self.next_request(turn, silence):
            self.answer(arrival)
            silence = 0
        self.observer.end_turn()
        if self.playback.coming and self.runner.process.popen.poll():
            raise AgentError("Your agent crashed. Its last words are above.")

    def next_request(self, turn: Turn, silence: float) -> Arrival | None:
        if self.runner.piped is not None and not self.playback.coming:
            return None  # It has its next prompt already, and won't wait for us.
        arrival = self.runner.wait(0 if turn.prompt.command else silence)
        for _ in self.observer.calls:  # Each may bring a question.
            if not arrival and not self.runner.process.has_ended() and (line := self.person_says()):
                self.playback.denied |= line.strip().lower() in ("n", "no")
                self.runner.type(line)
                arrival = self.runner.wait()
        return arrival

    def person_says(self) -> str:
        """With nobody there, we agree only in a scene that is meant to run code of ours."""
        if at_terminal():
            self.watchers.stepper.screen.leave()  # Its question is in the chat.
            with echo(on=True):
                return sys.stdin.readline()
        if self.playback.scene.own_tools:
            self.watchers.display.say(f"{self.runner.spelled('y')} (scripted)")
            return self.runner.spelled("y")
        return ""

    def answer(self, arrival: Arrival) -> None:
        self.observer.note_request(arrival)
        if arrival.refusal:
            raise AgentError(arrival.complaint)
        if self.playback.scene.recorded and not self.playback.coming:  # The request failed then.
            self.runner.answer(AgentError(f"The recorded turn stopped. {self.playback.turn.error}"))
        else:
            reply = self.playback.answer(arrival.body)
            reply = with_content(reply, [*map(self.translated, reply.message["content"])])
            self.observer.note_reply(arrival, reply)
            self.runner.answer(reply)

    def pause(self, event: Event) -> None:
        refusal = isinstance(event, Request) and self.runner.inbox.current.refusal
        words = f"The API would refuse this. {refusal}" if refusal else ""
        self.watchers.stepper.show(event, refusal=words)

    def translated(self, block: Json) -> Json:
        """A scene names our tools. The agent's may have other names and arguments."""
        if block["type"] != "tool_use":
            return block
        role = OUR_TOOLS.get(block["name"])
        tools = self.habits.tools
        if block["name"] in self.playback.scene.own_tools and (own := tools.like(block["name"])):
            self.habits.need_place()
            return own.call(*block["input"].values()) | {"id": block["id"]}
        if role and not tools.can(role):
            raise AgentError(
                f"This scene needs a tool like {block['name']}. Name yours with --tool."
            )
        if role not in ("read", "list"):
            self.habits.need_place()
        needed = {"read": {"path"}, "write": {"path", "content"}}.get(role or "", set())
        if not role or needed - block["input"].keys():
            return block
        path = str(block["input"].get("path", "."))
        if role == "write":
            call = tools.write(path, self.text_of(path), block["input"]["content"])
        else:
            call = tools.roles[role].call(path)
        return call | {"id": block["id"]}

    def text_of(self, path: str) -> str:
        try:
            return self.playback.workspace.read_file(path)
        except OSError, ValueError:
            return ""
