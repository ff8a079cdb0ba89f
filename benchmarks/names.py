"""What reading names costs beside a bare tree-sitter parse, and how the cost grows."""

import os
import resource
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

from tree_sitter import Language, Parser

from benchmarks._replies import SHARED, closed_guard, public_replies
from benchmarks._timing import paired, show
from guardrail import Guard
from guardrail.edge import Engine, Reply, engine_of, subjects_at
from guardrail.languages import DEFAULT, SIGNS, language_named

GRAMMARS = {
    "rust": ("tree_sitter_rust", "language"),
    "python": ("tree_sitter_python", "language"),
    "javascript": ("tree_sitter_typescript", "language_tsx"),
    "ruby": ("tree_sitter_ruby", "language"),
}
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
# Each has a size, and the piece that is repeated. NUMBER counts up, and NEXT is one more.
SHAPES = {
    "functions": (300, "fn fNUMBER() { use std::fmt; serde_json::to_string(&fmt::Error); }\n"),
    "depth of modules": (90, "mod mNUMBER { use super::*; use serde::Serialize;\n"),
    "chain of macros": (
        100,
        "macro_rules! mNUMBER { () => { mNEXT!(); serde_json::to_string(&1); } }\n",
    ),
    "ring of globs": (
        100,
        "mod mNUMBER { pub use crate::mNEXT::*; fn f() { serde_json::to_string(&1); } }\n",
    ),
    "names": (150, "use absent_NUMBER::Item;\n"),
}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["GUARDRAIL_HOME"] = str(folder / "home")
        (folder / "crates.txt").write_text("anyhow\nserde\nserde_json\n")
        engine = engine_of(Guard(inventory=folder / "crates.txt", gates=[], audit=False))
        _replies("written Rust replies", [_reply(2, first=2 * n) for n in range(150)], engine)
        for language in SIGNS if SHARED.exists() else ():
            alone, every = (engine_of(closed_guard(on, folder)) for on in ([language], SIGNS))
            replies = [row["reply"] for row in public_replies(language)]
            _replies(f"public {SIGNS[language].title} replies", replies, alone, every)
        _large_project(engine, folder / "large")
        _growth(engine, folder)


def _replies(kind: str, texts: list[str], engine: Engine, every: Engine | None = None) -> None:
    """Finding the code counts as part of the names. Nothing is remembered by a reply's text."""
    language = engine.settings.languages[0]
    inspect, ask = language_named(language).inspect, engine.inventory_of(language).ask
    judged = ((text, _judge(engine, text)) for text in texts)
    clean = [text for text, each in judged if each.verdict == "passed" and each.has_code]
    found = (each for text in clean for each in engine.subject_of(Reply(text)).artifacts)
    code = [each.text.encode() for each in found if each.kind == "source"]
    parser = _parser(language)
    steps = {"names in": lambda text: inspect(engine.subject_of(Reply(text)), ask)}
    if language == DEFAULT:
        steps["only finding the code in"] = lambda text: engine.subject_of(Reply(text))
        steps["the whole verdict on"] = partial(_judge, engine)
    if every:
        steps["with every language on, the verdict on"] = partial(_judge, every)
    bare, *seconds = paired(
        lambda: all(map(parser.parse, code)),
        *(lambda step=step: all(map(step, clean)) for step in steps.values()),
        rounds=3,
        clock=time.process_time,
    )
    for step, ours in zip(steps, seconds, strict=True):
        work, count = f"{step} each of {len(clean)} clean {kind}", len(clean)
        target = 3 if (step, language) == ("names in", DEFAULT) else None
        show(work, ours / count, bare / count, against="a bare parse", at_most=target)


def _large_project(engine: Engine, folder: Path) -> None:
    texts = _write_project(folder, files=340, modules_in_each=10)
    lines = sum(text.count("\n") for text in texts)
    parser, code = _parser("rust"), [text.encode() for text in texts]
    ours, bare = paired(
        lambda: _read_project(engine, folder), lambda: all(map(parser.parse, code)), rounds=3
    )
    show(f"a project of {lines:,} lines", ours, bare, against="parse on one core", at_most=4)
    busy = _processor_seconds()
    start = time.perf_counter()
    _read_project(engine, folder)
    elapsed = time.perf_counter() - start
    show("processor time for that project", _processor_seconds() - busy, elapsed, against="elapsed")


def _growth(engine: Engine, folder: Path) -> None:
    def files(size: int) -> Callable[[], object]:
        _write_project(folder / str(size), files=size, modules_in_each=1)
        return lambda: _read_project(engine, folder / str(size))

    jobs = {
        "reply": [partial(_judge, engine, _reply(size)) for size in (600, 60)],
        "files": [files(600), files(60)],
    }
    for what, (size, piece) in SHAPES.items():
        jobs[what] = [partial(_judge, engine, _repeated(piece, n)) for n in (10 * size, size)]
    for what, (large, small) in jobs.items():
        more, less = paired(large, small, rounds=3, clock=time.process_time)
        show(f"ten times the {what}, time", more, less, against="once", at_most=12)
        more, less = _peak_megabytes(large), _peak_megabytes(small)
        show(f"ten times the {what}, memory", more, less, against="once", at_most=12, unit="MB")


def _parser(language: str) -> Parser:
    module, function = GRAMMARS[language]
    return Parser(Language(getattr(import_module(module), function)()))


def _judge(engine: Engine, text: str):
    return engine.judge(engine.subject_of(Reply(text)))


def _read_project(engine: Engine, folder: Path) -> None:
    for subject in subjects_at([folder], None):
        assert engine.judge(subject).verdict == "passed"


def _repeated(piece: str, size: int) -> str:
    """The last piece leads back to the first, and whatever is left open is closed."""
    code = "".join(
        piece.replace("NUMBER", str(n)).replace("NEXT", str((n + 1) % size)) for n in range(size)
    )
    return f"```rust\n{code}{'}' * (code.count('{') - code.count('}'))}\n```"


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
