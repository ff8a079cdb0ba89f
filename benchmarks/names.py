"""What reading names costs beside a bare tree-sitter parse, and how the cost grows."""

import json
import os
import resource
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

from benchmarks._timing import paired, show
from guardrail import Guard
from guardrail.edge import Engine, Reply, engine_of, subjects_at
from guardrail.languages.rust._parser import parse
from guardrail.languages.rust.names._inspect import inspect

SHARED = Path(__file__).parents[2] / "shared/data"
MODULE = """\
use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// One line of ledger NUMBER.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EntryNUMBER {
    pub account: String,
    pub cents: i64,
}

impl fmt::Display for EntryNUMBER {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {:.2}", self.account, self.cents as f64 / 100.0)
    }
}

pub fn totals_NUMBER(text: &str) -> anyhow::Result<HashMap<String, i64>> {
    let entries: Vec<EntryNUMBER> = serde_json::from_str(text)?;
    let mut totals = HashMap::new();
    for entry in entries.iter().filter(|entry| entry.cents != 0) {
        // An account appears as soon as it has an entry.
        *totals.entry(entry.account.clone()).or_insert(0) += entry.cents;
    }
    if totals.is_empty() {
        println!("ledger NUMBER has no entries");
    }
    Ok(totals)
}
"""
MANIFEST = """\
[package]
name = "ledger"
edition = "2021"

[dependencies]
anyhow = "1"
serde = "1"
serde_json = "1"
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["GUARDRAIL_HOME"] = str(folder / "home")
        (folder / "crates.txt").write_text("anyhow\nserde\nserde_json\n")
        engine = _engine(folder / "crates.txt")
        _replies(engine, "written replies", [_reply(2, first=2 * n) for n in range(300)])
        if SHARED.exists():
            lines = (SHARED / "replies/replies.jsonl").read_text().splitlines()
            replies = [json.loads(line)["reply"] for line in lines]
            _replies(_engine(SHARED / "known-crates.tsv"), "real replies", replies)
        _large_project(engine, folder / "large")
        _growth(engine, folder)


def _replies(engine: Engine, kind: str, replies: list[str]) -> None:
    """Nothing is remembered by a reply's text, so each round reads them as if they were new."""
    clean = [text for text in replies if not _read_reply(engine, text).findings]
    subjects = [engine.subject_of(Reply(text)) for text in clean]
    code = [each.text for one in subjects for each in one.artifacts if each.kind == "source"]
    ours, finding, bare = paired(
        lambda: all(_read_reply(engine, text) for text in clean),
        lambda: all(engine.subject_of(Reply(text)) for text in clean),
        lambda: all(parse(text) for text in code),
        rounds=7,
        clock=time.process_time,
    )
    count = len(clean)
    show(f"names in each of {count} {kind}", ours / count, bare / count, against="parse", at_most=5)
    show("  of which finding the code", finding / count, bare / count, against="parse")


def _large_project(engine: Engine, folder: Path) -> None:
    texts = _write_project(folder, files=340, modules_in_each=10)
    lines = sum(text.count("\n") for text in texts)
    ours, bare = paired(
        lambda: _read_project(engine, folder), lambda: all(map(parse, texts)), rounds=3
    )
    show(f"a project of {lines:,} lines", ours, bare, against="parse on one core", at_most=4)
    busy = _processor_seconds()
    start = time.perf_counter()
    _read_project(engine, folder)
    elapsed = time.perf_counter() - start
    show("  processor time", _processor_seconds() - busy, elapsed, against="elapsed")


def _growth(engine: Engine, folder: Path) -> None:
    def reply(size: int) -> Callable[[], object]:
        text = _reply(size)
        return lambda: _read_reply(engine, text)

    def files(size: int) -> Callable[[], object]:
        _write_project(folder / str(size), files=size, modules_in_each=1)
        return lambda: _read_project(engine, folder / str(size))

    def names(size: int) -> Callable[[], object]:
        text = "".join(f"use absent_{number}::Item;\n" for number in range(size))
        return lambda: _read_reply(engine, f"```rust\n{text}```")

    for what, job, size in (("reply", reply, 60), ("files", files, 60), ("names", names, 150)):
        small, large = job(size), job(10 * size)
        more, less = paired(large, small, rounds=5, clock=time.process_time)
        show(f"ten times the {what}, time", more, less, against="once", at_most=12)
        more, less = _peak_megabytes(large), _peak_megabytes(small)
        show(f"ten times the {what}, memory", more, less, against="once", at_most=12, unit="MB")


def _engine(inventory: Path) -> Engine:
    return engine_of(Guard(inventory=inventory, gates=[], audit=False))


def _read_reply(engine: Engine, text: str):
    return inspect(engine.subject_of(Reply(text)), engine.inventory.ask)


def _read_project(engine: Engine, folder: Path) -> None:
    for subject in subjects_at([folder], None):
        assert not inspect(subject, engine.inventory.ask).findings


def _module(number: int) -> str:
    return MODULE.replace("NUMBER", str(number))


def _reply(blocks: int, first: int = 0) -> str:
    steps = (
        f"Next, add up ledger {number}. Each entry goes to its account:\n\n"
        f"```rust\n{_module(number)}```\n\n"
        for number in range(first, first + blocks)
    )
    return f"Add the dependencies:\n\n```toml\n{MANIFEST}```\n\n{''.join(steps)}Then `cargo run`."


def _write_project(folder: Path, files: int, modules_in_each: int) -> list[str]:
    texts = {
        f"part_{file}": "".join(f"mod m{n} {{\n{_module(n)}}}\n" for n in range(modules_in_each))
        for file in range(files)
    }
    texts["lib"] = "".join(f"pub mod {name};\n" for name in texts)
    (folder / "src").mkdir(parents=True)
    (folder / "Cargo.toml").write_text(MANIFEST)
    for name, text in texts.items():
        (folder / "src" / f"{name}.rs").write_text(text)
    return list(texts.values())


def _processor_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _peak_megabytes(job: Callable[[], object]) -> float:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


if __name__ == "__main__":
    main()
