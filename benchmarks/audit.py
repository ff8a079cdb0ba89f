"""The audit log's cost on each call, and how it bears a million events.

`--postgres` puts the large logs in a PostgreSQL server of its own instead of SQLite.
"""

import itertools
import os
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks._timing import paired, show
from guardrail import Guard
from guardrail.audit import reading
from guardrail.audit._contents import canonical, content_of
from guardrail.audit._format import Entry, entry_of, new_run_id
from guardrail.edge import load_settings

SMALL, LARGE = 10_000, 1_000_000
COMMAND = Path(sys.executable).with_name("guardrail")
QUESTION = [{"role": "user", "content": "Some Rust?"}]
# A child's peak memory counts its parent's at the fork, so a small process starts the command.
PEAK_MEMORY = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def main() -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "crates.txt").write_text("rand\n")
        os.environ.update(
            GUARDRAIL_HOME=str(folder),
            GUARDRAIL_INVENTORY=str(folder / "crates.txt"),
            GUARDRAIL_GATES="none",
        )
        logs = [str(folder / name) for name in ("small.db", "large.db")]
        if "--postgres" in sys.argv:
            from tests.support.postgres import Postgres

            server = stack.enter_context(Postgres())
            logs = [server.new_log(), server.new_log()]
        else:
            cost_of_a_call(folder)
        templates = template_runs(folder / "templates.db")
        first_runs = [fill(log, n, templates) for log, n in zip(logs, (SMALL, LARGE), strict=True)]
        time_commands(logs, first_runs)


def cost_of_a_call(folder: Path) -> None:
    logged, unlogged = (
        partial(Guard(audit=setting).wrap(lambda messages: "Paris."), messages=QUESTION)
        for setting in (folder / "calls.db", False)
    )
    bare = sqlite3.connect(folder / "bare.db", isolation_level=None)
    bare.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; CREATE TABLE t (x)")
    insert = partial(bare.execute, "INSERT INTO t VALUES (?)", ["x" * 600])
    jobs = (partial(repeat, job, 500) for job in (logged, unlogged, insert))
    on, off, floor = (seconds / 500 for seconds in paired(*jobs, rounds=11))
    show("a guarded call with no Rust, log on", on, off, against="log off")
    show("the log's part of it", on - off, floor, against="one bare SQLite insert")


def repeat(job: Callable[[], object], times: int) -> None:
    for _ in range(times):
        job()


def template_runs(path: Path) -> list[dict]:
    """A repaired run, two clean ones and one with no Rust, as a guard records them."""
    code = "```rust\nuse {}::Rng;\nfn main() {{}}\n```".format
    replies = iter([code("zorblax"), code("rand"), code("rand"), code("rand"), "Paris."])
    ask = Guard(audit=path).wrap(lambda messages, model: next(replies))
    for _ in range(4):
        ask(messages=QUESTION, model="scripted")
    archive = open_log(str(path))
    return [archive.with_contents(run).in_full() for run in archive.runs()][::-1]


def fill(log: str, events: int, templates: list[dict]) -> str:
    """Copies the runs under new ids, each attempt with a reply of its own. Returns the first id."""
    store = open_log(log).store
    copies, first = copies_of(templates), ""
    with store.transaction("write"):
        head = store.ends()[1]
        store.add_contents([content_of(v) for run in templates for v in run["contents"].values()])
        while head.seq < events:
            batch = list(itertools.islice(copies, 500))
            first = first or batch[0][0][0].run
            store.add_contents([reply for _, replies in batch for reply in replies])
            head = store.add_entries([entry for entries, _ in batch for entry in entries], head)
    return first


def copies_of(templates: list[dict]) -> Iterator[tuple[list[Entry], list]]:
    for template in itertools.cycle(templates):
        run, entries, replies = new_run_id(), [], []
        for event in template["events"]:
            event["run"] = run
            if event["kind"] == "attempt":
                replies.append(content_of(f"Reply {event['step']} of {run}\n" + "text " * 40))
                event["completion"]["text"] = replies[-1].digest
            entries.append(entry_of(event, canonical(event)))
        yield entries, replies


def time_commands(logs: list[str], first_runs: list[str]) -> None:
    """Times the work itself: the command's start-up would hide a difference."""
    common = reading.Filter(name="zorblax", verdict="passed")
    jobs = {
        "list": lambda log, _: reading.runs_as_text(open_log(log).runs(limit=20)),
        "list --name --verdict": lambda log, _: reading.runs_as_text(
            open_log(log).runs(common, 20)
        ),
        "list, no match": lambda log, _: list(open_log(log).runs(reading.Filter(model="x"), 20)),
        "show": lambda log, run: reading.run_as_text(open_log(log).run(run)),
    }
    against = f"at {SMALL:,}"
    for name, job in jobs.items():
        small, large = paired(*map(partial, [job, job], logs, first_runs), rounds=51)
        show(f"{name} at {LARGE:,} events", large, small, against=against, at_most=2)
    with ThreadPoolExecutor() as pool:
        peaks = {c: pool.map(partial(peak_megabytes, c), logs) for c in ("verify", "export")}
    for command, (small, large) in peaks.items():
        work = f"peak memory of {command} at {LARGE:,} events"
        show(work, large, small, against=against, at_most=1.25, unit="MB")


def peak_megabytes(command: str, log: str) -> float:
    words = [sys.executable, "-c", PEAK_MEMORY, COMMAND, "audit", command, "--audit", log]
    return int(subprocess.run(words, capture_output=True, check=True).stdout) / 1000


def open_log(log: str) -> reading.Archive:
    return reading.Archive(load_settings(audit=log), print, create=True)


if __name__ == "__main__":
    main()
