"""Swapped roles: a volunteer reads each request, and writes the reply."""

import difflib
import json

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from rich.console import Console
from rich.text import Text

from full_agent.console import views
from full_agent.console.text import cropped, fold, new_console, one_line, safe
from full_agent.events import Json, Reply
from full_agent.history import blocks
from full_agent.stage.stand_in import scripted, text, tool_use, with_thinking


def volunteer(request: Json) -> Reply:
    console = new_console()
    console.clear()
    show_request(console, request)
    tools = {tool["name"]: tool["input_schema"] for tool in request.get("tools", [])}
    session: PromptSession[str] = PromptSession()
    try:
        while True:
            names = WordCompleter([*tools, "/all"], sentence=True)
            answer = session.prompt("claude> ", completer=names).strip()
            name, _, rest = answer.partition(" ")
            if answer == "/all":
                console.out(safe(json.dumps(request, indent=2, ensure_ascii=False)))
            elif name in tools:
                arguments = ask_arguments(session, tools[name], rest, listed_names(request))
                return with_thinking(scripted(tool_use(name, **arguments)))
            elif "_" in name and difflib.get_close_matches(name, tools):
                console.print(safe(f"There is no such tool. There are: {', '.join(tools)}."))
            elif answer:
                return with_thinking(scripted(text(answer)))
    except (KeyboardInterrupt, EOFError):
        return scripted()  # An empty reply ends the turn.


def show_request(console: Console, request: Json) -> None:
    """Only what is in the request: no files, and no memory of the last one."""
    console.rule("You are Claude, and this is all that you get", style="blue")
    console.print(Text.assemble(("system  ", "dim"), safe(str(request.get("system", "")))))
    for tool in request.get("tools", []):
        arguments = ", ".join(tool["input_schema"].get("properties", {}))
        about = one_line(f"{tool['name']}({arguments}): {tool.get('description', '')}")
        console.print(cropped(Text.assemble(("tool    ", "dim"), about)))
    messages = request["messages"]
    earlier = views.stack(messages, 0, len(messages) - 1, most=6)[::-1]
    if earlier:
        console.print(cropped(*map(Text, earlier)))
    for block in blocks(messages[-1]):
        kind = "tool_result ERROR" if block.get("is_error") else block["type"]
        console.print(f"{len(messages):>3} user       {kind}:", style="bold")
        console.print("\n".join(fold(str(block.get("text") or block.get("content")), most=40)))
    console.rule("Answer in words, or name a tool (Tab completes). /all: the JSON", style="blue")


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
    content = [block for message in request["messages"] for block in blocks(message)]
    listings = {block["id"] for block in content if block.get("name") == "list_files"}
    results = [str(block["content"]) for block in content if block.get("tool_use_id") in listings]
    return sorted({one_line(name) for result in results for name in result.split("\n")})


def number_or_text(value: str) -> object:
    try:
        return json.loads(value)
    except ValueError:
        return value
