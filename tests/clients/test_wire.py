"""The formats' odd corners, and the parsers that we wrote."""

import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail import Blocked, report_of
from guardrail.edge import Reply
from guardrail.replies import artifacts_in
from guardrail.replies.prose import Prose
from guardrail_adapters.wire import CONVERSE, GEMINI, OLLAMA
from guardrail_adapters.wire.streams import EventReader, data_in, encoded
from tests.clients.replies import ASKED, CLEAN, using
from tests.support.needs import shared_data

pytestmark = pytest.mark.filterwarnings("ignore::guardrail.UnverifiedWarning")
BAD_FILE = json.dumps({"path": "a.rs", "content": "use zorblax::X;\n"})
cuts = st.lists(st.integers(0, 120), max_size=12)


def cut(whole, places):
    return [whole[start:end] for start, end in pairwise([0, *sorted(places), None])]


def events_in(chunks):
    reader = EventReader()
    return [*(event for chunk in chunks for event in reader.feed(chunk)), *reader.finish()]


@given(ending=st.sampled_from(["\n", "\r\n", "\r"]), places=cuts)
def test_events_are_read_alike_however_they_are_cut(ending, places):
    text = '\ufeffdata: {"a":\ndata:"é"}\n\n: hello\n\nevent: ping\nid: 1\ndata: {}\n\ndata: [DONE]'
    events = events_in(cut(text.replace("\n", ending).encode(), places))
    assert list(map(data_in, events)) == [{"a": "é"}, None, {"type": "ping"}, "[DONE]"]


@given(st.lists(st.sampled_from([b"\r", b"\n", b"data:", b"{}", b"\xff", b":", b""])), cuts)
def test_any_bytes_are_passed_on_as_they_came(parts, places):
    assert b"".join(map(encoded, events_in(cut(b"".join(parts), places)))) == b"".join(parts)


@pytest.mark.parametrize("start", [b"data: ", b"data:", b"id: 1\ndata: "])
def test_an_event_is_read_as_utf8_whatever_its_framing(start):
    [event] = events_in([start + b'{"a":"\xed\xa0\x80"}\n\n'])
    assert data_in(event) == {"a": "\ufffd" * 3}


def prose_of(pieces):
    prose = Prose()
    for piece in pieces:
        prose.add(piece)
    return "".join(pieces)[: prose.length]


@pytest.mark.parametrize(
    ("prose", "code"),
    [
        (
            "Use `std::fs`, as users do:\n\n1. a list\n    - with depth\n\n**Bold**, naïve, 你好.",
            "",
        ),
        ("Here:\n", "```rust\nuse a::b;"),
        ("Here: ", "~~~\nuse a::b;"),
        ("Here:\n\n", "    Foo::bar();"),
        ("Just run `", "cargo add zorblax`"),
        ("I will write it.\n", "<write_to_file>"),
        ("Patch:\n", "*** Begin Patch\n"),
        ("Patch:\n", "--- a/src/main.rs\n"),
        ("", "use zorblax::X;"),
        ("", "#[derive(Debug)]"),
        ("", '{"code": "use a::b;"}'),
        ("", "zorblax::go();"),
    ],
)
@given(places=cuts)
def test_prose_ends_where_code_may_begin(prose, code, places):
    assert prose_of(cut(prose + code, places)) == prose


def test_the_prose_of_real_replies_holds_no_code():
    for line in shared_data("replies/replies.jsonl").read_text().splitlines():
        reply = json.loads(line)["reply"]
        assert not artifacts_in(Reply(prose_of(cut(reply, range(0, len(reply), 16)))))


