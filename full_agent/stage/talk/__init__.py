"""The command `talk`: Markdown slides, with scenes that play in place. Ours are in talk.md.

A talk is a list of pages. At first those are the slides, and each scene adds its own.
"""

import bisect
import contextlib
import tempfile
from argparse import Namespace
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from prompt_toolkit.application import get_app_session
from rich.console import Group
from rich.segment import SegmentLines
from rich.text import Text

from full_agent.claude import Client
from full_agent.console.keyboard import load_in_background
from full_agent.console.step import beats
from full_agent.console.step.beats import Beat
from full_agent.console.step.full_screen import FullScreen
from full_agent.console.step.stepper import BACK, ON, STOP
from full_agent.console.text import count, cropped, need_terminal, new_console, safe
from full_agent.conversation import Conversation
from full_agent.events import AgentError
from full_agent.options.settings import open_settings
from full_agent.stage.api.stand_in import StandIn
from full_agent.stage.talk.deck import Slide, read_deck
from full_agent.stage.talk.pages import Page, Printout
from full_agent.stage.talk.play import ScenePlayer, foreseen_failures, go_on_with, new_chat
from full_agent.stage.volunteer import volunteer

OUR_DECK = Path(__file__).with_name("talk.md")
HEADINGS = {
    "live": "This is live: a model answers. Ctrl-C goes back to the slide.",
    "be-claude": "Type a prompt, and hand the keyboard over. At you>, Ctrl-C goes to the slide.",
}


def main(flags: Namespace) -> bool:
    deck = flags.deck or OUR_DECK
    slides = read_deck(deck)
    if flags.start > len(slides):
        raise AgentError(f"The deck has {count(len(slides), 'slide')}. Give a lower --from.")
    failures = "\n".join(foreseen_failures(slides))
    if flags.notes:
        print_notes(deck, slides[flags.start - 1 :])
        if failures:
            raise AgentError(f"\n{failures}")
        return True
    need_terminal("talk")
    if flags.live:
        load_key()
    with StandIn(volunteer) as stand_in:
        talk = Talk(slides, flags.live, load_in_background(stand_in.client))
        talk.go_to(flags.start - 1)
        talk.page.problem = failures
        talk.give()
    return True


