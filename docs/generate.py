"""Fills the docs' snippets, outputs and pictures from the code and from real runs.

python docs/generate.py            rewrite what is stale
python docs/generate.py --check    fail if anything is stale
"""

import ast
import contextlib
import difflib
import io
import os
import pkgutil
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from cogapp import Cog
from rich.color import parse_rgb_hex
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from solutions import STEPS, TRAPS, changed, solved

from full_agent import Workspace
from full_agent.console.display import Display
from full_agent.console.step import beats
from full_agent.console.step.stepper import Stepper
from full_agent.console.text import new_console
from full_agent.console.wire import as_json
from full_agent.conversation import Watchers
from full_agent.stage import demo, grader
from full_agent.stage.api import stand_in
from full_agent.stage.copies.project import alone
from full_agent.stage.own_agent.scripted_chat import ScriptedChat
from full_agent.stage.script import Scene

ROOT = Path(__file__).parent.parent
MINIMAL = "minimal_agent.py"


def fenced(language: str, text: str) -> None:
    fence = "````" if "```" in text else "```"
    print(f"{fence}{language}", *map(str.rstrip, text.rstrip().split("\n")), fence, sep="\n")


def find(name: str, file: str) -> ast.stmt:
    for node in ast.walk(ast.parse((ROOT / file).read_text())):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name:
            return node
        if isinstance(node, ast.Assign | ast.AnnAssign) and re.match(
            rf"{name}\b", ast.unparse(node)
        ):
            return node
    raise LookupError(f"{file} has no {name}")


def source(*names: str, file: str = MINIMAL) -> None:
    lines = (ROOT / file).read_text().split("\n")
    nodes = [find(name, file) for name in names]
    parts = [[line[n.col_offset :] for line in lines[n.lineno - 1 : n.end_lineno]] for n in nodes]
    print(f"From [{file}](/{file}#L{nodes[0].lineno}), line {nodes[0].lineno}:\n")
    fenced("python", "\n\n\n".join("\n".join(part) for part in parts))


def include(file: str) -> None:
    fenced("python", (ROOT / file).read_text())


def output(*arguments: str) -> str:
    ran = subprocess.run(
        [sys.executable, "-m", "full_agent", *arguments],
        env=os.environ | {"COLUMNS": "88"},
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        check=arguments[:1] != ("grade",),  # The docs show stages that fail.
    )
    # These differ from one run, or one machine, to the next.
    text = re.sub(r"(?s)The model can read a copy of.*?\n(?=Testing|The script)", "", ran.stdout)
    varying = r"The (files are|result is) in |To apply it|Code runs in a sandbox|No sandbox: "
    return re.sub(r" in \d+\.\d+s", "", re.sub(rf"(?m)^({varying}).*\n", "", text))


def transcript(command: str) -> None:
    """A command to try, and what it prints."""
    fenced("sh", command)
    print()
    fenced("text", output(*command.split()[1:]))


def usage() -> None:
    """The list of commands and flags, without the summary above it."""
    fenced("text", output("--help").partition("  COMMAND\n")[2])


def signature(lesson: str) -> None:
    file = f"full_agent/lessons/{lesson}/lesson.py"
    lines, node = (ROOT / file).read_text().split("\n"), find(lesson, file)
    assert isinstance(node, ast.FunctionDef)
    print(f"`from full_agent.lessons.{lesson} import {lesson}`\n")
    fenced("python", "\n".join(lines[node.lineno - 1 : node.body[0].lineno - 1]))


def chat_commands() -> None:
    command = [sys.executable, "-m", "full_agent", "-p", "/help"]
    with stand_in.StandIn(lambda request: stand_in.scripted()) as api:
        settings = {"ANTHROPIC_API_KEY": "unused", "ANTHROPIC_BASE_URL": api.url}
        environment = os.environ | settings | {"AGENT_WORKSPACE": tempfile.gettempdir()}
        fenced("text", subprocess.check_output(command, env=environment, text=True))


def wire() -> None:
    """The messages of step 3's second request, as the stand-in received them."""
    call = stand_in.tool_use("list_files") | {"id": "toolu_01"}
    replies = [stand_in.scripted(call), stand_in.scripted(stand_in.text("One file."))]
    with alone(STEPS[2], sys.executable).copy() as copy:
        (Workspace(copy.folder / "workspace").root / "notes.txt").touch()
        chat = ScriptedChat(timeout=60)
        chat.run(copy, ["What is in the workspace?"], map(stand_in.with_thinking, replies))
    fenced("json", as_json(chat.requests[1]["messages"], 96))


