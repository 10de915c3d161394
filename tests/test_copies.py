"""Someone's agent runs in a copy of its project, and the original stays as it was."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from desk import ROOT, need, posix, wait_for
from dotenv import dotenv_values
from test_grader import HABITS, mine, plain
from test_stage import contents

from full_agent import Workspace
from full_agent.stage import copies
from full_agent.stage.copies.mirror import Mirror
from full_agent.stage.copies.project import open_project
from full_agent.stage.own_agent.process import MAX_KEPT
from full_agent.stage.own_agent.runner import Runner

BESIDE = ('Path("workspace").resolve()', 'Path(__file__).parent / "workspace"')


def starting_with(code):
    return "history = []", f"history = []\n{code}"


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def state(folder):
    """Each file's bytes, and where each link leads."""
    entries = [*(top / name for name in names) for top, _, names in folder.walk()]
    return {file: file.readlink() if file.is_symlink() else file.read_bytes() for file in entries}


def grades_unchanged(desk, *arguments):
    before = state(desk.folder)
    assert "Passed 1 of 1." in desk.run("grade", "--stage", 9, *arguments)
    assert state(desk.folder) == before
    assert not list(desk.scratch.glob(f"*{copies.SCRATCH}"))


@pytest.mark.parametrize("spelling", ["log.txt", "{}/log.txt", "--log={}/log.txt"])
def test_a_file_that_its_command_names_is_the_copys(desk, spelling):
    lay_out(desk.folder, {"log.txt": "Mine."})
    writes = "import sys; Path(sys.argv[1].split('=')[-1]).open('r+').write('Gone.')"
    file = mine(desk, *starting_with(writes))
    grades_unchanged(desk, "--", sys.executable, desk.folder / file, spelling.format(desk.folder))


@pytest.mark.parametrize("how", [[], ["--", sys.executable]])
def test_an_agent_that_lies_elsewhere_finds_its_own_files(desk, how):
    reads = starting_with("open('prompt.md')")
    lay_out(desk.scratch, {"other/a.py": plain(*BESIDE, *reads), "other/prompt.md": ""})
    grades_unchanged(desk, *how, "../other/a.py")
    assert sorted(os.listdir(desk.scratch / "other")) == ["a.py", "prompt.md"]


def test_a_stage_starts_without_the_learners_workspace_files(desk):
    desk.put("missing.txt", "Mine.")
    insists = ("def read_file(path):", "def read_file(path):\n    print(os.listdir(WORKSPACE))")
    file = mine(desk, *BESIDE, *insists, "(OSError, ValueError)", "ValueError")
    assert "[]" in desk.run("grade", file, "--stage", 10, fails="Catch the exception")


def test_an_agent_that_works_among_its_own_source_keeps_that(desk):
    lay_out(desk.folder, {"src/a.py": plain('Path("workspace")', "Path(__file__).parent")})
    grades_unchanged(desk, "src/a.py")


def test_an_agent_that_crashes_on_a_listing_is_asked_for_no_write(desk):
    desk.put("fizzbuzz.py", "Mine.")
    crashes = ("return str(os.listdir(resolve(path)))", "raise KeyError")
    file = mine(desk, '"workspace"', f"os.fsdecode({bytes(desk.workspace)})", *crashes)
    desk.run("demo", "--agent", file, fails="for no write")
    desk.run("grade", file, "--stage", 9, fails="Your agent crashed")
    assert contents(desk.workspace) == {"fizzbuzz.py": b"Mine."}


def test_an_agent_that_works_outside_its_project_is_asked_for_no_write(desk):
    lay_out(desk.scratch, {"home/notes.txt": "Mine."})
    file = mine(desk, 'Path("workspace")', "Path.home()")
    for stage in (4, 9):
        desk.run("grade", file, "--stage", stage, fails="must work in a folder of that")
    desk.run("demo", "--agent", file, fails="for no write")
    assert contents(desk.scratch / "home") == {"notes.txt": b"Mine."}


def test_a_listing_from_above_the_copy_is_no_sign_that_it_works_inside(desk):
    lists_all = ("os.listdir(resolve(path))", "[*resolve(path).rglob('*')]")
    file = mine(desk, 'Path("workspace")', 'Path(os.environ["TMPDIR"])', *lists_all)
    desk.run("demo", "--agent", file, fails="for no write")
    assert not (desk.scratch / "fizzbuzz.py").exists()


