"""The command `full-agent web`. It is the lesson `fix`, with its events drawn in a browser."""

from argparse import Namespace
from pathlib import Path

lazy from streamlit.web import cli

from full_agent.lessons.fix.lesson import TIMEOUT
from full_agent.lessons.fix.web import job
from full_agent.lessons.lab.flags import add_number, add_sandbox, new_lab, new_parser
from full_agent.options.settings import has_key, load_settings

OPTIONS = [
    "--server.address=127.0.0.1",
    # Else any web site could reach the page, by giving its own name our address.
    "--server.allowedHosts=127.0.0.1",
    "--server.allowedHosts=localhost",
    "--server.headless=true",
    "--server.enableCORS=true",
    "--server.enableXsrfProtection=true",
    "--server.fileWatcherType=none",
    "--runner.postScriptGC=false",  # Else it searches all memory for garbage twice a second.
    "--browser.gatherUsageStats=false",
    "--client.toolbarMode=minimal",
    "--logger.hideWelcomeMessage=true",  # Its address would lack the secret.
]


def main(command: Namespace) -> bool:
    parser = new_parser("web", "--max-steps")
    add_number(parser, "--port", 8501, "on 127.0.0.1")
    add_sandbox(parser, TIMEOUT)
    flags = parser.parse_args(command.words)
    serve = cli.main  # If Streamlit is missing, we say so before we print an address.
    key_in_shell = has_key()
    lab = new_lab(flags, load_settings(flags.workspace, asks_for_key=True).root)
    job.state = job.State(lab, flags, key_in_shell)
    print(f"Open http://127.0.0.1:{flags.port}/?token={job.state.token}", flush=True)
    page = str(Path(__file__).with_name("page.py"))
    serve(["run", page, f"--server.port={flags.port}", *OPTIONS], standalone_mode=False)
    return True
