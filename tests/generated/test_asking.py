"""What the model is shown, over every client, and what is kept of its tests."""

import json
import re

import pytest

from guardrail import report_of
from tests.clients import callers
from tests.clients import test_native_sdks as native
from tests.gates.checking import fenced
from tests.generated.calls import CONFIRMED, RIGHT, TASK, WRONG, gate_of, last_said
from tests.support.command import guardrail

TOOL = {"type": "function", "function": {"name": "search"}}
WAYS = [way for way in callers.ways() if way.is_async == way.is_stream or way.is_proxy]
NATIVE = [native.Way(sdk, False, False) for sdk in ("chat", "generate", "genai", "bedrock")]
# A question that gets no test is enough to see how it is put, and runs no code.
NO_TESTS = "I cannot."


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_the_model_sees_the_task_and_none_of_its_code(way, call, model):
    model.add(WRONG, NO_TESTS)
    turns = [("user", TASK), ("assistant", RIGHT), ("user", "Make it shorter.")]
    messages = [{"role": role, "content": text} for role, text in turns]
    seen = callers.ask(way, call.guard(), model, messages=messages)
    assert (seen.text, seen.usage) == (WRONG, (20, 10))
    [message] = model.requests[1].get("messages") or model.requests[1]["input"]
    assert f"{TASK}\n\nMake it shorter." in message["content"]
    assert re.findall(r"# (\w+)", message["content"]) == ["standard", "edge", "boundary", "stress"]
    assert "max(" not in json.dumps(model.requests[1])


@pytest.mark.parametrize("way", NATIVE, ids=str)
def test_other_sdks_put_the_question_too(way, call, model):
    model.add(WRONG, NO_TESTS)
    seen = way.ask(call.guard(), model)
    assert (seen.text, gate_of(seen.report).reason) == (
        WRONG,
        "the model wrote no test that could be used",
    )
    asked = json.dumps(model.requests[1])
    assert (asked.count(native.QUESTION), "largest(numbers)" in asked) == (1, True)


@pytest.mark.parametrize("client", ["openai", "litellm", "proxy_chat"])
def test_the_question_goes_without_what_shapes_the_callers_answer(client, call, model):
    model.add(WRONG, NO_TESTS)
    shaping = {"tools": [TOOL], "response_format": {"type": "text"}, "stop": ["END"]}
    callers.ask(callers.Way(client, False, False), call.guard(), model, seed=7, **shaping)
    first, question = model.requests
    assert (first.keys() - question.keys(), question["seed"]) == (shaping.keys(), 7)


def test_a_function_keeps_the_arguments_that_it_needs(call):
    given = []

    def complete(*, messages, system, context=None, tools=None):
        given.append((system, context, tools))
        return NO_TESTS if given[1:] else WRONG

    messages = [{"role": "user", "content": TASK}]
    call.guard().wrap(complete)(messages=messages, system="Be brief.", context=7, tools=[TOOL])
    assert given == [("Be brief.", 7, [TOOL]), ("Be brief.", 7, None)]


def test_geminis_instructions_become_part_of_the_task(call, model):
    model.add(WRONG, NO_TESTS)
    client = call.guard().wrap(native.genai_client(model.url))
    config = {"system_instruction": "Be brief.", "response_mime_type": "text/plain", "seed": 7}
    client.models.generate_content(model="m", contents=TASK, config=config)
    question = model.requests[1]
    assert (json.dumps(question).count("Be brief."), question["generationConfig"]) == (
        1,
        {"seed": 7},
    )


@pytest.mark.parametrize("stream", ["buffer", "live"])
def test_a_stream_gives_only_the_disputed_reply(stream, call, model):
    reply = f"Here it is.\n\n{WRONG}"
    model.add(reply, *CONFIRMED, "I stand by it.")
    way, messages = callers.Way("anthropic", True, True), [{"role": "user", "content": TASK}]
    seen = callers.ask(way, call.guard(repair=True, stream=stream), model, messages=messages)
    assert (seen.text, seen.verdict, seen.usage) == (reply, "unverified", (50, 25))


def test_a_prefill_opens_only_the_callers_answer(call, model):
    model.add(WRONG.removeprefix("```python"), *CONFIRMED)
    messages = [{"role": "user", "content": TASK}, {"role": "assistant", "content": "```python"}]
    way = callers.Way("anthropic", False, False)
    assert (
        gate_of(callers.ask(way, call.guard(), model, messages=messages).report).status == "failed"
    )


def test_a_conversation_that_the_provider_keeps_is_left_alone(call, model):
    model.add(WRONG)
    client = call.guard().wrap(callers.openai_client(model.url))
    report = report_of(client.responses.create(model="m", input=TASK, conversation="conv_1"))
    assert (len(model.requests), gate_of(report).status) == (1, "inconclusive")


@pytest.mark.parametrize(
    ("language", "code", "heading"),
    [
        (
            "python",
            "def g(n): return 77\ndef f(a, b=(1,)) -> int: return g(77)",
            "def f(a, b=(1,)) -> int",
        ),
        ("javascript", "const k = (77);\nconst f = n => Math.abs(77);", "const f = n =>"),
        ("javascript", "export function f(a, b) { return 77; }", "export function f(a, b)"),
        ("ruby", "def f?(n) = n == 77", "def f?(n)"),
        ("rust", "fn f(n: u8) -> [u8; 1] { [77] }\nfn main() { f(1); }", "fn f(n: u8) -> [u8; 1]"),
    ],
)
def test_it_learns_only_the_heading_that_the_task_left_open(language, code, heading, call, model):
    call(fenced(code, language), NO_TESTS, task="Write a small function.", language=language)
    question = last_said(model.requests[1])
    assert (f"The function is `{heading}`." in question, "77" in question) == (True, False)


def test_the_log_says_what_they_cost_and_gives_them_back(call):
    report = call(WRONG, *CONFIRMED, WRONG, repair=True, audit=True)
    assert re.search(r"repaired +0 of 1", guardrail("audit", "stats").stdout)
    shown = guardrail("audit", "show").stdout
    assert "generated by the model: 44 trusted, for 3 calls, 45 tokens and " in shown
    assert "[generated-test-failed]" in shown
    assert json.loads(guardrail("audit", "cases").stdout) == report.generated_tests.cases
    assert [guardrail("audit", each).returncode for each in ("verify", "replay")] == [0, 0]


def test_a_log_of_hashes_keeps_only_their_counts(call):
    call(WRONG, *CONFIRMED, audit=True, audit_content="hashes")
    logged = guardrail("audit", "show", "--format", "json").stdout
    assert json.loads(logged)["events"][-1]["generated_tests"]["trusted"] == 44
    assert "largest(" not in logged
    assert "only hashes" in guardrail("audit", "cases").stderr
