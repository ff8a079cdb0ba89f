"""A store that is full, locked, corrupt, down or from the future loses no decision in silence."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from guardrail import AuditError, Guard
from guardrail._reply import Request
from guardrail.audit import _sqlite, _writer
from guardrail.audit._store import Store
from tests.audit.logs import Log
from tests.support.needs import ROOT
from tests.support.postgres import PASSWORD

QUESTION = [{"role": "user", "content": "Some Rust?"}]
CODE = "```rust\nfn main() {}\n```"
INVENTED = "```rust\nuse zorblax::Thing;\n```"


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(_sqlite, "_LOCK_SECONDS", 0.02)
    monkeypatch.setattr(_writer, "_REST_SECONDS", 0)


def spooled():
    return sorted(Path(os.environ["GUARDRAIL_HOME"]).glob("spool/*/*"))


def spooling(cause):
    return pytest.warns(RuntimeWarning, match=f"{cause}.*will catch up")


def test_events_wait_out_a_lock_and_catch_up_with_the_next_call(log):
    first = log.record()
    with closing(sqlite3.connect(log.address)) as rival:
        rival.execute("BEGIN IMMEDIATE")
        with spooling("locked"):
            second = log.record("fake", "chrono")
    assert [oct(file.stat().st_mode)[-3:] for file in spooled()] == ["600", "600"]
    third = log.record()
    assert spooled() == []
    assert log.ids() == [third, second, first]
    assert "use fake::Date" in log.run("show", second)
    assert "intact: 10 events" in log.run("verify")


def test_a_corrupt_file_is_left_alone_and_a_new_one_gets_what_waited(log):
    log.address.write_bytes(b"not a database" * 100)
    with spooling("not a database"):
        run = log.record()
    assert "not a database" in log.run("verify", code=2)
    assert log.address.read_bytes() == b"not a database" * 100
    log.address.unlink()
    assert log.ids() == [run]


def test_a_file_that_is_deleted_under_a_writer_is_made_again(log):
    log.record()
    for file in log.address.parent.glob("audit.db*"):
        file.unlink()
    run = log.record()
    assert log.ids() == [run]


def test_a_file_that_is_rotated_under_a_writer_keeps_its_events(log, tmp_path):
    old = log.record()
    log.address.rename(tmp_path / "old.db")
    new = log.record()
    assert (Log(tmp_path / "old.db").ids(), log.ids()) == ([old], [new])


def test_events_wait_for_a_database_that_is_down(postgres):
    log, other = Log(postgres.new_log()), Log(postgres.new_log())
    first = log.record()
    postgres.stop()
    try:
        with spooling("connection") as warned:
            second = log.record("fake", "chrono")
        assert PASSWORD not in str(warned[0].message) + log.run("list", code=2)
    finally:
        postgres.start()
    assert [other.record()] == other.ids()
    assert log.ids() == [second, first]
    assert "intact: 7 events" in log.run("verify")


def test_a_database_that_hangs_does_not_hang_the_call(postgres):
    log = Log(postgres.new_log() + "&connect_timeout=2")
    log.record()
    with postgres.paused(), spooling("timeout"):
        log.record()
    assert len(log.ids()) == 2


def test_a_restarted_database_is_reconnected_to_without_a_warning(postgres, recwarn):
    log = Log(postgres.new_log())
    log.record()
    postgres.stop()
    postgres.start()
    log.record()
    assert (len(log.ids()), recwarn.list) == (2, [])


def test_a_batch_that_is_stored_but_still_spooled_is_not_doubled(log):
    log.address.mkdir()
    with spooling("audit.db"):
        log.record()
    log.address.rmdir()
    [file] = spooled()
    batch, head = file.read_bytes(), log.head()
    file.write_bytes(batch)
    assert (log.head(), spooled()) == (head, [])


def test_a_damaged_spool_file_is_kept_and_named_and_holds_up_nothing(log):
    log.address.mkdir()
    with spooling("audit.db"):
        _, kept = log.record(), log.record()
    log.address.rmdir()
    spooled()[0].write_text('{"events": [')
    output = log.run("list")
    assert kept in output
    assert f"warning: {spooled()[0]} holds spooled events that are damaged" in output


def test_a_call_that_ends_inside_the_write_of_another_is_kept(log, monkeypatch, recwarn):
    def interrupted(*arguments):
        monkeypatch.setattr(Store, "add_contents", add_contents)
        dropped.failed(GeneratorExit())
        add_contents(*arguments)

    dropped, add_contents = log.writer.begin(Request("wrap"), inventory={}), Store.add_contents
    monkeypatch.setattr(Store, "add_contents", interrupted)
    log.record()
    assert [run["verdict"] for run in log.json("list")] == ["passed", "cancelled"]
    assert recwarn.list == []


FULL_DISK = """
import resource, sys, warnings
from guardrail import AuditError
from tests.audit.logs import Log

