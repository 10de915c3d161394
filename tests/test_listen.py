"""`be-claude` for a program that the user starts, and Ctrl-C in Claude's place."""

import re
from concurrent.futures import ThreadPoolExecutor

import anthropic
import pytest
from desk import PATIENCE, posix
from test_grader import STEPS

from full_agent.stage.api.stand_in import text

pytestmark = posix
HI = {"role": "user", "content": "Hi"}


@pytest.fixture
def listening(desk):
    """The volunteer's terminal, and a function that sends a request from another thread."""
    terminal = desk.terminal("be-claude", "--listen", "--record", "r")
    url = re.search(r"ANTHROPIC_BASE_URL=(\S+)", terminal.sees("Nothing is forwarded"))[1]
    client = anthropic.Anthropic(base_url=url, api_key="my-header", timeout=PATIENCE, max_retries=0)
    pool = ThreadPoolExecutor()
    desk.callback(pool.shutdown, wait=False)

    def send(messages, **more):
        return pool.submit(
            client.messages.create, model="m", max_tokens=9, messages=messages, **more
        )

    return terminal, send


def test_a_big_request_fits_the_screen_and_its_recording_exports(desk, listening):
    terminal, send = listening
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    tools = [
        {"name": f"tool{n}", "description": "x " * 1500, "input_schema": schema} for n in range(12)
    ]
    settings = {"tools": tools, "system": [text("Be brief."), text("Rule.\n" * 2000)]}
    history = [{"role": "user", "content": [*[text("Note. " * 900)] * 9, text("Count, please.")]}]
    reply = send(history, **settings)
    terminal.at("claude>")
    for words in ("You are Claude", "Be brief.", "tool11", "Count, please."):
        assert words in terminal.text
    terminal.enter("tool3", prompt="claude>")
    terminal.enter("7", prompt="n:")
    call = reply.result().content[-1]
    assert call.input == {"n": 7}
    result = {"type": "tool_result", "tool_use_id": call.id, "content": [text("Counted.")]}
    history += [
        {"role": "assistant", "content": reply.result().content},
        {"role": "user", "content": [result]},
    ]
    send(history, **settings)
    terminal.sees("tool_result: Counted.")
    terminal.enter("Done.", prompt="claude>", then="Waiting for its next request")
    terminal.press("\x03", then="Saved the chat")
    assert terminal.status() == 0
    assert terminal.bytes.count(b"will really run") == 1
    assert "my-header" not in (desk.folder / "r").read_text()
    desk.run("export", "r", "-o", "talk.html")
    assert "Count, please." in (desk.folder / "talk.html").read_text()


def test_a_request_that_the_api_would_refuse_is_refused(listening):
    terminal, send = listening
    with pytest.raises(anthropic.BadRequestError):
        send([HI | {"id": "a"}]).result()
    terminal.sees("The API would refuse that request")


def test_a_port_that_is_taken_is_named(desk):
    terminal = desk.terminal("be-claude", "--listen", desk.api.server_port)
    terminal.sees("Name another, or none.")
    assert terminal.status() == 1


def test_after_ctrl_c_in_claudes_place_the_learners_history_is_valid(desk):
    terminal = desk.terminal("be-claude", "--agent", STEPS[1])
    terminal.enter("One")
    terminal.at("claude>")
    terminal.press("\x03")
    terminal.enter("Two")
    terminal.at("claude>")
    assert 'assistant "(The volunteer stopped' in " ".join(terminal.text.split())


def test_a_line_typed_before_the_request_is_no_reply_to_it(listening):
    terminal, send = listening
    terminal.press("Too early.\r", then="Too early.")
    reply = send([HI], extra_body={"sytem": "Hi"})
    terminal.enter("In time.", prompt="claude>", then="Did you mean system?")
    assert reply.result().content[-1].text == "In time."
