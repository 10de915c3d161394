"""A workflow, the contrast to an agent: our code fixes the order, and the model has no tools."""

import ast
import tempfile
from pathlib import Path

from full_agent.console.text import fold
from full_agent.lessons import copies
from full_agent.lessons.crash import parse
from full_agent.lessons.lab import Lab, Outcome, code_in
from full_agent.lessons.verdict import Report, run_tests

SYSTEM = "You solve a programming task in Python, one step at a time. Answer briefly."
PLAN = "{task}\n\nGive a short plan, with no code yet."
FORM = "Give the whole file in one ```python block."
WRITE = f"Write it, with its pytest tests, as one file. Use only the standard library. {FORM}"
FIX = f"{{output}}\n\nFix it. Change a test only if the test is wrong. {FORM}"
NO_CODE = f"That reply held no code. {FORM}"
EXPLAIN = "{verdict} Explain in a few sentences how the code works, and what is still wrong if any."
EXAMPLES = [
    "Binary search: the index of a value in a sorted list, or -1.",
    "Group a list of words into anagrams.",
    "An LRU cache class with get and put in constant time.",
]
NO_SKIPS = Report(status=0)  # Held against this, any skipped test is a failure.


def solve(
    task: str,
    *,
    output: str | Path | None = None,
    max_fixes: int = 5,
    timeout: float = 10,
    lab: Lab | None = None,
) -> Outcome:
    """Plan, write, test and fix, explain."""
    lab = lab or Lab()
    copies.check_output(output)
    lab.need_pytest()
    folder = lab.new_folder("solve")
    agent = lab.agent(SYSTEM, tools=[])

    def ask(step: str, prompt: str) -> str:
        lab.display.say(f"== {step}", "bold")
        return lab.answer(agent, prompt, folder)

    ok, verdict, versions = False, "Stopped before a verdict.", []
    try:
        (folder / "plan.md").write_text(ask("Plan", PLAN.format(task=task)), "utf-8")
        prompt = WRITE
        for number in range(1, max_fixes + 2):
            if not (code := code_in(ask(f"Attempt {number}", prompt))):
                verdict, prompt = "Verdict: failed, since the reply held no code.", NO_CODE
                continue
            versions.append(code)
            report = attempt(lab, folder, versions, timeout)
            ok, verdict = not report.objection(NO_SKIPS), report.summary(NO_SKIPS)
            if ok:
                break
            prompt = FIX.format(output=f"{report.output}\n{verdict}".strip())
        explanation = ask("Explanation", EXPLAIN.format(verdict=verdict))
        (folder / "explanation.md").write_text(explanation, "utf-8")
    finally:
        summary = " ".join([verdict, *tampering(versions)])
        outcome = lab.report(Outcome(ok, summary, folder))
        copies.deliver(folder, output if versions else None)
    return outcome


def attempt(lab: Lab, folder: Path, versions: list[str], timeout: float) -> Report:
    """Keep the newest version, show how it differs, and test it."""
    name, code = f"attempt_{len(versions):02}", versions[-1]
    for file in (f"{name}.py", "solution.py"):
        (folder / file).write_text(code, "utf-8")
    if len(versions) > 1:
        lab.show_diff(copies.text_diff(versions[-2], code, "solution.py"))
    # It runs elsewhere, where it can't touch the versions that we keep.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        work = Path(scratch).resolve() / "work"
        copies.copy_file(folder / "solution.py", work / "solution.py")
        report = run_tests(lab, work, ["solution.py"], timeout)
    log = f"{report.output}{report.summary(NO_SKIPS)}\n"
    (folder / f"{name}.txt").write_text(log, "utf-8")
    lab.display.say("\n".join(fold(log, most=12)))
    return report


def tampering(versions: list[str]) -> list[str]:
    """The easiest way to pass a test is to change it, so say when a fix did."""
    notes: list[str] = []
    before: dict[str, str] = {}
    for number, code in enumerate(versions, 1):
        if now := tests_in(code):
            for name in before:
                if before[name] != now.get(name):
                    notes.append(
                        f"Version {number} {'changed' if name in now else 'dropped'} {name}."
                    )
            before = now
    return notes


def tests_in(code: str) -> dict[str, str]:
    if not (tree := parse(code)):
        return {}
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    owners: list[ast.Module | ast.ClassDef] = [tree, *classes]
    return {
        f"{getattr(owner, 'name', '')}.{node.name}".lstrip("."): ast.dump(node)
        for owner in owners
        for node in owner.body
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test")
    }
