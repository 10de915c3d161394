"""Streamlit runs this file from the top at each click. Others' text goes only to text and code."""

import os
import secrets
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import streamlit as st

from full_agent.console.text import safe
from full_agent.events import AgentError
from full_agent.lessons import scenes
from full_agent.lessons.fix import fix
from full_agent.lessons.fix.preparation import importable
from full_agent.lessons.fix.web import key
from full_agent.lessons.fix.web.job import Form, Job, Upload, for_the_page, state
from full_agent.lessons.lab import Lab, Outcome
from full_agent.lessons.lab.editing import MAX_FILE
from full_agent.lessons.lab.flags import with_flags
from full_agent.lessons.lab.folders import start_run

ENDINGS = {  # A headline, what there is to download, and the start of that file's name.
    "passed": ("The tests pass.", "the fix", ""),
    "partly": ("Partly fixed.", "the partial fix", "partly_fixed_"),
    "untested": ("The edit is untested.", "the untested edit", "untested_"),
    "failed": ("Not fixed.", "the failed attempt", "not_fixed_"),
}
TO_THE_TOP = "<script>document.querySelector('h1').scrollIntoView()  // {}</script>"
tab = st.session_state  # What this tab shows. What another tab does must not change that.


def main() -> None:
    st.set_page_config("Glassloop: fix")
    # Hide the uploader's hint "200MB per file", since our own limit is lower.
    st.html("<style>[data-testid=stFileUploaderDropzoneInstructions] {display: none}</style>")
    st.title("Fix a bug")
    if not secrets.compare_digest(st.query_params.get("token", "").encode(), state.token.encode()):
        st.error("Open the whole address that `full-agent web` printed, with its token.")
    elif job := tab.setdefault("job", state.job):
        show_job(job)
    else:
        if st.button("Play the offline scene"):
            start(play_scene, Form())
        (ask_for_bug if key.is_known() else ask_for_key)()


def start(lesson: Callable[[Lab], object], form: Form) -> None:
    if state.job and state.job.running:
        st.error("Another tab has a run going. Wait for it, or stop it there.")
        return
    state.job = Job(state.lab, lesson, form)
    tab.job = state.job
    st.rerun()


def play_scene(lab: Lab) -> None:
    scenes.play("fix", replace(lab, workspace=start_run(lab, "scene").root), paced=True)


def ask_for_key() -> None:
    server = os.getenv("ANTHROPIC_BASE_URL") or "the Claude API"
    with st.form("key"):
        typed = st.text_input("API key", type="password").strip()
        st.text(f"One tiny request to {server} checks it. Then it is saved in .env, for you alone.")
        if st.form_submit_button("Check and save") and typed:
            try:
                key.save(typed, state.lab.model)
            except (AgentError, OSError, UnicodeError) as error:
                complain("The key was not saved.", for_the_page(error))
            else:
                st.rerun()


def ask_for_bug() -> None:
    st.button("Reset the key", on_click=key.reset, help="Removes it from .env, and asks again.")
    if state.key_in_shell and key.is_saved():
        st.warning("A key in your shell wins over the saved one at each start. Unset it there.")
    old = tab.setdefault("form", state.form)
    with st.form("bug"):
        code = upload("The Python file", old.code)
        pasted = st.text_area("Or paste it (your tests import it as program)", old.pasted)
        problem = st.text_area("What is wrong?", old.problem).strip()
        tests = upload("Its pytest tests, if you have any", old.tests)
        search = st.checkbox("Let Claude search the web")  # Never carried over from the last bug.
        if not st.form_submit_button("Fix it", type="primary"):
            return
    form = Form(pasted, problem, search, code, tests)
    if why := objection(form):
        complain("The run did not start.", why)
    else:
        start(lambda lab: run_fix(form, lab), form)


def objection(form: Form) -> str:
    """We check the uploads. The browser would only mark a bad one, and go on without it."""
    for name, data in filter(None, [form.code, form.tests]):
        if not name.lower().endswith(".py") or len(data) > MAX_FILE:
            return f"{safe(name)} is refused: we take .py files of up to {MAX_FILE:,} bytes."
    if bool(form.code) == bool(form.pasted.strip()) or not form.problem:
        return "Either upload or paste the file, and say what is wrong."
    if form.tests and importable(form.tests[0]) == importable(form.name):
        return f"{safe(form.tests[0])} has the same name as the code. Rename the tests."
    return ""


def upload(label: str, earlier: Upload | None) -> Upload | None:
    """A browser can't be handed a file, so we offer the last run's beside the empty field."""
    file = st.file_uploader(label)
    again = earlier and st.checkbox(f"Use `{earlier[0].replace('`', '')}` again", False, key=label)
    if file:
        return file.name, file.getvalue()
    return earlier if again else None


