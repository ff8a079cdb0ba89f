"""The log behind PgBouncer, where each transaction may get another session."""

import pytest

from tests.audit.logs import Log, at
from tests.audit.test_first_format import HEAD, KEPT
from tests.support.pgbouncer import pooled

# A write that failed would go to the spool with a warning, and catch up unnoticed.
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_writers_share_sessions_and_every_command_works(postgres):
    with pooled(postgres, "shared") as url:
        logs = [Log(url) for _ in range(3)]
        with at("2020-01-01T00:00"):
            logs[0].record("old_fake", "chrono")
        written = [log.record(text=f"reply {n}\n" * 400) for n in range(8) for log in logs]
        log = logs[0]
        assert log.run("prune", "--older-than", "2020-06-01").startswith("Pruned 4 events")
        assert log.ids() == written[::-1]
        assert "reply 7" in log.run("show")
        assert log.json("stats")["runs"] == 24
        assert "intact: 73 events" in log.run("verify")


def test_an_old_export_is_imported_through_it(postgres):
    with pooled(postgres, "imported") as url:
        log = Log(url)
        log.run("import", KEPT / "export.jsonl")
        assert log.head() == HEAD
