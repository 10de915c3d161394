"""The MCP servers that tests use: mcp-server-git, and an awkward one of our own."""

import shlex
import shutil
import socket
import subprocess
import sys

import pytest
from desk import ROOT, need

ODD = [sys.executable, str(ROOT / "tests/odd_server.py")]
GIT = ["--mcp-command", shlex.join([sys.executable, "-m", "mcp_server_git"])]


@pytest.fixture(params=["stdio", "http"])
def odd(request):
    if request.param == "stdio":
        yield ["--mcp-command", shlex.join(ODD)]
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([*ODD, str(port)], stderr=subprocess.PIPE, text=True) as server:
        next(line for line in server.stderr if "running on" in line)
        yield ["--mcp-url", f"http://127.0.0.1:{port}/mcp"]
        server.kill()


@pytest.fixture
def repo(desk):
    need(shutil.which("git"), "git")
    folder = desk.folder / "repo"
    folder.mkdir()
    (folder / "a.txt").write_text("old\n")
    for command in ("init", "add .", "-c user.name=A -c user.email=a@b.example commit -m First"):
        subprocess.run(["git", *command.split()], cwd=folder, check=True, capture_output=True)
    return folder
