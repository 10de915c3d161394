"""The commands. Each imports what it needs only when it is run, so that none waits for another."""

import gc
import importlib
import io
import os
import signal
import sys
from argparse import Namespace

from full_agent.conversation import new_display, talk
from full_agent.events import AgentError
from full_agent.loop import SYSTEM, Agent
from full_agent.options.flags import LESSONS, parse
from full_agent.toolsets import with_tools
from full_agent.workspace import Workspace

LESSON_SCENES = LESSONS.keys() - {"web"}
EXTRAS = {"mcp": "lessons", "streamlit": "web"}


def main() -> None:
    gc.set_threshold(20_000)  # By default, Python searches the huge SDK for garbage too often.
    set_up_streams()
    try:
        sys.exit(0 if run(sys.argv[1:]) else 1)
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


def run(words: list[str]) -> bool:
    if words and words[0] in LESSONS:
        return lesson(words[0], words[1:])
    flags = parse(words)
    return COMMANDS[flags.command](flags)


def set_up_streams() -> None:
    """A closed stream counts as an empty one, and an odd character becomes "?"."""
    sys.stdin = sys.stdin or io.StringIO()
    sys.stdout = sys.stdout or io.StringIO()
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def new_agent(flags: Namespace, workspace: Workspace) -> Agent:
    tools = with_tools(workspace, flags.tools or [])
    agent = Agent(tools, flags.system or SYSTEM, max_tokens=flags.max_tokens)
    agent.model, agent.max_steps = flags.model or agent.model, flags.max_steps
    return agent


def chat(flags: Namespace) -> bool:
    from full_agent.options.settings import open_settings

    workspace = open_settings(flags.workspace)
    agent, display = new_agent(flags, workspace), new_display(flags.quiet, flags.step)
    display.budget.limit = flags.max_cost
    return talk(agent, workspace, display, flags.prompt, flags.record, flags.resume)


def demo(flags: Namespace) -> bool:
    from full_agent.stage import demo, own_agent

    if flags.list:
        return list_scenes()
    if flags.scene in LESSON_SCENES:
        return demo_lesson(flags)
    display, paced = new_display(flags.quiet, flags.step), sys.stdout.isatty()
    agent = own_agent.find(flags.agent) if flags.minimal or flags.agent else None
    if agent and (flags.step or flags.record):
        raise AgentError("Only the full agent can --step or --record. Drop --minimal or --agent.")
    folder = demo.new_folder(flags.workspace)
    scene, workspace = demo.open_scene(flags.scene, folder)
    try:
        if not agent:
            return demo.play(scene, workspace, display, paced, flags.record)
        demo.play_own_agent(scene, workspace, display, paced, agent)
    finally:
        display.console.out(f"\nThe files are in {folder}")
    return True


def demo_lesson(flags: Namespace) -> bool:
    from full_agent.lessons.lab import Lab
    from full_agent.lessons.scenes import play
    from full_agent.stage.demo import new_folder

    if flags.minimal or flags.agent or flags.record:
        raise AgentError("A lesson runs code, so it has no --minimal, --agent or --record.")
    display = new_display(flags.quiet, flags.step)
    lab = Lab(new_folder(flags.workspace), display=display)
    return play(flags.scene, lab, sys.stdout.isatty()).ok


def list_scenes() -> bool:
    from full_agent.lessons import scenes as lessons
    from full_agent.stage.scenes import SCENES

    for name, build in [*SCENES.items(), *lessons.SCENES.items()]:
        print(f"{name:<11} {build.__doc__}")
    return True


def export(flags: Namespace) -> bool:
    from full_agent.stage.handout.page import export

    if flags.scene in LESSON_SCENES:
        raise AgentError(
            f"{flags.scene} is a lesson's scene. A lesson runs code, and a handout shows only a "
            "chat. Export a recording, or one of the other scenes in: full-agent demo --list"
        )
    steps = export(flags.scene, flags.output)
    print(f"Wrote {flags.output}, with {steps} steps. Open it in a browser.")
    return True


def be_claude(flags: Namespace) -> bool:
    from full_agent.console.text import need_terminal
    from full_agent.stage import demo, own_agent
    from full_agent.stage.api.stand_in import StandIn
    from full_agent.stage.be_claude import volunteer

    if flags.agent and (flags.record or flags.tools or flags.system):
        raise AgentError("--record, --tools and --system are for the full agent. Drop --agent.")
    need_terminal("be-claude")
    file = own_agent.find(flags.agent) if flags.agent else None
    workspace = Workspace(flags.workspace or demo.new_folder(None))
    display = new_display(flags.quiet, flags.step)
    display.label, display.live = "volunteer", False
    display.say("Type a prompt as the user, then hand the keyboard to Claude.", "bold")
    with StandIn(volunteer) as stand_in:
        if file:
            own_agent.run(file, stand_in, workspace)
        else:
            agent = new_agent(flags, workspace)
            agent.model, agent.client = "a volunteer", stand_in.client()
            talk(agent, workspace, display, prompt=None, record=flags.record)
    display.console.out(f"\nThe files are in {workspace.root}")
    return True


def grade(flags: Namespace) -> bool:
    from full_agent.stage.grader.grade import choose, command_for, grade

    return grade(command_for(flags.file, flags.arguments), choose(flags.stage))


def check(flags: Namespace) -> bool:
    from full_agent.stage.check import check

    return check(new_display(flags.quiet, flags.step), flags.workspace, flags.model, flags.offline)


def lesson(name: str, words: list[str]) -> bool:
    folder = {"web": "fix.web", "mcp": "mcp_chat"}.get(name, name)
    return bool(importlib.import_module(f"full_agent.lessons.{folder}.flags").main(words))


COMMANDS = {
    None: chat,
    "demo": demo,
    "export": export,
    "be-claude": be_claude,
    "grade": grade,
    "check": check,
}
