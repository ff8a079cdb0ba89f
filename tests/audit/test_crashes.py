"""Many writers at once, some of which are killed."""

import multiprocessing
import os
import random
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

from guardrail.audit import AuditLog
from guardrail.edge import load_settings
from tests.audit import runs

WRITERS, KILLS, RUNS_EACH = 8, 16, 25
PROCESSES = multiprocessing.get_context("fork")


def write_runs(log, acknowledge):
    warnings.simplefilter("ignore")  # On a busy machine, a writer may have to spool.
    for number in range(RUNS_EACH):
        run = runs.record(log, f"fake_{os.getpid()}_{number}", "chrono")
        os.write(acknowledge, f"{run}\n".encode())


def test_every_acknowledged_event_outlives_its_killed_writer(either):
    def start():
        log = AuditLog(load_settings(audit=either.address))
        writer = PROCESSES.Process(target=write_runs, args=(log, acknowledge), daemon=True)
        writer.start()
        return writer

    chance = random.Random(8)
    heard, acknowledge = os.pipe()
    writers, killed = [start() for _ in range(WRITERS)], []
    with os.fdopen(heard) as lines:
        acknowledged = []
        for _ in range(KILLS):
            acknowledged += [lines.readline() for _ in range(chance.randint(1, 6))]
            time.sleep(chance.random() / 200)
            killed.append(writers.pop(chance.randrange(WRITERS)))
            killed[-1].kill()
            writers.append(start())
        os.close(acknowledge)
        acknowledged += lines
    for writer in (*writers, *killed):
        writer.join()

    assert [writer.exitcode for writer in writers] == [0] * WRITERS
    assert sum(writer.exitcode < 0 for writer in killed) >= WRITERS
    assert len(acknowledged) >= WRITERS * RUNS_EACH
    stored = {run["run"]: run for run in either.json("list", "--limit", 0)}
    for run in acknowledged:
        assert (stored[run.strip()]["verdict"], stored[run.strip()]["attempts"]) == ("passed", 2)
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
