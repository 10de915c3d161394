"""Finding the sandbox that this machine has."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from full_agent.events import AgentError
from full_agent.lessons.lab.sandbox import Sandbox
from full_agent.safety.text_files import contents

HOW = {
    "linux": "To get a sandbox, install bubblewrap (on Debian or Ubuntu: sudo apt install "
    "bubblewrap), or Podman or Docker.",
    "darwin": "To get a sandbox, install and start Docker Desktop, Colima or Podman.",
    "win32": "To get a sandbox, install and start Docker Desktop, or use WSL with bubblewrap.",
}
APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
PROFILE = """AppArmor forbids it, as in Ubuntu 24.04. To allow it, run:
  sudo apt install apparmor-profiles
  sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"""
IMAGE = "localhost/glassloop:2"
RECIPE = "FROM docker.io/library/python:3.15-slim\nRUN pip install --no-cache-dir 'pytest~=9.2'\n"
WHERE = """
import json, os, sys
home = os.path.dirname(os.path.dirname(os.path.realpath(sys.executable)))
print(json.dumps([sys.executable, sys.prefix, sys.base_prefix, home]))
"""


class NoSandbox(AgentError):
    """None was asked for by name, and none works."""


def find(kind: str, python: str | None, image: str | None) -> Sandbox:
    """The sandbox asked for, or for "auto" the first that works."""
    if python and (image or kind in ("podman", "docker")):
        raise AgentError("--python is for bubblewrap, and --image for a container. Use one.")
    if kind == "none":
        return on_this_machine("none", python)
    advice = HOW.get(sys.platform, HOW["linux"])
    if kind in ("auto", "bubblewrap") and not image and shutil.which("bwrap"):
        sandbox = on_this_machine("bubblewrap", python)
        if not (ran := sandbox.probe("pass")).status:  # Some systems forbid what it does.
            return sandbox
        mending = PROFILE if contents(APPARMOR) == b"1\n" else "Mend that, or use Docker or Podman."
        advice = f"Bubblewrap is installed, but says: {ran}\n{mending}"
    for engine in ("podman", "docker"):
        if kind in ("auto", engine) and not python and works(engine, "info"):
            return Sandbox(engine, image=ready_image(engine, image))
    if kind != "auto" or image:
        raise AgentError(f"The sandbox that you asked for does not work here. {advice}")
    raise NoSandbox(f"This machine has no sandbox that works. {advice}")


def working_bubblewrap(python: str | None) -> Sandbox | None:
    try:
        return find("bubblewrap", python, None)
    except AgentError:
        return None


def on_this_machine(kind: str, python: str | None) -> Sandbox:
    name = os.path.expanduser(python or sys.executable)
    program = os.path.abspath(shutil.which(name) or name)  # resolve() would leave the venv.
    try:
        found = subprocess.check_output([program, "-I", "-c", WHERE], timeout=30)
        executable, *prefixes = json.loads(found)
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        problem = f"{name} is not a Python that runs."
        raise AgentError(f"{problem} Give --python a path such as .venv/bin/python.") from error
    return Sandbox(kind, executable, sorted(set(prefixes) - {"/"}))


def works(*command: str) -> bool:
    try:
        return subprocess.run(command, capture_output=True, timeout=20).returncode == 0
    except OSError, subprocess.TimeoutExpired:
        return False


def ready_image(engine: str, image: str | None) -> str:
    if works(engine, "image", "inspect", "--", image or IMAGE):
        return image or IMAGE
    if image:
        raise AgentError(f"There is no image {image} here. Get it with: {engine} pull {image}")
    print(f"Building the image {IMAGE}, once. This needs the network.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Dockerfile").write_text(RECIPE)
        if subprocess.run([engine, "build", "-t", IMAGE, folder]).returncode:
            raise AgentError("The build failed. Check the network, or name an image with --image.")
    return IMAGE
