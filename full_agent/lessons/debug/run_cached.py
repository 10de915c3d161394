"""Runs a script with its slow calls cached. Arguments: the script, and its own.

Each call such as `load(path)` is rewritten in memory, so the file and its line numbers stay:

    call.value if (call := Call(site, lambda: (load, path))).is_cached else call.keep(load(path))
"""

import ast
import builtins
import contextlib
import hashlib
import io
import os
import pickle
import sys
import time
import types
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

SLOW = 0.5  # Seconds.
MAX_INPUT = 10**7  # Bytes. Hashing more for each call of a library would cost more than it saves.
CACHE = Path("../cache").resolve()
FOLDER = os.getcwd()
SCRIPT = os.path.abspath(sys.argv[1])
USUAL_DEPTH = sys.getrecursionlimit()
sys.setrecursionlimit(20 * USUAL_DEPTH)  # A long chain of elifs is a deep tree.
TREE = ast.parse(Path(SCRIPT).read_bytes(), SCRIPT)
main = types.ModuleType("__main__")
tally: Counter[str] = Counter()


def names_in(node: ast.AST) -> list[str]:
    return sorted({name.id for name in ast.walk(node) if isinstance(name, ast.Name)})


# A dump has no line numbers in it, so a shifted function is the same function.
DEFINITIONS = {
    node.name: (ast.dump(node), names_in(node))
    for node in TREE.body
    if isinstance(node, ast.FunctionDef | ast.ClassDef)
}
ANNOTATIONS = {
    getattr(node, field, None) for node in ast.walk(TREE) for field in ("annotation", "returns")
}


class Fingerprint(pickle.Pickler):
    """Pickles into a hash. The script's functions count by their code and the globals they name."""

    def __init__(self, room: float) -> None:
        self.hash = hashlib.sha256()
        self.room = room
        self.seen: set[str] = set()
        super().__init__(types.SimpleNamespace(write=self.add))

    def add(self, data: bytes) -> None:
        self.room -= memoryview(data).nbytes
        if self.room < 0:
            raise OverflowError
        self.hash.update(data)

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.ModuleType):
            return str, ((value.__name__, self.state_of(value)),)
        if isinstance(value, io.IOBase) and not value.writable():
            return str, (value.name,)  # type: ignore[attr-defined]
        if not isinstance(value, types.FunctionType | type):
            return NotImplemented
        if value.__module__ != "__main__":
            state = self.state_of(sys.modules[value.__module__])
            return (str, ((value.__qualname__, state),)) if state else NotImplemented
        name = value.__qualname__
        code, names = DEFINITIONS[name]  # A lambda is not in there, and so is never cached.
        used = [] if name in self.seen else [(n, vars(main)[n]) for n in names if n in vars(main)]
        self.seen.add(name)
        return str, ((code, used),)

    def state_of(self, module: types.ModuleType) -> list[object]:
        """The globals of a module of the project. An edit to its code empties the whole cache."""
        is_ours = str(vars(module).get("__file__")).startswith(FOLDER)
        if not is_ours or module.__name__ in self.seen:
            return []
        self.seen.add(module.__name__)
        return [item for item in vars(module).items() if not item[0].startswith("__")]


def key(site: str, inputs: Callable[[], object], room: float) -> str:
    with contextlib.suppress(Exception):  # What can't be pickled can't be cached.
        fingerprint = Fingerprint(room)
        fingerprint.dump((site, inputs()))
        return fingerprint.hash.hexdigest()
    return ""


class Call:
    def __init__(self, site: str, inputs: Callable[[], object], is_own: bool) -> None:
        self.key = partial(key, site, inputs, float("inf") if is_own else MAX_INPUT)
        self.site = site
        self.is_cached = False
        tally[site] += 1
        self.before = self.key() if tally[site] < 20 else ""  # We soon give up on a quick call.
        if self.before:
            tally[self.before] += 1  # The same call again may give another answer.
            self.file = CACHE / f"{self.before}-{tally[self.before]}"
            with contextlib.suppress(FileNotFoundError):
                self.value = pickle.loads(self.file.read_bytes())
                self.is_cached = True
                tally[site] = 0
            self.start = time.perf_counter()
            self.effects = tally["effects"]

    def keep(self, value: object) -> object:
        if self.before and time.perf_counter() - self.start > SLOW:
            tally[self.site] = 0
            # One that wrote a file, or changed an argument or a global, did more than return.
            if tally["effects"] == self.effects and self.key() == self.before:
                with contextlib.suppress(Exception):
                    (CACHE / "draft").write_bytes(pickle.dumps(value))
                    (CACHE / "draft").replace(self.file)
        return value


def count_effects(event: str, arguments: tuple[Any, ...]) -> None:
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event in ("os.mkdir", "os.chdir"):
        tally["effects"] += os.path.abspath(str(arguments[0])).startswith(FOLDER)
    elif event in ("os.system", "subprocess.Popen"):
        tally["effects"] += 1


class CacheCalls(ast.NodeTransformer):
    in_loop = False

    def visit(self, node: ast.AST) -> Any:
        if node in ANNOTATIONS or isinstance(
            node, ast.ClassDef | ast.AsyncFunctionDef | ast.comprehension | ast.arguments
        ):
            return node  # Python allows no := in some of these.
        outer = self.in_loop
        self.in_loop = outer or isinstance(node, ast.For | ast.While)
        # A call whose value is not used is made for its effects.
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            self.generic_visit(node.value)
        else:
            node = super().visit(node)
        self.in_loop = outer
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        is_own = getattr(node.func, "id", "") in DEFINITIONS
        site = ast.dump(node)
        names = "".join(f"{name}, " for name in names_in(node))
        self.generic_visit(node)
        if self.in_loop and not is_own:
            return node
        start = f"(__call__ := __Call__({site!r}, lambda: ({names}), {is_own}))"
        new: Any = ast.parse(f"__call__.value if {start}.is_cached else __call__.keep()").body[0]
        for part in ast.walk(new):
            ast.copy_location(part, node)
        new.value.orelse.args = [node]
        return new.value  # type: ignore[no-any-return]


program = compile(CacheCalls().visit(TREE), SCRIPT, "exec")
vars(main).update(__file__=SCRIPT, __builtins__=builtins, __Call__=Call)
runner = sys.modules["__main__"]  # This keeps our own module alive, once the script replaces it.
sys.modules["__main__"] = main
sys.argv = sys.argv[1:]
sys.path[0] = os.path.dirname(SCRIPT)
sys.setrecursionlimit(USUAL_DEPTH)
sys.addaudithook(count_effects)
exec(program, vars(main))
