"""Odd servers and failed requests: the chat lives, and the advice names the real cause."""

import asyncio
import email.utils
import json
import subprocess
import sys
import time

import anthropic
import pytest
from desk import Api, Http, failure, posix, say, streamed, write

from full_agent import Agent, AgentError, Reply, Request, Tool
from full_agent.claude import connect
from full_agent.stage.api.stand_in import scripted, text
from full_agent.stage.api.stand_in import tool_use as call

TWO = "first\nsecond\n"
OVERLOAD = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}


def overloaded():
    return streamed(write(), lambda events: [*events[:-2], OVERLOAD])


def test_a_refusal_shows_its_explanation_also_in_a_replay(desk):
    details = {"stop_details": {"type": "refusal", "explanation": "It looks like malware."}}
    refusal = Reply(scripted(stop_reason="refusal").message | details)
    desk.run("--record", "r", script=[refusal], fails="It looks like malware.")
    assert "It looks like malware." in desk.run("demo", "r")


def test_the_spending_cap_is_named_and_not_retried(desk):
    cap = failure(429, "Usage limit.", details={"error_code": "enforced_spend_limit_reached"})
    desk.run(script=[cap] * 3, fails="monthly spending cap")
    assert len(desk.api.requests) == 1


def test_an_ordinary_rate_limit_is_retried(desk):
    assert "Done." in desk.run(script=[failure(429, "Slow down.")])


@pytest.mark.parametrize("form", ["seconds", "milliseconds", "date"])
def test_retry_after_is_obeyed(desk, form):
    def busy(_):
        answer = failure(429, "Slow down.")
        answer.headers = {
            "seconds": {"retry-after": "1.5"},
            "milliseconds": {"retry-after-ms": "1500"},
            "date": {"retry-after": email.utils.formatdate(time.time() + 2.9, usegmt=True)},
        }[form]
        return answer

    desk.run(script=[busy])
    first, second = desk.api.times
    assert second - first >= 1.5


@pytest.mark.parametrize("retries", [0, 4])
def test_each_try_is_an_event_and_the_client_says_how_many(retries):
    events = []
    with Api(*[failure(529, "Busy.")] * 9) as api, pytest.raises(AgentError, match="529"):
        client = api.client().with_options(max_retries=retries)
        events += Agent([], client=client).run("go")
    assert len(api.requests) == 1 + retries
    assert [type(event) for event in events] == [Request] * (1 + retries)


def test_a_server_may_forbid_a_retry(desk):
    final = failure(500, "No.")
    final.headers = {"x-should-retry": "false"}
    desk.run(script=[final], fails="answered 500")
    assert len(desk.api.requests) == 1


def test_a_login_is_refreshed_once_after_a_401():
    tokens = iter(["old", "new", "newer"])

    def login(**_):
        return anthropic.AccessToken(token=next(tokens), expires_at=int(time.time()) + 3600)

    with Api(*[failure(401, "Expired.")] * 3) as api, pytest.raises(AgentError, match="refused"):
        client = anthropic.Anthropic(credentials=login, base_url=api.url)
        list(Agent([], client=client).run("go"))
    assert api.keys == {"Bearer old", "Bearer new"}


def test_a_refused_key_is_not_tried_again(desk):
    desk.run(script=[failure(401, "No.")], fails="key was refused")
    assert len(desk.api.requests) == 1


@pytest.mark.parametrize(
    ("answer", "is_full"),
    [
        (failure(504, "The request took too long."), False),
        (failure(400, "tools.0.name: too long"), False),
        (failure(429, "The context limit of your plan is used up for today."), False),
        (failure(400, "No room.", type="exceed_context_size_error"), True),
        (failure(413, "No room."), True),
    ],
)
def test_only_a_full_context_counts_as_one(desk, answer, is_full):
    desk.run(script=[answer] * 3, fails="/compact" if is_full else "try again")


def test_an_overload_in_mid_stream_is_retried(desk):
    ran = desk.run(script=[overloaded(), say("Recovered.")])
    assert "Retry 1: the API broke off its reply (Overloaded)." in ran
    assert "Recovered." in ran
    assert not list(desk.workspace.iterdir())


def test_an_overload_that_lasts_is_named(desk):
    desk.run(script=[overloaded()] * 9, fails="(Overloaded), so nothing ran")
    assert len(desk.api.requests) == 3


@pytest.mark.parametrize(
    "answer",
    [failure(400, "prompt is too long"), scripted(stop_reason="model_context_window_exceeded")],
)
def test_a_full_context_offers_undo(desk, answer):
    desk.run(script=[answer], fails="/undo takes back the last turn")


