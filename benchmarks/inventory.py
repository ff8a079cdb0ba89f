"""Imports, first answers, suggestions and retrieval, on a synthetic dump in the real layout.

python -m benchmarks.inventory [CRATES]
"""

import random
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from benchmarks._dump import write_dump
from benchmarks._timing import paired, show
from guardrail.edge import Question, Settings, load_settings
from guardrail.inventory import Inventory, Snapshots

_QUERIES = Path(__file__).parent / "data" / "retrieval.tsv"
_SMALL = 1_000
_TYPOS = 200


def main(crates: int = 300_000) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        small, tenth, whole = (imported(home, size) for size in (_SMALL, crates // 10, crates))
        print(f"{whole['crates']:,} crates and {whole['versions']:,} versions")
        show(
            "import", whole["seconds"], tenth["seconds"], against="a tenth of the size", at_most=12
        )
        show("import's memory", whole["memory"], 500, against="the limit", at_most=1, unit="MB")
        show("snapshot", _megabytes(whole["path"]), whole["dump"], against="the dump", unit="MB")
        large, little = (Settings(home=home, inventory=each["path"]) for each in (whole, small))
        first_answers(large, little)
        suggestions(large)
        recall("the starter list", Settings(home=home / "empty", offline=True))
        recall("the synthetic snapshot, whose decoys are made of the same words", large)
    if Snapshots(settings := load_settings()).in_use():
        recall("your own inventory", settings)


def imported(home: Path, crates: int) -> dict[str, Any]:
    dump = home / "dump.tar.gz"
    _in_new_process(write_dump, dump, crates)
    return {**_in_new_process(_import, home, dump), "dump": _megabytes(dump)}


def first_answers(large: Settings, small: Settings) -> None:
    against = f"with {_SMALL:,} crates"
    for kind, name in (("real", "serde_json"), ("invented", "serde_jsonn")):
        rounds = [
            [_in_new_process(_first_answer, settings, name) for settings in (large, small)]
            for _ in range(5)
        ]
        ours, baseline = map(statistics.median, zip(*rounds, strict=True))
        show(f"open and first answer, {kind} name", ours, baseline, against=against, at_most=2)
        ours, baseline = paired(
            lambda name=name: _first_answer(large, name),
            lambda name=name: _first_answer(small, name),
            clock=time.process_time,
        )
        show("  the same, with every module loaded", ours, baseline, against=against)


def suggestions(settings: Settings) -> None:
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import extract

    names = sorted(Inventory(settings).names())
    typos = _typos(names)

    def ours() -> list[Any]:
        inventory = Inventory(settings)
        return [inventory.ask([Question(typo)])[0].nearest for typo in typos]

    def scan() -> list[Any]:
        return [extract(t, names, scorer=OSA.distance, score_cutoff=2, limit=None) for t in typos]

    seconds = (each / len(typos) for each in paired(ours, scan, rounds=3, clock=time.process_time))
    show("suggestions for a name", *seconds, against="a rapidfuzz scan", at_most=0.1)
    same = 0
    for nearest, scanned in zip(ours(), scan(), strict=True):
        best = {name for name, distance, _ in scanned if distance == scanned[0][1]}
        same += any(each.package.lower().replace("-", "_") in best for each in nearest[:1])
    print(f"the scan's nearest name, or one as near, came first for {same} of {len(typos)} typos")


def hits_at_five(inventory: Inventory) -> list[bool]:
    """For each task, whether one of its right crates is among the five that are found."""
    rows = [line.split("\t") for line in _QUERIES.read_text().splitlines() if line[0] != "#"]
    return [
        any(crate.name in right.split() for crate in inventory.search(task)) for task, right in rows
    ]


def recall(where: str, settings: Settings) -> None:
    hits = hits_at_five(Inventory(settings))
    held_out = hits[1::2]
    print(
        f"recall at five in {where}: {sum(hits)} of {len(hits)} tasks;"
        f" {sum(held_out)} of the {len(held_out)} held out"
    )


def _import(home: Path, dump: Path) -> dict[str, Any]:
    snapshots, start = Snapshots(Settings(home=home)), time.process_time()
    summary, _ = snapshots.add(str(dump))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    memory = peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6
    return {**summary, "seconds": time.process_time() - start, "memory": memory}


def _first_answer(settings: Settings, name: str) -> float:
    start = time.process_time()
    Inventory(settings).ask([Question(name)])
    return time.process_time() - start


def _typos(names: list[str]) -> list[str]:
    """Absent names, each one or two slips from a real one."""
    chance, real, typos = random.Random(0), set(names), []
    while len(typos) < _TYPOS:
        name = chance.choice(names)
        for _ in range(chance.randint(1, 2)):
            at, letter = chance.randrange(len(name)), chance.choice(("", *ascii_lowercase[::5]))
            name = name[:at] + letter + name[at + chance.randint(0, 1) :] or name
        if name not in real and name[0].isalpha():
            typos.append(name)
    return typos


def _in_new_process(job: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def _megabytes(path: str | Path) -> float:
    return Path(path).stat().st_size / 1e6


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
