"""What the OpenAI and Anthropic SDKs offer besides `create`."""

import json
import socket
import threading
from types import SimpleNamespace

import openai
import pytest
from pydantic import BaseModel

from guardrail import Blocked, GuardrailError, UnverifiedWarning, report_of
from guardrail_adapters.testing import Fail, Raw, Say
from tests.clients.callers import anthropic_client, items, openai_client, resolved, run
from tests.clients.replies import ASKED, CLEAN, LONG_TAIL, PROSE, using, writing
from tests.clients.serving import eventually

both = pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
each_api = pytest.mark.parametrize("api", ["chat", "responses", "messages"])
CHAT = {"model": "m", "messages": [ASKED]}
ARGUMENTS = {
    "chat": CHAT,
    "responses": {"model": "m", "input": ASKED["content"]},
    "messages": {**CHAT, "max_tokens": 100},
}


class Program(BaseModel):
    code: str


def client_for(api, model, is_async=False, **options):
    return (anthropic_client if api == "messages" else openai_client)(
        model.url, is_async, **options
    )


def resource(api, client):
    return client.chat.completions if api == "chat" else getattr(client, api)


def text_of(response):
    if hasattr(response, "choices"):
        return response.choices[0].message.content
    if hasattr(response, "output"):
        return response.output_text
    return "".join(getattr(block, "text", "") for block in response.content)


async def entered(manager, is_async):
    return await manager.__aenter__() if is_async else manager.__enter__()


async def through_helper(api, client, is_async):
    """The text of the deltas, the final response and the report, by the SDK's own `.stream`."""
    stream = await entered(resource(api, client).stream(**ARGUMENTS[api]), is_async)
    kinds = {"content.delta": "delta", "response.output_text.delta": "delta", "text": "text"}
    texts = [getattr(e, kinds[e.type]) async for e in items(stream, is_async) if e.type in kinds]
    name = {"chat": "completion", "responses": "response", "messages": "message"}[api]
    final = await resolved(getattr(stream, f"get_final_{name}")())
    await resolved(stream.close())
    return "".join(texts), final, report_of(stream)


@each_api
def test_the_twin_has_the_clients_type_and_the_original_stays_unguarded(api, guard, model):
    model.add(using("zorblax"), using("zorblax"), CLEAN)
    client = client_for(api, model)
    twin = guard().wrap(client)
    assert type(twin) is type(client)
    assert text_of(resource(api, client).create(**ARGUMENTS[api])) == using("zorblax")
    copy = twin.with_options(timeout=9).copy(max_retries=1)
    response = resource(api, copy).create(**ARGUMENTS[api])
    assert (text_of(response), response._request_id) == (CLEAN, "req_3")
    assert [each.id for each in twin.models.list().data] == ["scripted"]


@both
@each_api
def test_parse_checks_the_rust_inside_structured_output(api, is_async, guard, model):
    code = "use {}::Value;\nfn main() {{}}"
    model.add(*(json.dumps({"code": code.format(name)}) for name in ("zorblax", "serde_json")))
    keyword = {"chat": "response_format", "responses": "text_format"}.get(api, "output_format")
    parse = resource(api, guard().wrap(client_for(api, model, is_async))).parse
    response = run(resolved(parse(**ARGUMENTS[api], **{keyword: Program})))
    parsed = (
        response.choices[0].message.parsed
        if api == "chat"
        else getattr(response, "output_parsed" if api == "responses" else "parsed_output")
    )
    assert parsed == Program(code=code.format("serde_json"))
    assert report_of(response).model_calls == 2


@both
@each_api
@pytest.mark.parametrize("mode", ["buffer", "live"])
def test_the_stream_helpers_build_one_whole_reply(api, mode, is_async, guard, model):
    opening = "A first thought, and then the program"
    model.add(Say(using("zorblax", opening), thinking="Hmm."), Say(CLEAN, thinking="Well."))
    client = guard(stream=mode).wrap(client_for(api, model, is_async))
    text, final, report = run(through_helper(api, client, is_async))
    shown, _, rest = text.rpartition("Here it is")
    assert (f"Here it is{rest}", report.verdict) == (CLEAN, "passed")
    assert opening.startswith(shown.rstrip())
    assert shown.endswith("\n\n") == (mode == "live")
    assert text_of(final) == (CLEAN if api == "responses" else text)
    if api == "chat":
        assert final.choices[0].message.role == "assistant"


@each_api
def test_a_live_reply_with_a_repaired_tool_call_can_be_sent_back(api, guard, model):
    said = "Let me write that file for you."
    model.add(writing("zorblax", said), writing("serde_json", said), "Thanks.")
    client = guard(stream="live").wrap(client_for(api, model))
    text, final, _ = run(through_helper(api, client, is_async=False))
    assert text == said
    assert "zorblax" not in final.model_dump_json(warnings=False)
    if api == "messages":
        assert [block.type for block in final.content] == ["text", "tool_use", "tool_use"]
        results = [{"type": "tool_result", "tool_use_id": each.id} for each in final.content[1:]]
        turns = [{"role": "assistant", "content": final.content}, {**ASKED, "content": results}]
        client.messages.create(model="m", max_tokens=9, messages=[ASKED, *turns])


