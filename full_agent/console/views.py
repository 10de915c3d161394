"""What each event looks like. These functions build pictures and print nothing."""

import itertools
from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.syntax import Syntax
from rich.text import Text

from full_agent.claude import DEFAULT_MODEL
from full_agent.console.cost import Usage, default_price, spent
from full_agent.console.diff import changed_lines
from full_agent.console.markdown import CODE, Prose
from full_agent.console.text import count, cropped, fold, one_line, safe, signature, size, weight
from full_agent.events import Change, Json, Nested, News, Reply, Request, ToolCall, ToolResult
from full_agent.safety.history import blocks, is_thinking
from full_agent.safety.text_files import as_read, decode


def innermost(news: News) -> News:
    """What happened, whether in our own loop or in a sub-agent's."""
    return innermost(news.event) if isinstance(news, Nested) else news


def request(event: Request, new: Json, resent: int, number: int, length: int) -> Panel:
    """The history, oldest first. The system prompt and the tools show only when they are new."""
    messages = event.body["messages"]
    lines = []
    if "system" in new:
        lines.append(marked("NEW", f"    system     {one_line(str(new['system']))}"))
    if "tools" in new:
        names = ", ".join(tool["name"] for tool in new["tools"]) or "(none)"
        lines.append(marked("NEW", f"    tools      {one_line(names)}"))
    lines += [marked("resent", row) for row in last_rows(messages, 0, resent, most=4)]
    lines += [marked("NEW", row) for row in last_rows(messages, resent, len(messages), most=5)]
    title = f"request {number} to {event.body['model']}"
    return box(lines, title, "blue", f"{count(len(messages), 'message')}, {size(length)}")


def marked(mark: str, row: str) -> Text:
    return Text(f"{mark:<7}{row}", "bold" if mark == "NEW" else "dim")


def last_rows(messages: list[Json], start: int, stop: int, most: int) -> list[str]:
    """A row for each content block of these messages. If there are too many, the oldest go."""
    newest = (*reversed(rows(messages, index)) for index in reversed(range(start, stop)))
    shown = list(itertools.islice(newest, most + 1))
    if len(shown) > most:
        shown[most - 1 :] = [f"    ... and more, from message {start + 1} on"]
    return shown[::-1]


def rows(messages: list[Json], index: int) -> list[str]:
    """One for each block, but none for thinking that has no words to show."""
    role = one_line(messages[index]["role"])
    content = blocks(messages[index])
    shown = [block for block in content if not is_thinking(block) or block.get("thinking")]
    return [f"{index + 1:>3} {role:<10} {words}" for words in [*map(summary, shown)] or ["(empty)"]]


def summary(block: Json) -> str:
    match block:
        case {"type": "text", "text": str(text)}:
            return f'"{one_line(text)}"'
        case {"type": "thinking", "thinking": ""}:
            return "thinking (not shown)"
        case {"type": kind, "name": str(name), "input": dict(arguments)}:
            return f"{one_line(kind)} {signature(name, arguments)}"
        case {"type": "tool_result", "content": content}:
            mark = "ERROR " if block.get("is_error") else ""
            return f"tool_result {mark}{one_line(str(content))}"
    return one_line(f"{block['type']} {block.get('thinking', '')}")


def words(reply: Reply, brief: bool, indented: bool = False) -> Iterator[RenderableType]:
    """What Claude thought, searched for and said, and then its sources."""
    for kind, run in itertools.groupby(reply.message["content"], lambda block: block["type"]):
        part = Reply({"content": list(run)})
        thinking = "\n".join(b["thinking"] for b in part.message["content"] if kind == "thinking")
        if thinking.strip() and brief:
            yield cropped(Text(one_line(thinking), "dim italic"))
        elif thinking.strip():
            yield Text(safe(thinking.strip()), "dim italic")
        elif part.text:
            yield Prose(part.text, wrap_code=indented)
        for call in server_calls(part):  # This has left the machine, so none of it is cut.
            yield Text(safe(f"> The API ran {call.name} with {call.input}"), "cyan")
    for source in sources(reply):
        yield Text(safe(f"Source: {source}"), "dim")


def server_calls(reply: Reply) -> list[ToolCall]:
    """The calls that the API ran itself, such as a web search."""
    uses = [block for block in reply.message["content"] if block["type"] == "server_tool_use"]
    return [ToolCall(use["id"], use["name"], use["input"]) for use in uses]


def sources(reply: Reply) -> list[str]:
    found = []
    for block in reply.message["content"]:
        citations = block.get("citations")
        for citation in citations if isinstance(citations, list) else []:
            match citation:
                case {"url": url}:
                    found.append(f"{citation.get('title') or ''} {url}".strip())
    return list(dict.fromkeys(found))


