"""Code mode: in place of one tool call a round trip, the model writes a program that makes many."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from full_agent.console.text import count, fold
from full_agent.events import AgentError
from full_agent.lessons import copies, inside, library, task
from full_agent.lessons.lab import Lab, Outcome, code_in
from full_agent.lessons.mcp_server import Server, connect
from full_agent.lessons.sandbox import INSIDE, MARK, Ran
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
        bridge = Bridge(lab, server, work)
        programs: list[str] = []
        done, clean, trips = False, False, 0
        try:
            while not done and trips < max_iterations:
                program = code_in(lab.answer(agent, prompt, work))
                trips += 1
                if not program:
                    done, prompt = clean, NUDGE
                    continue
                programs.append(program)
                file = folder / f"iteration_{len(programs):02}.py"
                file.write_text(program, "utf-8")
                if execute:
                    ran = bridge.run(file, timeout)
                    clean, prompt = ran.status == 0, str(ran)
                else:
                    done = True
        finally:
            ending = "Done." if execute else "The program is saved. Nothing ran: see --execute."
            point = f"{count(bridge.calls, 'tool call')} for {count(trips, 'model round trip')}."
            summary = f"{ending if done else 'Stopped before the task was done.'} {point}"
            diff = copies.diff(folder / "original", work)
            outcome = lab.report(Outcome(done, summary + bridge.warning(), folder, diff))
            numbered = (f"# === ITERATION {n} ===\n{code}" for n, code in enumerate(programs, 1))
            if output and programs:
                (folder / "programs.py").write_text(
                    "\n".join(numbered if execute else programs), "utf-8"
                )
                copies.deliver(folder / "programs.py", output)
    return outcome


@dataclass
class Bridge:
    """Our end of inside/bridge.py: it runs a program, and carries its calls to the server."""

    lab: Lab
    server: Server
    work: Path
    calls: int = 0

    def run(self, file: Path, timeout: float) -> Ran:
        beside = dict.fromkeys([file.name, "LIB.py", "bridge.py"], "ro")
        if self.git:  # A hook planted there would run on the host.
            beside["repo/.git"] = "ro"
        command, code = [self.lab.box.python, f"../{file.name}"], file.read_text("utf-8")
        ran = self.lab.run(
            command, self.work, timeout, code, beside=beside, listen=self.listen, answers=True
        )
        file.with_suffix(".log").write_text(f"{ran}\n", "utf-8")
        self.lab.display.say("\n".join(fold(str(ran), most=12)))
        return ran

    def listen(self, line: str) -> str | None:
        if MARK not in line:
            return None
        try:
            if warning := self.warning():
                raise ValueError(f"No call is forwarded.{warning}")
            name, arguments = json.loads(line.partition(MARK)[2])
            real = {key: self.on_host(value) for key, value in arguments.items()}
            self.calls += 1
            answer = self.server.call(name, real), False
        except (ValueError, TypeError, AttributeError) as error:
            answer = str(error), True
        return json.dumps(answer) + "\n"

    def on_host(self, value: object) -> object:
        there = f"{INSIDE}/{self.work.name}"
        if value == ".":  # To the server, that would be the user's own folder.
            return str(self.work)
        if isinstance(value, str) and (value == there or value.startswith(f"{there}/")):
            return str(self.work) + value.removeprefix(there)
        return value

    @property
    def git(self) -> Path | None:
        return self.work / ".git" if self.work.name == "repo" else None

    def warning(self) -> str:
        place = task.planted_git(self.work, self.git)
        return (
            f" {place}/ holds another git repository: delete it, and run no git there."
            if place
            else ""
        )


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
