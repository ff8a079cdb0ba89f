import os
import time

import pytest

from guardrail.audit._retention import last_failure, note_of
from guardrail.edge import load_settings
from tests.audit.logs import Log, at


def eventually(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_old_runs_go_by_themselves_once_a_day(either):
    with at("2020-01-01T00:00"):
        either.record("old_fake", "chrono")
    keeping = Log(either.address, audit_retention_days=30)
    run = keeping.record()
    eventually(lambda: either.ids() == [run])
    assert "after 4 that were pruned" in either.run("verify")

    note = note_of(load_settings(audit=either.address))
    os.utime(note, (an_hour_ago := int(time.time()) - 3_600,) * 2)
    keeping.record()
    assert note.stat().st_mtime == an_hour_ago


def test_a_broken_log_is_not_pruned_and_the_user_is_told(log, monkeypatch):
    with at("2020-01-01T00:00"):
        log.record("old_fake", "chrono")
    log.sql("UPDATE guardrail_events SET body = replace(body, 'blocked', 'passed')")
    monkeypatch.setenv("GUARDRAIL_AUDIT_RETENTION_DAYS", "30")
    keeping, settings = Log(log.address), load_settings(audit=log.address)
    keeping.record()
    eventually(lambda: last_failure(settings))
    listed = log.run("list")
    assert "warning: old events were not pruned" in listed
    assert "old_fake" in listed
    os.utime(note_of(settings), (0, 0))
    with pytest.warns(RuntimeWarning, match="event 2 .* was edited"):
        keeping.record()
    eventually(lambda: last_failure(settings))
