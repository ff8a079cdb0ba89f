"""Reads the database dump of crates.io.

Its tables are far larger than memory and may come in any order. So the few columns that matter
are staged in a scratch database, and joined there.
"""

import csv
import io
import json
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from guardrail._errors import GuardrailError
from guardrail.inventory import Package, Release
from guardrail.inventory.sources import (
    Contents,
    Members,
    Progress,
    as_file,
    counted,
    damage_explained,
)
from guardrail.languages.rust.registry._releases import feature_names, newest_first

_Rows = Iterable[Sequence[str]]

_STAGING = """
CREATE TABLE crates (id INTEGER PRIMARY KEY, name, description, created);
CREATE TABLE totals (crate INTEGER PRIMARY KEY, downloads);
CREATE TABLE deleted (name, created, deleted);
CREATE TABLE versions (id INTEGER PRIMARY KEY, crate, number, yanked, features);
CREATE TABLE optional (version INTEGER, crate INTEGER, renamed);
CREATE TABLE recent (version INTEGER PRIMARY KEY, downloads);
"""
_NAME_OPTIONAL = """
CREATE TABLE optional_names (version INTEGER PRIMARY KEY, names);
INSERT INTO optional_names
SELECT version, group_concat(coalesce(nullif(renamed, ''), name), ' ')
FROM optional LEFT JOIN crates ON id = crate GROUP BY version;
"""
# Reading three tables in their own order and then sorting is far faster than using an index.
_RELEASES = """
SELECT crate, number, yanked, features, coalesce(downloads, 0), names
FROM versions LEFT JOIN recent r ON r.version = id LEFT JOIN optional_names o ON o.version = id
ORDER BY crate
"""
_CRATES = """
SELECT id, name, description, created, coalesce(downloads, 0)
FROM crates LEFT JOIN totals ON crate = id ORDER BY id
"""
_DISPENSABLE = {
    "dependencies.csv": "optional dependencies are not known as features",
    "deleted_crates.csv": "deletions are not known",
}
_FLAGS = {"t": True, "f": False, "true": True, "false": False, "1": True, "0": False}
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# A field holds a whole README.
_LONGEST_FIELD = 32_000_000
_MOST_SUMS_IN_MEMORY = 750_000


def read_dump(
    members: Members, label: str, scratch: sqlite3.Connection, progress: Progress
) -> Contents:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_FIELD))
    scratch.executescript(_STAGING)
    missing, stamp, folder = set(_TABLES), "", ""
    with damage_explained(label):
        for path, pieces in members:
            name = path.rpartition("/")[2]
            if name == "metadata.json":
                stamp = _timestamp(pieces, label)
            elif name in _TABLES:
                _stage(name, pieces, f"{name} in {label}", scratch)
                missing.discard(name)
                folder = path
    if needed := sorted(missing - _DISPENSABLE.keys()):
        raise GuardrailError(f"{label} is not a whole database dump: it lacks {', '.join(needed)}")
    if not (day := _DAY.search(f"{stamp} {folder}")):
        raise GuardrailError(f"{label} is not dated: it has no metadata.json with a timestamp")
    progress("Storing", 0, None)
    scratch.executescript(_NAME_OPTIONAL)
    (total,) = scratch.execute("SELECT count(*) FROM crates").fetchone()
    notes = tuple(f"the dump has no {name}, so {_DISPENSABLE[name]}" for name in sorted(missing))
    return Contents(
        "dump", counted(_join(scratch, label), "Storing", total, progress), notes, day[0]
    )


def _timestamp(pieces: Iterable[bytes], label: str) -> str:
    try:
        return str(json.loads(as_file(pieces).read(_LONGEST_FIELD)).get("timestamp", ""))
    except (ValueError, AttributeError, RecursionError) as error:
        raise GuardrailError(f"metadata.json in {label} is corrupt: {error}") from None


def _stage(name: str, pieces: Iterable[bytes], label: str, scratch: sqlite3.Connection) -> None:
    columns, store = _TABLES[name]
    reader = csv.reader(io.TextIOWrapper(as_file(pieces), "utf-8-sig", newline=""), strict=True)
    try:
        header = [column.strip().lower() for column in next(reader, [])]
        if lacking := [column for column in columns.split() if column not in header]:
            raise GuardrailError(f"{label} has no column `{lacking[0]}`")
        pick = itemgetter(*map(header.index, columns.split()))
        store(scratch, map(pick, _of_width(len(header), reader)))
    except (csv.Error, ValueError, OverflowError, sqlite3.IntegrityError) as error:
        raise GuardrailError(
            f"{label} is corrupt or cut off at line {reader.line_num:,} ({str(error)[:200]})."
            " Download it again"
        ) from None


