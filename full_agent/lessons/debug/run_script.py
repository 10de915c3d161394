"""Runs a script as Python would, and reports the fields of the exception that ends it.

Arguments: the mark for that report, the script, and its own. We import only what Python has loaded
already, or we would hide a script's own json.py, and the crash that it causes.
"""

import builtins
import os
import sys


def missing(error: BaseException) -> object:
    """The key, file, module, name or attribute that was not found."""
    if isinstance(error, KeyError) and error.args:
        return error.args[0]
    return getattr(error, "filename" if isinstance(error, OSError) else "name", None)


def report(error: BaseException) -> None:
    name = missing(error)
    fields = type(error).__name__, name[:1000] if isinstance(name, str) else ""
    os.write(2, f"{MARK}{fields!a}\n".encode())


_, MARK, *sys.argv = sys.argv
SCRIPT = os.path.abspath(sys.argv[0])
sys.path[0] = os.path.dirname(SCRIPT)
main = type(sys)("__main__")
vars(main).update(__file__=SCRIPT, __builtins__=builtins)
runner = sys.modules["__main__"]  # This keeps our own module alive, once the script replaces it.
sys.modules["__main__"] = main
with open(SCRIPT, "rb") as file:
    source = file.read()
try:
    exec(compile(source, SCRIPT, "exec"), vars(main))
except SystemExit as ending:
    if ending.code and ending.__context__:  # The script caught an error, and gave up.
        report(ending.__context__)
    raise
except Exception as error:
    report(error)
    error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next  # Less our frame.
    raise
