"""What a handout tells: a slide for each step of a recording. No agent runs for it."""

from dataclasses import dataclass, field, replace

from full_agent.console.step.steps import AFTER_COMMAND, Step, Steps, is_worth_a_pause, line_with
from full_agent.console.text import one_line
from full_agent.console.views import innermost
from full_agent.events import Change, Closed, End, Event, Json, Reply, Request, ToolCall, ToolResult
from full_agent.recording import Entry, File, Prompt, TurnOver
from full_agent.recording.lines import settings_of
from full_agent.recording.log import Log
from full_agent.safety.advice import explain_end
from full_agent.safety.history import blocks
from full_agent.stage.handout.messages import Message, Messages, Version
from full_agent.stage.script import result_text

PROMPT = "You type a prompt, and our code appends it:"
TO_SUMMARISE = "You type /compact. Our code asks the model for a summary."
NO_SUMMARY = "No summary replaces the history, so it stays as it was."
RESULTS = 'Append: the results join the history as "user", like all that is not from the model.'
FAILED = "The loop can't go on, and our code says why."
OUTSIDE = "Since the chat last saw it, someone else has changed"
KEPT = "/undo did not touch what had been changed or removed since:"
ARROWS: dict[type, str] = {
    Request: "code claude",
    Reply: "claude code",
    ToolCall: "code files",
    ToolResult: "files code",
    End: "code you",
}


@dataclass
class Slide:
    step: Step
    arrow: str  # Who acts, and on whom: two of you, code, second (loop), claude and files.
    note: str = ""
    block: str = ""  # The id of the call or the result that this step is about.
    is_second_loop: bool = False
    last: Message | None = None  # Of the history.
    adds: list[Message] = field(default_factory=list)  # The messages that first show here.
    versions: list[Version] = field(default_factory=list)
    setup: int = -1  # Its place in Story.setups. Before the first request, there is none.