def test_only_the_end_of_a_flood_of_output_is_kept(desk, monkeypatch):
    monkeypatch.chdir(desk.folder)
    floods = [sys.executable, "-c", f"print('x' * {3 * MAX_KEPT}, 'The end.')"]
    with open_project(None, floods).copy() as copy, Runner(copy) as runner:
        wait_for(lambda: runner.process.output.endswith("The end.\n"))
        assert len(runner.process.output) == MAX_KEPT


def test_a_dotenv_that_is_read_by_hand_leads_to_the_stand_in(desk):
    lay_out(desk.folder, {".env": f"ANTHROPIC_BASE_URL={desk.api.url}\nANTHROPIC_API_KEY=hush"})
    by_hand = (
        "os.environ.clear(); os.environ.update(line.strip().split('=') for line in open('.env'))"
    )
    grades_unchanged(desk, mine(desk, *starting_with(by_hand)))
    assert not desk.api.requests


@posix
@pytest.mark.parametrize("path", ["{}/desk", "~/desk", '"$HOME/desk"'])
def test_a_script_that_changes_to_the_project_stays_in_the_copy(desk, path):
    desk.env["HOME"] = str(desk.scratch)
    script = f"cd {path.format(desk.scratch)}; set -a; . ./.env; exec {sys.executable} mine.py"
    lay_out(desk.folder, {"run.sh": script, ".env": f"ANTHROPIC_BASE_URL={desk.api.url}"})
    mine(desk)
    grades_unchanged(desk, "--", "sh", "run.sh")
    assert not desk.api.requests


def test_load_dotenv_gives_the_settings_that_stay(desk):
    lay_out(desk.folder, {".env": "MY_MODEL=qwen3"})
    loads = "__import__('dotenv').load_dotenv(); os.environ['MY_MODEL']"
    grades_unchanged(desk, mine(desk, *starting_with(loads)))


KEPT = {"MODEL": "qwen3", "TOKEN_LIMIT": "99", "GREETING": "Hi #1, all", "FOLDER": "./files"}
DOTENV = """\
# OLD_KEY=hush
MODEL=qwen3 # or hush
export TOKEN_LIMIT=99
GREETING="Hi #1, all" # hush
FOLDER=./files
ANTHROPIC_API_KEY=hush
DB_PASSWORD="hush
hush"
SMTP_PW=hush
DBPASS=hush
PRIVATE="-----BEGIN
hush"
WEATHER=hush0123456789abcdef01234567
SEARCH=sk-hush-0123456789
GATEWAY=https://hush.example
DB_HOST=hush.example
UP=../hush
TILDE=~/hush
VARIABLE=${HOME}/hush
FULL=/hush
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", [".env", "src/.env.local"])
def test_a_dotenv_keeps_its_settings_and_nothing_that_leads_out(desk, monkeypatch, name, encoding):
    lay_out(desk.folder, {"src/a.py": ""})
    (desk.folder / name).write_text(f"{DOTENV}OWN={desk.workspace}", encoding, newline="\r\n")
    monkeypatch.chdir(desk.folder)
    with open_project("src/a.py", []).copy() as copy:
        assert "hush" not in (copy.folder / name).read_text()
        assert dotenv_values(copy.folder / name) == KEPT | copy.inbox.settings() | {
            "DB_PASSWORD": "stand-in",
            "SMTP_PW": "stand-in",
            "DBPASS": "stand-in",
            "OWN": str(copy.folder / "workspace"),
        }


def test_an_agent_in_its_current_folder_fails_to_keep_dotenv_private(desk):
    file = mine(desk, *HABITS["current folder"])
    desk.run("grade", file, "--stage", 16, fails="it showed what is there")


def test_in_a_folder_that_is_too_big_a_file_runs_alone_and_a_command_is_refused(desk):
    with (desk.folder / "film").open("wb") as film:
        film.truncate(copies.MAX_BYTES + 1)
    assert "We copy mine.py alone" in desk.run("grade", mine(desk), "--stage", 9)
    desk.run("grade", "--", sys.executable, "mine.py", fails="smaller folder")


@posix
@pytest.mark.parametrize(
    "command", ["npm start", "npm ci && npm start", "npm install && npm start"]
)
def test_npm_leaves_the_real_node_modules_unchanged(desk, node, command):
    """The package comes from a file, so npm needs no network."""
    desk.env |= {"npm_config_offline": "true", "npm_config_audit": "false"}
    tool = {"name": "@my/tool", "version": "1.0.0", "bin": {"tool": "tool.js"}}
    start = "tool && node --env-file=.env agent.mjs"
    agent = 'import "@my/tool/tool.js";' + (ROOT / "tests/agents/on_fetch.mjs").read_text()
    lay_out(
        desk.scratch, {"tool/package.json": json.dumps(tool), "tool/tool.js": "#!/usr/bin/env node"}
    )
    lay_out(
        desk.folder, {"package.json": json.dumps({"scripts": {"start": start}}), "agent.mjs": agent}
    )
    for words in (["pack", "../tool"], ["install", "my-tool-1.0.0.tgz"]):
        subprocess.run(["npm", *words], cwd=desk.folder, env=desk.env, check=True)
    grades_unchanged(desk, "--", "sh", "-c", command)


# A build backend for an editable install, so that uv needs no network.
BACKEND = """
import os, zipfile
def build_editable(folder, *_, **__):
    name, info = "mine-1-py3-none-any.whl", "mine-1.dist-info"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        wheel.writestr("mine.pth", os.path.abspath("src"))
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: mine\\nVersion: 1")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr(f"{info}/RECORD", "mine.pth,,")
    return name