@both
@each_api
def test_raw_responses_are_guarded(api, is_async, guard, model):
    model.add(*[using("zorblax"), CLEAN] * 3)
    calls = resource(api, guard().wrap(client_for(api, model, is_async)))

    async def main():
        raw = await resolved(calls.with_raw_response.create(**ARGUMENTS[api]))
        parsed = await resolved(raw.parse())
        assert (text_of(parsed), raw.headers["x-request-id"]) == (CLEAN, "req_2")
        assert 20 in raw.http_response.json()["usage"].values()
        assert report_of(raw) is report_of(parsed)
        for streamed in ({}, {"stream": True}):
            manager = calls.with_streaming_response.create(**ARGUMENTS[api], **streamed)
            response = await entered(manager, is_async)
            body = "".join([line async for line in items(response.iter_lines(), is_async)])
            assert ("zorb" in body, "Here it" in body) == (False, True)
            assert report_of(response).model_calls == 2

    run(main())


@each_api
@pytest.mark.parametrize("stream", [False, True])
def test_blocked_carries_the_last_reply_in_the_sdks_type(api, stream, guard, model):
    model.add(using("zorblax"))
    create = resource(api, guard(max_regenerations=0).wrap(client_for(api, model))).create
    with pytest.raises(Blocked) as caught:
        list(create(**ARGUMENTS[api], stream=stream))
    assert text_of(caught.value.response) == using("zorblax")
    assert report_of(caught.value.response) is caught.value.report


@each_api
def test_a_fix_that_policy_allows_is_made_in_the_response(api, guard, model):
    code = "```rust\nfn main() {{ {}thread::yield_now(); }}\n```"
    model.add(code.format(""))
    client = guard(rules={"module-as-crate": "fix"}).wrap(client_for(api, model))
    assert text_of(resource(api, client).create(**ARGUMENTS[api])) == code.format("std::")


@each_api
def test_our_retries_do_not_multiply_the_sdks(api, guard, model):
    model.add(*[Fail(503, headers={"retry-after-ms": "1"})] * 20)
    create = resource(api, client_for(api, model, max_retries=2)).create
    for calls, target in ((3, create), (6, lambda **arguments: create(**arguments))):
        with pytest.raises(Exception, match="the script says to fail"):
            guard().wrap(target)(**ARGUMENTS[api])
        assert len(model.requests) == calls


@each_api
def test_an_error_inside_a_stream_is_raised_by_the_sdk_as_ever(api, guard, model):
    name = "" if api == "chat" else "event: error\n"
    error = json.dumps({"type": "error", "error": {"type": "overloaded", "message": "too busy"}})
    model.add(*[Raw(f"{name}data: {error}\n\n", "text/event-stream")] * 2)
    client, raised = client_for(api, model), []
    for each in (client, guard().wrap(client)):
        with pytest.raises(Exception, match="too busy") as caught:
            list(resource(api, each).create(**ARGUMENTS[api], stream=True))
        raised.append((caught.type, caught.value.body))
    assert raised[0] == raised[1]


@each_api
@pytest.mark.parametrize(
    "body", ['{"answer": "use zorblax::X;"}', '{"choices": [{}], "content": 1, "output": [2]}']
)
def test_a_response_of_unknown_shape_is_unverified(api, body, guard, model):
    model.add(Raw(body))
    with pytest.warns(UnverifiedWarning, match="shape"):
        response = resource(api, guard().wrap(client_for(api, model))).create(**ARGUMENTS[api])
    assert report_of(response).verdict == "unverified"


def test_a_stream_in_another_framing_is_passed_on_whole_and_unverified(guard, model):
    model.add(Raw(body := bytes(range(256)) * 3, "application/vnd.amazon.eventstream"))
    calls = guard().wrap(anthropic_client(model.url)).messages.with_streaming_response
    with calls.create(**ARGUMENTS["messages"], stream=True) as response:
        with pytest.warns(UnverifiedWarning):
            assert response.read() == body
        assert report_of(response).verdict == "unverified"


def test_unknown_fields_of_a_repaired_response_survive(guard, model):
    def reply(text):
        usage = {"prompt_tokens": 3, "cost": 0.25, "prompt_tokens_details": {"cached_tokens": 2}}
        choices = [{"message": {"role": "assistant", "content": text, "mood": "calm"}}]
        return Raw(json.dumps({"choices": choices, "usage": usage, "region": "north"}))

    model.add(reply(using("zorblax")), reply(CLEAN))
    response = guard().wrap(openai_client(model.url)).chat.completions.create(**CHAT)
    assert (response.region, response.choices[0].message.mood) == ("north", "calm")
    assert (response.usage.cost, response.usage.prompt_tokens_details.cached_tokens) == (0.5, 4)


