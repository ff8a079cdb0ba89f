"""A large synthetic dump in the registry's layout, the same for the same size.

Names are built as real ones are, from a few very common words and a long tail of rare ones, since
evenly random names would flatter the index of suggestions. The starter list's crates are among
them, with no description of their own and anywhere in the top 1% by downloads.
"""

import json
import random
import re
import tarfile
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from itertools import accumulate
from pathlib import Path
from typing import TextIO

from guardrail.languages.rust.registry import REGISTRY
from tests.support.dump import COLUMNS, METADATA, STAMP, moment

_VERSIONS_A_CRATE = 2_000_000 / 300_000
_PREFIXES = ("rust", "cargo", "aws-sdk", "bevy", "solana", "google", "tokio", "async", "serde")
_SUFFIXES = ("rs", "sys", "derive", "core", "cli", "macros", "client", "utils", "api", "types")
_SYLLABLES = [c + v + e for c in "bcdfghklmnprstvwz" for v in "aeiou" for e in ("", "", "n", "r")]
_README = '# Title\n\nSome "quoted" words, with commas.\n```rust\nfn main() {}\n```\n'
_DAY = moment("2021-05-06")


def names(count: int) -> list[str]:
    chance = random.Random(count)
    words = _words(chance)
    weights = list(accumulate(1 / (place + 20) for place in range(len(words))))
    found = {key: crate.name for key, crate in REGISTRY.starters.items()}
    while len(found) < count:
        size = chance.choices((1, 2, 3), (4, 5, 1))[0]
        parts = chance.choices(words, cum_weights=weights, k=size)
        if size == 1 and chance.random() < 0.7:
            parts = [_coined(chance)]
        if chance.random() < 0.12:
            parts.insert(0, chance.choice(_PREFIXES))
        if chance.random() < 0.25:
            parts.append(chance.choice(_SUFFIXES))
        name = chance.choice("--_").join(parts)[:64]
        found.setdefault(name.replace("-", "_"), name)
    return list(found.values())


def write_dump(path: Path, crates: int) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        folder = Path(scratch)
        with ExitStack() as stack:
            files = {t: stack.enter_context((folder / t).open("w", newline="")) for t in COLUMNS}
            _fill(files, crates)
        (folder / "json").write_text(METADATA)
        with tarfile.open(path, "w:gz", compresslevel=1) as archive:
            archive.add(folder / "json", f"{STAMP}/metadata.json")
            for table in COLUMNS:
                archive.add(folder / table, f"{STAMP}/data/{table}.csv")


def _fill(files: dict[str, TextIO], count: int) -> None:
    chance = random.Random(0)
    for table, file in files.items():
        file.write(COLUMNS[table].replace(" ", ",") + "\n")

    def rows_of(table: str, varying: str, **fixed: str) -> Callable[..., object]:
        cells = fixed | {column: f"{{{at}}}" for at, column in enumerate(varying.split())}
        line = ",".join(cells.get(column, "") for column in COLUMNS[table].split()) + "\n"
        return lambda *values: files[table].write(line.format(*values))

    crate_row = rows_of("crates", "id name description readme", created_at=_DAY, updated_at=_DAY)
    total_row = rows_of("crate_downloads", "crate_id downloads")
    deleted_row = rows_of("deleted_crates", "name", created_at=_DAY, deleted_at=_DAY)
    use = []
    prose = re.findall(r"\w+", " ".join(crate.description for crate in REGISTRY.starters.values()))
    for crate, name in enumerate(names(count)):
        is_starter = crate < len(REGISTRY.starters)
        place = chance.uniform(1, count / 100 if is_starter else count)
        use.append(int(2e9 / place**1.2))
        description = "" if is_starter else " ".join(chance.choices(prose, k=chance.randint(3, 14)))
        readme = _README * (4_000 if crate % 5_000 == 0 else chance.randint(0, 30))
        crate_row(crate, name, description, _quoted(readme))
        total_row(crate, use[-1])
        if crate % 100 == 0:
            deleted_row(f"{name[:50]}-gone")

    fixed = {"created_at": _DAY, "updated_at": _DAY, "license": "MIT", "checksum": "5f" * 32}
    version_row = rows_of("versions", "id crate_id num yanked features", **fixed)
    dependency_row = rows_of("dependencies", "version_id crate_id optional", req="^1", kind="0")
    download_row = rows_of("version_downloads", "date version_id downloads")
    owners = _owners(chance, count)
    tables = [_feature_table(chance, prose) for _ in range(1_000)]
    released = [0] * count
    for version, crate in enumerate(owners):
        released[crate] += 1
        minor, patch = divmod(released[crate], 7)
        features = tables[(crate + minor) % len(tables)]
        version_row(version, crate, f"0.{minor}.{patch}", "ft"[patch == 5], features)
        dependency_row(version, crate * 31 % count, "f")
        dependency_row(version, crate * 17 % count, "ft"[crate % 3 == 0])
    for day in ("2026-02-27", "2026-02-28"):
        for version, crate in enumerate(owners):
            download_row(day, version, use[crate] // 20 // released[crate])


def _owners(chance: random.Random, count: int) -> list[int]:
    """The crate of each version in the order of publication. A few have hundreds."""
    weights = [min(chance.paretovariate(1.2), 500) for _ in range(count)]
    more = round(count * _VERSIONS_A_CRATE) - count
    owners = [*range(count), *chance.choices(range(count), weights, k=more)]
    chance.shuffle(owners)
    return owners


def _words(chance: random.Random) -> list[str]:
    text = " ".join(f"{key} {crate.description}" for key, crate in REGISTRY.starters.items())
    known = Counter(re.findall("[a-z][a-z0-9]+", text.lower()))
    return [word for word, _ in known.most_common()] + [_coined(chance) for _ in range(40_000)]


def _coined(chance: random.Random) -> str:
    if chance.random() < 0.15:
        return "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=chance.randint(2, 5)))
    return "".join(chance.choices(_SYLLABLES, k=chance.randint(2, 4)))


def _feature_table(chance: random.Random, words: list[str]) -> str:
    features = chance.sample(words, chance.choice((0, 0, 0, 2, 4, 12)))
    return _quoted(json.dumps({feature.lower(): ["std"] for feature in features}))


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
