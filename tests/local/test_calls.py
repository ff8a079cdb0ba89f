"""What a call takes and gives, with and without a guard."""

import sys
from itertools import islice

import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk, ChatCompletionMessage

from guardrail import Guard, GuardrailError, report_of
from guardrail.edge import Strategy
from guardrail_adapters.local import LocalModel
from tests.local.models import asking, greedy, streamed_text, text_of, tiny

HELLO = asking("hello")


def test_a_response_and_its_chunks_are_shaped_like_openais(model):
    whole = ChatCompletion(**model(HELLO, max_tokens=100, seed=1))
    chunks = list(model(HELLO, max_tokens=100, seed=1, stream=True))
    first, *_, last = (ChatCompletionChunk(**each) for each in chunks)
    assert streamed_text(chunks) == whole.choices[0].message.content
    assert first.choices[0].delta.role == "assistant"
    assert last.choices[0].finish_reason == whole.choices[0].finish_reason
    assert last.usage == whole.usage
    assert whole.usage.prompt_tokens == len("user:hello") + 1 + len("you:")


def test_no_part_of_a_stop_string_is_sent(model):
    text = greedy(model, HELLO, 30)
    stop = text[10:13]
    chunks = list(model(HELLO, temperature=0, stop=stop, stream=True))
    assert streamed_text(chunks) == text[: text.index(stop)]
    assert chunks[-1]["choices"][0]["finish_reason"] == "stop"


def test_a_reply_is_cut_off_where_the_context_ends(tmp_path):
    response = LocalModel(tiny(tmp_path, max_position_embeddings=20))(HELLO, temperature=0)
    assert response["usage"]["total_tokens"] == 20
    assert response["choices"][0]["finish_reason"] == "length"


def test_text_may_come_in_parts_or_in_an_sdks_object(model):
    parts = [{"role": "developer", "content": [{"type": "text", "text": "hi"}]}]
    said = ChatCompletionMessage(role="assistant", content="yes")
    plain = [{"role": "system", "content": "hi"}, {"role": "assistant", "content": "yes"}]
    assert greedy(model, [*parts, said]) == greedy(model, plain)


def test_a_control_token_in_a_message_stays_text(model):
    def size(text):
        return model(asking(text), max_tokens=1)["usage"]["prompt_tokens"]

    assert size("a<end>b") == size("a<and>b")


def test_half_a_character_in_a_message_is_replaced(model):
    assert greedy(model, asking("a\ud83d")) == greedy(model, asking("a\ufffd"))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"decoding": "top-k"},
        {"decoding": "min-p"},
        {"defences": ["grounding", "self-review", "self-consistency"]},
        {"decoding": "constrained", "languages": "all"},
    ],
    ids=str,
)
def test_any_guard_takes_it_streamed_or_not(model, settings):
    chat = Guard(**settings).wrap(model)
    whole, stream = (chat(HELLO, max_tokens=9, seed=3, stream=each) for each in (False, True))
    assert streamed_text(stream) == text_of(whole) != ""
    assert report_of(stream).verdict == report_of(whole).verdict


@pytest.mark.parametrize("is_guarded", [False, True])
@pytest.mark.parametrize("how", ["closed", "dropped", "kept"])
def test_an_abandoned_stream_stops_its_work(tmp_path, passes, how, is_guarded):
    model = LocalModel(tiny(tmp_path, letters="abcdeĠĊ"))
    chat = Guard(stream="live").wrap(model) if is_guarded else model
    stream = chat(HELLO, temperature=0, max_tokens=2000, stream=True)
    next(stream)
    if how == "closed":
        stream.close()
    elif how == "dropped":
        del stream
    greedy(model, asking("another"), 100)
    assert sum(passes) < 1000
    passes.clear()
    greedy(model, asking("another"), 10)
    assert passes == [1] * 10


def test_a_stream_that_was_left_unread_goes_on(model):
    stream = model(HELLO, temperature=0, max_tokens=90, stream=True)
    start = streamed_text(islice(stream, 2))
    assert greedy(model, HELLO, 90) == start + streamed_text(stream)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"tools": []}, "cannot use `tools`: it takes temperature, top_k"),
        ({"temperature": -1}, "`temperature`: input should be greater than or equal to 0"),
        ({"temperature": float("nan")}, "`temperature`"),
        ({"max_tokens": 0}, "`max_tokens`"),
        ({"stop": [""]}, "`stop`"),
        ({"messages": []}, "needs a list of messages"),
        ({"messages": "hello"}, "needs a list of messages"),
        ({"messages": ["hello"]}, "with a `role` and text"),
        ({"messages": asking([{"type": "image_url"}])}, "no images"),
        ({"messages": asking("a" * 3000)}, "the prompt has 3010 tokens, .* has room for 2048"),
        ({"max_completion_tokens": 0}, "`max_tokens`"),
        ({"strategy": "dola"}, "a guard chooses the strategy"),
        ({"strategy": Strategy("contrastive")}, "needs a smaller model"),
        ({"strategy": Strategy("nudging")}, "needs a larger model"),
        ({"strategy": Strategy("dola")}, "cannot be applied"),
        ({"strategy": Strategy("constrained")}, "cannot be applied"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_call_fails_at_once_and_says_why(model, given, message):
    with pytest.raises(GuardrailError, match=message):
        model(**{"messages": HELLO, "stream": True} | given)


def test_a_templates_own_refusal_is_passed_on(tmp_path):
    model = LocalModel(tiny(tmp_path, template="{{ raise_exception('no system role') }}"))
    with pytest.raises(GuardrailError, match="refuses the messages: no system role"):
        model(HELLO)


@pytest.mark.parametrize("package", ["torch", "transformers"])
def test_without_the_extra_the_error_names_it(package, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("guardrail_adapters.local._")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(GuardrailError, match=rf"needs {package}: .*crate-guardrail\[local\]"):
        LocalModel("any")