def changes(before: str, after: str, context: int = 2) -> None:
    diff = difflib.unified_diff(before.split("\n"), after.split("\n"), lineterm="", n=context)
    fenced("diff", re.sub(r"(?m)^@@.*", "@@", "\n".join(list(diff)[3:])))


@contextlib.contextmanager
def folded() -> Iterator[None]:
    print("<details><summary>A solution</summary>\n")
    yield
    print("\n</details>")


@folded()
def step(number: int) -> None:
    """What this step adds to the one before it."""
    if number == 1:
        include(f"docs/steps/{STEPS[0].name}")
        return
    before, after = STEPS[number - 2 : number]
    changes(*(file.read_text().partition("\n\n")[2] for file in (before, after)))
    print(f"\nThe whole file is [{after.name}](steps/{after.name}).")


@folded()
def mend(chapter: int) -> None:
    """What this chapter changes in step 5, once the one before it is in."""
    before = changed(STEPS[4].read_text(), TRAPS.get(chapter - 1, []))
    changes(before, changed(before, TRAPS[chapter]))


@folded()
def solution(chapter: int) -> None:
    changes(STEPS[5].read_text(), solved(chapter), context=1)


def stage_table(part: int) -> None:
    print("| Stage | Your agent |\n| --- | --- |")
    for number, stage in grader.choose(None, part).items():
        print(f"| {number} | {stage.title} |")


PARTS = {  # What each is, and its files in full_agent.
    "The full agent's seven files": ["[a-z]*.py"],
    "What those rely on: the console, recordings, flags and protections": [
        f"{name}/**/*.py" for name in ("console", "recording", "options", "safety", "toolsets")
    ],
    "The scenes, the grader, the talk, the handout and the stand-in for the API": ["stage/**/*.py"],
    "The five lessons and their sandbox": ["lessons/**/*.py"],
}


def sizes() -> None:
    def lines(files: Iterable[Path]) -> int:
        return sum(bool(line) for file in files for line in file.read_text().splitlines())

    print("| Part | Lines that are not blank |\n| --- | --- |")
    print(f"| [{MINIMAL}]({MINIMAL}), a whole agent | {lines([ROOT / MINIMAL])} |")
    for what, patterns in PARTS.items():
        files = [*(ROOT / "full_agent").glob(pattern) for pattern in patterns]
        print(f"| {what} | about {round(lines(files), -2):,} |")


LIMITS = [
    ("Bytes in a file that is read or overwritten", "workspace.MAX_BYTES"),
    ("Bytes in a file that is searched", "toolsets.edit.MAX_SEARCHED"),
    ("Names in a listing", "workspace.MAX_NAMES"),
    ("Characters in a prompt to the full agent", "conversation.MAX_PROMPT"),
    ("Bytes in a recording", "recording.read.MAX_BYTES"),
    ("Bytes in a deck", "stage.talk.deck.MAX_BYTES"),
    ("Files in a project that we copy", "stage.copies.MAX_FILES"),
    ("Bytes in a project that we copy", "stage.copies.MAX_BYTES"),
    ("Bytes in a file that a lesson edits", "lessons.lab.editing.MAX_FILE"),
    ("Bytes of memory for a sandboxed process", "lessons.lab.wrappers.MEMORY"),
    ("Bytes in a file that sandboxed code writes", "lessons.lab.wrappers.FILE_SIZE"),
    ("Processes in the sandbox", "lessons.lab.wrappers.PROCESSES"),
    ("Bytes kept from each end of its output", "lessons.lab.sandbox.KEPT"),
    ("Seconds for an MCP server to answer", "lessons.mcp_chat.client.TIMEOUT"),
    ("Tools from an MCP server", "lessons.mcp_chat.client.MAX_TOOLS"),
]


def limits() -> None:
    print("| Limit | Value |\n| --- | --- |")
    for what, name in LIMITS:
        print(f"| {what} | {pkgutil.resolve_name(f'full_agent.{name}'):,} |")


# The terminal's eight colours, from black to white, dark enough for a white page.
INKS = ["1f2328", "b91c1c", "117332", "8c5a00", "095ac8", "823cc8", "0a6e7d", "ffffff"]
PAPER = TerminalTheme(parse_rgb_hex(INKS[7]), parse_rgb_hex(INKS[0]), [*map(parse_rgb_hex, INKS)])
FRAME = """<g class="frame"><style>.{unique_id}-matrix {{ font-size: {char_height}px }}
{styles}</style><defs>{lines}</defs><g transform="translate(12, 12)">{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g></g></g>"""


