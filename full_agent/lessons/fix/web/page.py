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
from full_agent.lessons.fix.web.job import Job, for_the_page
from full_agent.lessons.fix.web.state import Form, Upload
from full_agent.lessons.fix.web.state import current as state
from full_agent.lessons.lab import Lab, Outcome
from full_agent.lessons.lab.folders import start_run

ENDINGS = {  # A headline, what there is to download, and the start of that file's name.
    "passed": ("The tests pass.", "the fix", ""),
    "partly": ("Partly fixed.", "the partial fix", "partly_fixed_"),
    "untested": ("The edit is untested.", "the untested edit", "untested_"),
    "failed": ("Not fixed.", "the failed attempt", "not_fixed_"),
}


def main() -> None:
    st.set_page_config("Glassloop: fix")
    st.title("Fix a bug")
    if not secrets.compare_digest(st.query_params.get("token", "").encode(), state.token.encode()):
        st.error("Open the whole address that `full-agent web` printed, with its token.")
    elif state.job:
        (running if state.job.running else finished)(state.job)
    else:
        if st.button("Play the offline scene"):
            start(play_scene)
        (ask_for_bug if key.is_known() else ask_for_key)()


def start(lesson: Callable[[Lab], object]) -> None:
    state.job = state.job or Job(state.lab, lesson)  # Another tab may have been quicker.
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
    old = state.form
    with st.form("bug"):
        code = upload("The Python file", old.code)
        pasted = st.text_area("Or paste it (your tests import it as program)", old.pasted)
        problem = st.text_area("What is wrong?", old.problem).strip()
        tests = upload("Its pytest tests, if you have any", old.tests)
        search = st.checkbox("Let Claude search the web", old.search)
        if not st.form_submit_button("Fix it", type="primary"):
            return
    if bool(code) == bool(pasted.strip()) or not problem:
        st.error("Either upload or paste the file, and say what is wrong.")
        return
    state.form = form = Form(pasted, problem, search, code, tests)
    start(lambda lab: run_fix(form, lab))


def upload(label: str, earlier: Upload | None) -> Upload | None:
    """A browser can't be handed a file, so we offer the last run's beside the empty field."""
    file = st.file_uploader(label, type="py")
    again = earlier and st.checkbox(f"Use `{earlier[0].replace('`', '')}` again", False, key=label)
    if file:
        return file.name, file.getvalue()
    return earlier if again else None


def run_fix(form: Form, lab: Lab) -> None:
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        fix(
            put(one, form.code or ("program.py", form.pasted.encode())),
            form.problem,
            tests=put(other, form.tests) if form.tests else None,
            search=form.search,
            max_steps=state.max_steps,
            timeout=state.timeout,
            lab=lab,
        )


def put(folder: str, upload: Upload) -> Path:
    name, data = upload
    file = Path(folder, importable(name))
    file.write_bytes(data)
    return file


@st.fragment(run_every=0.5)
def running(job: Job) -> None:
    if not job.running:
        st.rerun()
    st.button("Stop", on_click=job.stop)
    if question := job.question:  # Each has buttons of its own, so no click counts for the next.
        st.code(question.text, language=None, wrap_lines=True)
        st.button("Yes", f"yes {question.asked}", on_click=question.answer, args=(True,))
        st.button("No", f"no {question.asked}", on_click=question.answer, args=(False,))
    show_log(job)
    st.caption("Working...")


def finished(job: Job) -> None:
    if job.problem and not (job.outcome and job.outcome.ok):
        complain("The run did not finish.", job.problem)
    if job.outcome:
        show_outcome(job.outcome)
    if st.button("Start again"):  # Never first, where Stop was a moment ago.
        state.job = None
        st.rerun()
    show_log(job)


def show_outcome(outcome: Outcome) -> None:
    headline, label, prefix = ENDINGS[outcome.word]
    (st.success if outcome.ok else st.error)(headline)
    st.text(safe(outcome.summary))
    st.code(safe(outcome.diff) or "No change.", language="diff")
    if outcome.patch:
        try:
            for file, what in ((outcome.result, label), (outcome.patch, "it as a patch")):
                st.download_button(f"Download {what}", file.read_bytes(), prefix + file.name)
        except OSError:
            st.warning("This run's files are gone from the workspace. Only the diff is left.")


def show_log(job: Job) -> None:
    if job.display.label:
        st.info("The replies are scripted. The code really runs.")
    if job.sandbox and job.sandbox.kind == "none":
        st.warning("There is no sandbox: code runs with all of your rights.")
    elif job.sandbox:
        st.text(f"Sandbox: {job.sandbox.kind}")
    for warning in job.display.warnings:
        st.code(warning, language=None, wrap_lines=True)
    if job.problem or job.display.warnings:
        st.caption("To pass a flag, start `full-agent web` again with it.")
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
