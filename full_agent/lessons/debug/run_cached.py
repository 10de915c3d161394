"""Runs a script with its slow top-level functions cached. Arguments: the script, and its own.

The functions are wrapped in memory, so the file and its line numbers stay as they are.
"""

import ast
import contextlib
import functools
import hashlib
import os
import pickle
import sys
import time
import types
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

SLOW = 0.5  # Seconds.
CACHE = Path("../cache").resolve()
SCRIPT = os.path.abspath(sys.argv[1])
TREE = ast.parse(Path(SCRIPT).read_bytes(), SCRIPT)
# A dump has no line numbers in it, so a shifted function is the same function.
DEFINITIONS = {
    node.name: (ast.dump(node), sorted({n.id for n in ast.walk(node) if isinstance(n, ast.Name)}))
    for node in TREE.body
    if isinstance(node, ast.FunctionDef | ast.ClassDef)
}
main = types.ModuleType("__main__")
calls: Counter[str] = Counter()


class Fingerprint(pickle.Pickler):
    """Pickles into a hash. The script's functions count by their code and the globals they name."""

    def __init__(self) -> None:
        self.hash = hashlib.sha256()
        self.seen: set[str] = set()
        super().__init__(types.SimpleNamespace(write=self.hash.update))

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.ModuleType):
            return str, (value.__name__,)
        if getattr(value, "__module__", "") != "__main__" or not hasattr(value, "__qualname__"):
            return NotImplemented
        name = value.__qualname__
        code, names = DEFINITIONS[name]  # A lambda is not in there, and so is never cached.
        used = [] if name in self.seen else [(n, vars(main)[n]) for n in names if n in vars(main)]
        self.seen.add(name)
        return str, ((code, used),)


def key(*values: object) -> str:
    with contextlib.suppress(Exception):  # What can't be pickled can't be cached.
        fingerprint = Fingerprint()
        fingerprint.dump(values)
        return fingerprint.hash.hexdigest()
    return ""


def cached(function: Callable[..., Any]) -> Callable[..., Any]:
    quick = 0

    @functools.wraps(function)
    def wrapper(*args: object, **kwargs: object) -> object:
        nonlocal quick
        quick += 1
        before = key(function, args, kwargs) if quick < 20 else ""  # A quick one is left alone.
        if not before:
            return function(*args, **kwargs)
        calls[before] += 1  # The same call again may give another answer.
        file = CACHE / f"{before}-{calls[before]}"
        if file.exists():
            quick = 0
            return pickle.loads(file.read_bytes())
        start = time.perf_counter()
        result = function(*args, **kwargs)
        # One that changed its arguments or a global did more than return a result.
        if time.perf_counter() - start > SLOW and key(function, args, kwargs) == before:
            quick = 0
            with contextlib.suppress(Exception):
                (CACHE / "draft").write_bytes(pickle.dumps(result))
                (CACHE / "draft").replace(file)
        return result

    return wrapper


for node in TREE.body:
    if isinstance(node, ast.FunctionDef):
        node.decorator_list.append(ast.copy_location(ast.Name("__keep__", ast.Load()), node))
vars(main).update(__file__=SCRIPT, __keep__=cached)
runner, sys.modules["__main__"] = sys.modules["__main__"], main
sys.argv, sys.path[0] = sys.argv[1:], os.path.dirname(SCRIPT)
sys.setrecursionlimit(2 * sys.getrecursionlimit())  # Each call now takes two frames.
exec(compile(TREE, SCRIPT, "exec"), vars(main))
