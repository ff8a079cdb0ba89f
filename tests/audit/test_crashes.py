"""Many writers at once, some of which are killed."""

import multiprocessing
import os
import random
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from signal import SIGKILL

from guardrail.audit import AuditLog
from guardrail.edge import load_settings
from tests.audit import runs

WRITERS, KILLS, MOST_RUNS = 8, 16, 5_000
PROCESSES = multiprocessing.get_context("fork")


def write_runs(log, acknowledge, stop):
    warnings.simplefilter("ignore")  # On a busy machine, a writer may have to spool.
    for number in range(MOST_RUNS):
        acknowledge.send(runs.record(log, f"fake_{os.getpid()}_{number}", "chrono"))
        if stop.value:
            return


def test_every_acknowledged_event_outlives_its_killed_writer(either):
    def start():
        log = AuditLog(load_settings(audit=either.address))
        writer = PROCESSES.Process(target=write_runs, args=(log, acknowledge, stop), daemon=True)
        writer.start()
        return writer

    def next_acknowledged():
        assert heard.poll(120), "the writers have stalled"
        return heard.recv()

    chance, stop = random.Random(8), PROCESSES.RawValue("b")
    heard, acknowledge = PROCESSES.Pipe(duplex=False)
    writers, killed, acknowledged = [start() for _ in range(WRITERS)], [], []
    try:
        for _ in range(KILLS):
            acknowledged += [next_acknowledged() for _ in range(chance.randint(1, 9))]
            time.sleep(chance.random() / 200)
            killed.append(writers.pop(chance.randrange(WRITERS)))
            killed[-1].kill()
            writers.append(start())
    finally:
        stop.value = 1
        acknowledge.close()
    with suppress(EOFError):
        while True:
            acknowledged.append(next_acknowledged())
    for writer in (*writers, *killed):
        writer.join()

    assert [each.exitcode for each in (*writers, *killed)] == [0] * WRITERS + [-SIGKILL] * KILLS
    stored = {run["run"]: run for run in either.json("list", "--limit", 0)}
    for run in acknowledged:
        assert (stored[run]["verdict"], stored[run]["attempts"]) == ("passed", 2)
    assert "intact" in either.run("verify")


def test_threads_share_one_log(either):
    with ThreadPoolExecutor(8) as pool:
        written = set(pool.map(lambda n: either.record(f"fake{n}", "chrono"), range(64)))
    assert set(either.ids()) == written
    assert "intact: 256 events" in either.run("verify")


def test_a_forked_child_and_its_parent_both_go_on_writing(either):
    either.record()
    child = PROCESSES.Process(target=either.record)
    child.start()
    either.record()
    child.join()
    either.record()
    assert "intact: 12 events" in either.run("verify")