def svg(frames: list[str], rows: int, seconds: int = 3) -> str:
    """One frame is a still picture. Several take turns."""
    width, height = 80 * 12.2 + 24, round(rows * 24.4 + 24)
    style = "text { font-family: 'DejaVu Sans Mono', Menlo, Consolas, monospace }"
    if len(frames) > 1:
        turn = f"{seconds * len(frames)}s step-end infinite"
        style += f" .frame {{ opacity: 0; animation: turn {turn} }}"
        style += (
            f" @keyframes turn {{ 0% {{ opacity: 1 }} {100 / len(frames):.3f}% {{ opacity: 0 }} }}"
        )
    timed = [
        frame.replace('class="frame"', f'class="frame" style="animation-delay: {i * seconds}s"')
        for i, frame in enumerate(frames)
    ]
    return (
        f'<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">'
        f'<style>{style}</style><rect width="100%" height="100%" rx="8" fill="#fff"/>\n'
        + "\n".join(timed)
        + "</svg>\n"
    )


def first_turn(console: Console, stepper: Stepper) -> None:
    with tempfile.TemporaryDirectory() as folder:
        scene, workspace = demo.open_scene("fizzbuzz", Path(folder))
        del scene.turns[1:]
        watchers = Watchers(Display(console, live=False), stepper=stepper)
        demo.play(scene, workspace, watchers, paced=False)


class Unattended(Stepper):
    """Keeps each beat, and waits for no key."""

    def pause(self, beat: beats.Beat) -> str:
        self.view.beats.append(beat)
        return " "


def pictures() -> dict[str, str]:
    console = new_console(file=io.StringIO(), width=80, record=True, legacy_windows=False)

    def frame(name: str) -> str:
        return console.export_svg(theme=PAPER, code_format=FRAME, unique_id=name)

    stepper, frames = Unattended(), []
    stepper.on = True  # Set afterwards, since we have no terminal.
    first_turn(console, stepper)
    rows = console.export_text(clear=False).count("\n")
    whole_turn = frame("console")
    for number, beat in enumerate(stepper.view.beats):
        console.print(beats.screen(beat, 80, 24, beats.KEYS))
        frames.append(frame(f"beat{number}"))
    return {"stepping.svg": svg(frames, 24), "console.svg": svg([whole_turn], rows)}


def played_by(agent: Path, scene: str, file: Path) -> None:
    output("demo", scene, "--agent", str(agent), "--record", str(file))


def with_own_tool(name: str, file: Path) -> None:
    workspace = Workspace(file.with_name(name))
    (workspace.root / "notes.txt").write_text("Buy milk.\n")
    scene = Scene(toolsets=["docs/my_tools.py"])
    call = scene.call("shout", path="notes.txt", expect="Wrote")
    read = scene.call("read_file", path="notes.txt", expect="BUY MILK.")
    done = "It now says: BUY MILK."
    scene.turn("Shout notes.txt.", call, read, done)
    scene.turn("/undo")
    unseen = Watchers(Display(new_console(file=io.StringIO())))
    demo.play(scene, workspace, unseen, paced=False, record=file)


def recording(scene: str, record: Callable[[str, Path], None]) -> tuple[Path, str]:
    """This scene needs a file in docs/, which is not installed. So we ship its recording."""
    shipped = Path(f"full_agent/stage/{scene}.jsonl")
    with tempfile.TemporaryDirectory() as folder:
        record(scene, file := Path(folder, shipped.name))
        fresh = file.read_text()
    old = shipped.read_text()
    varying = re.compile(r"\d+\.\d+|stand-in-\w+|toolu_\d+")  # Times, signatures and ids.
    return shipped, old if varying.sub("", old) == varying.sub("", fresh) else fresh


def main() -> int:
    os.chdir(ROOT)
    check = "--check" in sys.argv
    pages = ["README.md", *map(str, sorted(Path("docs").rglob("*.md")))]
    options = ["-P", "-U", "-p", "from generate import *", "--verbosity=1"]
    status: int = Cog().main(["cog", "--check" if check else "-r", *options, *pages])
    files = {Path("docs/pictures", name): picture for name, picture in pictures().items()}
    files.update(
        [
            recording("tests", partial(played_by, STEPS[6])),
            recording("bugfix", partial(played_by, STEPS[7])),
            recording("shout", with_own_tool),
        ]
    )
    for file, text in files.items():
        if not check:
            file.write_text(text, newline="\n")
        elif file.read_text() != text:
            print(f"{file} is stale")
            status = 1
    if status and check:
        print("Run: python docs/generate.py")
    return status


if __name__ == "__main__":
    sys.exit(main())
