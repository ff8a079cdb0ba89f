"""False alarms on correct Rust, invented names caught in it, and precision on real replies.

The first run builds some well-known crates with cargo. Every name is judged by a closed list.
"""

import json
import os
import random
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from benchmarks._mutation import Trial, trials
from benchmarks._rust_sources import Example, compiles, doc_examples, real_crates
from guardrail import Guard
from guardrail.edge import Engine, Judgement, Reply, Subject, engine_of, subjects_at
from guardrail.languages.rust.project._project import declared_packages

SHARED = Path(__file__).parents[2] / "shared/data"
LABELS = Path(__file__).parent / "data/reply_labels.tsv"
SEED = 1
ROUNDS = 2


def main() -> None:
    crates = real_crates()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["GUARDRAIL_HOME"] = str(folder / "home")
        names = {name for crate in crates for name in (*declared_packages(crate), *_cut(crate))}
        (folder / "crates.txt").write_text("\n".join(sorted(names)))
        engine = _engine(folder / "crates.txt")
        correct = _examples(engine, doc_examples())
        projects = _crates(engine, crates)
        chance = random.Random(SEED)
        _caught("the examples", (t for s in correct for t in trials(engine, s, chance, 1)))
        _caught("the crates", (t for s in projects for t in trials(engine, s, chance, ROUNDS)))
        if not SHARED.exists():
            print(f"\nThe extraction cases and the real replies are skipped: no {SHARED}")
            return
        engine = _engine(SHARED / "known-crates.tsv")
        _cases(engine, folder)
        _replies(engine)


def _examples(engine: Engine, examples: Sequence[Example]) -> list[Subject]:
    """Rustdoc has the last word on each example that is flagged."""
    clean, alarms = [], []
    for example in examples:
        subject = engine.subject_of(Reply(example.as_reply()))
        judged = engine.judge(subject)
        if judged.verdict == "passed" and not judged.findings:
            clean.append(subject)
        elif compiles(example):
            alarms.append(f"{example.place}: {[f.message for f in judged.findings]}")
    broken = len(examples) - len(clean) - len(alarms)
    print(f"Examples in the Rust docs: {len(examples):,}")
    print(f"  flagged, and rustdoc cannot build them either: {broken}")
    _list("false alarms", alarms)
    return clean


def _crates(engine: Engine, crates: Sequence[Path]) -> list[Subject]:
    subjects, judgements = [], []
    kinds: dict[str, list[str]] = {"false alarms": [], "undeclared": [], "ambiguous": []}
    cut_out = 0
    for crate in crates:
        for subject in subjects_at([crate], None):
            subjects.append(subject)
            judgements.append(judged := engine.judge(subject))
            for finding in judged.findings:
                place = f"{Path(finding.file).relative_to(crate.parent)}:{finding.line}"
                if finding.name in {name.replace("-", "_") for name in _cut(crate)}:
                    cut_out += 1
                else:
                    by_rule = {"ambiguous-name": "ambiguous", "undeclared-crate": "undeclared"}
                    kind = by_rule.get(finding.rule, "false alarms")
                    kinds[kind].append(f"{place}: {finding.message}")
    texts = [each.text for s in subjects for each in s.artifacts if each.kind == "source"]
    lines = sum(text.count("\n") for text in texts)
    print(f"\nReal crates: {len(crates)}, with {len(texts):,} files and {lines:,} lines")
    print(f"  dev-dependencies that tests use and that were cut on publishing: {cut_out}")
    for kind, found in kinds.items():
        _list(kind, found)
    _share_ambiguous(judgements)
    return subjects


def _cut(crate: Path) -> set[str]:
    """The dev-dependencies that the author listed and the published manifest lacks."""
    written, published = (
        set(tomllib.loads(path.read_text()).get("dev-dependencies", ())) if path.exists() else set()
        for path in (crate / "Cargo.toml.orig", crate / "Cargo.toml")
    )
    return written - published


def _caught(where: str, results: Iterable[Trial]) -> None:
    results = list(results)
    missed = [each for each in results if each.outcome == "missed"]
    counts, total = Counter(each.outcome for each in results), len(results)
    print(f"\nInvented names put into {where}: {total:,}")
    print(f"  caught: {(total - counts['missed']) / total:.2%} (target 99.9%)")
    print(f"  of which rejected: {counts['rejected']:,}; left unverified: {counts['ambiguous']:,}")
    _list("missed", [f"{Path(*Path(e.place).parts[-3:])}: {e.detail}" for e in missed])


def _cases(engine: Engine, folder: Path) -> None:
    cases, wrong = list(_rows("extraction-cases.jsonl")), []
    for case in cases:
        manifest = f'[package]\nname = "demo"\nedition = "{case["edition"]}"'
        files = {"Cargo.toml": manifest, **case["files"]}
        for name, text in files.items():
            (path := folder / case["id"] / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        own = tomllib.loads(files["Cargo.toml"]).get("package", {}).get("name", "")
        [subject] = subjects_at([folder / case["id"]], None)
        found = {crate.name for crate in engine.judge(subject).crates if crate.status != "std"}
        if found - {own.replace("-", "_")} != set(case["external"]):
            wrong.append(f"{case['id']}: {sorted(found)}")
    print(f"\nExtraction cases: {len(cases)}")
    _list("wrong", wrong)


def _replies(engine: Engine) -> None:
    rows = (line.split("\t") for line in LABELS.read_text().splitlines() if line[0] != "#")
    labels = {(reply, name): label for reply, name, label in rows}
    judgements, counts, unlabelled = [], Counter[str](), []
    for row in _rows("replies/replies.jsonl"):
        subject = engine.subject_of(Reply(row["reply"]), row["prompt"])
        judgements.append(judged := engine.judge(subject))
        counts["unread"] += not judged.has_code or any(
            each.kind == "unreadable" for each in subject.artifacts
        )
        for finding in (each for each in judged.findings if each.blocks):
            if label := labels.get((row["id"], finding.name)):
                counts[label] += 1
            else:
                unlabelled.append(f"{row['id']}\t{finding.name}\t{finding.rule}")
    right, wrong = counts["mistake"], counts["false alarm"]
    print(f"\nReal replies: {len(judgements)}, of which not read: {counts['unread']}")
    print(f"  rejected names, model-labelled: {right} mistakes, {wrong} false alarms")
    print(f"  precision: {right / (right + wrong):.1%}")
    print(f"  real crates that the closed list lacks: {counts['real']}")
    print(f"  absent from the list, and perhaps real: {counts['unsure']}")
    _list("without a label", unlabelled)
    _share_ambiguous(judgements)


def _share_ambiguous(judgements: Sequence[Judgement]) -> None:
    statuses = Counter(crate.status for judged in judgements for crate in judged.crates)
    ambiguous, total = statuses["ambiguous"], statuses.total()
    print(f"  share of ambiguous names: {ambiguous} of {total:,} ({ambiguous / total:.1%})")


def _list(title: str, lines: Sequence[str]) -> None:
    print(f"  {title}: {len(lines)}", *(f"    {line}" for line in lines), sep="\n", flush=True)


def _rows(name: str) -> Iterator[dict]:
    return map(json.loads, (SHARED / name).read_text().splitlines())


def _engine(inventory: Path) -> Engine:
    return engine_of(Guard(inventory=inventory, gates=[], audit=False))


if __name__ == "__main__":
    main()
