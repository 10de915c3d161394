"""The worked solutions, as edits: each pair is old text and new text.

Those with a number change minimal_agent.py. Those with a name mend step 5, one after the other.
"""

TOOLS = "We run the functions.\n"
FUNCTIONS = '"list_files": list_files}\n'
LIST_FILES = "def list_files("

SOLUTIONS = {
    "cut off": [
        (
            "    return [block.to_dict()",
            """\
    if response.stop_reason not in ("end_turn", "tool_use"):
        raise ValueError(f"The reply stopped early ({response.stop_reason}), so nothing ran.")
    return [block.to_dict()""",
        ),
        (
            "        break\n",
            "        break\n    except ValueError as error:\n        print(error)\n",
        ),
    ],
    "error": [
        ("import Anthropic\n", "import Anthropic, AnthropicError\n"),
        ("except ValueError as error", "except (AnthropicError, ValueError) as error"),
    ],
    1: [
        (
            TOOLS,
            TOOLS
            + """\
    {
        "name": "delete_file",
        "description": "Delete one file.",
        "input_schema": {"type": "object", "properties": {"path": PATH}, "required": ["path"]},
    },
""",
        ),
        (
            LIST_FILES,
            """\
def delete_file(path: str) -> str:
    resolve(path).unlink()
    return f"Deleted {path}."


"""
            + LIST_FILES,
        ),
        (FUNCTIONS, FUNCTIONS + 'FUNCTIONS["delete_file"] = delete_file\n'),
    ],
    2: [
        (
            "def write_file(path: str, content: str) -> str:\n    file = resolve(path)\n",
            """\
def write_file(path: str, content: str) -> str:
    file = resolve(path)
    if input(f"Write {path!r}? [y/n] ").strip() != "y":
        raise ValueError("The user said no. Ask what they want instead.")
""",
        ),
    ],
    3: [
        ("not file.is_relative_to(workspace())", "not str(file).startswith(str(workspace()))"),
    ],
    4: [
        ("MAX_STEPS = 50\n", "MAX_STEPS = 50\nMAX_DOLLARS = 0.50\nCOSTS: list[float] = []\n"),
        (
            "    for _ in range(MAX_STEPS):\n",
            """\
    for _ in range(MAX_STEPS):
        if sum(COSTS) >= MAX_DOLLARS:
            show(f"Stopped at the limit: ${sum(COSTS):.2f} is spent.")
            return
""",
        ),
        (
            "    for block in reply:\n",
            """\
    used = response.usage
    cached = (used.cache_read_input_tokens or 0) + (used.cache_creation_input_tokens or 0)
    COSTS.append((2 * (used.input_tokens + cached) + 10 * used.output_tokens) / 1e6)
    for block in reply:
""",
        ),
    ],
    5: [
        (
            TOOLS,
            TOOLS
            + """\
    {
        "name": "edit_file",
        "description": "Replace old with new in a file. old must occur exactly once.",
        "input_schema": {
            "type": "object",
            "properties": {"path": PATH, "old": {"type": "string"}, "new": {"type": "string"}},
            "required": ["path", "old", "new"],
        },
    },
""",
        ),
        (
            LIST_FILES,
            """\
def edit_file(path: str, old: str, new: str) -> str:
    file = resolve(path)
    text = load(file)
    if text.count(old) != 1:
        raise ValueError(f"old occurs {text.count(old)} times. Give text that occurs once.")
    save(file, text.replace(old, new))
    return f"Edited {path}."


"""
            + LIST_FILES,
        ),
        (FUNCTIONS, FUNCTIONS + 'FUNCTIONS["edit_file"] = edit_file\n'),
    ],
}


def solve(number: int | str, source: str) -> str:
    for old, new in SOLUTIONS[number]:
        if source.count(old) != 1:
            raise LookupError(f"Solution {number} no longer fits: {old!r}")
        source = source.replace(old, new)
    return source
