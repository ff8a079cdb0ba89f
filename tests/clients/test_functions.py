"""Functions of the user's own, and LiteLLM's."""

import asyncio
import inspect
import json
import sqlite3
import sys
import threading
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import pytest

from guardrail import Blocked, GuardrailError, UnverifiedWarning, report_of
from guardrail.edge import engine_of, limits
from guardrail_adapters.testing import Fail, Say
from tests.clients.callers import Way, ask, items, resolved, run
from tests.clients.replies import ASKED, CLEAN, LONG_TAIL, PROSE, depending_on, using, writing
from tests.clients.serving import eventually
from tests.support.command import output_of


def script(*replies):
    return partial(next, iter(replies))


def pieces(text):
    return (text[start : start + 3] for start in range(0, len(text), 3))


@dataclass(frozen=True)
class Frozen:
    choices: list
    usage: dict


SHAPES = {
    "text": lambda text: text,
    "chat": lambda text: {"choices": [{"message": {"content": text}}]},
    "messages": lambda text: {"type": "message", "content": [{"type": "text", "text": text}]},
    "responses": lambda text: {
        "output": [{"type": "message", "content": [{"type": "output_text", "text": text}]}]
    },
    "namespace": lambda text: SimpleNamespace(choices=[{"message": {"content": text}}]),
    "object": lambda text: Frozen([SimpleNamespace(message=SimpleNamespace(content=text))], {}),
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_each_known_shape_is_repaired_and_comes_back_equal(shape, guard):
    reply, requests = script(using("zorblax"), CLEAN), []

    def complete(model, messages):
        requests.append(messages)
        return shape(reply())

    response = guard().wrap(complete)("m", [ASKED])
    assert (response, report_of(response).verdict) == (shape(CLEAN), "passed")
    assert [message["role"] for message in requests[1]] == ["user", "assistant", "user"]


@pytest.mark.parametrize("response", [None, 7, [CLEAN], {"text": CLEAN}, object(), b"bytes"])
def test_an_unknown_shape_is_never_a_pass(response, guard):
    with pytest.warns(UnverifiedWarning, match="shape"):
        assert guard().wrap(lambda messages: response)(messages=[ASKED]) == response
    with pytest.raises(Blocked):
        guard(on_unverified="block").wrap(lambda messages: response)(messages=[ASKED])


@pytest.mark.parametrize("target", [None, "gpt-4o", dict, lambda prompt: prompt])
def test_what_cannot_be_wrapped_is_refused(target, guard):
    with pytest.raises(GuardrailError, match="cannot wrap"):
        guard().wrap(target)


@pytest.mark.parametrize("arguments", [{}, {"messages": "hello"}])
def test_a_call_with_no_conversation_says_what_it_needs(arguments, guard):
    with pytest.raises(GuardrailError, match="messages=\\["):
        guard().wrap(lambda **arguments: CLEAN)(**arguments)


def test_the_twin_has_the_functions_name_signature_and_colour(guard):
    async def complete(*, messages, seed=1):
        """Asks."""

    twin = guard().wrap(complete)
    assert (twin.__name__, twin.__doc__) == ("complete", "Asks.")
    assert inspect.signature(twin) == inspect.signature(complete)
    assert inspect.iscoroutinefunction(twin)


def test_a_function_that_adds_to_its_list_does_not_spoil_the_reprompt(guard):
    reply, sizes = script(using("zorblax"), CLEAN), []

    def complete(messages):
        sizes.append(len(messages))
        messages.append({"role": "assistant", "content": reply()})
        return messages[-1]["content"]

    guard().wrap(complete)(messages=[ASKED])
    assert sizes == [1, 3]


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("mode", ["buffer", "live"])
def test_a_generator_of_text_is_a_stream(mode, is_async, guard):
    reply, read = script(depending_on("zorblax", "Here it is:") + LONG_TAIL, CLEAN), []

    def generate(messages):
        for piece in pieces(reply()):
            read.append(piece)
            yield piece

    async def generate_async(messages):
        for piece in generate(messages):
            yield piece

    stream = guard(stream=mode).wrap(generate_async if is_async else generate)(messages=[ASKED])
    with pytest.raises(GuardrailError, match="has not ended"):
        report_of(stream)

    async def text():
        return "".join([piece async for piece in items(stream, is_async)])

    assert (run(text()), report_of(stream).verdict) == (CLEAN, "passed")
    assert len("".join(read)) < 300


def test_an_async_function_may_return_a_plain_iterator(guard):
    reply = script(using("zorblax"), CLEAN)

    async def complete(messages):
        return pieces(reply())

    stream = run(guard().wrap(complete)(messages=[ASKED]))
    assert ("".join(stream), report_of(stream).verdict) == (CLEAN, "passed")


@pytest.mark.parametrize("settings", [{"stream": "live"}, {"monitor": True}])
def test_prose_is_given_before_the_next_piece_is_asked_for(settings, guard):
    read = []

    def generate(messages):
        for piece in ("Sure. ", "Here is some prose.\n\n", "And more."):
            read.append(piece)
            yield piece

    stream = guard(**settings).wrap(generate)(messages=[ASKED])
    for piece in stream:
        assert piece == read[-1]


@pytest.mark.parametrize("end", ["close", "drop"])
def test_a_stream_that_the_caller_leaves_hangs_up_and_is_logged(end, guard, tmp_path):
    source, log = pieces(PROSE + LONG_TAIL), tmp_path / "audit.db"
    stream = guard(stream="live", audit=log).wrap(lambda messages: source)(messages=[ASKED])
    next(stream)
    if end == "close":
        stream.close()
        assert list(stream) == []
    del stream
    assert inspect.getgeneratorstate(source) == inspect.GEN_CLOSED
    with closing(sqlite3.connect(log)) as database:
        *_, (last,) = database.execute("SELECT body FROM guardrail_events ORDER BY seq")
    assert json.loads(last)["kind"] == "failure"


@pytest.mark.parametrize(("limit", "piece"), [("REPLY_CHARACTERS", "word "), ("STREAM_EVENTS", "")])
def test_a_stream_past_a_limit_is_closed(limit, piece, guard, monkeypatch):
    monkeypatch.setattr(limits, limit, 1_000)
    with pytest.raises(GuardrailError, match="limit is 1,000"):
        next(guard().wrap(lambda messages: iter([piece] * 2_000))(messages=[ASKED]))


def test_the_token_cap_holds_for_a_stream_with_no_count(guard):
    completion = guard(max_total_tokens=10).wrap(lambda messages: pieces(using("zorblax")))
    with pytest.raises(Blocked, match="max_total_tokens"):
        list(completion(messages=[ASKED]))


def test_a_long_file_is_stopped_inside_its_tool_call(guard, model):
    content = "extern crate zorblax;\n" + "fn filler() {}\n" * 1_000
    call = ("write_file", {"path": "src/lib.rs", "content": content})
    for client in ("openai", "responses", "anthropic"):
        model.add(Say(tool_calls=[call]), writing("rand"))
        seen = ask(Way(client, is_async=False, is_stream=True), guard(), model)
        assert len(seen.report.attempts[0].reply.tool_calls[0].arguments) < 200
        assert seen.verdict == "passed"


@pytest.mark.parametrize("stream", [False, True])
def test_gates_leave_the_loop_free_and_are_cancelled_with_the_call(stream, guard):
    began, was_cancelled = threading.Event(), []

    def gates(inspection, *, cancel, progress):
        began.set()
        was_cancelled.append(cancel.wait(30))

    async def complete(messages):
        return aiter(items([CLEAN], is_async=False)) if stream else CLEAN

    async def call():
        async for _ in await gated.wrap(complete)(messages=[ASKED]):
            pass

    async def main():
        task = asyncio.create_task(call())
        while not (began.is_set() or task.done()):
            await asyncio.sleep(0.001)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    gated = guard(gates=["cargo"])
    engine_of(gated).gates_of = lambda language: SimpleNamespace(run=gates)
    run(main())
    assert eventually(lambda: was_cancelled) == [True]


def test_a_task_that_outlives_its_guarded_call_is_guarded_again(guard):
    inner, tasks = guard(max_regenerations=0).wrap(lambda messages: using("zorblax")), []

    async def later():
        await asyncio.sleep(0)
        inner(messages=[ASKED])

    async def outer(messages):
        tasks.append(asyncio.create_task(later()))
        return PROSE

    async def main():
        await guard().wrap(outer)(messages=[ASKED])
        await tasks[0]

    with pytest.raises(Blocked):
        run(main())


def test_a_stream_and_its_opening_share_one_calls_retries(guard):
    calls = []

    def breaking():
        yield "Here"
        raise ConnectionError

    def complete(messages):
        calls.append(messages)
        if len(calls) == 1:
            raise ConnectionError
        return breaking()

    stream = guard(provider_retries=1).wrap(complete)(messages=[ASKED])
    with pytest.raises(ConnectionError):
        list(stream)
    assert len(calls) == 2


@pytest.mark.parametrize(("reply", "is_stream"), [("'Hello.'", False), ("iter(['Hello.'])", True)])
def test_only_a_streamed_call_imports_the_code_for_streams(reply, is_stream):
    program = (
        "import sys; from guardrail import Guard\n"
        f"list(Guard().wrap(lambda messages: {reply})(messages=[]))\n"
        "print(*(name for name in sys.modules if name.startswith('guardrail')))"
    )
    loaded = output_of(sys.executable, "-c", program)
    assert ("stream" in loaded, "prose" in loaded) == (is_stream, is_stream)


def test_each_reprompt_is_announced(guard):
    reply, said = script(using("zorblax"), CLEAN), []
    guard(on_progress=said.append).wrap(lambda messages: reply())(messages=[ASKED])
    assert len(said) == 1
    assert "zorblax" in said[0]


@pytest.fixture
def litellm():
    import litellm

    return litellm


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_litellms_transient_errors_are_tried_three_times_in_all(provider, litellm, guard, model):
    model.add(*[Fail(503, headers={"retry-after": "0.001"})] * 20)
    base = model.openai_url if provider == "openai" else model.url
    with pytest.raises(litellm.ServiceUnavailableError):
        guard().wrap(litellm.completion)(f"{provider}/m", [ASKED], api_base=base, api_key="key")
    assert len(model.requests) == 3


@pytest.mark.parametrize("stream", [False, True])
def test_litellm_keeps_its_types_and_drops_thinking_signed_for_a_repair(
    stream, litellm, guard, model
):
    calls = [writing(name).tool_calls for name in ("zorblax", "blorp", "rand")]
    model.add(*(Say(tool_calls=each, thinking="Hmm.") for each in calls))
    completion = guard().wrap(partial(litellm.completion, "anthropic/m", api_base=model.url))
    response = completion(messages=[ASKED], api_key="key", stream=stream)
    if stream:
        assert isinstance(response, litellm.CustomStreamWrapper)
        response = litellm.stream_chunk_builder(list(response))
    assert isinstance(response, litellm.ModelResponse)
    message = response.choices[0].message
    assert "use rand" in message.tool_calls[1].function.arguments
    assert not getattr(message, "thinking_blocks", None)


def test_litellms_cost_is_that_of_every_attempt(litellm, guard, model):
    model.add(CLEAN, using("zorblax"), CLEAN)
    completion = partial(guard().wrap(litellm.completion), api_base=model.openai_url, api_key="k")
    once, twice = (completion("openai/gpt-4o", [ASKED]) for _ in range(2))
    assert twice._hidden_params["response_cost"] == 2 * once._hidden_params["response_cost"] > 0


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("call", ["aresponses", "aanthropic_messages"])
def test_a_router_is_guarded_in_the_other_formats_too(call, stream, litellm, guard, model):
    model.add(using("zorblax"), CLEAN)
    is_responses = call == "aresponses"
    target = {"model": "openai/m", "api_base": model.openai_url} if is_responses else {}
    target = {"model": "anthropic/m", "api_base": model.url, "api_key": "key", **target}
    router = litellm.Router(model_list=[{"model_name": "m", "litellm_params": target}])
    twin = guard().wrap(router)
    assert isinstance(twin, litellm.Router)
    assert twin.num_retries == router.num_retries

    async def main():
        arguments = {"input": "Rust?"} if is_responses else {"messages": [ASKED], "max_tokens": 9}
        response = await resolved(getattr(twin, call)(model="m", stream=stream, **arguments))
        said = str([chunk async for chunk in response] if stream else response)
        return said, report_of(response)

    said, report = run(main())
    assert ("zorb" in said, report.verdict, report.model_calls) == (False, "passed", 2)


BATCHES = {
    "schedule_acompletion": ("m", [ASKED], 0),
    "abatch_completion": (["m"], [ASKED]),
    "abatch_completion_fastest_response": ("m", [ASKED]),
    "abatch_completion_one_model_multiple_requests": ("m", [[ASKED]]),
}


@pytest.mark.parametrize("as_method", [False, True])
@pytest.mark.parametrize("call", BATCHES)
def test_a_routers_other_calls_are_guarded(call, as_method, litellm, guard, model):
    model.add(using("zorblax"), CLEAN)
    target = {"model": "openai/m", "api_base": model.openai_url, "api_key": "key"}
    router = litellm.Router(model_list=[{"model_name": "m", "litellm_params": target}])
    twin = guard().wrap(getattr(router, call)) if as_method else getattr(guard().wrap(router), call)
    answer = run(twin(*BATCHES[call]))
    [response] = answer if isinstance(answer, list) else [answer]
    assert (response.choices[0].message.content, report_of(response).model_calls) == (CLEAN, 2)
