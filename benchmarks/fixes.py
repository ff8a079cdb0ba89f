"""The share of failing replies that `fix` mends, with no model call.

    python -m benchmarks.fixes REPLIES.jsonl [--std]

The replies are those that name no crate but `benchmarks.advice.CRATES`, or with `--std`, none at
all. Builds are kept under GUARDRAIL_HOME.
"""

import argparse
import json
import tempfile
import warnings
from collections import Counter
from pathlib import Path

from benchmarks.advice import CRATES
from guardrail import Guard, Report, UnverifiedWarning, report_of
from guardrail._rules import FIXABLE


def _fixed(guard: Guard, prompt: str, reply: str) -> Report:
    complete = guard.wrap(lambda messages: reply)
    return report_of(complete(messages=[{"role": "user", "content": prompt}]))


def _needs_another_crate(names: Report) -> bool:
    """A module that is taken for a crate needs none."""
    modules = {each.name for each in names.findings if each.rule == "module-as-crate"}
    return any(c.status == "hallucinated" and c.name not in modules for c in names.crates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replies", type=Path)
    parser.add_argument("--std", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UnverifiedWarning)
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        inventory = Path(folder, "crates.txt")
        inventory.write_text(CRATES.replace(" ", "\n"))
        common = {"inventory": inventory, "audit": False, "gate_timeout": 600}
        names, plain = Guard(gates=[], **common), Guard(gates=["cargo"], **common)
        rules = dict.fromkeys(FIXABLE, "fix")
        fixing = Guard(
            gates=["cargo"], rules=rules, max_regenerations=0, on_blocked="return", **common
        )
        for row in map(json.loads, options.replies.read_bytes().splitlines()):
            named = names.check(row["reply"], prompt=row["prompt"])
            has_crates = any(crate.status == "registry" for crate in named.crates)
            if not named.has_code or _needs_another_crate(named) or (options.std and has_crates):
                continue
            group = "with crates" if has_crates else "std only"
            before = plain.check(row["reply"], prompt=row["prompt"])
            counts[f"{group}: replies"] += 1
            if before.verdict == "blocked":
                after = _fixed(fixing, row["prompt"], row["reply"])
                fixed = {f.rule for a in after.attempts if a.fixed for f in a.findings if f.blocks}
                counts[f"{group}: blocked"] += 1
                if fixed:
                    counts[f"{group}: fixed, and then {after.verdict}"] += 1
                print(row["id"], group, after.verdict, *sorted(fixed), flush=True)
    for name, count in sorted(counts.items()):
        print(f"{count:5}  {name}")


if __name__ == "__main__":
    main()
