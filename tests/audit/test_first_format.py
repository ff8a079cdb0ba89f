"""Every release must open what the first one wrote. The files in format1/ are never made again.

A guard wrote them around a scripted model. They hold every kind of event, a failed gate, a tool
call, a long conversation, and a run of which only hashes were kept.
"""

import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from guardrail.audit._database import MIGRATIONS
from guardrail.audit._postgres import Postgres
from guardrail.audit._writer import Spool

KEPT = Path(__file__).with_name("format1")
HEAD = "29:b3ee85d41f9b0f73d766ffaa7a75e0af5b12e739f93500cfb55e0f9183d98175"


@pytest.fixture
def old(either, log):
    """In PostgreSQL, the first release's tables with the same rows."""
    shutil.copy(KEPT / "audit.db", log.address)
    if either is not log:
        with closing(Postgres(either.address)) as database:
            for statement in MIGRATIONS["0001_events"][:-1]:
                database.query(statement.format_map(database.dialect))
            for table in ("migrations", "events", "contents", "labels", "chain"):
                rows = log.sql(f"SELECT * FROM guardrail_{table}")
                marks = ",".join("?" * len(rows[0]))
                database.insert(f"INSERT INTO guardrail_{table} VALUES ({marks})", rows)
    return either


def test_it_verifies_and_can_be_added_to(old):
    assert "intact: 26 events, after 3" in old.run("verify", "--head", HEAD)
    assert old.sql("SELECT * FROM guardrail_migrations") == [("0001_events",)]
    old.record(text="a long reply\n" * 500)
    assert "intact: 29 events" in old.run("verify", "--head", HEAD)
    assert len(old.sql("SELECT * FROM guardrail_migrations")) == len(MIGRATIONS)
    assert "a long reply" in old.run("show")
    assert len(old.ids()) == 9


def test_its_runs_are_found_shown_and_counted(old):
    shown = "".join(old.run("show", run) for run in old.ids())
    for text in (
        "+    println!",
        "error[E0308]",
        "tool call write_file",
        "only hashes",
        "overloaded",
    ):
        assert text in shown
    assert old.json("stats")["invented"] == {"dice_roller_rng": 1, "randd": 1}
    assert old.run("report", "-o", "-").count('<details class="run"') == 8


def test_its_runs_are_replayed(old):
    assert "1 same" in old.run("replay", "--name", "dice_roller_rng")
    assert "1 same" in old.run("replay", "--rule", "build-error")


def test_it_exports_as_it_did(old):
    assert old.run("export") == (KEPT / "export.jsonl").read_text()


def test_its_export_is_imported(either):
    either.run("import", KEPT / "export.jsonl")
    assert either.head() == HEAD


def test_what_it_left_in_the_spool_catches_up(old):
    spool = Spool(Path(os.environ["GUARDRAIL_HOME"]), old.writer.location)
    spool.folder.mkdir(parents=True)
    shutil.copy(KEPT / "spooled.v1", spool.folder)
    assert "intact: 29 events" in old.run("verify", "--head", HEAD)
