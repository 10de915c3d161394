"""The words that go before a command, to run it in bubblewrap or in a container."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path, PurePosixPath
from typing import NamedTuple
lazy import resource

MEMORY = 4 * 2**30
FILE_SIZE = 2**30
PROCESSES = 1024


class Mount(NamedTuple):
    outside: Path
    inside: PurePosixPath
    writable: bool


def limits() -> list[str]:
    """We limit memory as data, since a limit on address space would break threads and numpy."""
    data = at_most("data", MEMORY)
    return ["prlimit", f"--data={data}", f"--fsize={at_most('fsize', FILE_SIZE)}"]


def at_most(limit: str, ours: int) -> int:
    """If this account has a lower limit than ours, we may not raise it."""
    if sys.platform == "win32":
        return ours
    _, hard = resource.getrlimit(getattr(resource, f"RLIMIT_{limit.upper()}"))
    return ours if hard == resource.RLIM_INFINITY else min(ours, hard)


@functools.cache
def made_up_etc() -> tempfile.TemporaryDirectory[str]:
    """Code expects "localhost" and its own user to exist. The real files would tell too much."""
    folder = tempfile.TemporaryDirectory()
    Path(folder.name, "hosts").write_text("127.0.0.1 localhost sandbox\n::1 localhost\n")
    Path(folder.name, "passwd").write_text(f"user:x:{os.getuid()}:{os.getgid()}::/tmp:/bin/sh\n")
    return folder


def bubblewrap(python: str, prefixes: list[str], mounts: list[Mount]) -> list[str]:
    """The first mount is the working folder."""
    program = shutil.which("bwrap") or "bwrap"
    command = [program, "--unshare-all", "--cap-drop", "ALL", "--hostname", "sandbox"]
    command += ["--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"]
    for name in ("hosts", "passwd"):
        command += ["--ro-bind", f"{made_up_etc().name}/{name}", f"/etc/{name}"]
    for scratch in ("/tmp", "/dev/shm"):
        command += [*size_limit(program), "--tmpfs", scratch]
    command += system_and_python(python, prefixes)
    for outside, inside, writable in mounts:
        command += ["--bind" if writable else "--ro-bind", str(outside), str(inside)]
    command += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(mounts[0].inside)]
    return [*command, *limits(), f"--nproc={at_most('nproc', PROCESSES)}"]


@functools.cache
def size_limit(program: str) -> list[str]:
    """Bubblewrap before 0.7, as in Ubuntu 22.04, lacks this. The kernel's own limit then holds."""
    flags = subprocess.run([program, "--help"], capture_output=True).stdout
    return ["--size", str(FILE_SIZE)] if b"--size" in flags else []


def system_and_python(python: str, prefixes: list[str]) -> list[str]:
    flags = []
    # An environment's python is a chain of links, which may pass through the home folder.
    link = python
    while os.path.islink(link):
        link = os.path.abspath(os.path.join(os.path.dirname(link), os.readlink(link)))
        if link != os.path.realpath(python):
            flags += ["--symlink", os.path.realpath(python), link]
    system = ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"]
    # Only these parts: an environment's folder may also be a project's, with a .env in it.
    parts = [f"{p}/{part}" for p in prefixes for part in ("bin", "lib", "lib64", "pyvenv.cfg")]
    for path in system + parts:
        flags += ["--ro-bind-try", path, path]
    return flags


def container(engine: str, name: str, mounts: list[Mount]) -> list[str]:
    """The first mount is the working folder."""
    command = [engine, "run", "--rm", "-i", "--init", "--name", name, "--network", "none"]
    command += ["--read-only", "--cap-drop", "ALL", "--security-opt", "no-new-privileges"]
    command += ["--tmpfs", f"/tmp:size={FILE_SIZE}", "--workdir", str(mounts[0].inside)]
    wanted = {"data": MEMORY, "fsize": FILE_SIZE, "nofile": 1024}
    if engine == "podman":
        command += ["--http-proxy=false"]  # A proxy's URL may hold a password.
        wanted["nproc"] = PROCESSES
    else:  # In Docker, nproc would count the threads of the user's whole desktop.
        command += ["--pids-limit", str(PROCESSES)]
        # Docker would copy the proxy settings from the user's config.json into the container.
        proxies = [f"{kind}_proxy" for kind in ("http", "https", "ftp", "no", "all")]
        command += [f"--env={name}=" for name in [*proxies, *map(str.upper, proxies)]]
    if engine == "docker" and os.name == "posix":
        command += ["--user", f"{os.getuid()}:{os.getgid()}"]  # Or its files would belong to root.
    for limit, value in wanted.items():
        command += ["--ulimit", f"{limit}={at_most(limit, value)}:{at_most(limit, value)}"]
    for outside, inside, writable in mounts:  # With z, SELinux lets it read these copies of ours.
        command += ["--volume", f"{outside}:{inside}:{'rw' if writable else 'ro'},z"]
    return command
