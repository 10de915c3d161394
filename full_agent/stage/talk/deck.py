"""Reading a deck. It may be a stranger's, so no shell sees it, and only a few commands play."""

import re
import shlex
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

from full_agent.console.step.steps import source_of
from full_agent.console.text import one_line, safe
from full_agent.events import AgentError
from full_agent.options.flags import LESSON_SCENES, parse
from full_agent.safety.text_files import decode
from full_agent.stage.scenes import SCENES

MAX_BYTES = 200_000
MARKDOWN = MarkdownIt("js-default")  # It has tables, and shows HTML as text.
FRONT_MATTER = re.compile(r"\A---\n(\w[\w-]*:.*\n( .*\n)*)+---\n")  # Settings for other tools.
MARKS = re.compile(
    r"""
    ^[ ]{0,3} (?P<end> ---) [ \t]*$
    | <!-- (?P<note> .*?) (--> | (?P<open_note> <!-- | \Z))
    # In backticks or in a code block, those two are only text. A block may stand in a list.
    | ^[-*+\d.) \t]* (?P<fence> `{3,} (?=[^`\n]*$) | ~{3,}) .*?
      (^[ \t]* (?P=fence) [`~]* [ \t]*$ | (?P<open_block> \Z))
    | `[^`\n]+`
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
OTHER_COMMAND = re.compile(r"full-agent\s+(?!demo\b|be-claude\b)([a-z]|-h\b|--help|--version)")
DEMO_FLAGS = {"--step", "--quiet", "--minimal"}
WHAT_PLAYS = (
    "A deck plays only `full-agent`, `full-agent be-claude`, and `full-agent demo NAME` with "
    "--step, --quiet or --minimal. To only show a command, mark its block bash in place of sh."
)


@dataclass
class Slide:
    number: int
    tokens: list[Token]
    notes: list[str]
    demo: Namespace | None = None  # The flags of its `full-agent demo`.
    chat: str = ""  # "live" or "be-claude". Its demo is then what it falls back on.


def read_deck(file: Path) -> list[Slide]:
    slides: list[Slide] = []
    try:
        for markdown, notes in split(read_markdown(file)):
            if markdown.strip() or notes:
                slide = Slide(len(slides) + 1, MARKDOWN.parse(markdown), notes)
                read_blocks(slide, file.parent)
                slides.append(slide)
    except ValueError as error:
        raise AgentError(f"{file}, slide {len(slides) + 1}: {error}") from error
    if not slides:
        raise AgentError(f"{file} is empty. Write slides in Markdown, with --- between them.")
    return slides


def read_markdown(file: Path) -> str:
    if not file.is_file():
        raise AgentError(f"There is no file {file}. Name a Markdown file, or none for our talk.")
    if file.stat().st_size > MAX_BYTES:
        raise AgentError(f"{file} is over {MAX_BYTES:,} bytes. Split it into shorter decks.")
    text = decode(file.read_bytes())
    if "\ufffd" in text or "\0" in text:
        raise AgentError(f"{file} is not UTF-8 or UTF-16 text. Save it as UTF-8.")
    return FRONT_MATTER.sub("", safe(re.sub("\r\n?", "\n", text)))


def split(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each slide's Markdown, and its notes."""
    markdown = ""
    start = 0
    notes: list[str] = []
    for mark in MARKS.finditer(text):
        if mark["open_note"] is not None:
            raise ValueError("A note starts with <!-- and never ends. End it with -->.")
        if mark["open_block"] is not None:
            raise ValueError(f"A code block never ends. End it with a line of {mark['fence']}.")
        if mark["end"]:
            yield markdown + text[start : mark.start()], notes
            markdown = ""
            notes = []
            start = mark.end()
        elif mark["note"] is not None:
            markdown += text[start : mark.start()]
            notes.append(" ".join(mark["note"].split()))
            start = mark.end()
    yield markdown + text[start:], notes


def read_blocks(slide: Slide, folder: Path) -> None:
    for block in slide.tokens:
        match block.info.split() if block.type == "fence" else []:
            case ["python", place] if ":" in place and not block.content.strip():
                file, _, function = place.partition(":")
                if file != "minimal_agent.py":
                    raise ValueError("Only minimal_agent.py can fill a block. Paste other code in.")
                block.content = source_of(function)
            case ["sh", *_]:
                for line in block.content.splitlines():
                    read_command(slide, line.strip().removeprefix("$ "), folder)


def read_command(slide: Slide, line: str, folder: Path) -> None:
    if not re.match(r"full-agent(?![\w.-])", line) or OTHER_COMMAND.match(line):
        return
    match shlex.split(line, comments=True):
        case ["full-agent"] if not slide.chat:
            slide.chat = "live"
        case ["full-agent", "be-claude"] if not slide.chat:
            slide.chat = "be-claude"
        case ["full-agent", "demo", *words] if not slide.demo and is_plain_demo(words):
            slide.demo = parse(["demo", *words])
            slide.demo.scene = slide.demo.scene and find_scene(slide.demo.scene, folder)
        case _:
            limit = "A slide plays one scene and one chat. " if slide.demo or slide.chat else ""
            raise ValueError(f"`{one_line(line)}` can't play. {limit}{WHAT_PLAYS}")


def is_plain_demo(words: list[str]) -> bool:
    names = [word for word in words if word not in DEMO_FLAGS]
    return len(names) < 2 and not any(name.startswith("-") for name in names)


def find_scene(name: str, folder: Path) -> str:
    if name in SCENES:
        return name
    if name in LESSON_SCENES:
        raise ValueError(f"The scene {name} runs code, which a deck may not. Play it by hand.")
    file = (folder / name).resolve()
    if not (file.is_relative_to(folder.resolve()) and file.is_file()):
        problem = f"{one_line(name)} is no scene, and no recording in the deck's folder."
        raise ValueError(f"{problem} For the scenes, run: full-agent demo --list")
    return str(file)
