"""Nothing that the model wrote goes unread, and a re-prompt keeps what the provider demands."""

import json

import pytest

from guardrail import Blocked, report_of
from tests.clients.replies import ASKED, CLEAN, using

BAD = using("zorblax")
FILE = {"path": "a.rs", "content": "use zorblax::X;\n"}
BAD_FILE = json.dumps(FILE)


def said(text, **fields):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **fields}


def responses(*items):
    events = [
        {"type": "response.output_item.done", "output_index": index, "item": item}
        for index, item in enumerate(items)
    ]
    whole = {"status": "completed", "output": list(items)}
    opening = {"type": "response.created", "response": {}}
    return whole, [opening, *events, {"type": "response.completed", "response": whole}]


def messages(*blocks, **fields):
    events = [{"type": "message_start", "message": {"content": []}}]
    for index, block in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events.append({"type": "content_block_stop", "index": index})
    events += [{"type": "message_delta", "delta": fields}, {"type": "message_stop"}]
    return {"type": "message", "content": list(blocks), **fields}, events


def chat(**message):
    events = [{"choices": [{"delta": message}]}, {"choices": [{"finish_reason": "stop"}]}]
    return {"choices": [{"message": {"role": "assistant", **message}}]}, events


APPROVAL = {"type": "mcp_approval_request", "id": "a1", "name": "push", "arguments": BAD_FILE}
PLACES = {
    "commentary": responses(said(BAD, phase="commentary"), said("Done.", phase="final_answer")),
    "after commentary": responses(said("Hm.", phase="commentary"), said(BAD_FILE)),
    "approval request": responses(APPROVAL),
    "unknown call": responses({"type": "future_call", "call_id": "c", "file": FILE}),
    "unknown item": responses({"type": "canvas", "body": BAD}),
    "unknown part": responses({"type": "message", "content": [{"type": "canvas", "body": BAD}]}),
    "provider's call": responses({"type": "mcp_call", "name": "push", "arguments": BAD_FILE}),
    "unknown block": messages({"type": "canvas", "body": BAD}),
    "server's tool": messages({"type": "server_tool_use", "id": "s", "name": "w", "input": FILE}),
    "unknown field": chat(canvas=BAD),
    "transcript": chat(audio={"data": "AAAA", "transcript": BAD}),
    "unknown content": chat(content=[{"type": "canvas", "body": BAD}]),
}
NOT_THE_ANSWER = {
    "reasoning": responses({"type": "reasoning", "summary": [{"text": BAD}]}),
    "search results": responses({"type": "file_search_call", "results": [{"text": BAD}]}),
    "tool's output": responses({"type": "mcp_call", "arguments": "{}", "output": BAD}),
    "fetched page": messages({"type": "web_fetch_tool_result", "content": {"text": BAD}}),
    "chat reasoning": chat(content="Hello.", reasoning_content=BAD),
}


def answered(guard, replies, **request):
    """The response, and the requests that it took."""
    requests, script = [], iter(replies)
    complete = guard.wrap(lambda **body: requests.append(body) or next(script))
    return complete(**request or {"messages": [ASKED]}), requests


@pytest.mark.parametrize("place", PLACES)
def test_code_is_found_wherever_it_stands_and_none_of_it_is_streamed(place, guard):
    (whole, events), strict = PLACES[place], guard(max_regenerations=0, stream="live")
    with pytest.raises(Blocked, match="zorblax"):
        answered(strict, [whole])
    with pytest.raises(Blocked, match="zorblax"):
        next(answered(strict, [iter(events)])[0])


@pytest.mark.parametrize("place", PLACES)
def test_a_reprompt_never_has_an_empty_turn(place, guard):
    response, requests = answered(guard(), [PLACES[place][0], CLEAN])
    assert response == CLEAN
    assert all(each["content"] for each in requests[1]["messages"] if "role" in each)


@pytest.mark.parametrize("place", NOT_THE_ANSWER)
def test_thoughts_and_what_a_tool_found_are_not_the_models_answer(place, guard):
    whole, events = NOT_THE_ANSWER[place]
    stream = answered(guard(), [iter(events)])[0]
    assert (list(stream), report_of(stream).verdict) == (events, "passed")
    assert report_of(answered(guard(), [whole])[0]).verdict == "passed"