def chunk(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


def call(arguments, **head):
    return chunk(tool_calls=[{**head, "function": {"name": "write", "arguments": arguments}}])


def item_done(item):
    return {"type": "response.output_item.done", "output_index": 0, "item": item}


@pytest.mark.parametrize(
    "chunks",
    [
        [call("{}", id="a", index=0), call(BAD_FILE, id="b", index=0), chunk("stop")],
        [call(BAD_FILE[:20], id="a"), call(BAD_FILE[20:]), chunk("stop")],
        [chunk(function_call={"name": "write", "arguments": BAD_FILE}), chunk("stop")],
        [chunk("stop", content=[{"type": "text", "text": "```rust\nuse zorblax::X;\n```"}])],
        [
            item_done({"type": "function_call", "call_id": "a", "arguments": BAD_FILE}),
            {"type": "response.completed", "response": {"status": "completed", "output": []}},
        ],
    ],
    ids=["one index", "no index", "legacy call", "content parts", "empty closing event"],
)
def test_code_is_found_in_the_streams_of_unusual_providers(chunks, guard):
    stream = guard(max_regenerations=0, stream="live").wrap(lambda messages: iter(chunks))
    with pytest.raises(Blocked, match="zorblax"):
        next(stream(messages=[ASKED]))


PATCH = "*** Begin Patch\n*** Add File: a.rs\n+use zorblax::X;\n*** End Patch"
NEW_FILE = {"type": "create_file", "path": "a.rs", "diff": "+use zorblax::X;\n"}


@pytest.mark.parametrize(
    "item",
    [
        {"type": "custom_tool_call", "name": "apply_patch", "input": PATCH},
        {"type": "apply_patch_call", "operation": NEW_FILE},
        {"type": "shell_call", "action": {"commands": ["cargo add zorblax"]}},
        {"type": "local_shell_call", "action": {"command": ["cargo", "add", "zorblax"]}},
    ],
    ids=lambda item: item["type"],
)
def test_each_kind_of_responses_call_is_checked_and_answered_in_kind(item, guard):
    requests, replies = [], iter([{"output": [{**item, "call_id": "c1"}]}, CLEAN])
    guard().wrap(lambda **body: requests.append(body) or next(replies))(input="Rust?")
    _, repeated, answer = requests[1]["input"]
    assert repeated == {**item, "call_id": "c1"}
    assert (answer["type"], answer["call_id"]) == (f"{item['type']}_output", "c1")
    assert "zorblax" in str(answer["output"])


def test_what_a_provider_attaches_to_a_call_goes_back_with_it(guard):
    sent = {"id": "a", "type": "function", "function": {"name": "write", "arguments": BAD_FILE}}
    message = {"role": "assistant", "content": None, "reasoning_content": "Hmm."}
    message["tool_calls"] = [{**sent, "extra_content": {"thought_signature": "abc"}}]
    requests, replies = [], iter([{"choices": [{"message": message}]}, CLEAN])
    guard().wrap(lambda messages: requests.append(messages) or next(replies))(messages=[ASKED])
    assert requests[1][1] == message


def test_a_closing_assistant_message_that_is_whole_is_no_prefill(guard):
    earlier = {"role": "assistant", "content": "```rust\nuse zorblax::X;\n```"}
    response = guard().wrap(lambda messages: CLEAN)(messages=[ASKED, earlier])
    assert report_of(response).model_calls == 1


@pytest.mark.parametrize(
    "odd", [{"choices": 5}, {"choices": [{"delta": {"content": 5}}]}, {"text": "x"}, b"data: {\n\n"]
)
def test_one_malformed_chunk_leaves_a_stream_unverified(odd, guard):
    chunks = [chunk(content="Hello."), odd, chunk("stop")]
    stream = guard().wrap(lambda messages: iter(chunks))(messages=[ASKED])
    assert (list(stream), report_of(stream).verdict) == (chunks, "unverified")


def test_an_index_too_large_for_any_number_leaves_a_stream_unverified(guard):
    chunks = [b'data: {"type": "content_block_start", "index": 1e999, "content_block": {}}\n\n']
    stream = guard().wrap(lambda messages: iter(chunks))(messages=[ASKED])
    assert (list(stream), report_of(stream).verdict) == (chunks, "unverified")


KEYS = "choices delta message content text type index tool_calls function arguments usage output"
KEYS += " item response output_index content_block finish_reason id status"
TYPES = "text message message_start content_block_start content_block_delta text_delta tool_use"
TYPES += " response.created response.output_text.delta response.completed message_stop stop"
documents = st.recursive(
    st.none() | st.integers(0, 1) | st.sampled_from(TYPES.split()),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
    max_leaves=8,
)


@given(st.lists(documents, max_size=4), st.sampled_from(["buffer", "live"]))
def test_no_response_makes_the_guard_itself_fail(guard, chunks, mode):
    wrap = guard(stream=mode).wrap
    for document in chunks:
        assert wrap(lambda messages, document=document: document)(messages=[ASKED]) == document
    assert list(wrap(lambda messages: iter(chunks))(messages=[ASKED])) == chunks


def text_delta(text):
    return {"type": "response.output_text.delta", "delta": text}


SPARSE_STREAMS = {
    "no finish reason": lambda text: [chunk(content=text), "[DONE]"],
    "no choices": lambda text: [chunk(content=text), {"id": "a"}, {"choices": None}, chunk("stop")],
    "no index": lambda text: [text_delta(text), {"type": "response.completed", "response": {}}],
}


@pytest.mark.parametrize("events", SPARSE_STREAMS.values(), ids=SPARSE_STREAMS)
def test_a_whole_stream_from_a_sparing_server_is_repaired(events, guard):
    def sent(text):
        lines = (each if isinstance(each, str) else json.dumps(each) for each in events(text))
        return [f"data: {line}\n\n".encode() for line in lines]

    replies = iter([using("zorblax"), CLEAN])
    stream = guard().wrap(lambda messages: iter(sent(next(replies))))(messages=[ASKED])
    assert (list(stream), report_of(stream).verdict) == (sent(CLEAN), "passed")


@pytest.mark.parametrize(
    "response",
    [
        {"output": [], "output_text": using("zorblax")},
        {"output": [{"type": "message", "content": [{"type": "output_text", "value": CLEAN}]}]},
        {"choices": [{"message": {"content": [{"type": "text", "content": CLEAN}]}}]},
    ],
)
def test_text_in_an_odd_place_is_not_taken_for_an_empty_reply(response, guard):
    with pytest.raises(Blocked):
        guard(on_unverified="block").wrap(lambda messages: response)(messages=[ASKED])


PASTED = "```rust\nuse zorblax::X;\n```"
RESULT = {"type": "tool_result", "tool_use_id": "1", "content": [{"type": "text", "text": PASTED}]}


@pytest.mark.parametrize(
    ("arguments", "verdict"),
    [
        ({"messages": [{"role": "user", "content": PASTED}]}, "unverified"),
        ({"input": [{"role": "user", "content": PASTED}]}, "unverified"),
        ({"messages": [{"role": "tool", "tool_call_id": "1", "content": PASTED}]}, "blocked"),
        ({"messages": [{"role": "user", "content": [RESULT]}]}, "blocked"),
        ({"input": [{"type": "function_call_output", "output": PASTED}]}, "blocked"),
    ],
)
def test_code_from_a_tools_result_is_not_the_users_own(guard, arguments, verdict):
    chat = guard().wrap(lambda **_: PASTED)
    try:
        report = report_of(chat(**arguments))
    except Blocked as blocked:
        report = blocked.report
    assert report.verdict == verdict


@pytest.mark.parametrize(
    ("wire", "key", "said", "result"),
    [
        (OLLAMA, "messages", ASKED, {"role": "tool", "content": PASTED}),
        (
            GEMINI,
            "contents",
            {"role": "user", "parts": [{"text": ASKED["content"]}]},
            {"role": "user", "parts": [{"function_response": {"response": {"output": PASTED}}}]},
        ),
        (
            CONVERSE,
            "messages",
            {"role": "user", "content": [{"text": ASKED["content"]}]},
            {"role": "user", "content": [{"toolResult": {"content": [{"text": PASTED}]}}]},
        ),
    ],
)
def test_a_tools_result_is_no_part_of_the_prompt(wire, key, said, result):
    assert wire.bodies.prompt({key: [said, result]}) == ASKED["content"]
