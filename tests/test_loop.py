"""The loop's behaviour, seen through a wrapped function that answers from a script."""

import pickle
import re
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail import Blocked, Guard, UnverifiedWarning, report_of

QUESTION = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Some Rust?"}]
CLEAN = "```rust\nuse serde_json::Value;\nfn main() { let _ = Value::Null; }\n```"
PROSE = "Rust is a systems language."


def using(name):
    return f"```rust\nuse {name}::Thing;\nfn main() {{}}\n```"


class Script:
    def __init__(self, *replies):
        self.replies, self.requests = list(replies), []

    def __call__(self, *, messages):
        self.requests.append(messages)
        reply = self.replies.pop(0)
        if isinstance(reply, Exception):
            raise reply
        return reply


@pytest.fixture
def ask(tmp_path):
    inventory = tmp_path / "crates.txt"
    inventory.write_text("serde_json\nrand\n")

    def ask(model, **settings):
        guard = Guard(**{"inventory": inventory, "gates": [], **settings})
        return guard.wrap(model)(messages=QUESTION)

    return ask


@pytest.mark.parametrize("reply", [CLEAN, PROSE, ""])
def test_a_clean_reply_costs_one_call_and_comes_back_untouched(ask, reply):
    model = Script(reply)
    response = ask(model)
    assert (response, model.requests) == (reply, [QUESTION])
    assert report_of(response).verdict == "passed"


def test_each_reprompt_keeps_the_conversation_and_lists_every_name_so_far(ask):
    model = Script(using("serde_jsonn"), using("zorblax"), CLEAN)
    response = ask(model)
    *conversation, rejected, correction = model.requests[2]
    assert (response, conversation) == (CLEAN, QUESTION)
    assert rejected == {"role": "assistant", "content": using("zorblax")}
    assert re.search(r"`serde_jsonn`.*alternatives: `serde_json`", correction["content"])
    assert "`zorblax` is not in the inventory" in correction["content"]
    assert [each.verdict for each in report_of(response).attempts] == ["blocked"] * 2 + ["passed"]


@given(bad=st.integers(0, 6), allowed=st.integers(0, 4))
def test_the_model_is_asked_again_no_more_often_than_allowed(ask, bad, allowed):
    model = Script(*(using(f"zorblax{number}") for number in range(bad)), CLEAN)
    response = ask(model, max_regenerations=allowed, on_blocked="return", audit=False)
    assert len(model.requests) == min(bad, allowed) + 1
    assert report_of(response).verdict == ("passed" if bad <= allowed else "blocked")


def test_blocked_carries_the_whole_history_and_names_the_setting(ask):
    replies = [using(f"zorblax{number}") for number in range(4)]
    with pytest.raises(Blocked, match="max_regenerations=3") as caught:
        ask(Script(*replies))
    for blocked in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert blocked.response == replies[-1]
        assert [attempt.reply.text for attempt in blocked.report.attempts] == replies


@pytest.mark.parametrize(
    ("second", "settings", "cause", "calls"),
    [
        (PROSE, {}, "held no code", 2),
        (ValueError("quota"), {}, r"re-prompt failed \(ValueError: quota\)", 2),
        (using("zorblax"), {}, "repeated itself", 2),
        (CLEAN, {"max_total_seconds": 1e-9}, "max_total_seconds", 1),
        (CLEAN, {"rules": {"invented-crate": "block"}}, '"invented-crate": "regenerate"', 1),
    ],
)
def test_a_repair_that_cannot_go_on_is_blocked_with_its_cause(ask, second, settings, cause, calls):
    model = Script(using("zorblax"), second)
    with pytest.raises(Blocked, match=cause) as caught:
        ask(model, **settings)
    assert len(model.requests) == calls
    assert [finding.name for finding in caught.value.report.findings] == ["zorblax"]


def test_a_transient_error_is_retried_and_spends_no_regeneration(ask):
    model = Script(ConnectionError(), using("zorblax"), TimeoutError(), CLEAN)
    assert ask(model, max_regenerations=1) == CLEAN


def test_a_lasting_error_reaches_the_caller_as_it_was(ask):
    error = PermissionError("bad key")
    with pytest.raises(PermissionError) as caught:
        ask(Script(error, CLEAN))
    assert caught.value is error


def test_a_missing_std_prefix_is_fixed_with_no_call_where_policy_says_so(ask):
    code = "```rust\nfn main() {{ {0}thread::spawn(|| {0}thread::yield_now()); }}\n```"
    response = ask(Script(code.format("")), rules={"module-as-crate": "fix"})
    report = report_of(response)
    assert response == report.attempts[0].fixed == code.format("std::")
    assert (report.verdict, report.model_calls) == ("passed", 1)


def test_monitor_mode_reports_and_changes_nothing(ask):
    response = ask(Script(using("zorblax")), monitor=True)
    assert (response, report_of(response).verdict) == (using("zorblax"), "blocked")


@pytest.mark.parametrize(("action", "count"), [("always", 2), ("default", 1)])
def test_each_unverified_reply_warns_and_pythons_filters_thin_them(action, count):
    completion = Guard(gates=[]).wrap(lambda messages: using("zorblax"))
    with warnings.catch_warnings(record=True, action=action) as warned:
        responses = [completion(messages=QUESTION) for _ in range(2)]
    assert [(each.category, each.filename) for each in warned] == [
        (UnverifiedWarning, __file__)
    ] * count
    assert "zorblax" in str(warned[0].message)
    assert report_of(responses[1]).crates[0].status == "unknown"


def test_a_setting_makes_an_unverified_reply_block(ask):
    with pytest.raises(Blocked, match='on_unverified="warn"'):
        ask(Script(using("zorblax")), inventory=None, on_unverified="block")


def test_an_error_of_our_own_is_never_a_pass(monkeypatch):
    monkeypatch.setattr("guardrail.languages.rust.names._inspect.inspect", lambda *_: 1 / 0)
    report = Guard(gates=[]).check(CLEAN)
    assert report.verdict == "unverified"
    assert "ZeroDivisionError" in report.unchecked[0]