def text_block(*ending):
    opening, start, _, *closing = messages({"type": "text", "text": ""})[1]
    return [opening, start, *ending, *closing]


def delta(**fields):
    return {"type": "content_block_delta", "index": 0, "delta": fields}


ONLY_STREAMED = {
    "item that the closing event lacks": [
        *responses({**APPROVAL, "id": "lost"})[1][:-1],
        responses(said("Hi.", id="m"))[1][-1],
    ],
    "unknown events": [
        *({"type": "response.canvas.delta", "delta": each} for each in (BAD[:25], BAD[25:])),
        responses()[1][-1],
    ],
    "unknown deltas": text_block(*(delta(type="canvas", body=e) for e in (BAD[:25], BAD[25:]))),
    "incomplete block": text_block(
        delta(type="text_delta", text=BAD),
        {"type": "content_block_stop", "index": 0, "incomplete": True},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "fallback"}},
    ),
}


@pytest.mark.parametrize("events", ONLY_STREAMED.values(), ids=ONLY_STREAMED)
def test_what_only_a_stream_brings_is_read(events, guard):
    with pytest.raises(Blocked, match="zorblax"):
        list(answered(guard(max_regenerations=0), [iter(events)])[0])


def test_a_call_that_the_provider_has_run_does_not_spare_the_answer_its_gates(guard):
    ran = {"type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}}
    whole, _ = responses(ran, {"type": "shell_call_output", "call_id": "c"}, said(CLEAN))
    [attempt] = report_of(answered(guard(), [whole])[0]).attempts
    assert (attempt.reply.tool_calls, attempt.reply.text) == ((), CLEAN)


@pytest.mark.parametrize("reason", ["server_timeout", "pause_turn", "a_reason_of_tomorrow"])
def test_only_a_known_ending_is_a_finish(reason, guard):
    whole, events = messages({"type": "text", "text": "Well,"}, stop_reason=reason)
    stream = answered(guard(), [iter(events)])[0]
    list(stream)
    for response in (stream, answered(guard(), [whole])[0]):
        assert report_of(response).attempts[0].reply.finish == "cut_off"


def reprompt(guard, whole, **request):
    return answered(guard(), [whole, CLEAN], **request)[1][1]


def test_an_approval_request_is_refused_with_the_correction(guard):
    _, repeated, answer = reprompt(guard, responses(APPROVAL)[0], input="Rust?")["input"]
    assert (repeated, answer["approval_request_id"], answer["approve"]) == (APPROVAL, "a1", False)
    assert "zorblax" in answer["reason"]


def test_a_program_and_each_messages_phase_go_back_with_the_call(guard):
    program = {"type": "program", "id": "p", "call_id": "p1", "code": "go()", "fingerprint": "f"}
    caller = {"type": "program", "caller_id": "p1"}
    call = {"type": "function_call", "call_id": "c", "arguments": BAD_FILE, "caller": caller}
    whole, _ = responses(said("Hm.", phase="commentary"), program, call)
    _, comment, *repeated, answer = reprompt(guard, whole, input="Rust?")["input"]
    assert (comment["phase"], repeated, answer["caller"]) == ("commentary", [program, call], caller)


def test_a_local_shell_calls_output_has_its_id(guard):
    action = {"command": ["cargo", "add", "zorblax"]}
    whole, _ = responses({"type": "local_shell_call", "id": "l", "call_id": "c", "action": action})
    assert reprompt(guard, whole, input="Rust?")["input"][-1]["id"] == "c"


def test_a_tool_use_keeps_its_caller_and_toolset_and_a_resumption_token_goes(guard):
    program = {"type": "server_tool_use", "id": "s", "name": "code_execution", "input": {}}
    use = {"type": "tool_use", "id": "t", "name": "write", "input": FILE, "toolset_name": "files"}
    use["caller"] = {"type": "code_execution", "tool_id": "s"}
    whole, _ = messages(program, use, container={"id": "box"})
    again = reprompt(guard, whole, messages=[ASKED], resumption={"type": "enabled", "token": "x"})
    _, repeated, answer = again["messages"]
    assert (repeated["content"], answer["content"][0]["toolset_name"]) == ([program, use], "files")
    assert (again["resumption"], again["container"]) == ({"type": "enabled"}, "box")
