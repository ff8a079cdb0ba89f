"""How often the right successor of a removed or renamed item is suggested first.

    python -m benchmarks.successors [--part tuned|held-out] [--crate NAME]... [--misses]

It builds real crates, several releases of each. They are kept under GUARDRAIL_HOME, so only the
first run is slow. A row counts as invalid if its item is still there, or none of its successors is.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from guardrail.edge import ApiScope, Engine, load_settings
from guardrail.files import table_rows
from guardrail.languages._api import Api

_ROWS = Path(__file__).with_name("data") / "successors.tsv"


def _outcome(api: Api, path: str, version: str, right: list[str]) -> tuple[str, tuple[str, ...]]:
    def identity(path: str) -> object:
        """An item is the same under each of its paths."""
        items = api.look_up(path, ApiScope(None if path.startswith("std::") else version)).items
        return items and (path.rpartition("::")[2], items[0].signature, items[0].doc)

    answer, accepted = api.look_up(path, ApiScope(version)), set(filter(None, map(identity, right)))
    if answer.items or not accepted:
        return "invalid", answer.suggestions
    is_right = [identity(each) in accepted for each in answer.suggestions]
    if any(is_right):
        return "first" if is_right[0] else "later", answer.suggestions
    return "wrong" if is_right else "no suggestion", answer.suggestions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["tuned", "held-out"])
    parser.add_argument("--crate", action="append")
    parser.add_argument("--misses", action="store_true")
    options = parser.parse_args()
    rows = [(path.partition("::")[0], part, path, *rest) for part, path, *rest in table_rows(_ROWS)]
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        inventory = Path(folder, "crates.txt")
        inventory.write_text("\n".join({crate for crate, *_ in rows}))
        settings = load_settings(inventory=inventory, gate_timeout=3600, audit=False)
        api = Engine(settings).api_of("rust")
        assert api
        for crate, part, path, version, right in rows:
            if options.part in (None, part) and crate in (options.crate or [crate]):
                outcome, suggestions = _outcome(api, path, version, right.split())
                counts[part][outcome] += 1
                if options.misses and outcome != "first":
                    print(f"{outcome}: {path} at {version}: {', '.join(suggestions)}", flush=True)
    for part, count in [*counts.items(), ("all", sum(counts.values(), Counter()))]:
        valid = count.total() - count["invalid"]
        others = ", ".join(f"{n} {outcome}" for outcome, n in count.items() if outcome != "first")
        share = count["first"] / max(valid, 1)
        print(f"{part}: first in {count['first']} of {valid} ({share:.0%}); {others}")


if __name__ == "__main__":
    main()
