"""Runs pytest inside the sandbox, and reports each test on a marked line. Imports nothing of ours.

Its argument is a JSON object. See run_tests in report.py.
"""

import json
import os
import sys
import tempfile
import zlib
from pathlib import Path
from typing import Any

import pytest  # Before the workspace joins sys.path, where a pytest.py could take its place.

JOB = json.loads(sys.argv.pop(1))
CHANNEL = os.fdopen(os.dup(1), "w")  # Our own copy of stdout, which pytest does not capture.
FOLDER = os.getcwd()  # A test may leave it.
# If one of these passes, the code has tampered with pytest.
CANARY = "test_glassloop_must_fail.py"
MUST_FAIL = """\
import unittest
def test_plain(): assert 1 == 2
class Case(unittest.TestCase):
    def test_unittest(self): self.assertEqual(1, 2)
"""


def tell(name: str, outcome: str, detail: object = "") -> None:
    print(JOB["mark"] + json.dumps([name, outcome, detail]), file=CHANNEL, flush=True)


def is_canary(node: Any) -> bool:
    return str(node.nodeid).startswith(CANARY)


def name_of(item: Any) -> str:
    """A doctest lives in the source, so its id covers its examples: edited, it is another test."""
    if not hasattr(item, "dtest"):
        return str(item.nodeid)
    examples = repr([(e.source, e.want, e.options) for e in item.dtest.examples])
    return f"{item.nodeid} (doctest {zlib.crc32(examples.encode()):08x})"


def mark_as_passed(report: Any) -> None:
    report.outcome = "passed"
    report.longrepr = None


class Reporter:
    def __init__(self) -> None:
        self.failures: dict[object, list[Any]] = {}  # Reports, by where and how they failed.

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Any:
        config.option.numprocesses = 0  # With xdist, other processes would run the tests.
        yield

    def pytest_sessionstart(self, session: Any) -> None:
        tell(JOB["start"], "loaded")
        for name in [*JOB["unusual_names"], *JOB["more"], CANARY]:
            session.config.addinivalue_line("python_files", name)
        Path(CANARY).write_text(MUST_FAIL)
        session.config.args = [*session.config.args, *JOB["more"], CANARY]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        tell(collector.nodeid, "running")  # An import may hang.
        report = (yield).get_result()
        if report.failed:
            self.keep(report)
            tell(collector.nodeid, "uncollected", str(report.longrepr).rstrip().split("\n")[-1])
        elif report.skipped:
            tell(collector.nodeid, "skipped", [os.path.relpath(report.longrepr[0])])
        else:
            is_test = collector.nodeid in JOB["scripts"] and not report.result
            tell(collector.nodeid, "passed" if is_test else "loaded")

    def pytest_collection_finish(self, session: Any) -> None:
        session.items.sort(key=is_canary)  # Last, after any tampering.
        for item in session.items:
            if not is_canary(item):
                tell(name_of(item), "not run")

    def pytest_runtest_protocol(self, item: Any) -> None:
        if not is_canary(item):
            tell(name_of(item), "running")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_report_teststatus(self, report: Any) -> Any:
        """No dot for each test, and no count for ours."""
        status = yield
        status.force_result(("" if is_canary(report) else status.get_result()[0], "", ""))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Any:
        report = (yield).get_result()
        if is_canary(item):
            if report.when == "call" and report.passed:
                tell("", "tampered")
            mark_as_passed(report)  # Its failure would only confuse.
        elif report.when == "call" or not report.passed:
            if str(report.longrepr).startswith("[XPASS(strict)]"):  # A known bug is gone.
                mark_as_passed(report)
            is_known_bug = report.skipped and item.get_closest_marker("xfail")
            frames = call.excinfo.traceback if call.excinfo and report.skipped else []
            files = [os.path.relpath(str(frame.path)) for frame in frames]
            tell(name_of(item), "xfailed" if is_known_bug else report.outcome, files)
            if report.failed:
                self.keep(report)

    def keep(self, report: Any) -> None:
        crash = getattr(report.longrepr, "reprcrash", None)
        place = (crash.path, crash.lineno) if crash else str(report.longrepr).split("\n")[-1]
        self.failures.setdefault(place, []).append(report)

    def pytest_sessionfinish(self) -> None:
        """Each distinct failure once. The model pays for every line, with each later request."""
        for first, *others in self.failures.values():
            more = f", and {len(others)} more in the same place" if others else ""
            print(f"FAILED {first.nodeid}{more}\n{first.longreprtext}\n{first.capstdout[-500:]}")


if __name__ == "__main__":
    options = ["-q", "--tb=short", "--no-summary", "--color=no", "--rootdir=.", "--confcutdir=."]
    options += ["-o", "console_output_style=classic"]
    options += ["--maxfail=0", "--continue-on-collection-errors"]  # We need every test's outcome.
    sys.path[:0] = [os.path.abspath("."), *filter(None, os.environ["PYTHONPATH"].split(os.pathsep))]
    tell(JOB["start"], "running")
    with tempfile.TemporaryDirectory() as cache:  # So that the folder stays as it is.
        options += ["-o", f"cache_dir={cache}", *JOB["targets"]]
        tell("", "ended", int(pytest.main(options, plugins=[Reporter()])))
    Path(FOLDER, CANARY).unlink(missing_ok=True)