def test_undo_says_when_it_had_nothing_to_take_out(desk):
    ran = desk.run(
        script=[say(), failure(400, "prompt is too long")],
        typed="a\nb\n/undo\n",
        fails="prompt is too long",
    )
    assert "/undo again for the one before" in ran


@pytest.mark.parametrize("field", ["cache_control", "eager_input_streaming", "thinking"])
def test_a_field_that_a_gateway_refuses_is_left_out_from_then_on(desk, field):
    ran = desk.run(script=[failure(400, f"{field}: Extra inputs are not permitted")], typed=TWO)
    assert [field in str(request) for request in desk.api.requests] == [True, False, False]
    assert ran.output.count(f"does not take {field}") == 1


def test_a_field_is_sent_again_if_leaving_it_out_did_not_help(desk):
    desk.run(
        script=[failure(400, "thinking is tiring"), failure(400, "No.")],
        typed=TWO,
        fails="400: No.",
    )
    assert ["thinking" in request for request in desk.api.requests] == [True, False, True]


def test_a_fault_in_a_thinking_block_is_not_taken_for_a_refused_field(desk):
    desk.run(
        script=[failure(400, "messages.1.content.0: Invalid signature in thinking block")],
        fails="Invalid signature",
    )
    assert len(desk.api.requests) == 1


NULL_ENDING = {"type": "message_delta", "delta": {"stop_reason": None}, "usage": {}}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"message_stop"}\n\n', '"message_stop"}\n\nevent: data\ndata: [DONE]\n\n'),
        ('message_stop\ndata: {"type": "message_stop"}', "data\ndata: [DONE]"),
        ('"message_stop"}\n\n', '"message_stop"}\n\nevent: error\ndata: {\n\n'),
        ("event: message_delta", "event: ping\n\nevent: message_delta"),
        (
            "event: message_stop",
            f"event: x\ndata: {json.dumps(NULL_ENDING)}\n\nevent: message_stop",
        ),
    ],
)
def test_a_stream_with_another_servers_habits(desk, old, new):
    answer = streamed(say("Whole."), list)
    assert old in answer.body
    answer.body = answer.body.replace(old, new)
    assert desk.run("--quiet", "-p", "go", script=[answer]).output.strip() == "Whole."


def test_content_inside_message_start_is_kept(desk):
    def early(events):
        events[0]["message"]["content"] = [text("One. ")]
        return [event | {"index": 1} if "index" in event else event for event in events]

    assert "One. Two." in desk.run(script=[streamed(say("Two."), early)])


def test_a_gateway_may_answer_with_whole_json(desk):
    desk.run(script=[Http(200, json.dumps(write().message))])
    assert (desk.workspace / "a.txt").read_text() == "new\n"


def test_one_connection_serves_a_whole_turn(desk):
    desk.run(script=[write(), write("b")])
    assert len(desk.api.ports) == 1


def test_a_base_url_that_ends_in_v1_is_named(desk):
    desk.env["ANTHROPIC_BASE_URL"] += "/v1"
    ran = desk.run(script=[failure(404, "Not found.")], fails="Take the /v1 off")
    assert "AGENT_MODEL" not in ran


@pytest.mark.parametrize("answer", [failure(400, "No."), failure(401, "No."), overloaded()])
def test_an_error_shows_the_requests_id(desk, answer):
    answer.headers["request-id"] = "req_123"
    desk.run(script=[answer] * 3, fails="req_123")


def test_a_reply_with_no_usage_is_a_reply(desk):
    def uncounted(events):
        events[0]["message"].pop("usage")
        events[-2].pop("usage")
        return events

    assert desk.run("--record", "r", script=[streamed(say("Free."), uncounted)]).status == 0
    assert "Free." in desk.run("demo", "r")


def test_half_of_a_tools_input_is_never_run(desk):
    half = streamed(write(content="x" * 99), lambda events: events[:4] + events[-3:])
    desk.run(script=[half])
    assert not list(desk.workspace.iterdir())
    assert "not a whole JSON object" in desk.api.results[0]["content"]


def test_an_input_that_is_a_string_is_an_error_for_the_model(both):
    assert both.tools(call("list_files") | {"input": "src"})[0]["is_error"]


def test_half_of_a_character_does_not_spoil_the_chat(desk):
    odd = scripted(text("a\ud83d b"), call("write_file", path="a", content="\udc00"))
    desk.run("--record", "r", script=[odd], typed=TWO)
    assert desk.api.prompts == ["first", "second"]


