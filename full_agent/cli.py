"""The commands. Each imports what it needs only when it is run, so that none waits for another."""

import io
import os
import signal
import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from full_agent.claude import connect
from full_agent.events import AgentError
from full_agent.flags import parse
from full_agent.loop import Agent
from full_agent.tools import file_tools
from full_agent.workspace import Workspace

if TYPE_CHECKING:
    from full_agent.console.display import Display

EXTRAS = {"mcp": "lessons", "streamlit": "web"}


def main() -> None:
    set_up_streams()
    try:
        flags = parse(sys.argv[1:])
        sys.exit(0 if COMMANDS.get(flags.command, lesson)(flags) else 1)
    except KeyboardInterrupt:
        print("\nStopped.", file=sys.stderr)
        sys.exit(130)
    except BrokenPipeError:  # Whoever read our output, such as `head`, has seen enough.
        os._exit(1)
    except ModuleNotFoundError as error:
        if not (extra := EXTRAS.get((error.name or "").split(".")[0])):
            raise
        sys.exit(f'This needs the extra "{extra}". In the clone, run: pip install ".[{extra}]"')
    except (AgentError, OSError) as error:
        from full_agent.console.text import safe

        sys.exit(safe(str(error)))
    finally:  # Python may yet wait for the SDK to finish loading. Ctrl-C then just leaves.
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def set_up_streams() -> None:
    """A closed stream counts as an empty one, and an odd character becomes "?"."""
    sys.stdin = sys.stdin or io.StringIO()
    sys.stdout = sys.stdout or io.StringIO()
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def new_display(flags: Namespace) -> "Display":
    from full_agent.console.display import Display
    from full_agent.console.stepping import Stepper
    from full_agent.console.text import need_terminal

    if flags.step:
        need_terminal("--step")
    return Display(quiet=flags.quiet, stepper=Stepper(on=flags.step))


def open_settings(flags: Namespace) -> Workspace:
    from full_agent.settings import has_key, load_settings

    workspace = load_settings(flags.workspace)
    if not has_key():
        connect()  # Only the SDK knows of the other kinds of credential.
    return workspace


def chat(flags: Namespace) -> bool:
    workspace = open_settings(flags)
    agent = Agent(file_tools(workspace), max_tokens=flags.max_tokens, max_steps=flags.max_steps)
    agent.model = flags.model or agent.model
    display = new_display(flags)
    display.budget.limit = flags.max_cost
    return talk(flags, agent, workspace, display)


def talk(flags: Namespace, agent: Agent, workspace: Workspace, display: "Display") -> bool:
    from full_agent.console.chat import Chat
    from full_agent.console.prompt import converse
    from full_agent.stage.recorder import Recorder

    earlier = None
    if flags.resume:
        from full_agent.stage import recording

        earlier = recording.read(flags.resume, lambda warning: display.say(warning, "red"))
        agent.messages = recording.as_history(recording.as_scene(earlier))
        agent.seen_from = len(agent.messages)
        display.say(f"Resumed {len(agent.messages)} messages. Files are as they are now.", "dim")
    recorder = Recorder(workspace, display, agent.model, flags.record, earlier)
    display.watchers.append(recorder.watch)
    chat = Chat(agent, workspace, display, recorder.add, {"/save": recorder.save})
    try:
        if flags.prompt is not None:
            all_well = chat.enter(flags.prompt)
        else:
            where = str(workspace.root).removeprefix(os.getcwd() + os.sep)
            display.say(f"Model: {agent.model}. Workspace: {where}. Try /help.", "dim")
            all_well = converse(chat)
    finally:
        recorder.finish()
    return all_well and not recorder.failed


def demo(flags: Namespace) -> bool:
    from full_agent.lessons import scenes as lessons
    from full_agent.lessons.lab import Lab
    from full_agent.stage import demo, own_agent
    from full_agent.stage.scenes import SCENES

    display = new_display(flags)
    if flags.list:
        for name, build in [*SCENES.items(), *lessons.SCENES.items()]:
            display.say(f"{name:<11} {build.__doc__}")
        return True
    agent = own_agent.find(flags.agent) if flags.minimal or flags.agent else None
    if agent and (flags.step or flags.record):
        raise AgentError("Only the full agent can --step or --record. Drop --minimal or --agent.")
    if flags.scene in lessons.SCENES and (agent or flags.record):
        raise AgentError("A lesson runs code, so it has no --minimal, --agent or --record.")
    folder = demo.new_folder(flags.workspace)
    if flags.scene in lessons.SCENES:
        return lessons.play(flags.scene, Lab(folder, display=display), sys.stdout.isatty()).ok
    scene, workspace = demo.open_scene(flags.scene, folder)
    try:
        if agent:
            demo.play_own_agent(scene, workspace, display, sys.stdout.isatty(), agent)
        else:
            return demo.play(scene, workspace, display, sys.stdout.isatty(), flags.record)
    finally:
        display.console.out(f"\nThe files are in {folder}")
    return True


def export(flags: Namespace) -> bool:
    from full_agent.stage.export import export

    beats = export(flags.scene, flags.output)
    print(f"Wrote {flags.output}, with {beats} beats. Open it in a browser.")
    return True


def be_claude(flags: Namespace) -> bool:
    from full_agent.console.text import need_terminal
    from full_agent.stage import demo, own_agent
    from full_agent.stage.be_claude import volunteer
    from full_agent.stage.stand_in import StandIn

    if flags.agent and flags.record:
        raise AgentError("Only the full agent can --record. Drop --agent or --record.")
    need_terminal("be-claude")
    file = own_agent.find(flags.agent) if flags.agent else None
    workspace = Workspace(flags.workspace or demo.new_folder(None))
    display = new_display(flags)
    display.label, display.live = "volunteer", False
    display.say("Type a prompt as the user, then hand the keyboard to Claude.", "bold")
    with StandIn(volunteer) as stand_in:
        if file:
            own_agent.run(file, stand_in, workspace)
        else:
            agent = Agent(file_tools(workspace), model="a volunteer", client=stand_in.client())
            talk(flags, agent, workspace, display)
    display.console.out(f"\nThe files are in {workspace.root}")
    return True


def grade(flags: Namespace) -> bool:
    from full_agent.stage.grader.grade import choose, command_for, grade

    return grade(command_for(flags.file, flags.arguments), choose(flags.stage))


def check(flags: Namespace) -> bool:
    from full_agent.stage.check import check

    return check(new_display(flags), flags.workspace, flags.model, flags.offline)


def lesson(flags: Namespace) -> bool:
    from full_agent.lessons import commands
    from full_agent.settings import load_settings

    # The page asks for a key itself.
    workspace = load_settings(flags.workspace) if flags.command == "web" else open_settings(flags)
    return commands.run(flags, workspace.root, new_display(flags))


COMMANDS = {
    None: chat,
    "demo": demo,
    "export": export,
    "be-claude": be_claude,
    "grade": grade,
    "check": check,
}
