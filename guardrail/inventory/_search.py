"""Finds the packages that suit a task, with SQLite's full-text search."""

import math
import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from functools import cache
from pathlib import Path

from guardrail.files import table_rows
from guardrail.inventory._package import Package
from guardrail.inventory._registry import Registry

SEARCHED = 10_000
_MOST_WORDS = 64
_SHORTLIST = 500
_SHORTEST_PREFIX = 5
_WELL_KNOWN_BONUS = 2
# serde_json, and also @types/node or ruamel.yaml
_JOINED = (re.compile(r"[\w-]+"), re.compile(r"@?\w[\w./-]*"))
_WORD = re.compile(r"[^\W_]+")
# "Build a parser" only sets the task, while "a build script" says what it is about.
_BUILD_AS_VERB = re.compile(r"\bbuild(?= (?:an?|me) )")


def build_index(
    database: sqlite3.Connection, packages: Iterable[Package], registry: Registry
) -> None:
    """Indexes packages, which come most used first, so that a row's number is its rank."""
    database.execute(
        "CREATE VIRTUAL TABLE search USING fts5(key, description, tokenize = 'porter unicode61')"
    )
    database.executemany(
        "INSERT INTO search VALUES (?, ?)", (_document(each, registry) for each in packages)
    )


def query(database: sqlite3.Connection, task: str, limit: int, registry: Registry) -> list[str]:
    """The keys of the best matches. Of two that match alike, the better known one wins."""
    subject = _BUILD_AS_VERB.sub("", task.lower())
    words = dict.fromkeys(w for w in _WORD.findall(subject) if w not in _filler(registry))
    # A long word matches the beginnings of others too, as `postgres` does PostgreSQL.
    terms = [f'"{word}"' + "*" * (len(word) >= _SHORTEST_PREFIX) for word in words]
    if not terms:
        return []
    rows = database.execute(
        "SELECT key, rowid, -bm25(search) AS score FROM search WHERE search MATCH ?"
        " ORDER BY score DESC LIMIT ?",
        (" OR ".join(terms[:_MOST_WORDS]), max(limit, _SHORTLIST)),
    )
    scores = {
        key: score * (_WELL_KNOWN_BONUS if key in registry.starters else 1) / math.log(rank + 100)
        for key, rank, score in rows
    }
    # `time` in a sentence is only a word, but `serde_cbor` is a package that was asked for.
    joined = (name.rstrip(".") for pattern in _JOINED for name in pattern.findall(task))
    named = {
        registry.key_of(name) for name in (task.strip(), *(n for n in joined if not n.isalnum()))
    }
    return sorted(scores, key=lambda key: (key not in named, -scores[key]))[:limit]


def index_image(packages: Iterable[Package], registry: Registry) -> bytes:
    """An index as plain bytes, which threads and forks can share."""
    with closing(sqlite3.connect(":memory:")) as database:
        build_index(database, packages, registry)
        database.commit()
        return database.serialize()


def query_image(image: bytes, task: str, limit: int, registry: Registry) -> list[str]:
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(image)
        return query(database, task, limit, registry)


def _document(package: Package, registry: Registry) -> tuple[str, str]:
    key = registry.key_of(package.name)
    ours = starter.description if (starter := registry.starters.get(key)) else ""
    return key, " ".join(dict.fromkeys((package.description, ours)))


@cache
def _filler(registry: Registry) -> frozenset[str]:
    rows, signs = table_rows(Path(__file__).parent / "data/filler.txt"), registry.signs
    words = (word for (line,) in rows for word in line.split())
    return frozenset({signs.name, signs.noun, f"{signs.noun}s", *words})
