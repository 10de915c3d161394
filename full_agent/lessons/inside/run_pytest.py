"""Runs pytest, and reports each test on a marked line. Arguments: the mark, then pytest's own."""

import importlib.util
import json
import os
import sys
from typing import Any

import pytest  # Before the workspace joins sys.path, where a pytest.py could take its place.

MARK = sys.argv.pop(1)
CHANNEL = os.fdopen(os.dup(1), "w")  # Our own copy of stdout, which pytest does not capture.


def tell(name: str, outcome: str | int) -> None:
    print(MARK + json.dumps([name, outcome]), file=CHANNEL, flush=True)


class Reporter:
    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            tell(report.nodeid, "skipped" if report.skipped else "uncollected")

    def pytest_collection_finish(self, session: Any) -> None:
        for item in session.items:
            tell(item.nodeid, "unfinished")

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "call" or not report.passed:
            tell(report.nodeid, report.outcome)


if __name__ == "__main__":
    options = ["-q", "--tb=short", "--color=no", "--rootdir=.", "--confcutdir=."]
    options += ["-n0"] if importlib.util.find_spec("xdist") else []
    sys.path[:0] = [os.path.abspath("."), os.path.abspath("src")]
    status = pytest.main([*options, *sys.argv[1:]], plugins=[Reporter()])
    tell("", int(status))
