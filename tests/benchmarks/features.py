"""What is measured inside one process: recordings at two sizes, the sandbox and the cache."""

import gc
import io
import re
import subprocess
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from full_agent import Agent, ToolCall, ToolResult, Workspace, file_tools
from full_agent.console import views
from full_agent.console.display import Display
from full_agent.console.text import new_console
from full_agent.conversation import Conversation, Watchers
from full_agent.events import Change
from full_agent.lessons.codemode import codemode
from full_agent.lessons.debug import debug
from full_agent.lessons.fix import fix
from full_agent.lessons.lab import Lab, engines
from full_agent.lessons.lab.sandbox import Sandbox
from full_agent.lessons.scenes import SHOP
from full_agent.recording.read import resume_from
from full_agent.recording.write import Recorder
from full_agent.stage import demo
from full_agent.stage.api.stand_in import StandIn, scripted, text, tool_use
from full_agent.stage.handout import export

LOADER = "import time\ndef load():\n    time.sleep(10)\n    return list(range(10**6))\n"
BUGS = "from loader import load\nmodel = load()\n" + "".join(f"model[bug_{n}]\n" for n in range(5))
DONE = scripted(text("Done."))


def timed(function, *arguments, clock=time.perf_counter):
    start = clock()
    function(*arguments)
    return clock() - start


def unseen():
    return Watchers(Display(new_console(file=io.StringIO())))


class Resending:
    """The SDK's time for each request, from the call to the answer's headers."""

    def __init__(self, monkeypatch):
        from anthropic.resources import Messages

        self.seconds, create = 0, Messages.create

        def timed_create(*arguments, **body):
            start = time.thread_time()
            stream = create(*arguments, **body)
            self.seconds += time.thread_time() - start
            return stream

        monkeypatch.setattr(Messages, "create", timed_create)

    def beyond(self, function, *arguments):
        gc.collect()  # Or this would pay for the garbage of what ran before it.
        self.seconds = 0
        return timed(function, *arguments, clock=time.thread_time) - self.seconds


def record_writes(folder, files):
    """One turn that writes this many files, and so has twice as many messages, in chat.jsonl."""
    writes = [tool_use("write_file", path=f"{n}.py", content="x = 1\n" * 20) for n in range(files)]
    replies = iter([*map(scripted, writes), DONE])
    with StandIn(lambda _: next(replies)) as server:
        workspace = Workspace(folder / "workspace")
        agent = Agent(file_tools(workspace), max_steps=files + 1, client=server.client())
        watchers = unseen()
        recorder = Recorder(workspace, watchers.display, folder / "chat.jsonl")
        add = recorder.add
        seconds = []
        recorder.add = lambda entry: seconds.append(timed(add, entry, clock=time.thread_time))
        chat = Conversation(agent, workspace, watchers, recorder)
        assert chat.enter("go")
        return chat, sum(seconds)


def recordings(files, resending):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        file = folder / "chat.jsonl"
        chat, recording = record_writes(folder, files)
        scene = demo.open_scene(str(file), folder / "again")
        return {
            "record": recording,
            "undo": resending.beyond(chat.enter, "/undo"),
            "resume": resending.beyond(resume_from, file, Agent([]), chat.workspace, chat.display),
            "replay": resending.beyond(demo.play, *scene, unseen(), False),
            "export": resending.beyond(export, str(file), folder / "chat.html"),
        }


def sandbox(folder):
    box = engines.find("bubblewrap", None, None)
    command = [box.python, "-c", "pass"]
    return {"added": timed(box.run, command, folder, 10) - timed(subprocess.run, command)}


def cache():
    """Five bugs in a row, each mended at the first try."""
    edits = [tool_use("edit_file", path="s.py", old=f"bug_{n}", new="0") for n in range(5)]
    took = {}
    for name in ("with", "without"):
        replies = iter([*(scripted(edit, tool_use("run_script")) for edit in edits), DONE])
        with tempfile.TemporaryDirectory() as top, StandIn(lambda _, r=replies: next(r)) as server:
            script = Path(top, "project/s.py")
            script.parent.mkdir()
            script.with_name("loader.py").write_text(LOADER)
            script.write_text(BUGS)
            lab = Lab(Path(top, "workspace"), client=server.client(), watchers=unseen())
            start = time.perf_counter()
            assert debug(script, cache=name == "with", lab=lab).ok
            took[name] = time.perf_counter() - start
    return took


def edit(lines):
    """Drawing the diff of one changed line, in a file that repeats 200 lines over and over."""
    old = [f"value_{number % 200} = 0\n" for number in range(lines)]
    new = [*old[: lines // 2], "changed = 1\n", *old[lines // 2 + 1 :]]
    change = Change(Path("a.py"), "a.py", "".join(old).encode(), "".join(new).encode(), [])
    console = unseen().display.console
    gc.collect()
    return timed(lambda: console.print(views.change(change, named=False)))


def project(folder, files):
    for number in range(files):
        file = folder / f"part_{number // 50}/module_{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"value = {number}  # A line of code.\n" * 100)


def codemode_call(files):
    """The program times 200 calls of our own MCP server."""
    program = "import timeit, LIB\nprint('took', timeit.timeit(LIB.list_orders, number=200) / 200)"
    results = []

    def answer(request):
        results.append(str(request["messages"][-1]))
        return scripted(text("DONE: timed." if results[1:] else f"```python\n{program}\n```"))

    with tempfile.TemporaryDirectory() as top, StandIn(answer) as server:
        repo = Path(top, "project")
        project(repo, files)
        for words in ("init", "add .", "-c user.name=a -c user.email=a@b commit -m start"):
            subprocess.run(["git", *words.split()], cwd=repo, check=True, capture_output=True)
        lab = Lab(Path(top, "workspace"), client=server.client(), watchers=unseen())
        codemode(mcp_command=SHOP, issue_title="Time it", repo=str(repo), execute=True, lab=lab)
    return float(re.search(r"took ([\d.e-]+)", results[1])[1])


def own_time_of_fix(files):
    """One run_tests of the model's, less the time that pytest itself runs in the sandbox."""
    calls = [tool_use("edit_file", path="a.py", old="1", new="2"), tool_use("run_tests")]
    clock, in_sandbox, run = [], [], Sandbox.run

    def note_time(news):
        if isinstance(news, ToolCall | ToolResult):
            clock.append(time.perf_counter())

    def timed_run(*arguments, **options):
        start = time.perf_counter()
        ran = run(*arguments, **options)
        in_sandbox.append(time.perf_counter() - start)
        return ran

    with (
        tempfile.TemporaryDirectory() as top,
        StandIn(lambda _: scripted(*calls)) as server,
        patch.object(Sandbox, "run", timed_run),
    ):
        folder = Path(top, "project")
        project(folder, files)
        (folder / "a.py").write_text("x = 1\n")
        (folder / "test_a.py").write_text("import a\ndef test_x():\n    assert a.x == 2\n")
        lab = Lab(Path(top, "workspace"), client=server.client(), watchers=unseen())
        lab.watchers.others.append(note_time)
        assert fix(folder, "x is wrong", max_cycles=1, lab=lab).ok
    return clock[-1] - clock[-2] - in_sandbox[-1]
