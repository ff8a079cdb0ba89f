"""How the gates judge public replies that need only std or seven common crates.

    python -m benchmarks.gate_results [REPLIES.jsonl] [--show STATUS]

Each line of the file is an object with `id`, `prompt` and `reply`. Builds are kept under
GUARDRAIL_HOME, so only the first run is slow.
"""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from guardrail.edge import Engine, Judgement, Reply, load_settings

CRATES = ("serde", "tokio", "regex", "clap", "rand", "rayon", "anyhow")
_REPLIES = Path(__file__).parents[2] / "shared/data/replies/replies.jsonl"


def judged(replies: Path, engine: Engine) -> Iterator[tuple[str, Judgement]]:
    for row in map(json.loads, replies.read_text(encoding="utf-8").split("\n")[:-1]):
        subject = engine.subject_of(Reply(row["reply"]), row["prompt"])
        names = engine.judge(subject, gates=False)
        has_source = any(artifact.kind == "source" for artifact in subject.artifacts)
        if has_source and names.verdict == "passed":
            yield row["id"], engine.judge(subject)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replies", nargs="?", type=Path, default=_REPLIES)
    parser.add_argument("--show", action="append", default=[], metavar="STATUS")
    options = parser.parse_args()
    if not options.replies.is_file():
        parser.error(f"{options.replies} does not exist")
    statuses: Counter[str] = Counter()
    causes: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        inventory = Path(folder, "crates.txt")
        inventory.write_text("\n".join(CRATES))
        settings = load_settings(
            inventory=inventory, gates=["cargo"], gate_timeout=900, audit=False
        )
        for name, judgement in judged(options.replies, Engine(settings)):
            lockfile, cargo = judgement.gates[0], judgement.gates[-1]
            result = cargo if lockfile.status == "passed" else lockfile
            statuses[result.status] += 1
            if result.status != "passed":
                rules = sorted({each.rule for each in judgement.findings if each.blocks})
                causes[f"{result.status}: {', '.join(rules) or result.reason.split(' (')[0]}"] += 1
            if result.status in options.show:
                print(name, result.status, result.reason, flush=True)
                print(*(each.detail for each in judgement.findings if each.blocks), sep="\n")
    print(f"{statuses.total()} replies:", ", ".join(f"{n} {s}" for s, n in statuses.most_common()))
    for cause, count in sorted(causes.items()):
        print(f"{count:5}  {cause}")


if __name__ == "__main__":
    main()
