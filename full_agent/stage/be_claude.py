"""Swapped roles: a volunteer reads each request, and writes the reply."""

import contextlib
import sys
import tempfile
from argparse import Namespace

from full_agent.console.display import Display
from full_agent.console.terminal import drop_typed_keys
from full_agent.console.text import need_terminal
from full_agent.conversation import Watchers, chat_with
from full_agent.events import AgentError, Reply
from full_agent.loop import SYSTEM, Agent
from full_agent.recording.write import Recorder
from full_agent.stage.api.inbox import Arrival, Inbox
from full_agent.stage.api.stand_in import StandIn
from full_agent.stage.demo import new_folder
from full_agent.stage.own_agent.observer import Observer
from full_agent.stage.own_agent.on_screen import habits_of, on_screen
from full_agent.stage.own_agent.scripted_chat import last_words
from full_agent.stage.volunteer import volunteer
from full_agent.toolsets import with_tools
from full_agent.workspace import Workspace

REAL_CALLS = "That program will really run the calls that you type, with its own rights."


def main(flags: Namespace) -> bool:
    is_own = flags.agent or flags.arguments
    is_for_ours = flags.tools or flags.system != SYSTEM
    if is_own and is_for_ours:
        raise AgentError("--tools and --system are for the full agent. Drop --agent.")
    if flags.listen is not None and (is_own or is_for_ours or flags.workspace):
        raise AgentError("With --listen you start the agent yourself. Give only --record with it.")
    need_terminal("be-claude")
    display = Display(quiet=flags.quiet, label="volunteer", live=False)
    if flags.listen is not None:
        listen(flags, display)
        return True
    workspace = Workspace(flags.workspace or new_folder(None))
    display.say("Type a prompt as the user, then hand the keyboard to Claude.", "bold")
    if is_own:
        serve_own_agent(flags, workspace, display)
    else:
        with StandIn(volunteer) as stand_in:
            tools = with_tools(workspace, flags.tools)
            agent = Agent(tools, flags.system, "a volunteer", client=stand_in.client())
            chat_with(Watchers(display), agent, workspace, record=flags.record)
    display.console.out(f"\nThe files are in {workspace.root}")
    return True


def serve_own_agent(flags: Namespace, workspace: Workspace, display: Display) -> None:
    habits = habits_of(flags, workspace)
    if habits.chat.piped:
        raise AgentError("Your agent reads all of its input first. Have it read line by line.")
    if habits.tools.can("write"):
        habits.need_place()
    if flags.workspace:
        display.say("Your agent gets a copy of that folder, without .git, .env or packages.", "dim")
    with (
        Recorder(workspace, display, flags.record) as recorder,
        on_screen(habits, recorder, []) as runner,
    ):
        observer = Observer(workspace, recorder)
        while True:
            if not (arrival := runner.wait()):
                observer.end_turn()
                if runner.process.has_ended() or not (line := sys.stdin.readline()):
                    return
                observer.note_line(line)
                runner.type(line)
            else:
                runner.answer(reply_to(arrival, observer, display))


def listen(flags: Namespace, display: Display) -> None:
    """For a program that the user starts. We know none of its files, so our folder stays empty."""
    with (
        open_port(flags.listen) as inbox,
        tempfile.TemporaryDirectory() as empty,
        Recorder(workspace := Workspace(empty), display, flags.record) as recorder,
    ):
        display.say("In another terminal, start any program with these two settings:", "bold")
        for name, value in inbox.settings().items():
            display.console.out(f"  {name}={value}")
        display.say(f"{REAL_CALLS}\nNothing is forwarded. Ctrl-C ends this.")
        with contextlib.suppress(KeyboardInterrupt):
            answer_requests(inbox, Observer(workspace, recorder), display)


def answer_requests(inbox: Inbox, observer: Observer, display: Display) -> None:
    faults: list[str] = []
    inbox.let_pass = faults.append  # The program may know settings that our SDK does not.
    while True:
        if not (arrival := inbox.next()):
            inbox.held = None  # No retry is waiting, so a request like the last one is new.
            continue
        observer.typed = last_words(arrival.body)
        drop_typed_keys()  # A line typed earlier must not answer a request that nobody has seen.
        inbox.respond(reply_to(arrival, observer, display))
        observer.end_turn()
        for fault in dict.fromkeys(faults):
            display.say(f"The live API might refuse this program. {fault}", "red")
        faults.clear()
        display.say("Waiting for its next request. Ctrl-C ends this.", "dim")


def open_port(port: int) -> Inbox:
    try:
        return Inbox(port)
    except (OSError, OverflowError) as error:
        raise AgentError(f"Can't listen on port {port}: {error}. Name another, or none.") from error


def reply_to(arrival: Arrival, observer: Observer, display: Display) -> Reply | AgentError:
    observer.note_request(arrival)
    if arrival.refusal:
        display.say(arrival.complaint, "red")
        return arrival.refusal
    observer.note_reply(arrival, reply := volunteer(arrival.body))
    return reply
