"""Code mode: in place of one tool call a round trip, the model writes a program that makes many."""

import re
from pathlib import Path

from full_agent.console.text import count
from full_agent.events import AgentError
from full_agent.lessons import copies, inside, library, task
from full_agent.lessons.lab import Lab, Outcome, code_in
from full_agent.lessons.mcp_server import connect
from full_agent.lessons.relay import Relay
from full_agent.loop import Agent
from full_agent.workspace import decode

SYSTEM = """\
You do a task by writing a Python program against the library LIB, below. Think briefly, then give
one whole program in a ```python block. It starts with `from LIB import *`, and does as much of the
task as it can. It has no network. It runs in the task's folder, whose path is `REPO` (from
`bridge`). You get back only what it prints. Once the task is done, answer with no code:
every ```python block is run.

{library}"""
NUDGE = "The task is not done until a program has run cleanly. Give one in a ```python block."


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
    max_iterations: int = 12,
    timeout: float = 120,
    log_level: str = "WARNING",
    lab: Lab | None = None,
) -> Outcome:
    """Write a program for the task. With `execute`, run it, and go on until the task is done."""
    lab = lab or Lab()
    copies.check_output(output)
    prompt = task.issue(issue_title, issue_body, issue_url)
    own_library = read_library(Path(lib_path)) if lib_path else ""
    work = prepare(lab, instance_id, repo, execute)
    folder = work.parent
    with connect(mcp_url, mcp_command, lab.display, folder / "server.log", log_level) as server:
        lib = own_library or library.generate(server.tools)
        (folder / "LIB.py").write_text(lib, "utf-8")
        agent = lab.agent(SYSTEM.format(library=lib), tools=[])
        relay = Relay(lab, server, work)
        programs: list[str] = []
        done = False
        try:
            done = iterate(agent, prompt, relay, programs, execute, max_iterations, timeout)
        finally:
            trips = sum(message["role"] == "assistant" for message in agent.messages)
            ending = "Done." if execute else "The program is saved. Nothing ran: see --execute."
            point = f"{count(relay.calls, 'tool call')} for {count(trips, 'model round trip')}."
            summary = f"{ending if done else 'Stopped before the task was done.'} {point}"
            diff = copies.diff(folder / "original", work)
            outcome = lab.report(Outcome(done, summary + relay.warning(), folder, diff))
            copies.deliver(gather(programs, folder, execute), output if programs else None)
    return outcome


def iterate(
    agent: Agent,
    prompt: str,
    relay: Relay,
    programs: list[str],
    execute: bool,
    max_iterations: int,
    timeout: float,
) -> bool:
    """Ask for a program, run it, send back its output. Returns whether the task is done."""
    clean = False
    for _ in range(max_iterations):
        program = code_in(relay.lab.answer(agent, prompt, relay.work))
        if not program and clean:
            return True
        if not program:
            prompt = NUDGE
            continue
        programs.append(program)
        file = relay.work.with_name(f"iteration_{len(programs):02}.py")
        file.write_text(program, "utf-8")
        if not execute:
            return True
        ran = relay.run(file, timeout)
        clean, prompt = ran.status == 0, str(ran)
    return False


def gather(programs: list[str], folder: Path, numbered: bool) -> Path:
    if numbered:
        programs = [f"# === ITERATION {n} ===\n{code}" for n, code in enumerate(programs, 1)]
    (folder / "programs.py").write_text("\n".join(programs), "utf-8")
    return folder / "programs.py"


def prepare(lab: Lab, instance_id: str | None, repo: str | None, execute: bool) -> Path:
    """The folder that programs run in, beside a copy of it as it was."""
    if instance_id and (
        not re.fullmatch(r"\w[\w.-]*", instance_id) or (lab.root / instance_id).exists()
    ):
        raise AgentError(f"--instance-id {instance_id} is taken, or no plain name. Choose another.")
    if execute:
        _ = lab.box  # Settle the sandbox before any request is paid for.
    folder = lab.new_folder("codemode", instance_id)
    work = folder / ("repo" if repo else "work")
    work.mkdir()
    if repo:
        task.clone(repo, work)
    copies.copy(work, folder / "original")
    (folder / "bridge.py").write_text(inside.source("bridge.py"), "utf-8")
    if execute:
        lab.trust(work)
    return work


def read_library(file: Path) -> str:
    if not file.is_file():
        raise AgentError(f"There is no file {file}. Give --lib-path a Python file.")
    return decode(file.read_bytes()).replace("\r\n", "\n")
