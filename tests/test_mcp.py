"""`mcp`, against mcp-server-git and an awkward server of our own."""

from desk import posix
from mcp_servers import GIT

from full_agent.stage.stand_in import scripted
from full_agent.stage.stand_in import tool_use as call


@posix
def test_mcp_asks_once_for_each_tool_and_outlives_its_server(desk, odd):
    calls = [call("echo_it"), call("echo_it"), call("read_file_4"), call("fail"), call("die")]
    terminal = desk.terminal("mcp", *odd, "--quiet", "-p", "go", script=[scripted(*calls)])
    for name, answer in {"echo.it": "y", "read_file": "n", "fail": "y", "die": "y"}.items():
        terminal.sees(f"{name}() runs outside the wall")
        terminal.press(f"{answer}\r")
    assert terminal.status() == 0 and len(desk.api.requests[0]["tools"]) == 8
    assert [result["is_error"] for result in desk.api.results] == [False, False, True, True, True]
    assert desk.api.results[0]["content"] == "echo.it got {}" and b"Traceback" not in terminal.bytes


@posix
def test_mcp_with_a_server_that_we_did_not_write(desk, repo):
    script = [scripted(call("git_log", repo_path=str(repo)))]
    terminal = desk.terminal("mcp", *GIT, "-p", "go", script=script)
    terminal.sees("Allow this tool")
    terminal.press("y\r")
    assert terminal.status() == 0 and "First" in desk.api.results[0]["content"]
    assert b"tools/list" in terminal.bytes and b"tools/call git_log" in terminal.bytes


def test_a_server_that_does_not_start_is_named(desk):
    ran = desk.run("mcp", "--mcp-command", "no-such-program")
    assert ran.status == 1 and "Could not reach the MCP server" in ran