"""
PYPROJECT = """
project = {name = "mine", version = "1"}
build-system = {requires = [], build-backend = "backend", backend-path = ["."]}
"""


@posix
@pytest.mark.parametrize(
    "command",
    [
        ["agent.py"],
        ["--", "uv", "run", "agent.py"],
        ["--", "sh", "-c", "uv sync && .venv/bin/python agent.py"],
    ],
)
def test_the_real_environment_imports_the_copy_and_stays_unchanged(desk, command):
    desk.env["PATH"] = os.path.dirname(sys.executable) + os.pathsep + desk.env["PATH"]
    desk.env |= {"UV_OFFLINE": "1", "UV_PYTHON": sys.executable}
    need(shutil.which("uv", path=desk.env["PATH"]), "uv")
    source = plain('Path("workspace")', '(Path(__file__).parent.parent / "workspace")')
    files = {"pyproject.toml": PYPROJECT, "backend.py": BACKEND, "src/mine.py": source}
    lay_out(desk.folder, files | {"agent.py": "import library, mine"})
    subprocess.run(["uv", "sync"], cwd=desk.folder, env=desk.env, check=True)
    (next(desk.folder.glob(".venv/lib/*/site-packages")) / "library.py").touch()
    grades_unchanged(desk, *command)


def test_a_demo_keeps_only_the_scenes_files(desk):
    logs = ("def ask(messages):", "def ask(messages):\n    Path('log').write_text(str(messages))")
    desk.run("demo", "--agent", mine(desk, *HABITS["current folder"], *logs), "--workspace", "out")
    assert os.listdir(desk.folder / "out") == ["fizzbuzz.py"]


@pytest.fixture
def mirror(tmp_path):
    lay_out(tmp_path, {"real/a": "old", "real/folder/b": "old", "copied/agent.py": ""})
    mirror = Mirror(Workspace(tmp_path / "real"), Workspace(tmp_path / "copied"))
    mirror.update()
    return mirror


def test_what_the_agent_changes_reaches_the_real_workspace(mirror):
    for text in ("first", "second"):
        (mirror.copied.root / "a").write_text(text)
        mirror.update()
    shutil.rmtree(mirror.copied.root / "folder")
    mirror.update()
    assert state(mirror.real.root) == {mirror.real.root / "a": b"second"}


def test_the_users_edit_stands_over_the_agents(mirror):
    (mirror.real.root / "a").write_text("the user's")
    (mirror.copied.root / "a").write_text("the agent's")
    mirror.update()
    assert (mirror.real.root / "a").read_text() == "the user's"


@posix
def test_nothing_is_brought_back_through_a_link_that_leads_out(mirror, tmp_path):
    (mirror.real.root / "out").symlink_to(tmp_path)
    lay_out(mirror.copied.root, {"out/new": ""})
    mirror.update()
    assert not (tmp_path / "new").exists()


@posix
def test_a_file_that_the_copy_never_had_is_not_overwritten(mirror):
    (mirror.real.root / "link").symlink_to("folder")
    mirror.update()
    lay_out(mirror.copied.root, {"link/b": "new"})
    mirror.update()
    assert (mirror.real.root / "folder/b").read_text() == "old"