warnings.simplefilter("ignore")
log = Log(sys.argv[1])
for limit in (200_000, 100):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    try:
        for number in range(20):
            print(log.record(text=f"{number:>20000}"))
    except AuditError as error:
        print(error, file=sys.stderr)
"""


def test_a_full_disk_spools_while_it_can_and_then_fails_the_call(log):
    command = [sys.executable, "-c", FULL_DISK, log.address]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, timeout=100)
    assert "nor can it be spooled" in done.stderr
    assert 0 < len(spooled()) < 20
    assert log.ids() == done.stdout.split()[::-1]
    assert "intact: 60 events" in log.run("verify")


@pytest.fixture
def nowhere_to_write(tmp_path):
    """Settings under which both the log and the spool lie beneath a plain file."""
    (tmp_path / "crates.txt").write_text("serde\n")
    beneath = tmp_path / "crates.txt" / "home"
    return {"home": beneath, "inventory": tmp_path / "crates.txt", "gates": []}


@pytest.mark.parametrize("reply", [CODE, INVENTED])
def test_a_decision_that_cannot_be_kept_fails_the_call_and_carries_the_response(
    nowhere_to_write, reply
):
    calls = []
    ask = Guard(**nowhere_to_write).wrap(lambda messages: calls.append(messages) or reply)
    with pytest.raises(AuditError, match=r"audit\.db.*nor can it be spooled") as raised:
        ask(messages=QUESTION)
    assert (raised.value.response, len(calls)) == (reply, 1)


@pytest.mark.parametrize(("reply", "monitor"), [("No Rust here.", False), (INVENTED, True)])
def test_monitor_mode_and_a_reply_with_no_rust_only_warn(nowhere_to_write, reply, monitor):
    ask = Guard(**nowhere_to_write, monitor=monitor).wrap(lambda messages: reply)
    with pytest.warns(RuntimeWarning, match="went unrecorded"):
        assert ask(messages=QUESTION) == reply


def test_a_failure_to_log_does_not_hide_the_error_that_ended_a_call(nowhere_to_write):
    run = Log(True, **nowhere_to_write).writer.begin(Request("wrap"), inventory={})
    with pytest.warns(RuntimeWarning, match="went unrecorded"):
        run.failed(TimeoutError())


@pytest.mark.parametrize("command", ["list", "verify", "export", "prune --older-than 0s"])
def test_a_log_from_a_newer_release_is_refused_untouched(either, command):
    either.record()
    either.sql("INSERT INTO guardrail_migrations VALUES ('0099_future')")
    stored = either.everything_stored()
    for writer in (either, Log(either.address)):
        with spooling("newer release"):
            writer.record()
    assert "newer release" in either.run(*command.split(), code=2)
    assert either.everything_stored() == stored


def test_another_programs_database_is_left_as_it_is(log):
    log.sql("CREATE TABLE customers (name)")
    before = log.address.read_bytes()
    with spooling("another program's database"):
        log.record()
    assert log.address.read_bytes() == before


def test_reading_never_makes_a_log_where_there_is_none(either):
    assert "cannot read the audit log" in either.run("verify", code=2)
    assert "cannot read the audit log" in either.run("list", code=2)
