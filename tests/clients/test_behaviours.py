"""One suite over every client, sync and async, streamed and not."""

import copy
import json

import pytest

from guardrail import Blocked
from guardrail_adapters.testing import Fail, Say
from tests.clients.callers import Refused, Seen, ask, ways
from tests.clients.replies import ASKED, CLEAN, LONG_TAIL, PROSE, depending_on, using, writing
from tests.clients.serving import eventually

pytestmark = pytest.mark.filterwarnings("ignore::guardrail.UnverifiedWarning")


def over(**which):
    return pytest.mark.parametrize("way", ways(**which), ids=str)


def conversation(request):
    return request.get("messages") or request["input"]


@over()
def test_a_reply_with_nothing_wrong_costs_one_call_and_is_untouched(way, guard, model):
    model.add(PROSE, CLEAN)
    for calls, reply in enumerate((PROSE, CLEAN), 1):
        seen = ask(way, guard(), model)
        assert (seen.text, seen.usage, seen.verdict) == (reply, (10, 5), "passed")
        assert len(model.requests) == calls
    package = {"litellm": "litellm", "router": "litellm"}.get(way.client)
    package = package or ("anthropic" if way.format == "messages" else "openai")
    assert {type(each).__module__.partition(".")[0] for each in seen.objects} == {package}


@over()
def test_an_invented_crate_is_sent_back_and_usage_is_summed(way, guard, model):
    model.add(using("zorblax"), using("serde_jsonn"), CLEAN)
    messages = [copy.deepcopy(ASKED)]
    seen = ask(way, guard(), model, messages=messages, extra_body={"house_rule": 7})
    assert (seen.text, seen.usage, seen.verdict) == (CLEAN, (30, 15), "passed")
    first, _, last = model.requests
    asked, _, correction = conversation(last)
    assert [asked] == conversation(first) == messages == [ASKED]
    assert "zorblax" in correction["content"]
    assert "serde_jsonn" in correction["content"]
    assert {**last, "messages": 0, "input": 0} == {**first, "messages": 0, "input": 0}
    assert last["house_rule"] == 7


@over()
def test_nothing_of_a_blocked_reply_is_released(way, guard, model):
    model.add(using("zorblax"), using("zorblax", "Again:"))
    seen = Seen()
    with pytest.raises(Refused, match="max_regenerations=1"):
        ask(way, guard(max_regenerations=1), model, seen=seen)
    assert seen.objects == []


@over()
def test_a_tool_call_is_checked_and_every_call_id_is_answered(way, guard, model):
    model.add(writing("zorblax", "I will write it."), writing("serde_json"))
    seen = ask(way, guard(gates=["cargo"]), model)
    assert ("serde_json" in seen.arguments, "zorblax" in seen.arguments) == (True, False)
    assert (seen.text, seen.verdict) == ("", "passed")
    assert "forbidden" in json.dumps(conversation(model.requests[1])[-1])
    assert way.is_proxy or [gate.status for gate in seen.report.gates] == ["skipped"]


@over()
def test_a_blocked_reply_can_be_returned_but_never_a_tool_call(way, guard, model):
    model.add(depending_on("zorblax") + "\nMore.", writing("zorblax"))
    lenient = guard(on_blocked="return", max_regenerations=0)
    seen = ask(way, lenient, model)
    assert (seen.text, seen.verdict) == (depending_on("zorblax") + "\nMore.", "blocked")
    with pytest.raises(Refused):
        ask(way, lenient, model)


@over()
def test_monitor_mode_changes_nothing(way, guard, model):
    model.add(reply := depending_on("zorblax") + "\nMore.")
    seen = ask(way, guard(monitor=True), model)
    assert (seen.text, len(model.requests)) == (reply, 1)
    # A stream's headers have gone before there is a verdict.
    assert seen.verdict == (None if way.is_proxy and way.is_stream else "blocked")


