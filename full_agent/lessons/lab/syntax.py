"""Finding the code in a reply, and reading code without running it."""

import ast
import re
import textwrap

from full_agent.console.markdown import parts


def code_in(reply: str) -> list[str]:
    """The blocks of a reply that are fenced as Python, or are unlabelled and look it."""
    fenced = [part for part in parts(reply.replace("\r\n", "\n")) if part.kind == "code"]
    blocks = [(part.language, textwrap.dedent(part.text) + "\n") for part in fenced]
    return [code for label, code in blocks if is_python(label, code)]


def is_python(label: str, code: str) -> bool:
    if label:
        return label.lower() in ("python", "python3", "py")
    return re.search(r"(?m)^(import \w|from \S+ import |def \w+\(|class \w+[(:])", code) is not None


def parse(source: str | bytes) -> ast.Module | None:
    try:
        return ast.parse(source)
    except SyntaxError, ValueError, RecursionError:
        return None


def shape(tree: ast.AST) -> str:
    """The code, less its comments and spacing. ast.dump would overflow on a long chain of elifs."""

    def field(value: object) -> object:
        if isinstance(value, list):
            return [field(item) for item in value]
        return "node" if isinstance(value, ast.AST) else value

    nodes = ((type(n).__name__, [field(v) for _, v in ast.iter_fields(n)]) for n in ast.walk(tree))
    return repr(list(nodes))
