"""Whether what is suggested for a fabricated API exists, and what a warm look-up costs.

    python -m benchmarks.advice REPLIES.jsonl [--show] [--only ID]...
    python -m benchmarks.advice --cost

Each suggestion is written in the place of the missing name, and the reply is compiled again. The
replies are those that need only std and `CRATES`. Builds are kept under GUARDRAIL_HOME.
"""

import argparse
import json
import re
import statistics
import tempfile
import time
import uuid
from collections import Counter
from pathlib import Path
from typing import Any
from unittest.mock import patch

from guardrail import Finding, Guard, Report
from guardrail.languages.rust.build._gates import _Results

CRATES = (
    "anyhow chrono clap crossbeam crossbeam-channel csv futures itertools lazy_static log num_cpus "
    "rand rayon regex serde serde_json tokio url walkdir"
)
_COSTED = {
    "std": ("", "fn main() { vec![1].psh(2); }"),
    "regex": ('regex = "1"', 'fn main() { regex::Regex::new("").unwrap().finditer(""); }'),
    "clap, with its migration": (
        'clap = "4"',
        'use clap::App;\nfn main() { App::new("a").get_matches().value_of("b"); }',
    ),
}
_ROUNDS = 21
_OF_MISSING_ITEMS = ("fabricated-api", "outdated-api")


def _releases(report: Report) -> set[str]:
    return {each for gate in report.gates for each in gate.details.get("compiled_with", ())}


def _exists(guard: Guard, row: dict[str, Any], before: Report, finding: Finding, name: str) -> str:
    if "::" in name:
        pins = (re.findall(r"[^ (),]+", each) for each in _releases(before))
        entries = (
            f'{crate} = {{ version = "={version}", features = {features} }}'
            for crate, version, *features in pins
        )
        manifest = "\n".join(["```toml", "[dependencies]", *entries, "```"])
        probe = guard.check(f"{manifest}\n```rust\nuse {name};\nfn main() {{}}\n```")
        return "exists" if probe.verdict == "passed" else "does not exist"
    lines = row["reply"].split("\n")
    head, tail = (line := lines[finding.line - 1])[: finding.column - 1], line[finding.column - 1 :]
    lines[finding.line - 1] = head + re.sub(rf"\b{re.escape(finding.name)}\b", name, tail, count=1)
    after = guard.check("\n".join(lines), prompt=row["prompt"])
    # A trait that is not in scope is named by the compiler, which thus found the method.
    is_lacking = re.compile(
        rf"(?:no |cannot find|unresolved|the method).*\b{name}`(?!.*; add `use)"
    )
    if any(each.line == finding.line and is_lacking.match(each.message) for each in after.findings):
        return "does not exist"
    is_judged = all(gate.status in ("passed", "failed", "skipped") for gate in after.gates)
    is_comparable = lines[finding.line - 1] != line and _releases(after) == _releases(before)
    return "exists" if is_judged and is_comparable else "not confirmed"


def _check_suggestions(guard: Guard, names: Guard, options: argparse.Namespace) -> None:
    counts: Counter[str] = Counter()
    for row in map(json.loads, options.replies.read_bytes().splitlines()):
        if row["id"] not in (options.only or [row["id"]]):
            continue
        named = names.check(row["reply"], prompt=row["prompt"])
        if named.verdict == "blocked" or not named.has_code:
            continue
        counts["replies"] += 1
        report = guard.check(row["reply"], prompt=row["prompt"])
        for finding in (each for each in report.findings if each.rule in _OF_MISSING_ITEMS):
            results = {e: _exists(guard, row, report, finding, e) for e in finding.suggestions}
            counts.update(f"suggestions: {result}" for result in results.values())
            counts["findings"] += 1
            counts["findings with a suggestion"] += bool(results)
            counts["findings with advice"] += finding.detail.startswith("help:")
            if options.show or set(results.values()) - {"exists"}:
                print(row["id"], finding.message, results, flush=True)
                print(*re.findall("^help: .*\n", finding.detail, re.M), sep="", end="")
    for name, count in sorted(counts.items()):
        print(f"{count:5}  {name}")


def _measure_cost(guard: Guard) -> None:
    """Both parts of one check are timed. Its code is new each time, so that cargo does run."""
    add_advice, advising = _Results.add_advice, []

    def timed(*arguments: Any) -> None:
        started = time.perf_counter()
        add_advice(*arguments)
        advising.append(time.perf_counter() - started)

    for title, (dependency, code) in _COSTED.items():
        head = f"```toml\n[dependencies]\n{dependency}\n```\n" * bool(dependency)
        shares = []
        for _ in range(_ROUNDS):
            with patch.object(_Results, "add_advice", timed):
                report = guard.check(f"{head}```rust\n{code}\n// {uuid.uuid4()}\n```")
            assert report.findings[0].suggestions, report
            shares.append(advising[-1] / sum(gate.seconds for gate in report.gates))
        print(
            f"{title}: adds {statistics.median(shares):.1%}; the first check adds {shares[0]:.0%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replies", nargs="?", type=Path)
    parser.add_argument("--show", action="store_true")
    parser.add_argument("--only", action="append", metavar="ID")
    parser.add_argument("--cost", action="store_true")
    options = parser.parse_args()
    if options.cost == bool(options.replies):
        parser.error("give a file of replies, or --cost")
    with tempfile.TemporaryDirectory() as folder:
        inventory = Path(folder, "crates.txt")
        inventory.write_text(CRATES.replace(" ", "\n"))
        guard = Guard(inventory=inventory, gates=["cargo"], gate_timeout=1800, audit=False)
        if options.cost:
            _measure_cost(guard)
        else:
            _check_suggestions(guard, Guard(inventory=inventory, gates=[], audit=False), options)


if __name__ == "__main__":
    main()
