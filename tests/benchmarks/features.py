"""What is measured inside one process: recordings at two sizes, the sandbox and the cache."""

import gc
import io
import subprocess
import tempfile
import time
from pathlib import Path

from full_agent import Agent, Workspace, file_tools
from full_agent.console.display import Display
from full_agent.console.text import new_console
from full_agent.lessons.debug import debug
from full_agent.lessons.lab import Lab, engines
from full_agent.stage import demo, recording
from full_agent.stage.handout.page import export
from full_agent.stage.recorder import recorded_chat
from full_agent.stage.stand_in import StandIn, scripted, text, tool_use

LOADER = "import time\ndef load():\n    time.sleep(10)\n    return list(range(10**6))\n"
BUGS = "from loader import load\nmodel = load()\n" + "".join(f"model[bug_{n}]\n" for n in range(5))


def timed(function, *arguments, clock=time.perf_counter):
    start = clock()
    function(*arguments)
    return clock() - start


def unseen():
    return Display(new_console(file=io.StringIO()))


class Resending:
    """The SDK's time for each request, from the call to the answer's headers."""

    def __init__(self, monkeypatch):
        from anthropic.lib.streaming import MessageStreamManager

        self.seconds, enter = 0, MessageStreamManager.__enter__

        def entered(manager):
            start = time.thread_time()
            stream = enter(manager)
            self.seconds += time.thread_time() - start
            return stream

        monkeypatch.setattr(MessageStreamManager, "__enter__", entered)

    def beyond(self, function, *arguments):
        gc.collect()  # Or this would pay for the garbage of what ran before it.
        self.seconds = 0
        return timed(function, *arguments, clock=time.thread_time) - self.seconds


def recordings(files, resending):
    """One turn that writes this many files, and so has twice as many messages."""
    writes = [tool_use("write_file", path=f"{n}.py", content="x = 1\n" * 20) for n in range(files)]
    replies = iter([*map(scripted, writes), scripted(text("Done."))])
    with tempfile.TemporaryDirectory() as name, StandIn(lambda _: next(replies)) as server:
        folder, took = Path(name), {"record": 0}
        workspace, file = Workspace(folder / "workspace"), folder / "chat.jsonl"
        agent = Agent(file_tools(workspace), max_steps=files + 1, client=server.client())
        chat, recorder = recorded_chat(agent, workspace, unseen(), file)

        def record(event):
            took["record"] += timed(recorder.watch, event, clock=time.thread_time)

        chat.display.watchers[:] = [record]
        assert chat.enter("go")
        scene = demo.open_scene(str(file), folder / "again")
        return took | {
            "undo": resending.beyond(chat.enter, "/undo"),
            "resume": resending.beyond(
                lambda: recording.as_history(recording.as_scene(recording.read(file, print)))
            ),
            "replay": resending.beyond(demo.play, *scene, unseen(), False),
            "export": resending.beyond(export, str(file), folder / "chat.html"),
        }


def sandbox(folder):
    box = engines.find("bubblewrap", None, None)
    command = [box.python, "-c", "pass"]
    return {
        "inside": timed(box.run, command, folder, 10),
        "outside": timed(subprocess.run, command),
    }


def cache():
    """Five bugs in a row, each mended at the first try."""
    edits = [tool_use("edit_file", path="s.py", old=f"bug_{n}", new="0") for n in range(5)]
    took = {}
    for name in ("with", "without"):
        replies = iter(scripted(edit, tool_use("run_script")) for edit in edits)
        with tempfile.TemporaryDirectory() as top, StandIn(lambda _, r=replies: next(r)) as server:
            script = Path(top, "project/s.py")
            script.parent.mkdir()
            script.with_name("loader.py").write_text(LOADER)
            script.write_text(BUGS)
            lab = Lab(Path(top, "workspace"), client=server.client(), display=unseen())
            start = time.perf_counter()
            assert debug(script, cache=name == "with", lab=lab).ok
            took[name] = time.perf_counter() - start
    return took