@over()
def test_a_refusal_is_never_sent_back_and_a_refused_reprompt_blocks(way, guard, model):
    refusal = Say("I cannot help with that.", finish="refusal")
    model.add(refusal, using("zorblax"), refusal)
    assert ask(way, guard(), model).verdict == "passed"
    assert len(model.requests) == 1
    # LiteLLM drops a refusal from a stream.
    is_dropped = way.is_stream and way.client in ("litellm", "router")
    with pytest.raises(Refused, match="no code" if is_dropped else "refused the re-prompt"):
        ask(way, guard(), model)


@over()
def test_a_cut_off_reply_has_its_whole_names_checked(way, guard, model):
    cut = "```rust\nuse {}::Value;\nuse ran"
    model.add(*(Say(cut.format(name), finish="cut_off") for name in ("zorblax", "serde_json")))
    assert ask(way, guard(), model).text == cut.format("serde_json")
    assert "`ran`" not in conversation(model.requests[1])[-1]["content"]


@over()
def test_an_upstream_error_reaches_the_caller_as_it_was(way, guard, model):
    model.add(Fail(401, "wrong key"), using("zorblax"), Fail(400, "too long"))
    with pytest.raises(Exception, match="wrong key") as caught:
        ask(way, guard(), model)
    assert (type(caught.value).__name__, caught.value.status_code) == ("AuthenticationError", 401)
    with pytest.raises(Refused, match="re-prompt failed"):
        ask(way, guard(), model)


@over()
def test_tool_arguments_that_are_not_json_are_never_a_pass(way, guard, model):
    model.add(Say(tool_calls=[("write_file", '{"path": "main.rs", "content": "use zorblax::')]))
    with pytest.raises(Refused, match="not valid JSON"):
        ask(way, guard(on_unverified="block"), model)


@over()
def test_the_loop_gives_up_at_a_repeat_or_when_the_tokens_are_spent(way, guard, model):
    model.add(*[using("zorblax")] * 3)
    with pytest.raises(Refused, match="repeated itself"):
        ask(way, guard(), model)
    with pytest.raises(Refused, match="max_total_tokens=15"):
        ask(way, guard(max_total_tokens=15), model)
    assert len(model.requests) == 3


@over(formats=["chat"])
def test_every_choice_must_pass(way, guard, model):
    model.add([CLEAN, using("zorblax")], [CLEAN, PROSE])
    assert ask(way, guard(stream="live"), model, n=2).text == CLEAN + PROSE
    assert model.requests[1]["messages"][1]["content"] == using("zorblax")


@over(formats=["chat", "messages"])
def test_a_prefill_is_judged_with_its_reply_and_is_kept_last(way, guard, model):
    prefill = {"role": "assistant", "content": "```rust\nuse"}
    model.add(" zorblax::Thing;\n```", " rand::Rng;\n```")
    seen = ask(way, guard(stream="live"), model, messages=[ASKED, prefill])
    assert seen.text == " rand::Rng;\n```"
    _, rejected, _, last = model.requests[1]["messages"]
    assert (last, "use zorblax" in json.dumps(rejected)) == (prefill, True)


@over(formats=["messages"])
def test_thinking_goes_only_where_its_signature_holds(way, guard, model):
    thoughts = [Say(each, thinking="Hmm.") for each in (using("zorblax"), using("blorp"), CLEAN)]
    model.add(thoughts[2], *thoughts)
    assert ask(way, guard(), model).thinking == "Hmm."
    repaired = ask(way, guard(), model)
    assert (repaired.text, repaired.thinking) == (CLEAN, "")
    assert model.requests[2]["messages"][1]["content"][0]["type"] == "thinking"


@over(stream=True)
def test_a_stream_is_closed_once_a_name_is_certain_to_be_rejected(way, guard, model):
    model.add(Say(depending_on("zorblax") + LONG_TAIL, delay=0.002), CLEAN)
    assert ask(way, guard(), model).text == CLEAN
    assert len(json.dumps(model.requests[1])) < len(LONG_TAIL) / 4
    eventually(lambda: model.abandoned)


