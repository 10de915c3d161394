"""Runs every benchmark and prints the table in docs/speed.md. It takes about nine minutes."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import features
import processes
import pytest
from processes import AGENTS, FULL, MINIMAL, STEPS

PEERS = ["pydantic-ai-slim[anthropic]", "smolagents[litellm]"]


def measure(folder, peers, rounds):
    """Each round runs everything once, so that a busy moment weighs on all alike."""
    commands = {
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
        for number in range(rounds):
            print(f"Round {number + 1} of {rounds}", file=sys.stderr)
            for name, command in commands.items():
                keep(name, processes.chat(server, command))
            keep("full", processes.prompt(server))
            keep("draw", {size: processes.drawing(server, size) for size in (10, 100)})
            for files in (100, 1000):
                keep(files, features.recordings(files, resending))
            for _ in range(10):
                keep("sandbox", features.sandbox(folder))
        keep("cost", processes.input_cost(server))
        keep("cache", features.cache())
    return {name: statistics.median(values) for name, values in samples.items()}


def report(m):
    def row(what, ours, other, most, unit="ms"):
        scale = 1000 if unit == "ms" else 1
        figures = f"{m[ours] * scale:,.1f} and {m[other] * scale:,.1f} {unit}"
        ratio = m[ours] / m[other]
        met = "met" if ratio <= most else "**missed**"
        print(
            f"| {what} | {figures} | {ratio:.{3 if ratio < 0.02 else 2}f} times | {most} | {met} |"
        )

    print("| What, against what | Measured | Result | At most | |\n| --- | --- | --- | --- | --- |")
    row("Start to prompt, against the bare loop's start", "full prompt", "bare start", 0.2)
    row("`--help`, against the same", "full help", "bare start", 0.2)
    row("Enter to first request, against the same", "full enter", "bare start", 0.15)
    row("A step of `minimal-agent`, against the bare loop", "minimal step", "bare step", 1.25)
    for peer in ("pydantic-ai", "smolagents"):
        row(f"A step of `full-agent`, against {peer}", "full step", f"{peer} step", 0.5)
    for agent in ("minimal", "full"):
        what = f"Peak memory of `{agent}-agent`, against the bare loop"
        row(what, f"{agent} memory", "bare memory", 1.25, "MB")
    row("Input cost, cached against not (computed)", "cost cached", "cost uncached", 0.2, "units")
    row("Drawing 100 KB, against 10 KB", "draw 100", "draw 10", 12)
    for what in ("record", "resume", "replay", "export", "undo"):
        row(f"{what.title()} at 2,000 messages, against 200", f"1000 {what}", f"100 {what}", 12)
    row("`debug` on five bugs with `--cache`, against without", "cache with", "cache without", 0.5)
    inside, outside = m["sandbox inside"] * 1000, m["sandbox outside"] * 1000
    met = "met" if inside - outside <= 30 else "**missed**"
    figures = f"{inside:.1f} and {outside:.1f} ms | {inside - outside:.0f} ms more"
    print(f"| A run in bubblewrap, against outside | {figures} | 30 ms | {met} |")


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
