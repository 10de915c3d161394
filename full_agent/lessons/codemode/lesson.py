"""Code mode: in place of one tool call a round trip, the model writes a program that makes many."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from full_agent.console.text import count, one_line
from full_agent.events import AgentError
from full_agent.lessons.codemode import library, task
from full_agent.lessons.codemode.relay import Relay
from full_agent.lessons.lab import Lab, Outcome
from full_agent.lessons.lab.editing import MAX_FILE
from full_agent.lessons.lab.executor import open_executor
from full_agent.lessons.lab.folders import Folders, start_run
from full_agent.lessons.lab.outcome import report
from full_agent.lessons.lab.sandbox import Ran
from full_agent.lessons.lab.syntax import code_in
from full_agent.lessons.mcp_chat.client import Address, connect
from full_agent.loop import Agent
from full_agent.safety.text_files import decode
from full_agent.stage import copies
from full_agent.workspace import Workspace

SYSTEM = """\
You do a task by writing a Python program against the library LIB, below. Think briefly, then give
one whole program in a ```python block. It starts with `from LIB import *`, and does as much of the
task as it can. It has no network. It runs in the task's folder, whose path is `REPO`. It can read
that folder as usual, but write only with `save_file(path, content)` and `remove_file(path)`. You
get back only what it prints. A ```python block is always run. At the end, answer with no code,
starting with "DONE:" if the task is done, or with "GAVE UP:" if it can't be.

{library}"""
NUDGE = 'Give a program in a ```python block. Or end with "GAVE UP:", or after a clean run "DONE:".'
MAX_ITERATIONS = 12
TIMEOUT = 120
LOG_LEVEL = "WARNING"


@dataclass
class Programs:
    folder: Path
    programs: list[str] = field(default_factory=list)
    runs: list[Ran] = field(default_factory=list)
    last_words: str = ""

    def save(self, program: str) -> Path:
        self.programs.append(program)
        file = self.folder / f"iteration_{len(self.programs):02}.py"
        file.write_text(program)
        return file


def codemode(
    *,
    mcp_url: str | None = None,
    mcp_command: str | None = None,
    mcp_headers: Sequence[str] = (),
    mcp_env: Sequence[str] = (),
    issue_title: str | None = None,
    issue_body: str | None = None,
    issue_url: str | None = None,
    repo: str | None = None,
    lib_path: str | Path | None = None,
    execute: bool = False,
    output: str | Path | None = None,
    instance_id: str | None = None,
    max_iterations: int = MAX_ITERATIONS,
    timeout: float = TIMEOUT,
    log_level: str = LOG_LEVEL,
    lab: Lab | None = None,
) -> Outcome:
    """Write a program for the task. With `execute`, run it, and go on until the task is done."""
    lab = lab or Lab()
    address = Address(mcp_url, mcp_command, mcp_headers, mcp_env)
    copies.check_output(output)
    prompt = task.issue(issue_title, issue_body, issue_url)
    own_library = read_library(Path(lib_path)) if lib_path else ""
    executor = open_executor(lab) if execute else None  # Before any request is paid for.
    folders, work = prepare(lab, instance_id, repo)
    with connect(address, lab.display, folders.root / "server.log", log_level, cwd=work) as server:
        if repo:  # Only now, or the npx that starts the server would obey a stranger's .npmrc.
            task.check_out(work)
        copies.copy(work, folders.original)
        if executor:
            executor.trusted = folders.original
        lib = own_library or library.generate(server.tools)
        (folders.root / "LIB.py").write_text(lib)
        agent = lab.agent(SYSTEM.format(library=lib) + server.instructions, tools=[])
        relay = Relay(server, Workspace(work, MAX_FILE), started_here=not mcp_url)
        ask = partial(lab.answer, agent, workspace=relay.workspace)
        run = partial(relay.run, executor, timeout=timeout) if executor else None
        progress = Programs(folders.root)
        ok = False
        try:
            ok = iterate(ask, run, prompt, progress, max_iterations)
        finally:
            diff = copies.diff(folders.original, work)
            words = f"{summary(progress, diff)}\n{saving(relay, agent)}"
            outcome = report(lab, Outcome(ok, words, folders.root, diff))
            programs = gather(progress.programs, folders.root, execute)
            copies.deliver(programs, output if progress.programs else None)
    return outcome


def iterate(
    ask: Callable[[str], str],
    run: Callable[[Path], Ran] | None,
    prompt: str,
    progress: Programs,
    max_iterations: int,
) -> bool:
    """Ask for a program, run it, send back its output. True if the model says it is done."""
    for _ in range(max_iterations):
        reply = ask(prompt)
        if programs := code_in(reply):
            file = progress.save(max(programs, key=len))
            if not run:
                return True
            progress.runs.append(run(file))
            prompt = str(progress.runs[-1])
            continue
        progress.last_words = reply
        prompt = NUDGE
        ran_cleanly = bool(progress.runs) and progress.runs[-1].status == 0
        if re.search(r"(?m)^\W*GAVE UP\b", reply):
            return False
        if re.search(r"(?m)^\W*DONE\b", reply) and ran_cleanly:
            return True
    return False


def summary(progress: Programs, diff: str) -> str:
    """Only what we know. Whether the task is done is the model's word."""
    if not progress.runs:
        ran = "The program is saved, and did not run." if progress.programs else "No program ran."
    else:
        last = str(progress.runs[-1]).rpartition("\n")[2]
        ran = f"{count(len(progress.runs), 'program')} ran. The last one: {last}"
    changed = "The diff above is what changed in its folder." if diff else "No file changed."
    said = f"The model said: {one_line(progress.last_words)}" if progress.last_words else ""
    return f"{ran} {changed}\n{said}".strip()


def saving(relay: Relay, agent: Agent) -> str:
    trips = sum(message["role"] == "assistant" for message in agent.messages)
    return f"{count(relay.calls, 'tool call')} for {count(trips, 'model round trip')}."


def gather(programs: list[str], folder: Path, numbered: bool) -> Path:
    if numbered:
        programs = [f"# === ITERATION {n} ===\n{code}" for n, code in enumerate(programs, 1)]
    (folder / "programs.py").write_text("\n".join(programs))
    return folder / "programs.py"


def prepare(lab: Lab, name: str | None, repo: str | None) -> tuple[Folders, Path]:
    """The run's folders, and the one that programs run in."""
    if name and (not re.fullmatch(r"\w[\w.-]*", name) or (lab.root / name).exists()):
        raise AgentError(f"--instance-id {name} is taken, or no plain name. Choose another.")
    folders = start_run(lab, "codemode", name)
    work = folders.repo if repo else folders.work
    work.mkdir()
    if repo:
        task.clone(repo, work)
    copies.copy_file(Path(__file__).with_name("bridge.py"), folders.root / "bridge.py")
    return folders, work


def read_library(file: Path) -> str:
    if not file.is_file():
        raise AgentError(f"There is no file {file}. Give --lib-path a Python file.")
    return decode(file.read_bytes()).replace("\r\n", "\n")