@pytest.mark.parametrize(
    ("label", "line", "doom"),
    [
        ("rust", "const A{}: u8 = 1;", "extern crate zorblax;"),
        ("rust", "const A{}: u8 = 1;", '```\n```toml\n[dependencies]\nzorblax = "1"'),
        ("python", "a{} = 1", "```\n```sh\npip install zorblax"),
        ("js", "const a{} = 1;", "```\n```sh\nnpm install zorblax"),
        ("ruby", "a{} = 1", "```\n```sh\ngem install zorblax"),
    ],
)
def test_a_stream_is_closed_after_a_long_quiet_source_too(label, line, doom, guard, inventory):
    source = "\n".join(map(line.format, range(200)))
    pieces = iter(f"```{label}\n{source}\n{doom}\n```{LONG_TAIL}".splitlines(keepends=True))
    inventories = dict.fromkeys(("rust", "python", "javascript", "ruby"), inventory)
    strict = guard(languages=["all"], inventory=inventories, max_regenerations=0)
    with pytest.raises(Blocked, match="zorblax"):
        list(strict.wrap(lambda messages: (each for each in pieces))(messages=[ASKED]))
    assert len(list(pieces)) >= LONG_TAIL.count("\n")


@over(stream=True)
def test_a_name_that_later_code_declares_does_not_stop_a_stream(way, guard, model):
    late = "```rust\nuse shapes::Circle;\nfn main() {}\n\nmod shapes { pub struct Circle; }\n```"
    model.add(late)
    assert ask(way, guard(), model).text == late


@over(stream=True)
def test_a_stream_that_breaks_off_is_never_a_pass(way, guard, model):
    model.add(Say(CLEAN[:50], finish="broken_off"))
    seen = Seen()
    # LiteLLM notices for itself, and raises an error of its own.
    with pytest.raises(Exception, match=r"broke off|litellm\.") as caught:
        ask(way, guard(on_unverified="block", provider_retries=0), model, seen=seen)
    assert way.client in ("litellm", "router") or caught.type is Refused
    assert seen.text == ""


@over(stream=True)
def test_live_prose_flows_and_rejected_code_does_not(way, guard, model):
    opening = "This program is short, and it needs but one crate."
    model.add(using("zorblax", opening), using("zorblax", opening), using("rand", opening))
    seen = Seen()
    with pytest.raises(Refused):
        ask(way, guard(stream="live", max_regenerations=0), model, seen=seen)
    if way.client != "function_messages":
        assert seen.text.startswith(opening[:40])
    assert "`" not in seen.text
    assert ask(way, guard(stream="live"), model).text == using("rand", opening)


@over()
def test_a_defence_adds_its_guidance_and_its_sampling(way, guard, model):
    model.add(CLEAN)
    defended = guard(defences=["grounding"], decoding="top-p")
    assert ask(way, defended, model).text == CLEAN
    assert "std::" in json.dumps(model.requests[0])
    # Anthropic's SDK no longer has the keyword, which only a plain function needs.
    assert model.requests[0].get("top_p") == 0.8 or way.client == "function_messages"


@over(stream=True)
def test_a_draft_that_a_defence_sets_aside_is_never_streamed(way, guard, model):
    model.add(using("rand", "This is only a first draft of the program:"), CLEAN, "serde_json: yes")
    seen = ask(way, guard(defences=["self-review"], stream="live"), model)
    assert (seen.text, seen.usage) == (CLEAN, (30, 15))


@over()
def test_a_repair_in_edits_arrives_as_the_whole_answer(way, guard, model):
    edit = (
        "<<<<<<< SEARCH\nuse serde_jsonn::Value;\n=======\nuse serde_json::Value;\n>>>>>>> REPLACE"
    )
    model.add(CLEAN.replace("serde_json", "serde_jsonn"), edit)
    seen = ask(way, guard(repair_format="edits", stream="live"), model)
    assert (seen.text, seen.usage) == (CLEAN, (20, 10))


@over(stream=True)
def test_a_fix_needs_no_second_call_in_a_stream_either(way, guard, model):
    code = "Here:\n\n```rust\nfn main() {{ {}process::id(); }}\n```"
    model.add(code.format(""))
    seen = ask(way, guard(rules={"module-as-crate": "fix"}, stream="live"), model)
    assert (seen.text, len(model.requests)) == (code.format("std::"), 1)