def test_a_character_that_is_split_between_two_pieces_is_whole_again(desk):
    def split(events):
        halves = [{"type": "text_delta", "text": half} for half in ("\ud83d", "\ude00")]
        return [*events[:2], *(events[2] | {"delta": half} for half in halves), *events[3:]]

    assert "😀" in desk.run(script=[streamed(say("x"), split)])


def test_a_socks_proxy_in_the_environment_does_not_stop_us(both):
    proxy = both.api.url.replace("http", "socks5")
    both.env |= {"all_proxy": proxy, "NO_PROXY": "127.0.0.1"}
    assert "Done." in both.run()


def test_the_library_says_that_it_reads_no_dotenv(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    with Api() as api, pytest.raises(AgentError, match="the library does not"):
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        connect.cache_clear()
        list(Agent([]).run("Hi"))


def test_piped_input_fails_if_any_request_did(desk):
    desk.run(script=[failure(400, "no"), say()], typed=TWO, fails="answered 400")


def test_an_async_tool_is_awaited():
    async def answer():
        return 42

    with Api(scripted(call("answer"))) as api:
        list(Agent([Tool("answer", "", {"type": "object"}, answer)], client=api.client()).run("?"))
    assert api.results[0]["content"] == "42"


@posix
@pytest.mark.parametrize("closed", ["<&-", ">&- </dev/null"])
def test_a_closed_stream_counts_as_an_empty_one(desk, closed):
    command = ["sh", "-c", f'"$0" -m full_agent {closed}', sys.executable]
    ran = subprocess.run(command, env=desk.env, cwd=desk.folder, capture_output=True)
    assert ran.returncode == 0
    assert ran.stderr == b""


def test_blocks_that_overlap_and_a_call_that_starts_with_no_input(desk):
    def as_llama_server_sends_it(events):
        for event in events:
            event.get("content_block", {}).pop("input", None)
        stops = [event for event in events if event["type"] == "content_block_stop"]
        return [event for event in events[:-2] if event not in stops] + stops + events[-2:]

    reply = scripted(text("Here."), call("write_file", path="a", content="x" * 99))
    desk.run(script=[streamed(reply, as_llama_server_sends_it)])
    assert desk.api.messages[1]["content"] == reply.message["content"]


def test_an_async_tool_works_where_a_loop_is_running():
    async def answer():
        await asyncio.sleep(0)
        return 42

    async def notebook():
        list(Agent([Tool("answer", "", {"type": "object"}, answer)], client=api.client()).run("?"))

    with Api(scripted(call("answer"))) as api:
        asyncio.run(notebook())
    assert api.results[0]["content"] == "42"


@pytest.mark.parametrize("head", ["event: error\n", ""])
@pytest.mark.parametrize(
    "error",
    [{"code": 500, "message": "No VRAM."}, {"error": "No VRAM."}, {"error": {"a": "No VRAM."}}],
)
def test_an_error_in_a_stream_keeps_the_servers_words(desk, head, error):
    answer = streamed(say(), lambda events: events[:2])
    answer.body += f"{head}data: {json.dumps(error)}\n\n"
    desk.run(script=[answer], fails="No VRAM.")


@pytest.mark.parametrize(
    "answer",
    [
        Http(200, "event: error\ndata: No VRAM.\n\n", "text/event-stream"),
        Http(200, '{"code": 500, "message": "No VRAM."}'),
        Http(200, '{"error": "No VRAM."}'),
    ],
)
def test_an_error_in_place_of_a_stream_keeps_them_too(desk, answer):
    desk.run(script=[answer], fails="No VRAM.")


def test_a_proxy_of_the_scheme_socks_is_explained(both):
    both.env["ALL_PROXY"] = both.api.url.replace("http://", "socks://me:hush@")
    ran = both.run(fails="socks5://")
    assert "Traceback" not in ran
    assert "hush" not in ran


def test_a_repeated_id_is_renamed_before_any_event_and_later_thinking_goes():
    before, after = ({"type": "thinking", "thinking": t, "signature": "s"} for t in "12")
    same = call("ping") | {"id": "call_0"}
    with Api(scripted(before, same, same, after, same), scripted(same)) as api:
        ping = Tool("ping", "", {"type": "object"}, lambda: "pong")
        events = list(Agent([ping], client=api.client()).run("go"))
    ids = [each.id for event in events if isinstance(event, Reply) for each in event.calls]
    assert len(set(ids)) == 4
    assert [result["tool_use_id"] for result in api.results] == ids
    assert [b for b in api.messages[1]["content"] if b["type"] == "thinking"] == [before]