class Story:
    def __init__(self, log: Log) -> None:
        self.slides: list[Slide] = []
        self.prompts: list[Prompt] = []  # Of the turns that sent a request.
        self.requests = 0
        self.replies: dict[int, Reply] = {}  # By the number of their step.
        self.models: list[str] = []  # Those that were really asked, and not the stand-in.
        self.setups: list[Json] = []  # Each is a model, a system prompt and tools.
        self.setup = {False: -1, True: -1}  # The present one, by whether the loop is a second one.
        self.steps = Steps()
        self.messages = Messages()
        self.history: list[Json] = []  # As the last turn left it.
        self.files: dict[str, bytes | None] = {}
        self.versions: list[Version] = []  # For the next slide.
        for entry in log:
            self.add(entry)
        self.unanswered = self.requests - len(self.replies)
        self.is_claude = all("claude" in model for model in self.models)
        for message in self.messages.all:
            if not message.first_sent:  # So nobody has seen the whole of its results.
                message.fold_results()
        self.sent = self.texts_sent()

    def add(self, entry: Entry) -> None:
        match entry:
            case Prompt():
                self.prompt = entry
                self.has_asked = False
                self.steps.first.messages = self.history
                if entry.command == "/compact":
                    self.show(Step("/compact", TO_SUMMARISE, history=self.history), "you code")
            case File():
                self.add_file(entry)
            case Change(name=name, before=before, after=after):
                state = "new" if before is None else "changed"
                self.versions.append(Version(name, state, before, after, not self.prompt.own_agent))
                self.files[name] = after
            case Closed(error):
                step = Step("error", FAILED, history=self.steps.first.messages)
                self.show(step, "code you", error, is_second=self.prompt.command == "/compact")
            case TurnOver():
                self.end_turn(entry)
            case _ if isinstance(entry, Event) and is_worth_a_pause(entry):
                self.add_event(entry)

    def add_event(self, event: Event) -> None:
        inner = innermost(event)
        step = self.steps.step(event)
        is_second = inner is not event or self.prompt.command == "/compact"
        if isinstance(inner, Request):
            self.count_request(inner, is_second)
            if not is_second:
                self.show_append(inner.body["messages"])
            self.has_asked = True
        elif isinstance(inner, End) and inner.ok and is_second:
            return  # The next step says what became of its answer.
        arrow = ARROWS[type(inner)].replace("code", "second" if is_second else "code")
        slide = self.show(step, arrow, is_second=is_second)
        done = len(self.steps.loop_of(event).progress.results)
        match inner:
            case Request(again=again) if slide.last:
                slide.note = again
                slide.last.note_sent(len(self.slides))
            case Reply():
                self.replies[len(self.slides)] = inner
            case ToolCall() if slide.last:
                slide.block = f"call-{slide.last.id}-{done}"
            case ToolResult() if slide.last:
                slide.block = f"result-{slide.last.id}-{done - 1}"
            case End(ok=False) if not self.prompt.own_agent:  # The advice names our flags.
                slide.note = explain_end(inner, self.replies.get(len(self.slides) - 1)).message

    def count_request(self, request: Request, is_second: bool) -> None:
        self.requests += 1
        setup = settings_of(request.body)
        if setup not in self.setups:
            self.setups.append(setup)
        self.setup[is_second] = self.setups.index(setup)
        model = str(setup.get("model"))
        if self.prompt.source == "model" and model not in self.models:
            self.models.append(model)
        if not self.has_asked:
            self.prompts.append(self.prompt)

    def show_append(self, history: list[Json]) -> None:
        """Before a request, the loop appends a prompt or results. It yields no event for that."""
        if not self.has_asked:
            quote = one_line(self.prompt.text)
            self.show(Step("prompt", PROMPT, quote, line=1, history=history), "you code")
        elif self.slides[-1].block:
            line = line_with('"content": results')
            self.show(Step("results", RESULTS, line=line, history=history), "code code")

    def add_file(self, file: File) -> None:
        was_known = file.name in self.files
        before = self.files.get(file.name)
        self.files[file.name] = file.data
        state = "removed" if file.data is None else "changed"
        if self.prompt.command == "/undo":
            self.versions.append(Version(file.name, f"{state} by /undo", before, file.data))
        elif was_known:
            self.versions.append(Version(file.name, f"{state} outside the chat", before, file.data))
            history = self.steps.first.messages
            self.show(Step("file", OUTSIDE, file.name, history=history), "files code")
        elif file.data is not None:
            self.versions.append(Version(file.name, "as found", None, file.data))

    def end_turn(self, end: TurnOver) -> None:
        command = self.prompt.command
        is_unchanged = end.history == self.history
        self.history = end.history
        has_returned = self.has_asked and self.slides[-1].step.title == "end"
        is_as_shown = has_returned and end.history == self.steps.first.messages
        if command == "/compact" and is_unchanged:
            note = "You stopped it." if end.stopped else ""
            self.show(Step("stop", NO_SUMMARY, history=end.history), "code you", note)
        elif command in AFTER_COMMAND:
            note = f"{KEPT} {', '.join(self.prompt.kept)}" if self.prompt.kept else ""
            self.show(Step(command, AFTER_COMMAND[command], history=end.history), "you code", note)
        elif not command and (end.stopped or not is_as_shown):
            cause = "You stopped the turn" if end.stopped else "The turn was cut short"
            step = Step("stop", f"{cause}. The history is now this.", history=end.history)
            note = f"That prompt was dropped: {one_line(self.prompt.text)}" if is_unchanged else ""
            self.show(step, "code you", note)

    def show(self, step: Step, arrow: str, note: str = "", is_second: bool = False) -> Slide:
        known = len(self.messages.all)
        # Only a line of the loop adds a new prompt. Any other step brings an old one back.
        last = self.messages.last_of(step.history, is_restored=not step.line)
        slide = Slide(
            replace(step, history=[]),  # `last` leads to all of it, in far less memory.
            arrow,
            note,
            is_second_loop=is_second,
            last=last,
            adds=self.messages.all[known:],
            versions=self.versions,
            setup=self.setup[is_second],
        )
        self.versions = []
        self.slides.append(slide)
        return slide

    def texts_sent(self) -> set[str]:
        texts = set()
        for message in self.messages.all:
            for block in blocks(message.json):
                if block["type"] == "tool_result" and message.first_sent:
                    texts.add(result_text(block))
                elif isinstance(arguments := block.get("input"), dict):
                    texts.update(map(str, arguments.values()))
        return texts
