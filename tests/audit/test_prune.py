from pathlib import Path

import pytest

from guardrail._reply import Request
from guardrail.audit.reading import _chain
from tests.audit import runs
from tests.audit.logs import at

CUTOFF = ("--older-than", "2020-06-01")


@pytest.fixture
def aged(either):
    with at("2020-01-01T00:00"):
        either.record("old_fake", "chrono")
    with at("2020-12-01T00:00"):
        either.record("new_fake", "chrono")
    return either


def test_old_runs_and_their_texts_go_and_the_rest_verifies(aged):
    newest, _ = aged.ids()
    head = aged.head()
    assert aged.run("prune", *CUTOFF).startswith("Pruned 4 events")
    assert aged.ids() == [newest]
    assert "5 events, after 4 that were pruned" in aged.run("verify", "--head", head)
    assert "old_fake" not in aged.everything_stored()
    assert "Parse a date" in aged.run("show")
    if isinstance(aged.address, Path):
        files = aged.address.parent.glob("audit.db*")
        assert not any(b"old_fake" in file.read_bytes() for file in files)


def test_a_log_can_be_pruned_to_nothing_again_and_again(aged):
    for _ in range(2):
        aged.run("prune", "--older-than", "2999-01-01")
        assert aged.ids() == []
        assert aged.sql("SELECT * FROM guardrail_contents") == []
        run = aged.record()
        assert "intact: 4 events" in aged.run("verify")
        assert run in aged.run("show")


@pytest.mark.parametrize(
    ("options", "said"),
    [((*CUTOFF, "--dry-run"), "Would prune 4 events"), (("--older-than", "9999w"), "Pruned 0")],
)
def test_a_dry_run_or_an_early_cutoff_changes_nothing(aged, options, said):
    stored = aged.everything_stored()
    assert aged.run("prune", *options).startswith(said)
    assert aged.everything_stored() == stored


def test_pruning_cannot_be_used_to_hide_an_edit(aged):
    aged.sql("UPDATE guardrail_events SET body = replace(body, 'blocked', 'passed') WHERE seq = 2")
    assert "nothing was pruned" in aged.run("prune", *CUTOFF, code=1)
    assert "event 2 " in aged.run("verify", code=1)


def test_removing_more_after_a_prune_is_noticed(aged):
    aged.run("prune", *CUTOFF)
    aged.sql("DELETE FROM guardrail_events WHERE seq = 5")
    assert "event 5 was removed" in aged.run("verify", code=1)


def test_a_head_that_was_pruned_is_not_called_verified(log):
    with at("2020-01-01T00:00"):
        log.record()
        head = log.head()
        log.record()
    log.run("prune", *CUTOFF)
    assert "proves nothing" in log.run("verify", "--head", head, code=3)


def test_a_conversation_that_goes_on_keeps_its_start(log):
    messages = [{"role": "user", "content": f"turn {n}"} for n in range(40)]
    with at("2020-01-01T00:00"):
        log.record(messages=messages[:30])
    log.record(messages=messages)
    log.run("prune", *CUTOFF)
    assert "intact" in log.run("verify")
    assert {"message": messages[0]} in log.json("show")["contents"].values()


def test_a_run_that_spans_the_cutoff_goes_with_its_start(log):
    rejected = runs.attempt(1, "fake", reprompt="Again.")
    with at("2020-05-31T23:59"):
        run = log.writer.begin(Request("wrap"), inventory={})
        run.sent_back(rejected, runs.subjects_of(rejected))
    run.failed(TimeoutError())
    log.run("prune", *CUTOFF)
    assert log.ids() == []
    assert "intact: 2 events" in log.run("verify")


def test_a_run_written_during_a_prune_keeps_the_old_texts_that_it_shares(aged, monkeypatch):
    def mark_then_write(*arguments):
        monkeypatch.setattr(_chain, "_mark", mark)
        marked = mark(*arguments)
        aged.record("old_fake")
        return marked

    mark = _chain._mark
    monkeypatch.setattr(_chain, "_mark", mark_then_write)
    aged.run("prune", *CUTOFF)
    assert "intact" in aged.run("verify")
    assert "use old_fake::Date" in aged.run("show")
