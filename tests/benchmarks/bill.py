"""What each job's input would cost, against a perfect cache. It is computed, not billed."""

import io
import json
import tempfile
from pathlib import Path
from unittest.mock import patch

from full_agent.console.display import Display
from full_agent.console.text import new_console
from full_agent.conversation import Watchers
from full_agent.lessons import scenes as lessons
from full_agent.lessons.lab import Lab
from full_agent.stage import demo
from full_agent.stage.script import Playback

WRITE, READ = 1.25, 0.05  # Times the price of input, on the default model.
JOBS = ["compact", "subagent", *lessons.SCENES]


def requests_of(job):
    requests, answer = [], Playback.answer

    def note(playback, request):
        requests.append(request)
        return answer(playback, request)

    unseen = Watchers(Display(new_console(file=io.StringIO())))
    with tempfile.TemporaryDirectory() as folder, patch.object(Playback, "answer", note):
        if job in lessons.SCENES:
            lessons.play(job, Lab(folder, watchers=unseen), paced=False)
        else:
            demo.play(*demo.open_scene(job, Path(folder)), unseen, paced=False)
    return requests


def parts_of(request):
    """In the order in which the API caches them."""
    return [json.dumps(p) for p in [*request["tools"], request["system"], *request["messages"]]]


def cost(requests):
    """The cache holds each earlier request whole, and serves the longest that starts this one."""
    total, cached = 0, []
    for request in requests:
        whole = "".join(parts_of(request))
        hit = max((len(old) for old in cached if whole.startswith(old)), default=0)
        total += READ * hit + WRITE * (len(whole) - hit)
        cached += [whole] if "cache_control" in request else []
    return total


def floor(requests):
    """Each tool, system prompt and message is written once, and read from then on."""
    parts = [part for request in requests for part in parts_of(request)]
    once = sum(map(len, set(parts)))
    return WRITE * once + READ * (sum(map(len, parts)) - once)


def measure():
    jobs = {job: requests_of(job) for job in JOBS}
    return {f"{job} {f.__name__}": f(jobs[job]) for job in jobs for f in (cost, floor)}


if __name__ == "__main__":
    figures = measure()
    for job in JOBS:
        print(f"{job:<9} {figures[f'{job} cost'] / figures[f'{job} floor']:.3f}")