def response(reply: Reply, ledger: list[Usage], label: str, timed: bool) -> Panel:
    used = ledger[-1]
    kinds = ", ".join(block["type"] for block in reply.message["content"]) or "(empty)"
    table = [("content", one_line(kinds)), ("stop_reason", one_line(reply.stop_reason))]
    if used.input:
        table.append(("tokens", f"{used.input:,} in ({used.cached:,} cached), {used.output:,} out"))
    if used.dollars is not None:
        table.append(("cost", f"${used.dollars:.4f}, ${spent(ledger):.4f} for the chat"))
    elif used.input and label.startswith("replay"):
        dollars = default_price(reply.message["usage"])
        table.append(("cost", f"unknown; on {DEFAULT_MODEL} these tokens would be ${dollars:.4f}"))
    if timed:
        table.append(("time", f"{reply.seconds:.1f} s, first token at {reply.first_token:.1f} s"))
    lines = [Text.assemble((f"{name:<12}", "dim"), value) for name, value in table]
    title = f"response {len(ledger)}" + (f" ({label})" if label else "")
    return box(lines, title, "magenta", size(weight(reply.message["content"])))


def box(lines: list[Text], title: str, colour: str, subtitle: str = "") -> Panel:
    return Panel(
        cropped(*lines),
        title=Text(one_line(title), "bold default"),
        title_align="left",
        subtitle=Text(subtitle, "default") if subtitle else None,
        subtitle_align="right",
        border_style=colour,
    )


def call(event: ToolCall) -> Group:
    return cropped(Text(f"> {signature(event.name, event.input)}", "bold cyan"))


def calls_not_run(reply: Reply) -> Iterator[Group]:
    """The calls of a reply that stopped early, each with the end of what had been written."""
    for block in [] if reply.calls else reply.message["content"]:
        if block["type"] == "tool_use":
            name = one_line(f"{block['name']} {block['input'].get('path', '')}")
            last_argument = str(next(reversed(block["input"].values()), ""))
            lines = [Text(f"  {line}") for line in fold(last_argument)]
            yield cropped(Text(f"x {name}: not run. It ends like this:", "red"), *lines)


def nested(event: News, ledger: list[Usage], quiet: bool) -> Iterator[Padding]:
    """A sub-agent's calls and words, indented under the call that runs it."""
    parts: list[RenderableType] = []
    if isinstance(event, Request) and event.again:
        parts = [Text(safe(event.again), "red")]
    elif isinstance(event, ToolResult):
        parts = [outcome(event)]
    elif isinstance(event, Reply):
        price = "" if ledger[-1].dollars is None else f", ${ledger[-1].dollars:.4f}"
        parts = [Text(f"sub-agent: response {len(ledger)}{price}", "dim")]
        if event.calls or quiet:  # Otherwise its last words are about to show, as the result.
            parts += words(event, brief=True, indented=True)
    return (Padding(part, (0, 0, 0, 6)) for part in parts)


def change(written: Change, named: bool) -> Group:
    name = [Text(f"  {one_line(written.name)}", "bold")]
    rows = diff(short_diff(written.before, written.after)) or [Text("  (no line changed)", "dim")]
    return cropped(*(name if named else []), *rows)


def short_diff(before: bytes | None, after: bytes | None) -> list[str]:
    lines = changed_lines(file_text(before), file_text(after))
    return fold("\n".join(lines), most=16) if lines else []


def file_text(data: bytes | None) -> str:
    return as_read(decode(data or b""))


def result(event: ToolResult) -> RenderableType:
    if event.is_error:
        lines = fold(f"ERROR {event.content}")
        return Text("< " + "\n  ".join(lines), "red")
    first, *others = fold(event.content)
    return cropped(Text(f"< {first}"), *(Text(f"  {line}") for line in others))


def outcome(event: ToolResult) -> Group:
    """A call and its result in one line."""
    name = one_line(f"{event.call.name} {event.call.input.get('path', '')}")
    if event.is_error:
        if event.content.startswith(f"{event.call.input.get('path')} "):
            name = one_line(event.call.name)  # Naming the path twice would crowd out the reason.
        return cropped(Text(f"> {name}: {one_line(event.content)}", "red"))
    return cropped(Text(f"> {name}: ok", "cyan"))


def file(name: str, text: str) -> Panel:
    code = "\n".join(fold(text, most=14))
    syntax = Syntax(code, Syntax.guess_lexer(name), theme=CODE)
    return box(list(syntax.highlight(code).split("\n")), name, "green")


def diff(lines: list[str]) -> list[Text]:
    colours = {"+": "green", "-": "red", "@": "dim"}
    return [Text(f"  {safe(line)}", colours.get(line[:1], "")) for line in lines]
