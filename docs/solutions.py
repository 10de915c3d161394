"""The docs' solutions, as changes to a step. Each new line must be one of a later step's."""

import re
from pathlib import Path

STEPS = sorted(Path(__file__).with_name("steps").glob("*.py"))
type Change = tuple[str, list[str]]  # A line, and the lines that take its place.


def before(line: str, *new: str) -> Change:
    return line, [*new, line]


def after(line: str, *new: str) -> Change:
    return line, [line, *new]


# The walkthrough's chapters 6 and 7. One after the other, they turn step 5 into step 6.
TRAPS = {
    6: [
        before(
            "    return [block.to_dict() for block in response.content]",
            '    if response.stop_reason not in ("end_turn", "tool_use"):',
            '        raise ValueError(f"The reply stopped early ({response.stop_reason}), '
            'so nothing ran.")',
        ),
        after("        break", "    except ValueError as error:", "        print(error)"),
    ],
    7: [
        ("from anthropic import Anthropic", ["from anthropic import Anthropic, AnthropicError"]),
        ("    except ValueError as error:", ["    except (AnthropicError, ValueError) as error:"]),
    ],
}

SYSTEM_PROMPT = [
    after(
        "MAX_STEPS = 50",
        'SYSTEM = "You are a coding agent. You work in one folder, the workspace."',
    ),
    before("        tools=TOOLS,", "        system=SYSTEM,"),
]
RESULT = '        return result | {"content": %s}'
CALL = 'FUNCTIONS[call["name"]](**call["input"])'
# What each chapter of part two needs in step 6, apart from its section of the finished file.
WIRING = {
    19: [*SYSTEM_PROMPT, before("history: list[Json] = []", "SYSTEM += project_notes()")],
    20: [after("        messages=messages,", '        cache_control={"type": "ephemeral"},')],
    21: [],
    22: [after("import os", "import re")],
    23: [(RESULT % CALL, [RESULT % f"clip({CALL})"])],
    24: [after("import os", "import subprocess")],
    25: [
        before("from dotenv import load_dotenv", "from anthropic.types import Usage"),
        before("    for block in response.content:", "    note_size(response.usage)"),
        before("            run(client, history, prompt)", "            compact(client, history)"),
    ],
    26: [after("import os", "import threading")],
    27: [
        after("import os", "import re"),
        *SYSTEM_PROMPT,
        before("history: list[Json] = []", "SYSTEM += skill_list()"),
    ],
}


def changed(source: str, changes: list[Change]) -> str:
    lines = source.split("\n")
    for old, new in changes:
        at = lines.index(old)
        lines[at : at + 1] = new
    return "\n".join(lines)


def solved(chapter: int) -> str:
    """Step 6, with this chapter of part two and no other."""
    finished = STEPS[7].read_text()
    for old, new in WIRING[chapter]:
        if strays := set(new) - {old, *finished.split("\n")}:
            raise LookupError(f"The finished file no longer has {strays}")
    section = re.findall(rf"(?s)# ==== Chapter {chapter}: .*?====\n+(.*?)\n+# ====", finished)
    placed = [before("WORKSPACE.mkdir(exist_ok=True)", code, "") for code in section]
    return changed(STEPS[5].read_text(), WIRING[chapter] + placed)
