"""Streamlit runs this file from the top at each click. Others' text goes only to text and code."""

import json
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import streamlit as st

from full_agent.claude import connect
from full_agent.console.text import safe
from full_agent.events import AgentError
from full_agent.lessons import scenes
from full_agent.lessons.fix import fix
from full_agent.lessons.lab import Lab
from full_agent.lessons.web import key
from full_agent.lessons.web.job import Job


def page_lab() -> Lab:
    """`full-agent web` hands its flags over as JSON."""
    return Lab(**json.loads(sys.argv[1]))


def main() -> None:
    st.set_page_config("Glassloop: fix")
    st.title("Fix a bug")
    if job := st.session_state.get("job"):
        view = running if job.thread.is_alive() else finished
        view(job)
        return
    if st.button("Play the offline scene"):
        lab = Lab(page_lab().new_folder("scene"))
        start(lab, lambda lab: scenes.play("fix", lab, paced=True))
    try:
        connect()
    except AgentError:
        ask_for_key()
    else:
        ask_for_bug()


def start(lab: Lab, lesson: Callable[[Lab], object]) -> None:
    st.session_state.job = Job(lab, lesson)
    st.rerun()


def ask_for_key() -> None:
    server = os.getenv("ANTHROPIC_BASE_URL") or "the Claude API"
    with st.form("key"):
        typed = st.text_input("API key", type="password").strip()
        st.text(f"One tiny request to {server} checks it. Then it is saved in .env, for you alone.")
        if st.form_submit_button("Check and save") and typed:
            try:
                key.save(typed, page_lab().model)
            except (AgentError, OSError, UnicodeError) as error:
                complain("The key was not saved.", str(error))
            else:
                st.rerun()


def ask_for_bug() -> None:
    st.button("Reset the key", on_click=key.reset, help="Removes it from .env, and asks again.")
    with st.form("bug"):
        upload = st.file_uploader("The Python file", type="py")
        pasted = st.text_area("Or paste it (your tests import it as program)")
        problem = st.text_area("What is wrong?").strip()
        tests = st.file_uploader("Its pytest tests, if you have any", type="py")
        search = st.checkbox("Let Claude search the web", value=True)
        if not st.form_submit_button("Fix it", type="primary"):
            return
    if bool(upload) == bool(pasted.strip()) or not problem:
        st.error("Either upload or paste the file, and say what is wrong.")
        return

    def lesson(lab: Lab) -> None:
        with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
            name, data = (
                (upload.name, upload.getvalue()) if upload else ("program.py", pasted.encode())
            )
            attached = put(other, tests.name, tests.getvalue()) if tests else None
            fix(put(one, name, data), problem, tests=attached, search=search, lab=lab)

    start(page_lab(), lesson)


def put(folder: str, name: str, data: bytes) -> Path:
    file = Path(folder, Path(name).name)
    file.write_bytes(data)
    return file


@st.fragment(run_every=0.5)
def running(job: Job) -> None:
    if not job.thread.is_alive():
        st.rerun()
    st.button("Stopping..." if job.stopping else "Stop", on_click=job.stop)
    if job.question:
        st.code(job.question, language=None, wrap_lines=True)
        st.button("Yes", on_click=job.answer, args=(True,))
        st.button("No", on_click=job.answer, args=(False,))
    show_log(job)
    st.caption("Working...")


def finished(job: Job) -> None:
    st.button("Start again", on_click=st.session_state.clear)
    if job.problem:
        complain("The run did not finish.", job.problem)
    if outcome := job.lab.outcome:
        (st.success if outcome.ok else st.error)("The tests pass." if outcome.ok else "Not fixed.")
        st.text(safe(outcome.summary))
        st.code(safe(outcome.diff) or "No change.", language="diff")
        st.download_button("Download the file", outcome.result.read_bytes(), outcome.result.name)
    show_log(job)


def show_log(job: Job) -> None:
    if job.lab.display.label:
        st.info("The replies are scripted. The code really runs.")
    if job.lab.sandbox_in_use:
        st.text(f"Sandbox: {job.lab.sandbox_in_use}")
    for entry in job.log:
        with st.container(border=True):
            st.text(f"{entry.time}  {entry.who}")
            for text in filter(None, (entry.input, entry.output)):
                st.code(text, language=None, wrap_lines=True)


def complain(headline: str, detail: str) -> None:
    st.error(headline)
    st.text(safe(detail))


main()
