"""Reading code without running it."""

import ast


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
