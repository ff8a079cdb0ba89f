"""False alarms, invented names caught and precision, for a language that imports by name.

    python -m benchmarks.languages LANGUAGE INVENTORY [--replies FILE] [--gates] [PROJECT...]

INVENTORY is a closed list of names, so no registry is asked about any. Each PROJECT is the folder
of a real package. With `--gates`, the real packages that the code needs are installed.
"""

import argparse
import json
import os
import random
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from guardrail import Guard
from guardrail.edge import Engine, Reply, Subject, engine_of, subjects_at
from guardrail.files import table_rows

SEED = 1
ROUNDS = 20
# The lines that import a name.
FORMS = {
    "python": (
        "import {}",
        "from {} import run",
        "import os, {}.core as c",
        "def _f():\n    import {}",
    ),
    "javascript": (
        'import z_ from "{}";',
        'require("{}/x");',
        'import("{}");',
        'export * from "{}";',
    ),
    "ruby": ('require "{}"', "require('{}/core')"),
}
_MARKUP = (".vue", ".svelte")
_WORST_FIRST = ("blocked", "unverified", "passed")
_STEMS = [
    "fast",
    "hyper",
    "auto",
    "easy",
    "smart",
    "json",
    "http",
    "text",
    "graph",
    "cache",
    "stream",
    "plot",
    "crypto",
    "async",
]
_ENDS = [
    "flux",
    "kit",
    "ify",
    "forge",
    "craft",
    "wiz",
    "parse",
    "works",
    "tools",
    "sync",
    "gen",
    "lite",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", choices=FORMS)
    parser.add_argument("inventory", type=Path)
    parser.add_argument("projects", nargs="*", type=Path)
    parser.add_argument("--replies", type=Path, help="JSON Lines with id, prompt and reply")
    parser.add_argument("--gates", action="store_true", help="run the gate on the projects too")
    options = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.setdefault("GUARDRAIL_HOME", home)
        inventory = {options.language: options.inventory}
        engine = engine_of(Guard(languages=[options.language], inventory=inventory, audit=False))
        if options.projects:
            subjects = _false_alarms(engine, options.projects, options.gates)
            _caught(engine, subjects)
        if options.replies:
            rows = [json.loads(line) for line in options.replies.read_bytes().splitlines()]
            _precision(engine, rows)


def _false_alarms(engine: Engine, projects: Sequence[Path], gates: bool) -> list[Subject]:
    """Gives each project's largest subject."""
    verdicts, files, largest = Counter[str](), 0, []
    for project in projects:
        subjects = subjects_at([project], None, engine.settings.languages)
        judged = [engine.judge(subject, gates=gates) for subject in subjects]
        verdicts[min((each.verdict for each in judged), key=_WORST_FIRST.index)] += 1
        files += sum(len(subject.artifacts) for subject in subjects)
        largest.append(max(subjects, key=lambda subject: len(subject.artifacts)))
        for finding in (f for each in judged for f in each.findings if f.blocks):
            print(f"  alarm: {finding.file}:{finding.line}: {finding.message}")
        for cause in (cause for each in judged for cause in each.unchecked):
            print(f"  unchecked in {project.name}: {cause}")
    print(f"{len(projects)} projects, {files:,} files: {dict(verdicts)}")
    return largest


def _caught(engine: Engine, subjects: Sequence[Subject]) -> None:
    """Adds an import of an invented name to the end of one file at a time."""
    language, chance, outcomes = engine.settings.languages[0], random.Random(SEED), Counter[bool]()
    names = _invented(engine, chance)
    for subject in subjects:
        sources = [each for each in subject.artifacts if each.kind == "source"]
        sources = [e for e in sources if not e.origin.endswith(_MARKUP) or "\n</script>" in e.text]
        commonest = Counter(Path(each.origin).suffix for each in sources).most_common(1)
        sources = [each for each in sources if Path(each.origin).suffix == commonest[0][0]]
        for source in chance.choices(sources, k=ROUNDS) if sources else ():
            line = chance.choice(FORMS[language]).format(name := next(names))
            seeded = replace(
                subject, artifacts=(replace(source, text=_with_line(source.text, line)),)
            )
            findings = engine.judge(seeded, gates=False).findings
            outcomes[is_caught := any(f.blocks and name in f.name for f in findings)] += 1
            if not is_caught:
                print(f"  missed: {line!r} in {source.origin}")
    print(f"Invented names caught: {outcomes[True]:,} of {outcomes.total():,}")


def _with_line(text: str, line: str) -> str:
    """A Vue or Svelte file has its code in a `<script>`."""
    code, end, rest = text.partition("\n</script>")
    return f"{code}\n{line}{end}{rest}\n"


def _invented(engine: Engine, chance: random.Random) -> Iterator[str]:
    inventory = engine.inventories[0]
    real = inventory.names()
    while True:
        name = "".join([*chance.sample(_STEMS, 2), chance.choice(_ENDS)])
        if inventory.registry.key_of(name) not in real:
            yield name


def _precision(engine: Engine, rows: Sequence[dict]) -> None:
    language = engine.settings.languages[0]
    file = Path(__file__).parent / "data" / f"{language}_reply_labels.tsv"
    labels = {(row[0], row[1]): row[2] for row in (table_rows(file) if file.exists() else ())}
    verdicts, flagged, recalled = Counter[str](), Counter[str](), Counter[str]()
    for row in rows:
        judged = engine.judge(engine.subject_of(Reply(row["reply"]), row["prompt"]), gates=False)
        verdicts[judged.verdict] += 1
        for finding in (each for each in judged.findings if each.blocks):
            flagged[label := labels.get((row["id"], finding.name), "unlabelled")] += 1
            if label == "unlabelled":
                print(f"{row['id']}\t{finding.name}\t{finding.message}\t{finding.source_line[:90]}")
        key_of = engine.inventories[0].registry.key_of
        status = {key_of(crate.name): crate.status for crate in judged.crates}
        for name in row.get("hallucinated", ()):
            recalled[said := status.get(key_of(name), "not seen")] += 1
            if said != "hallucinated":
                print(f"  {row['id']}: its authors list `{name}`, which is {said}")
    print(f"{len(rows)} replies: {dict(verdicts)}")
    print(f"Rejected names, by label: {dict(flagged)}")
    if recalled:
        print(f"Names that the authors list as hallucinated: {dict(recalled)}")


if __name__ == "__main__":
    main()
