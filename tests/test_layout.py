"""The full agent can be read: it is small, and runs the agent that it is given."""

import ast

import pytest
from desk import ROOT, say

from full_agent import Agent, Request, ToolCall, ToolResult, Workspace, chat, file_tools
from full_agent.stage.api.stand_in import scripted
from full_agent.stage.api.stand_in import tool_use as call

PACKAGE = ROOT / "full_agent"


def test_the_top_is_seven_files_of_at_most_700_lines():
    files = sorted(PACKAGE.glob("*.py"))
    names = ["claude", "cli", "conversation", "events", "loop", "tools", "workspace"]
    assert [file.stem for file in files] == ["__init__", "__main__", *names]
    lines = [line for file in files for line in file.read_text().splitlines()]
    assert sum(1 for line in lines if line.strip()) <= 700


def program(desk, source):
    (desk.folder / "app.py").write_text(source)
    desk.module = "app.py"


def test_the_agent_that_is_passed_in_is_the_one_that_runs(desk):
    program(
        desk,
        """if True:
        from full_agent import Agent, Tool, Workspace, chat
        from full_agent.toolsets import subagent
        workspace = Workspace("workspace")
        class Pirate(Agent):
            def __init__(self):
                swear = Tool("swear", "", {"type": "object"}, self.swear)
                super().__init__([swear, *subagent.tools(workspace)])
            def swear(self):
                self.system = "Arr."
        chat(Pirate(), workspace)
        """,
    )
    script = [scripted(call("swear")), scripted(call("delegate", task="?")), say(), say()]
    assert desk.run(script=script, typed="go\n/compact\n").status == 0
    assert desk.api.requests[1]["system"] == "Arr."
    assert desk.api.requests[3]["messages"][-1]["content"][0]["content"] == "Done."


def test_a_program_can_deny_one_call(desk):
    desk.api.script = [scripted(*(call("write_file", path=name, content="") for name in "ab"))]
    agent, denied = Agent(file_tools(Workspace(desk.workspace)), client=desk.api.client()), []
    for event in agent.run("go"):
        if isinstance(event, ToolCall) and event.input["path"] == "a":
            agent.deny()
        if isinstance(event, ToolResult):
            denied.append(event.denied)
    assert denied == [True, False]
    assert [file.name for file in desk.workspace.iterdir()] == ["b"]


def test_a_copy_shares_no_turn_and_no_history(desk):
    agent = Agent([], client=desk.api.client())
    turn = agent.run("mine")
    assert isinstance(next(turn), Request)
    list(agent.copy().run("theirs"))
    list(turn)
    assert [message["role"] for message in agent.messages] == ["user", "assistant"]


def assigns_several(node):
    """As in `a = b = 1` and `a, b = 1, 2`. Taking one value apart, as in `a, b = f()`, is fine."""
    if not isinstance(node, ast.Assign):
        return False
    first, *others = node.targets
    return bool(others) or (isinstance(first, ast.Tuple) and isinstance(node.value, ast.Tuple))


def test_no_line_assigns_several_things_at_once():
    files = [ROOT / "minimal_agent.py", *PACKAGE.rglob("*.py"), *ROOT.glob("docs/steps/*.py")]
    nodes = [*((file, node) for node in ast.walk(ast.parse(file.read_text()))) for file in files]
    assert [f"{file}:{node.lineno}" for file, node in nodes if assigns_several(node)] == []


def test_a_turn_that_was_left_paused_does_no_harm_when_it_ends_during_the_next(desk):
    desk.api.script = [scripted(call("list_files")), scripted(call("list_files")), say()]
    agent = Agent(file_tools(Workspace(desk.workspace)), client=desk.api.client())
    first = agent.run("one")
    next(event for event in first if isinstance(event, ToolCall))
    for event in agent.run("two"):
        if isinstance(event, ToolCall):
            assert list(first) == []
    assert [result["content"] for result in desk.api.results] == ["Not run.", "(empty)"]


def test_a_system_prompt_may_be_a_list_of_blocks(desk, capsys):
    system = [{"type": "text", "text": "Arr."}]
    chat(Agent([], system, client=desk.api.client()), Workspace(desk.workspace), prompt="go")
    assert "Arr." in capsys.readouterr().out


def at_the_result_of_a_write(desk, act):
    """Runs one turn, and returns the agent."""
    desk.api.script = [scripted(call("write_file", path="a", content=""))]
    agent = Agent(file_tools(Workspace(desk.workspace)), client=desk.api.client())
    agent.checkpoint()
    for event in agent.run("one"):
        if isinstance(event, ToolResult):
            act(agent)
    return agent


@pytest.mark.parametrize("act", [Agent.rewind, Agent.clear])
def test_going_back_in_mid_turn_ends_that_turn(desk, act):
    assert at_the_result_of_a_write(desk, act).messages == []


def test_a_checkpoint_in_mid_turn_holds_the_results_so_far(desk):
    agent = at_the_result_of_a_write(desk, Agent.checkpoint)
    agent.rewind()
    list(agent.run("two"))
    assert [result["content"] for result in desk.api.results] == ["Wrote a."]


def test_a_copy_has_its_own_list_of_tools(desk):
    agent = Agent(file_tools(Workspace(desk.workspace)))
    agent.copy().tools.clear()
    assert len(agent.tools) == 3


def test_a_copy_refuses_a_misspelt_field():
    with pytest.raises(TypeError, match="sytem"):
        Agent([]).copy(sytem="Arr.")
