"""Records what Guardrail says of a corpus, so that a change can be compared with what came before.

    python -m benchmarks.verdicts BEFORE.jsonl [--gates]            # on the old code
    python -m benchmarks.verdicts AFTER.jsonl [--gates] --against BEFORE.jsonl

The corpus is the public Rust replies and the project's own cases. With `--gates`, it is the replies
that need no crate, and cargo runs. With `--all-languages`, every language is on and has its public
replies added. Without that, only the public interface is used, so any release can be asked.
"""

import argparse
import json
import tempfile
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from guardrail import Guard, Report

_ROOT = Path(__file__).parents[1]
_SHARED = _ROOT.parent / "shared" / "data"
_MANIFEST = '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "{}"\n'


def _rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def _as_reply(files: dict[str, str], edition: str) -> str:
    return "\n".join(
        f"`{name}`:\n`````{'toml' if name.endswith('.toml') else 'rust'}\n{text}\n`````\n"
        for name, text in {"Cargo.toml": _MANIFEST.format(edition), **files}.items()
    )


def corpus() -> Iterator[tuple[str, str, str]]:
    """Each input's id, prompt and reply."""
    for name in ("replies/replies.jsonl", "verdict-cases.jsonl", "verus-cases.jsonl"):
        for row in _rows(_SHARED / name):
            if "reply" in row:
                yield f"{Path(name).stem}/{row['id']}", row.get("prompt", ""), row["reply"]
    for row in _rows(_SHARED / "extraction-cases.jsonl"):
        yield f"extraction/{row['id']}", "", _as_reply(row["files"], row.get("edition", "2021"))
    for name, case in tomllib.loads(next(_ROOT.glob("tests/**/scopes.toml")).read_text()).items():
        files = {"lib.rs": case["code"], **case.get("files", {})}
        in_src = {f"src/{path}": text for path, text in files.items()}
        yield f"scopes/{name}", "", _as_reply(in_src, case.get("edition", "2021"))


def _summary(report: Report) -> dict[str, Any]:
    return {
        "verdict": report.verdict,
        "crates": sorted(f"{each.name} {each.status}" for each in report.crates),
        "findings": sorted(
            f"{each.line}:{each.column} {each.rule} {each.message} {each.suggestions}"
            for each in report.findings
        ),
        "gates": [f"{each.gate} {each.status}" for each in report.gates],
        "unchecked": sorted(report.unchecked),
    }


def record(*, gates: bool) -> Iterator[dict[str, Any]]:
    names = Guard(inventory=_SHARED / "known-crates.tsv", gates=[], audit=False)
    with tempfile.TemporaryDirectory() as home:
        whole = Guard(inventory=_SHARED / "known-crates.tsv", home=home, offline=True, audit=False)
        for name, prompt, reply in corpus():
            report = names.check(reply, prompt=prompt)
            if not gates:
                yield {"id": name, **_summary(report)}
            elif report.has_code and not report.answers:
                yield {"id": name, **_summary(whole.check(reply, prompt=prompt))}


def record_all_languages() -> Iterator[dict[str, Any]]:
    from benchmarks._replies import closed_guard, public_replies
    from guardrail.languages import DEFAULT, SIGNS

    others = [
        (f"{language}/{row['id']}", row["prompt"], row["reply"])
        for language in SIGNS
        if language != DEFAULT
        for row in public_replies(language)
    ]
    with tempfile.TemporaryDirectory() as folder:
        guard = closed_guard(SIGNS, Path(folder))
        for name, prompt, reply in (*corpus(), *others):
            yield {"id": name, **_summary(guard.check(reply, prompt=prompt))}


def _compare(before: list[dict[str, Any]], after: list[dict[str, Any]]) -> None:
    old = {row["id"]: row for row in before}
    changed = [row for row in after if row != old.get(row["id"], row)]
    for row in changed:
        print(row["id"])
        for key, value in row.items():
            if value != (was := old[row["id"]][key]):
                print(f"  {key}: was {was}\n  {key}: now {value}")
    print(
        f"{len(changed)} of {len(after)} differ; {len(old.keys() ^ {r['id'] for r in after})} "
        "are in one record alone"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("record", type=Path)
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--gates", action="store_true")
    kind.add_argument("--all-languages", action="store_true")
    parser.add_argument("--against", type=Path)
    options = parser.parse_args()
    rows = list(record_all_languages() if options.all_languages else record(gates=options.gates))
    options.record.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    if options.against:
        _compare(_rows(options.against), rows)
    for (source, verdict), count in sorted(
        Counter((row["id"].partition("/")[0], row["verdict"]) for row in rows).items()
    ):
        print(f"{count:5}  {source}: {verdict}")


if __name__ == "__main__":
    main()