@pytest.mark.parametrize("api", ["chat", "messages"])
def test_a_conversation_given_as_an_iterator_survives_a_reprompt(api, guard, model):
    model.add(using("zorblax"), CLEAN)
    arguments = {**ARGUMENTS[api], "messages": iter([ASKED])}
    headers = {"Idempotency-Key": "once", "X-Team": "core"}
    resource(api, guard().wrap(client_for(api, model))).create(**arguments, extra_headers=headers)
    assert [request["messages"][0] for request in model.requests] == [ASKED, ASKED]
    assert [each.get("idempotency-key") for each in model.headers] == ["once", None]
    assert model.headers[1]["x-team"] == "core"


def test_a_reprompt_keeps_the_previous_response_and_needs_no_store(guard, model):
    rejected = Say(tool_calls=writing("zorblax").tool_calls, thinking="Hmm.")
    model.add("Hello.", rejected, writing("rand"))
    create = guard().wrap(openai_client(model.url)).responses.create
    earlier = create(**ARGUMENTS["responses"]).id
    response = create(**ARGUMENTS["responses"], previous_response_id=earlier, store=False)
    assert (report_of(response).verdict, model.requests[2]["previous_response_id"]) == (
        "passed",
        earlier,
    )


def test_a_repaired_live_response_is_gone_on_from_as_repaired(guard, model):
    model.add(writing("zorblax", "I will write it."), writing("rand"), "Thanks.")
    client = guard(stream="live").wrap(openai_client(model.url))
    _, final, _ = run(through_helper("responses", client, is_async=False))
    outputs = [
        {"type": "function_call_output", "call_id": call.call_id, "output": "done"}
        for call in final.output
    ]
    client.responses.create(model="m", input=outputs, previous_response_id=final.id)
    assert (final.id, model.requests[2]["previous_response_id"]) == ("resp_1", "resp_2")


def test_a_stored_conversation_is_not_sent_its_own_items_again(guard, model):
    model.add(using("zorblax"), CLEAN)
    create = guard().wrap(openai_client(model.url)).responses.create
    create(**ARGUMENTS["responses"], conversation="conv_1")
    assert [item["role"] for item in model.requests[1]["input"]] == ["user"]


@both
@each_api
def test_closing_a_stream_hangs_up_on_the_provider(api, is_async, guard, model):
    model.add(Say(PROSE + LONG_TAIL, delay=0.005))
    create = resource(api, guard(stream="live").wrap(client_for(api, model, is_async))).create

    async def main():
        stream = await resolved(create(**ARGUMENTS[api], stream=True))
        await resolved((anext if is_async else next)(stream))
        await resolved(stream.close())
        eventually(lambda: model.abandoned)

    run(main())


@each_api
def test_a_connection_lost_in_a_stream_raises_what_it_always_did(api, guard):
    def answer_twice():
        for _ in range(2):
            with listener.accept()[0] as connection:
                connection.sendall(b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n: so far\n\n")
                connection.shutdown(socket.SHUT_WR)
                while connection.recv(65536):
                    pass

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer_twice, daemon=True).start()
        provider = SimpleNamespace(url=f"http://127.0.0.1:{listener.getsockname()[1]}")
        client, raised = client_for(api, provider), []
        for each in (client, guard().wrap(client)):
            with pytest.raises(Exception, match=r"(?i)connect") as caught:
                list(resource(api, each).create(**ARGUMENTS[api], stream=True))
            raised.append(caught.type)
    assert raised[0] is raised[1]


def test_a_call_inside_a_guard_is_not_guarded_again(guard, model):
    model.add(*(using(f"zorblax{number}") for number in range(9)))
    twice = guard().wrap(guard().wrap(openai_client(model.url)))
    thrice = guard().wrap(
        lambda messages: twice.chat.completions.create(model="m", messages=messages)
    )
    with pytest.raises(Blocked):
        thrice(messages=[ASKED])
    assert len(model.requests) == 4


def test_sampling_that_the_model_refuses_is_dropped_and_the_callers_is_kept(guard, model):
    model.add(Fail(400, "Unknown parameter: 'top_k'."), CLEAN, CLEAN)
    create = guard(decoding="top-k").wrap(openai_client(model.url)).chat.completions.create
    create(**CHAT)
    create(**CHAT, temperature=1)
    assert [request.get("top_k") for request in model.requests] == [10, None, None]


def test_an_sdk_built_in_another_way_is_refused_at_once(guard, model, monkeypatch):
    monkeypatch.setattr(openai.OpenAI, "request", lambda self, call: None)
    with pytest.raises(GuardrailError, match="does not know"):
        guard().wrap(openai_client(model.url))