def _of_width(width: int, rows: _Rows) -> _Rows:
    for row in rows:
        if len(row) == width:
            yield row
        elif row:
            raise ValueError(f"{len(row)} fields under a header of {width}")


def _store_crates(scratch: sqlite3.Connection, rows: _Rows) -> None:
    values = ((int(number), name, text, _day(created)) for number, name, text, created in rows)
    scratch.executemany("INSERT INTO crates VALUES (?, ?, ?, ?)", values)


def _store_totals(scratch: sqlite3.Connection, rows: _Rows) -> None:
    values = ((int(crate), int(downloads)) for crate, downloads in rows)
    scratch.executemany("INSERT INTO totals VALUES (?, ?)", values)


def _store_deleted(scratch: sqlite3.Connection, rows: _Rows) -> None:
    values = ((name, created and _day(created), _day(deleted)) for name, created, deleted in rows)
    scratch.executemany("INSERT INTO deleted VALUES (?, ?, ?)", values)


def _store_versions(scratch: sqlite3.Connection, rows: _Rows) -> None:
    values = (
        (int(version), int(crate), number, _flag(yanked), features)
        for version, crate, number, yanked, features in rows
    )
    scratch.executemany("INSERT INTO versions VALUES (?, ?, ?, ?, ?)", values)


def _store_optional(scratch: sqlite3.Connection, rows: _Rows) -> None:
    values = (
        (int(version), int(crate), renamed)
        for version, crate, renamed, optional in rows
        if optional != "f" and _flag(optional)
    )
    scratch.executemany("INSERT INTO optional VALUES (?, ?, ?)", values)


def _store_recent(scratch: sqlite3.Connection, rows: _Rows) -> None:
    """There is a row for each version and day, and adding up in memory is much the faster."""
    sums: dict[int, int] = {}

    def flush() -> None:
        scratch.executemany(
            "INSERT INTO recent VALUES (?1, ?2)"
            " ON CONFLICT (version) DO UPDATE SET downloads = downloads + ?2",
            ((version, sums[version]) for version in sorted(sums)),
        )
        sums.clear()

    for text, downloads in rows:
        version = int(text)
        sums[version] = sums.get(version, 0) + int(downloads)
        if len(sums) == _MOST_SUMS_IN_MEMORY:
            flush()
    flush()


_TABLES: dict[str, tuple[str, Callable[[sqlite3.Connection, _Rows], None]]] = {
    "crates.csv": ("id name description created_at", _store_crates),
    "crate_downloads.csv": ("crate_id downloads", _store_totals),
    "deleted_crates.csv": ("name created_at deleted_at", _store_deleted),
    "versions.csv": ("id crate_id num yanked features", _store_versions),
    "dependencies.csv": ("version_id crate_id explicit_name optional", _store_optional),
    "version_downloads.csv": ("version_id downloads", _store_recent),
}


def _day(timestamp: str) -> str:
    return date.fromisoformat(timestamp[:10]).isoformat()


def _flag(text: str) -> bool:
    if (flag := _FLAGS.get(text.lower())) is None:
        raise ValueError(f"{text!r} is neither t nor f")
    return flag


def _join(scratch: sqlite3.Connection, label: str) -> Iterator[Package]:
    """Walks the crates and their releases side by side. The deleted come last."""
    groups = groupby(scratch.execute(_RELEASES), itemgetter(0))
    group = next(groups, None)
    for number, name, description, created, downloads in scratch.execute(_CRATES):
        while group and group[0] < number:
            group = next(groups, None)
        rows = group[1] if group and group[0] == number else ()
        releases, recent = _releases(rows, f"versions.csv in {label}")
        published = date.fromisoformat(created)
        yield Package(name, "", description, releases, downloads, recent, published)
    for name, *days in scratch.execute("SELECT * FROM deleted ORDER BY deleted DESC"):
        created, deleted = (date.fromisoformat(day) if day else None for day in days)
        yield Package(name, first_published=created, deleted=deleted)


def _releases(rows: Iterable[Sequence[Any]], label: str) -> tuple[tuple[Release, ...], int]:
    """One crate's releases, and the sum of their recent downloads."""
    releases, recent = [], 0
    for crate, number, yanked, table, downloads, optional in rows:
        try:
            releases.append(Release(number, bool(yanked), _features(table, optional)))
        except (ValueError, TypeError, AttributeError, RecursionError):
            raise GuardrailError(
                f"{label} is corrupt: the features of crate {crate}, {number[:40]}, are not a table"
            ) from None
        recent += downloads
    return newest_first(releases), recent


@lru_cache(maxsize=16)
def _features(table: str, optional: str | None) -> tuple[str, ...]:
    return feature_names({**json.loads(table or "{}")}, (optional or "").split())