def load_key() -> None:
    """A missing key must show now, and not in the middle of the talk."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            open_settings(folder)
    except AgentError as error:
        raise AgentError(f"{error}\nTo give the talk with its recordings, drop --live.") from error


def print_notes(deck: Path, slides: list[Slide]) -> None:
    console = new_console()
    console.out(safe(f"The notes of {deck}"))
    for slide in slides:
        title = next((token.content for token in slide.tokens if token.type == "inline"), "")
        console.print(Text(f"\n{slide.number}. {title}", "bold"))
        console.print("\n".join(slide.notes) or "(no notes)")


def slide_number(page: Page) -> int:
    return page.slide.number


class Talk:
    def __init__(self, slides: list[Slide], live: bool, volunteer: Future[Client]) -> None:
        self.pages = [Page(slide) for slide in slides]
        self.live = live
        self.volunteer = volunteer
        self.at = 0
        self.paused: Page | None = None  # Where a scene waits for its next key.
        self.part = 0  # A page that is taller than the screen has several parts.
        self.last_part = 0
        self.as_json = False
        self.chats: dict[int, Conversation] = {}  # By the slide's number.
        self.screen = FullScreen()
        self.keyboard = get_app_session().input

    @property
    def page(self) -> Page:
        return self.pages[self.at]

    def give(self) -> None:
        try:
            with self.keyboard.raw_mode():  # No key is echoed, and Ctrl-C is a key like any other.
                self.wait(None)
        finally:
            self.screen.leave()
            for number, chat in self.chats.items():
                print(f"The files of slide {number} are in {chat.workspace.root}")

    def wait(self, paused: Page | None) -> str:
        """Act on keys until one moves the scene that is paused at that page. Returns that key."""
        while True:
            self.paused = paused
            key = self.screen.look(self.picture, self.press)
            if self.page.scene and key in STOP:
                raise KeyboardInterrupt
            if self.page is paused:
                return key
            if key == "q":
                raise SystemExit
            if key == "enter" and self.can_chat():
                self.chat(self.page)
            else:
                self.play(self.page.slide)

    def press(self, key: str) -> bool:
        """Turn the page. Returns True if this key runs or stops something instead."""
        if key in BACK and self.part:
            self.part -= 1
        elif key in BACK:
            self.go_to(self.at - 1)
        elif key in ON and self.part < self.last_part:
            self.part += 1
        elif key in self.keys_that_act():
            return True
        elif key in ON:
            self.go_to(self.at + 1)
        elif key in STOP and self.page.scene:
            self.go_to(self.start_of(self.page.slide))
        elif key == "j" and isinstance(self.page.scene, Beat):
            self.as_json = not self.as_json
        return False

    def keys_that_act(self) -> list[str]:
        page = self.page
        paused = self.paused
        if page is paused:
            can_deny = isinstance(page.scene, Beat) and page.scene.deniable
            return [*ON, *STOP, "c", *(["n"] if can_deny else [])]
        if page.scene:
            return [*STOP] if paused and paused.slide is page.slide else []
        keys = ["q", "r"] if page.slide.demo else ["q"]
        if self.can_chat():
            return [*keys, "enter"]
        return [*keys, *ON] if self.is_unplayed() else keys

    def can_chat(self) -> bool:
        chat = self.page.slide.chat
        return chat == "be-claude" or (chat == "live" and self.live)

    def is_unplayed(self) -> bool:
        """A scene that has been played has left pages after its slide."""
        slide = self.page.slide
        return bool(slide.demo) and self.end_of(slide) == self.start_of(slide) + 1

    def start_of(self, slide: Slide) -> int:
        return bisect.bisect_left(self.pages, slide.number, key=slide_number)

    def end_of(self, slide: Slide) -> int:
        return bisect.bisect_right(self.pages, slide.number, key=slide_number)

    def go_to(self, at: int) -> None:
        if 0 <= at < len(self.pages):
            self.at = at
            self.part = 0
            self.last_part = 0
            self.as_json &= isinstance(self.page.scene, Beat)

    def add(self, slide: Slide, scene: Beat | Printout | None, problem: str = "") -> None:
        at = self.end_of(slide)
        self.pages.insert(at, Page(slide, scene, problem))
        self.go_to(at)

    def play(self, slide: Slide) -> None:
        """Play its scene afresh. If that scene is paused, we only go back to its first page."""
        assert slide.demo
        start = self.start_of(slide)
        if self.paused and self.paused.slide is slide:
            self.go_to(start + 1)
            return
        del self.pages[start + 1 : self.end_of(slide)]
        self.go_to(start)
        self.screen.say("Starting the scene...")
        try:
            ScenePlayer(slide.demo, partial(self.add, slide), lambda: self.wait(self.page)).play()
            if self.page is self.paused:  # The last press added no page, so it must turn this one.
                self.go_to(self.at + 1)
        except KeyboardInterrupt:
            self.add(slide, None, "The scene was stopped.")
        except Exception as error:  # Whatever it is, the talk goes on.
            self.add(slide, None, f"The scene failed. {error}")

    def chat(self, page: Page) -> None:
        slide = page.slide
        page.problem = ""
        self.screen.leave()
        try:
            with self.keyboard.cooked_mode(), contextlib.suppress(KeyboardInterrupt):
                if slide.number not in self.chats:
                    client = self.volunteer.result() if slide.chat == "be-claude" else None
                    self.chats[slide.number] = new_chat(client)
                go_on_with(self.chats[slide.number], HEADINGS[slide.chat])
        except Exception as error:
            page.problem = f"The chat failed. {error}"

    def picture(self, width: int, height: int) -> Group:
        page = self.page
        place = f"{page.slide.number}/{self.pages[-1].slide.number}"
        if isinstance(page.scene, Beat) and self.as_json:
            return beats.json_screen(page.scene, width, height)
        if isinstance(page.scene, Beat):
            return beats.screen(page.scene, width, height, f"{place}  {page.scene.keys}")
        room = max(height - 1, 1)
        rows = page.rows(width, room)
        rows += [[]] * (room - len(rows))
        self.last_part = (len(rows) - 1) // room
        self.part = min(self.part, self.last_part)
        shown = rows[: (self.part + 1) * room][-room:]
        footer = cropped(Text(f"{place}  {self.hint()}", "dim"))
        return Group(SegmentLines(shown, new_lines=True), footer)

    def hint(self) -> str:
        page = self.page
        if self.part < self.last_part:
            return "Space: the rest of this page"
        is_last = page is self.pages[-1] and page is not self.paused
        onward = "The end." if is_last else "Space: next"
        if isinstance(page.scene, Printout):
            return f"({page.scene.label})  {onward}  Left: back  q: stop"
        if self.can_chat():
            start = "start the live chat" if page.slide.chat == "live" else "start"
            fallback = "r: play the recording  " if page.slide.demo else ""
            return f"Enter: {start}  {fallback}Space: pass  q: quit"
        if self.is_unplayed():
            onward = "Space: play the recording" if page.slide.chat else "Space: play the scene"
        elif page.slide.demo:
            onward += "  r: play again"
        label = "(not live)  " if page.slide.chat else ""
        return f"{label}{onward}  Left: back  q: quit"
