"""Swapped roles: a volunteer reads each request, and writes the reply."""

import difflib
import json
import sys
from argparse import Namespace

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from rich.console import Console
from rich.text import Text

from full_agent.console import views
from full_agent.console.display import Display
from full_agent.console.text import cropped, fold, need_terminal, new_console, one_line, safe
from full_agent.conversation import Watchers, chat_with
from full_agent.events import AgentError, Json, Reply
from full_agent.loop import SYSTEM, Agent
from full_agent.recording.write import Recorder
from full_agent.safety.history import blocks
from full_agent.stage.api.stand_in import StandIn, scripted, text, tool_use, with_thinking
from full_agent.stage.demo import new_folder
from full_agent.stage.own_agent.observer import Observer
from full_agent.stage.own_agent.on_screen import habits_of, on_screen
from full_agent.toolsets import with_tools
from full_agent.workspace import Workspace


def main(flags: Namespace) -> bool:
    is_own = flags.agent or flags.arguments
    if is_own and (flags.tools or flags.system != SYSTEM):
        raise AgentError("--tools and --system are for the full agent. Drop --agent.")
    need_terminal("be-claude")
    workspace = Workspace(flags.workspace or new_folder(None))
    display = Display(quiet=flags.quiet, label="volunteer", live=False)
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
    with (
        Recorder(workspace, display, flags.record) as recorder,
        on_screen(habits, workspace, display, []) as runner,
    ):
        observer = Observer(runner, workspace, recorder)
        while True:
            if not (arrival := runner.wait()):
                observer.end_turn()
                if runner.process.has_ended() or not (line := sys.stdin.readline()):
                    return
                observer.type(line)
                continue
            observer.note_request(arrival)
            if arrival.refusal:
                display.say(arrival.complaint, "red")
            observer.answer(arrival.refusal or volunteer(arrival.body))


def volunteer(request: Json) -> Reply:
    console = new_console()
    console.clear()
    show_request(console, request)
    session: PromptSession[str] = PromptSession()
    content: list[Json] = []
    more = True
    try:
        while more:
            names = WordCompleter([*schemas(request), "/all"], sentence=True)
            line = session.prompt("claude+ " if content else "claude> ", completer=names).strip()
            block = as_block(line.removesuffix(" +").strip(), request, session, console)
            content += [block] if block else []
            more = not block or line.endswith(" +")
    except KeyboardInterrupt, EOFError:
        return scripted()  # An empty reply ends the turn.
    return with_thinking(scripted(*content))


def own_tools(request: Json) -> list[Json]:
    return [tool for tool in request.get("tools") or [] if "input_schema" in tool]


def schemas(request: Json) -> dict[str, Json]:
    return {tool["name"]: tool["input_schema"] for tool in own_tools(request)}


def as_block(
    line: str, request: Json, session: PromptSession[str], console: Console
) -> Json | None:
    tools = schemas(request)
    name, _, rest = line.partition(" ")
    if line == "/all":
        console.out(safe(json.dumps(request, indent=2, ensure_ascii=False)))
    elif name in tools:
        return tool_use(name, **ask_arguments(session, tools[name], rest, listed_names(request)))
    elif "_" in name and difflib.get_close_matches(name, tools):
        console.print(safe(f"There is no such tool. There are: {', '.join(tools)}."))
    elif line:
        return text(line)
    return None


def show_request(console: Console, request: Json) -> None:
    """Only what is in the request: no files, and no memory of the last one."""
    console.rule("You are Claude, and this is all that you get", style="blue")
    console.print(Text.assemble(("system  ", "dim"), safe(str(request.get("system", "")))))
    for tool in own_tools(request):
        arguments = ", ".join(tool["input_schema"].get("properties", {}))
        about = one_line(f"{tool['name']}({arguments}): {tool.get('description', '')}")
        console.print(cropped(Text.assemble(("tool    ", "dim"), about)))
    messages = request["messages"]
    earlier = views.stack(messages, 0, len(messages) - 1, most=7)[::-1]
    if earlier:
        console.print(cropped(*map(Text, earlier)))
    for block in blocks(messages[-1]):
        kind = "tool_result ERROR" if block.get("is_error") else block["type"]
        console.print(f"{len(messages):>3} user       {kind}:", style="bold")
        console.print("\n".join(fold(str(block.get("text") or block.get("content")), most=40)))
    console.rule("Answer in words, or name a tool (Tab completes). /all: the JSON", style="blue")
    console.print('To go on in the same reply, end the line with " +".', style="dim")


def ask_arguments(session: PromptSession[str], schema: Json, first: str, names: list[str]) -> Json:
    """`first` is what was typed after the tool's name."""
    arguments: Json = {}
    for name, about in schema.get("properties", {}).items():
        if name == "content":
            print("  content (a line with only a dot ends it):")
            lines = iter(lambda: session.prompt("  | ", completer=WordCompleter([])), ".")
            value = "".join(f"{line}\n" for line in lines)
        else:
            words = WordCompleter(names, sentence=True)
            value, first = session.prompt(f"  {name}: ", completer=words, default=first), ""
        if value or name in schema.get("required", []):
            arguments[name] = value if about.get("type") == "string" else number_or_text(value)
    return arguments


def listed_names(request: Json) -> list[str]:
    """Completion gives nothing away: it offers only the names in listings already received."""
    content = [*blocks(message) for message in request["messages"]]
    listings = {block["id"] for block in content if block.get("name") == "list_files"}
    results = [str(block["content"]) for block in content if block.get("tool_use_id") in listings]
    return sorted({one_line(name) for result in results for name in result.split("\n")})


def number_or_text(value: str) -> object:
    try:
        return json.loads(value)
    except ValueError:
        return value
