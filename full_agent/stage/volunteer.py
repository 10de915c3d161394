"""The volunteer's side of `be-claude`: a request that fits the screen, and typing the reply."""

import difflib
import itertools
import json
import os

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.shortcuts import CompleteStyle
from rich.console import Console
from rich.text import Text

from full_agent.console import views
from full_agent.console.text import count, cropped, new_console, one_line, safe, size, weight
from full_agent.events import Json, Reply
from full_agent.safety.history import blocks
from full_agent.stage.api.stand_in import scripted, text, tool_use, with_thinking
from full_agent.stage.script import result_text

STOPPED = "(The volunteer stopped this turn.)"
ROWS_BELOW = 6  # Two of help, the prompt, and its completions.


def volunteer(request: Json) -> Reply:
    console = new_console()
    console.clear()
    show_request(console, request)
    session: PromptSession[str] = PromptSession(
        complete_style=CompleteStyle.MULTI_COLUMN, reserve_space_for_menu=3
    )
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
        content = [text(STOPPED)]  # An agent would append an empty reply, which the API refuses.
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
        call = tool_use(name, **ask_arguments(session, tools[name], rest, listed_names(request)))
        return call | {"id": f"toolu_{os.urandom(4).hex()}"}  # The chat may be older than we are.
    elif "_" in name and difflib.get_close_matches(name, tools):
        console.print(safe(f"There is no such tool. There are: {', '.join(tools)}."))
    elif line:
        return text(line)
    return None


def show_request(console: Console, request: Json) -> None:
    """Only what is in the request: no files, and no memory of the last one."""
    messages = request["messages"]
    newest = [*itertools.takewhile(lambda m: m["role"] != "assistant", reversed(messages))]
    first_new = len(messages) - max(1, len(newest))
    system = result_text({"content": request.get("system") or "(none)"})
    rows = [
        *labelled("system", fitted(console, system, most=3, indent=8)),
        *tool_rows(console, own_tools(request)),
        *map(Text, views.last_rows(messages, 0, first_new, most=console.height // 6)),
    ]
    rows += newest_rows(console, messages, first_new, console.height - 1 - len(rows) - ROWS_BELOW)
    console.rule(f"You are Claude, and these {size(weight(request))} are all you get", style="blue")
    console.print(cropped(*rows))
    console.rule("Answer in words, or name a tool (Tab completes). /all: the JSON", style="blue")
    console.print('To go on in the same reply, end the line with " +".', style="dim")


def tool_rows(console: Console, tools: list[Json]) -> list[Text]:
    if len(tools) > console.height // 5:
        names = ", ".join(tool["name"] for tool in tools)
        return labelled("tools", fitted(console, names, most=3, indent=8))
    rows = []
    for tool in tools:
        arguments = ", ".join(tool["input_schema"].get("properties") or {})
        about = one_line(f"{tool['name']}({arguments}): {tool.get('description', '')}")
        rows += labelled("tool", [about])
    return rows


def newest_rows(console: Console, messages: list[Json], first: int, room: int) -> list[Text]:
    """The blocks share the room. If it is too small for them all, the oldest are left out."""
    found = [*((n, b) for b in blocks(messages[n])) for n in range(first, len(messages))]
    shown = found[-max(1, (room - 1) // 2) :]
    rows = []
    if len(shown) < len(found):
        rows.append(Text(f"    ... {count(len(found) - len(shown), 'more block')}"))
    for done, (index, block) in enumerate(shown):
        kind = "tool_result ERROR" if block.get("is_error") else block["type"]
        rows.append(Text(f"{index + 1:>3} {messages[index]['role']:<10} {safe(kind)}:", "bold"))
        blocks_left = len(shown) - done
        most = max(1, (room - len(rows) + 1) // blocks_left - 1)  # Its heading took one row.
        rows += map(Text, fitted(console, block.get("text") or result_text(block), most))
    return rows


def fitted(console: Console, words: str, most: int, indent: int = 0) -> list[str]:
    """At most this many rows of the screen, with the middle left out."""
    enough = most * console.width * 50  # Wrapping more than that would only take time.
    ends = words if len(words) < 2 * enough else words[:enough] + words[-enough:]
    rows = [row.plain for row in Text(safe(ends.strip())).wrap(console, console.width - indent)]
    if len(rows) <= most:
        return rows
    if most < 3:  # There is no room for both ends and a row between them.
        *first, last = rows[:most]
        return [*first, f"{last[: console.width - 12]} ..."]
    return [*rows[: most - 2], f"... {size(weight(words))} in all ...", rows[-1]]


def labelled(label: str, rows: list[str]) -> list[Text]:
    labels = [label, *[""] * len(rows)]
    return [Text.assemble((f"{a:<8}", "dim"), row) for a, row in zip(labels, rows, strict=False)]


def ask_arguments(session: PromptSession[str], schema: Json, first: str, names: list[str]) -> Json:
    """`first` is what was typed after the tool's name."""
    arguments: Json = {}
    for name, about in (schema.get("properties") or {}).items():
        if name == "content":
            print("  content (a line with only a dot ends it):")
            lines = iter(lambda: session.prompt("  | ", completer=WordCompleter([])), ".")
            value = "".join(f"{line}\n" for line in lines)
        else:
            words = WordCompleter(names, sentence=True)
            value = session.prompt(f"  {name}: ", completer=words, default=first)
            first = ""
        if value or name in schema.get("required", []):
            arguments[name] = value if about.get("type") == "string" else number_or_text(value)
    return arguments


def listed_names(request: Json) -> list[str]:
    """Completion gives nothing away: it offers only the names in listings already received."""
    content = [*blocks(message) for message in request["messages"]]
    listings = {block["id"] for block in content if block.get("name") == "list_files"}
    results = [result_text(block) for block in content if block.get("tool_use_id") in listings]
    return sorted({one_line(name) for result in results for name in result.split("\n")})


def number_or_text(value: str) -> object:
    try:
        return json.loads(value)
    except ValueError:
        return value