def run_fix(form: Form, lab: Lab) -> None:
    with tempfile.TemporaryDirectory() as folder:
        code = Path(folder, importable(form.name))
        tests = None
        code.write_bytes(form.code[1] if form.code else form.pasted.encode())
        if form.tests:
            tests = Path(folder, Path(form.tests[0]).name)
            tests.write_bytes(form.tests[1])
        bug = {"path": code, "problem": form.problem, "tests": tests, "search": form.search}
        with_flags(fix, state.flags, lab=lab, **bug)


def show_job(job: Job) -> None:
    if (form := job.form).problem:
        state.form = form
        tab.form = form
        tests = form.tests[0] if form.tests else "none"
        search = "on" if form.search else "off"
        st.text(safe(f"{form.name}: {form.problem}\nTests: {tests}. Web search: {search}."))
        if importable(form.name) != form.name:
            st.text(f"So that Python can import it, it runs as {importable(form.name)}.")
    is_running = job.running
    # A script runs whenever its text changes, so this scrolls up as a run starts and as it ends.
    st.html(TO_THE_TOP.format(is_running), unsafe_allow_javascript=True)
    if is_running:
        st.bottom.button("Stop", on_click=job.stop)  # The bottom bar never scrolls out of view.
    (running if is_running else finished)(job)


@st.fragment(run_every=0.5)
def running(job: Job) -> None:
    if not job.running:
        st.rerun()
    if job.stopped.is_set() and job.sandbox:
        st.info("Stopped. We are testing the files as they are.")
        st.button("Skip the tests", on_click=job.sandbox.cancelled.set)
    if question := job.question:  # Each has buttons of its own, so no click counts for the next.
        st.code(question.text, language=None, wrap_lines=True)
        st.button("Yes", f"yes {question.asked}", on_click=question.answer, args=(True,))
        st.button("No", f"no {question.asked}", on_click=question.answer, args=(False,))
    show_notes(job)
    show_log(job)
    st.caption("Working...")


def finished(job: Job) -> None:
    show_notes(job)
    if job.outcome:
        st.text(job.problem)
        show_outcome(job.outcome, job.form)
    else:
        complain("The run did not finish.", job.problem)
    if st.button("Start again"):
        tab.job = None
        state.job = None if state.job is job else state.job
        st.rerun()
    show_log(job)


def show_outcome(outcome: Outcome, form: Form) -> None:
    headline, label, prefix = ENDINGS[outcome.word]
    (st.success if outcome.ok else st.error)(headline)
    st.text(safe(outcome.summary))
    st.code(safe(outcome.diff) or "No change.", language="diff")
    name = form.name if form.problem else outcome.result.name
    try:
        if outcome.patch:
            st.download_button(f"Download {label}", outcome.result.read_bytes(), prefix + name)
            offer_patch("it", outcome.patch, name, prefix)
        if outcome.last_green:
            offer_patch("the earlier state", outcome.last_green, name)
    except OSError:
        st.warning("This run's files are gone from the workspace. Only the diff is left.")


def offer_patch(what: str, file: Path, name: str, prefix: str = "") -> None:
    """We may have renamed the user's file, so the patch gets the original name back."""
    ours, theirs = (f"--- a/{n}\t\n+++ b/{n}\t\n".encode() for n in (importable(name), name))
    data = file.read_bytes().replace(ours, theirs)
    st.download_button(f"Download {what} as a patch", data, prefix + file.name)


def show_notes(job: Job) -> None:
    if job.display.label:
        st.info("The replies are scripted. The code really runs.")
    if job.sandbox and job.sandbox.kind == "none":
        st.warning("There is no sandbox: code runs with all of your rights.")
    elif job.sandbox:
        st.text(f"Sandbox: {job.sandbox.kind}")
    for warning in job.display.warnings:
        st.code(warning, language=None, wrap_lines=True)
    if " --" in " ".join([job.problem, *job.display.warnings]):
        st.caption("To pass a flag, start `full-agent web` again with it.")


def show_log(job: Job) -> None:
    log = st.container(height=420, autoscroll=True)  # So that what is above it stays in view.
    for entry in job.log:
        with log.container(border=True):
            st.text(f"{entry.time}  {entry.who}")
            for text in filter(None, (entry.input, entry.output)):
                st.code(text, language=None, wrap_lines=True)


def complain(headline: str, detail: str) -> None:
    st.error(headline)
    st.text(detail)


main()
