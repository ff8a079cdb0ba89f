"""A warm, sandboxed check beside bare cargo: in a warm project, and in a fresh one.

The code changes in every round, so neither side can reuse a result.
"""

import itertools
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks._timing import paired, show
from guardrail import Guard

PACKAGE = '[package]\nname = "bare"\nversion = "0.1.0"\nedition = "2021"\n[workspace]\n'
CRATES = """[dependencies]
serde = { version = "1", features = ["derive"] }
tokio = { version = "1", features = ["full"] }
"""
STD_ONLY = """use std::collections::HashMap;

fn main() {
    let mut counts: HashMap<&str, u32> = HashMap::new();
    for word in "a b a".split(' ') {
        *counts.entry(word).or_default() += ROUND;
    }
    println!("{counts:?}");
}
"""
WITH_CRATES = """use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
struct Job {
    id: u32,
}

#[tokio::main]
async fn main() {
    let job = tokio::spawn(async { Job { id: ROUND } }).await;
    println!("{job:?}");
}
"""
_rounds = itertools.count()


def changed(code: str) -> str:
    return code.replace("ROUND", str(next(_rounds)))


def compare(work: str, folder: Path, guard: Guard, code: str, crates: str) -> None:
    (folder / "src").mkdir(parents=True)
    (folder / "Cargo.toml").write_text(PACKAGE + crates)
    manifest = f"```toml\n{crates}```\n" if crates else ""

    def guarded() -> None:
        report = guard.check(f"{manifest}```rust\n{changed(code)}```")
        [cargo] = (gate for gate in report.gates if gate.gate == "cargo")
        if cargo.status != "passed" or cargo.details["cached"]:
            raise SystemExit(f"nothing was compiled: {report.gates}")
        if cargo.details["sandbox"] != "bubblewrap":
            raise SystemExit(f"there is no sandbox to measure ({cargo.details['sandbox']})")

    def bare() -> None:
        (folder / "src/main.rs").write_text(changed(code))
        subprocess.run(["cargo", "check", "--quiet"], cwd=folder, check=True)

    def fresh() -> None:
        shutil.rmtree(folder / "target")
        bare()

    ours, warm = paired(guarded, bare, rounds=41)
    show(f"warm check, {work}", ours, warm, against="warm cargo check", at_most=1.3)
    if crates:
        ours, cold = paired(guarded, fresh, rounds=2)
        show(f"warm check, {work}", ours, cold, against="fresh project", at_most=0.1)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "crates.txt").write_text("serde\ntokio\n")
        guard = Guard(home=folder / "home", inventory=folder / "crates.txt", gate_timeout=900)
        compare("std only", folder / "std", guard, STD_ONLY, "")
        compare("serde and tokio", folder / "crates", guard, WITH_CRATES, CRATES)


if __name__ == "__main__":
    main()
