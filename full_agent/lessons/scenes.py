"""Playing a lesson's scene. The replies are scripted, and the code in them really runs."""

import sys
from argparse import Namespace

from full_agent.console.display import Display
from full_agent.console.step.stepper import Stepper
from full_agent.console.terminal import echo
from full_agent.conversation import Watchers
from full_agent.events import AgentError
from full_agent.lessons.codemode import scene as codemode
from full_agent.lessons.debug import scene as debug
from full_agent.lessons.fix import scene as fix
from full_agent.lessons.lab import Lab, engines
from full_agent.lessons.mcp_chat import scene as mcp
from full_agent.lessons.solve import scene as solve
from full_agent.stage import demo, scenes
from full_agent.stage.api.stand_in import StandIn
from full_agent.stage.script import MODEL, Playback, Scene
from full_agent.workspace import Workspace

SCENES = {
    "fix": fix.build,
    "solve": solve.build,
    "debug": debug.build,
    "mcp": mcp.build,
    "codemode": codemode.build,
}


def main(flags: Namespace) -> bool:
    """The command `demo`, where it needs to know of the lessons."""
    if flags.list:
        for name, build in [*scenes.SCENES.items(), *SCENES.items()]:
            print(f"{name:<11} {build.__doc__}")
        return True
    if flags.minimal or flags.agent or flags.arguments or flags.record:
        raise AgentError("A lesson runs code, so it has no --minimal, --agent or --record.")
    watchers = Watchers(Display(quiet=flags.quiet), stepper=Stepper(on=flags.step))
    lab = Lab(demo.new_folder(flags.workspace), watchers=watchers)
    with echo(on=False):
        return play(flags.scene, lab, sys.stdout.isatty() and not flags.step)


def play(name: str, lab: Lab, paced: bool) -> bool:
    """We wrote a scene's code, so it alone may run with no sandbox and no question."""
    scene = Scene()
    lesson = SCENES[name](scene, lab)
    playback = Playback(scene, Workspace(lab.root), list(scene.turns[0].exchanges))
    lab.watchers.others.append(playback.watch)
    lab.display.label, lab.model = "scripted", MODEL
    lab.display.say("The replies are scripted. The code really runs.", "bold")
    lab.display.say(f"you> {scene.turns[0].prompt.text}")
    # Building a container's image would need the network.
    lab.sandbox = "bubblewrap" if engines.working_bubblewrap(None) else "none"
    with StandIn(playback.answer, paced) as stand_in:
        lab.client = stand_in.client()
        all_well = lesson()
    if playback.surprise or (playback.coming and not playback.denied):
        raise AgentError(playback.surprise or "The lesson stopped before the scene's end.")
    return all_well
