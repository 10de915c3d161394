"""Runs every benchmark and prints a table, of which docs/speed.md has the main rows."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import bill
import commands
import features
import processes
import pytest
from processes import AGENTS, FULL, MINIMAL, STEPS

PEERS = ["pydantic-ai-slim[anthropic]", "smolagents[litellm]"]


def measure(folder, peers, rounds):
    """Each round runs everything once, so that a busy moment weighs on all alike."""
    agents = {
        "bare": [sys.executable, AGENTS / "bare.py"],
        "minimal": MINIMAL,
        "full": [*FULL, "--max-steps", str(STEPS), "-p", "go"],
        "pydantic-ai": [peers, AGENTS / "on_pydantic_ai.py"],
        "smolagents": [peers, AGENTS / "on_smolagents.py"],
    }
    samples = defaultdict(list)

    def keep(name, figures):
        for what, value in figures.items():
            samples[f"{name} {what}"].append(value)

    with processes.Server(folder) as server, pytest.MonkeyPatch.context() as monkeypatch:
        resending = features.Resending(monkeypatch)
        processes.prompt(server)  # Once unmeasured, to write the bytecode.
        features.recordings(3, resending)
        features.edit(5000)
        for number in range(rounds):
            print(f"Round {number + 1} of {rounds}", file=sys.stderr)
            for name, command in agents.items():
                keep(name, processes.chat(server, command))
            keep("full", processes.prompt(server))
            keep("full", processes.demo(server) | commands.grade() | commands.presses(server))
            keep("edit", {lines: features.edit(lines) for lines in (5000, 50_000)})
            keep("call", {files: features.codemode_call(files) for files in (30, 3000)})
            keep("fix", {"own": features.own_time_of_fix(5000)})
            keep("draw", {size: processes.drawing(server, size) for size in (10, 100)})
            for files in (100, 1000):
                keep(files, features.recordings(files, resending))
                keep(files, commands.with_long_chat(server, files))
            keep("packages", {count: commands.grade_among(count) for count in (150, 1500)})
            keep("listen", {size: commands.listen(server, size) for size in (50, 500)})
            for _ in range(10):
                keep("sandbox", features.sandbox(folder))
        keep("cost", processes.input_cost(server))
        keep("bill", bill.measure())
        keep("cache", features.cache())
    return {name: statistics.median(values) for name, values in samples.items()}


# Each row: what is measured, our figure, the one that it is held against, and the highest ratio.
STARTS = [
    ("`full-agent`, from launch to its prompt", "full prompt", "bare start", 0.2),
    ("`full-agent --help`, from launch to its end", "full help", "bare start", 0.2),
    ("`full-agent demo`, from launch to its first words", "full demo", "bare start", 0.25),
    ("`full-agent`, from the first Enter to its request", "full enter", "bare start", 0.15),
    ("`full-agent grade minimal_agent.py`, all stages", "full grade", "bare start", 15),
]
RATIOS = [
    *((f"{what}, against the bare loop's start", *rest) for what, *rest in STARTS),
    ("A step of `minimal-agent`, against one of the bare loop", "minimal step", "bare step", 1.25),
    ("A step of `full-agent`, against one of pydantic-ai", "full step", "pydantic-ai step", 0.25),
    ("A step of `full-agent`, against one of smolagents", "full step", "smolagents step", 0.25),
    ("Memory of `minimal-agent`, against the bare loop's", "minimal memory", "bare memory", 1.25),
    ("Memory of `full-agent`, against the bare loop's", "full memory", "bare memory", 1.25),
    ("Computed cost of 20 steps' input, cached against not", "cost cached", "cost uncached", 0.2),
    *(
        (
            f"Computed input cost of `{job}`, against the floor",
            f"bill {job} cost",
            f"bill {job} floor",
            1.1,
        )
        for job in bill.JOBS
    ),
    ("Drawing a reply of 100 KB, against one of 10 KB", "draw 100", "draw 10", 12),
    ("Showing a one-line edit in 50,000 lines, against 5,000", "edit 50000", "edit 5000", 12),
    *(
        (f"{doing} 2,000 messages, against 200", f"1000 {name}", f"100 {name}", 11)
        for doing, name in [
            ("Recording", "record"),
            ("Resuming", "resume"),
            ("Replaying", "replay"),
            ("Exporting", "export"),
            ("Undoing", "undo"),
        ]
    ),
    ("`grade` among 1,500 packages, against 150", "packages 1500", "packages 150", 11),
    ("A request of 500 KB in `--listen`, against 50 KB", "listen 500", "listen 50", 11),
    ("Exporting 2,000 messages, against replaying them", "1000 export", "1000 replay", 1.25),
    ("A `codemode` tool call among 3,000 files, against among 30", "call 3000", "call 30", 1.5),
    ("`debug` on five bugs with `--cache`, against without", "cache with", "cache without", 0.5),
]
TIMES = [
    ("`full-agent grade --part 2` on its finished agent", "full part two", 15),
    ("A press in our talk", "full press", 0.1),
    ("The slowest press in our talk", "full slowest press", 0.1),
    ("A press in a recording of 2,000 messages", "1000 press", 0.1),
    ("The slowest of those, which opens it", "1000 slowest press", 1),
    ("A request of 50 KB in `--listen`, until the volunteer can type", "listen 50", 0.1),
    ("`full-agent export` of 2,000 messages", "1000 export command", 5),
    ("Showing a one-line edit in 50,000 lines", "edit 50000", 0.5),
    ("What `fix` adds to a test run in a project of 5,000 files", "fix own", 2),
    ("What bubblewrap adds to the start of a Python", "sandbox added", 0.03),
]


def report(medians):
    print("| What | Measured | Ratio | Target | |\n| --- | --- | --- | --- | --- |")
    for what, ours, other, most in RATIOS:
        ratio = medians[ours] / medians[other]
        both = f"{with_unit(ours, medians[ours])} and {with_unit(other, medians[other])}"
        print(f"| {what} | {both} | {ratio:.3g} | {most} | {verdict(ratio, most)} |")
    for what, name, most in TIMES:
        measured, target = with_unit(name, medians[name]), with_unit(name, most)
        print(f"| {what} | {measured} | | {target} | {verdict(medians[name], most)} |")


def with_unit(name, value):
    if "memory" in name:
        return f"{value:.0f} MB"
    if "cost" in name or "bill" in name:
        return f"{value:,.0f} units"
    return f"{value:.3g} s" if value >= 1 else f"{value * 1000:.3g} ms"


def verdict(value, most):
    return "met" if value <= most else "**missed**"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as scratch:
        peers, folder = Path(scratch, "peers/bin/python"), Path(scratch, "workspace")
        folder.mkdir()
        subprocess.run([sys.executable, "-m", "venv", peers.parents[1]], check=True)
        subprocess.run([peers, "-m", "pip", "install", "-q", *PEERS], check=True)
        installed = subprocess.check_output([peers, "-m", "pip", "freeze"], text=True).split()
        report(measure(folder, peers, rounds))
    names = ("anthropic=", "pydantic-ai", "smolagents", "litellm")
    print("\nWith", ", ".join(name for name in installed if name.startswith(names)))


if __name__ == "__main__":
    main()
