"""Writes a snapshot's file: the facts, then the indexes for suggestions and search."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from guardrail._errors import GuardrailError
from guardrail.inventory import _nearest, _search
from guardrail.inventory._package import Package, pack, today
from guardrail.inventory._registry import Registry
from guardrail.inventory._snapshot_file import APPLICATION_ID, FORMAT, digest_of
from guardrail.inventory.sources import Contents, Progress, counted
from guardrail.languages import DEFAULT

_SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE about (name TEXT, value);
CREATE TABLE crates (
    key TEXT PRIMARY KEY, package TEXT, library TEXT, description TEXT, releases TEXT,
    downloads INTEGER, recent INTEGER, created TEXT, deleted TEXT
);
CREATE INDEX by_library ON crates (library) WHERE library != '';
CREATE TABLE names (key TEXT PRIMARY KEY, downloads INTEGER) WITHOUT ROWID;
CREATE TABLE pieces (label TEXT PRIMARY KEY, keys TEXT) WITHOUT ROWID;
"""
# Where no downloads are known, the well-known packages come first, then the most often released.
_MOST_USED = """
SELECT package, description FROM crates WHERE deleted IS NULL
ORDER BY recent DESC, downloads DESC, starter_rank(key) NULLS LAST,
    json_array_length(releases, '$[0]') DESC, key
LIMIT ?
"""
_LONGEST_DESCRIPTION = 500


def throwaway_database(path: Path) -> sqlite3.Connection:
    """Needs no journal: after any failure the whole file is thrown away."""
    database = sqlite3.connect(path)
    database.executescript(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -48000"
    )
    return database


def write_snapshot(
    database: sqlite3.Connection,
    contents: Contents,
    registry: Registry,
    label: str,
    progress: Progress,
) -> None:
    database.executescript(_SCHEMA)
    rows = (_row(each, registry) for each in contents.packages if registry.is_valid(each.name))
    database.executemany("INSERT OR IGNORE INTO crates VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    count, versions = database.execute(
        "SELECT count(*), sum(json_array_length(releases, '$[0]')) FROM crates"
        " WHERE deleted IS NULL"
    ).fetchone()
    if not count:
        raise GuardrailError(f"{label} holds no {registry.signs.noun}s")
    database.execute(
        "INSERT INTO names SELECT key, coalesce(downloads, 0) FROM crates"
        " WHERE deleted IS NULL ORDER BY key"
    )
    keys = (key for (key,) in database.execute("SELECT key FROM names ORDER BY length(key), key"))
    pieces = _pieces(counted(keys, "Indexing", count, progress))
    database.executemany("INSERT INTO pieces VALUES (?, ?)", pieces)
    database.create_function("starter_rank", 1, registry.starter_ranks.get)
    most_used = database.execute(_MOST_USED, (_search.SEARCHED,)).fetchall()
    _search.build_index(
        database, (Package(name, description=text) for name, text in most_used), registry
    )
    about: dict[str, Any] = {"kind": contents.kind, "date": contents.date or str(today())}
    # A snapshot that names no language is the default's, so one dump keeps its one hash.
    if registry.signs.name != DEFAULT:
        about["language"] = registry.signs.name
    about = {"hash": digest_of(database, about), **about, "crates": count, "versions": versions}
    database.executemany("INSERT INTO about VALUES (?, ?)", about.items())
    database.commit()


def _row(package: Package, registry: Registry) -> tuple[Any, ...]:
    return (
        registry.key_of(package.name),
        package.name,
        package.library,
        " ".join(package.description.split())[:_LONGEST_DESCRIPTION],
        pack(package.versions),
        package.downloads,
        package.recent_downloads,
        *(day and day.isoformat() for day in (package.first_published, package.deleted)),
    )


def _pieces(keys: Iterator[str]) -> Iterator[tuple[str, str]]:
    """Names of two lengths share no label, so one length at a time is held in memory."""
    for _, same_length in groupby(keys, len):
        filed: dict[str, list[str]] = {}
        for key in same_length:
            for label in _nearest.pieces(key):
                filed.setdefault(label, []).append(key)
        yield from ((label, " ".join(filed[label])) for label in sorted(filed))
