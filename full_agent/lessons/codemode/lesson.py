"""Code mode: in place of one tool call a round trip, the model writes a program that makes many."""

import re
from pathlib import Path

from full_agent.console.text import count
from full_agent.events import AgentError
from full_agent.lessons.codemode import library, task
from full_agent.lessons.codemode.relay import Relay
from full_agent.lessons.lab import copies
from full_agent.lessons.lab.executor import Executor, open_executor
from full_agent.lessons.lab.folders import Folders, start_run
from full_agent.lessons.lab.outcome import Outcome, report
from full_agent.lessons.lab.replies import answer, code_in
from full_agent.lessons.lab.settings import Lab
from full_agent.lessons.mcp_chat.client import connect
from full_agent.loop import Agent
from full_agent.workspace import Workspace, decode

SYSTEM = """\
You do a task by writing a Python program against the library LIB, below. Think briefly, then give
one whole program in a ```python block. It starts with `from LIB import *`, and does as much of the
task as it can. It has no network. It runs in the task's folder, whose path is `REPO` (from
`bridge`). You get back only what it prints. Once the task is done, answer with no code:
every ```python block is run.

{library}"""
NUDGE = "The task is not done until a program has run cleanly. Give one in a ```python block."
MAX_ITERATIONS = 12
TIMEOUT = 120
LOG_LEVEL = "WARNING"


def codemode(
    *,
    mcp_url: str | None = None,
    mcp_command: str | None = None,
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
    copies.check_output(output)
    prompt = task.issue(issue_title, issue_body, issue_url)
    own_library = read_library(Path(lib_path)) if lib_path else ""
    executor = open_executor(lab) if execute else None  # Before any request is paid for.
    folders, work = prepare(lab, instance_id, repo, executor)
    folder = folders.root
    with connect(mcp_url, mcp_command, lab.display, folder / "server.log", log_level) as server:
        lib = own_library or library.generate(server.tools)
        (folder / "LIB.py").write_text(lib, "utf-8")
        agent = lab.agent(SYSTEM.format(library=lib), tools=[])
        relay = Relay(lab, server, folders, work)
        programs: list[str] = []
        done = False
        try:
            done = iterate(agent, prompt, relay, programs, executor, max_iterations, timeout)
        finally:
            trips = sum(message["role"] == "assistant" for message in agent.messages)
            ending = "Done." if execute else "The program is saved. Nothing ran: see --execute."
            point = f"{count(relay.calls, 'tool call')} for {count(trips, 'model round trip')}."
            summary = f"{ending if done else 'Stopped before the task was done.'} {point}"
            diff = copies.diff(folders.original, work)
            outcome = report(lab, Outcome(done, summary + relay.warning(), folder, diff))
            copies.deliver(gather(programs, folder, execute), output if programs else None)
    return outcome


def iterate(
    agent: Agent,
    prompt: str,
    relay: Relay,
    programs: list[str],
    executor: Executor | None,
    max_iterations: int,
    timeout: float,
) -> bool:
    """Ask for a program, run it, send back its output. Returns whether the task is done."""
    clean = False
    for _ in range(max_iterations):
        program = code_in(answer(relay.lab, agent, prompt, Workspace(relay.work)))
        if not program and clean:
            return True
        if not program:
            prompt = NUDGE
            continue
        programs.append(program)
        file = relay.folders.root / f"iteration_{len(programs):02}.py"
        file.write_text(program, "utf-8")
        if not executor:
            return True
        ran = relay.run(executor, file, timeout)
        clean, prompt = ran.status == 0, str(ran)
    return False


def gather(programs: list[str], folder: Path, numbered: bool) -> Path:
    if numbered:
        programs = [f"# === ITERATION {n} ===\n{code}" for n, code in enumerate(programs, 1)]
    (folder / "programs.py").write_text("\n".join(programs), "utf-8")
    return folder / "programs.py"


def prepare(
    lab: Lab, instance_id: str | None, repo: str | None, executor: Executor | None
) -> tuple[Folders, Path]:
    """The run's folders, and the one that programs run in."""
    if instance_id and (
        not re.fullmatch(r"\w[\w.-]*", instance_id) or (lab.root / instance_id).exists()
    ):
        raise AgentError(f"--instance-id {instance_id} is taken, or no plain name. Choose another.")
    folders = start_run(lab, "codemode", instance_id)
    work = folders.repo if repo else folders.work
    work.mkdir()
    if repo:
        task.clone(repo, work)
    copies.copy(work, folders.original)
    copies.copy_file(Path(__file__).with_name("bridge.py"), folders.root / "bridge.py")
    if executor:
        executor.trust(work)
    return folders, work


def read_library(file: Path) -> str:
    if not file.is_file():
        raise AgentError(f"There is no file {file}. Give --lib-path a Python file.")
    return decode(file.read_bytes()).replace("\r\n", "\n")
