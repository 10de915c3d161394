"""What a speaker or a learner waits for: `talk`, `grade`, `be-claude --listen` and `export`."""

import json
import re
import select
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
import urllib.request
from pathlib import Path

from features import record_writes, timed
from processes import FULL, read_until

ROOT = Path(__file__).parents[2]


def command(*words, cwd=None):
    return timed(lambda: subprocess.run([*FULL, *words], cwd=cwd, check=True, capture_output=True))


def grade():
    return {
        "grade": command("grade", ROOT / "minimal_agent.py"),
        "part two": command("grade", ROOT / "docs/steps/8_coding_agent.py", "--part", "2"),
    }


def grade_among(packages):
    """An agent in JavaScript, whose node_modules has this many packages of 20 files each."""
    with tempfile.TemporaryDirectory() as project:
        shutil.copy(ROOT / "tests/agents/on_fetch.mjs", project)
        Path(project, "workspace").mkdir()
        for number in range(packages):
            package = Path(project, f"node_modules/package-{number}")
            package.mkdir(parents=True)
            for file in range(20):
                (package / f"{file}.js").write_text("export default 1;\n" * 50)
        return command("grade", "on_fetch.mjs", cwd=project)


def with_long_chat(server, files):
    """A recording with twice as many messages as files: its export, and a deck that plays it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        record_writes(folder, files)
        deck = folder / "deck.md"
        deck.write_text("```sh\nfull-agent demo chat.jsonl --step\n```\n")
        export = command("export", "chat.jsonl", "-o", "chat.html", cwd=folder)
        return {"export command": export} | presses(server, deck)


def presses(server, *deck):
    """From each of 70 presses of Space to the next whole screen."""
    took = []
    with server.terminal([*FULL, "talk", *deck], None) as terminal:
        read_until(terminal, b"q: quit")
        time.sleep(3)  # The speaker says hello, and the SDK loads meanwhile.
        for _ in range(70):
            while select.select([terminal], [], [], 0.1)[0]:
                terminal.read(65536)
            start = time.perf_counter()
            terminal.write(b" ")
            read_until(terminal, b"  q: ")
            took.append(time.perf_counter() - start)
        server.process.kill()
    server.process.wait()
    return {"press": statistics.median(took), "slowest press": max(took)}


def listen(server, kilobytes):
    """From the start of a request to the volunteer's prompt. Each message holds 1 KB."""
    roles = ["user", "assistant"] * (kilobytes // 2) + ["user"]
    messages = [{"role": role, "content": "Some words. " * 85} for role in roles]
    body = {"model": "claude-sonnet-5-6", "max_tokens": 100, "messages": messages}
    headers = {"x-api-key": "a-dummy-key", "anthropic-version": "2023-06-01"}
    with server.terminal([*FULL, "be-claude", "--listen"], None) as terminal:
        url = re.search(r"http://[\d.:]+", read_until(terminal, b"Ctrl-C").decode())[0]
        time.sleep(3)  # The user starts the other program.
        request = urllib.request.Request(f"{url}/v1/messages", json.dumps(body).encode(), headers)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        sender = threading.Thread(target=direct.open, args=[request])
        start = time.perf_counter()
        sender.start()
        read_until(terminal, b"claude>")
        seconds = time.perf_counter() - start
        terminal.write(b"Hello.\r")
        read_until(terminal, b"next request")
        sender.join()
        server.process.kill()
    server.process.wait()
    return seconds
