"""Finds the crates that suit a task, with SQLite's full-text search."""

import math
import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from functools import cache

from guardrail.inventory._crate import CrateInfo
from guardrail.inventory._names import key_of
from guardrail.inventory._starter import starters
from guardrail.inventory._tables import table_rows

SEARCHED = 10_000
_MOST_WORDS = 64
_SHORTLIST = 500
_SHORTEST_PREFIX = 5
_WELL_KNOWN_BONUS = 2
_JOINED = re.compile(r"\w+")
_WORD = re.compile(r"[^\W_]+")
# "Build a parser" only sets the task, while "a build script" says what it is about.
_BUILD_AS_VERB = re.compile(r"\bbuild(?= (?:an?|me) )")


def build_index(database: sqlite3.Connection, crates: Iterable[CrateInfo]) -> None:
    """Indexes crates, which come most used first, so that a row's number is its rank."""
    database.execute(
        "CREATE VIRTUAL TABLE search USING fts5(key, description, tokenize = 'porter unicode61')"
    )
    database.executemany("INSERT INTO search VALUES (?, ?)", map(_document, crates))


def query(database: sqlite3.Connection, task: str, limit: int) -> list[str]:
    """The keys of the best matches. Of two that match alike, the better known one wins."""
    subject = _BUILD_AS_VERB.sub("", task.lower())
    words = dict.fromkeys(w for w in _WORD.findall(subject) if w not in _filler())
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
        key: score * (_WELL_KNOWN_BONUS if key in starters() else 1) / math.log(rank + 100)
        for key, rank, score in rows
    }
    # `time` in a sentence is only a word, but `serde_cbor` is a crate that was asked for.
    named = {name for name in _JOINED.findall(key_of(task)) if "_" in name} | {key_of(task.strip())}
    return sorted(scores, key=lambda key: (key not in named, -scores[key]))[:limit]


def index_image(crates: Iterable[CrateInfo]) -> bytes:
    """An index as plain bytes, which threads and forks can share."""
    with closing(sqlite3.connect(":memory:")) as database:
        build_index(database, crates)
        database.commit()
        return database.serialize()


def query_image(image: bytes, task: str, limit: int) -> list[str]:
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(image)
        return query(database, task, limit)


def _document(crate: CrateInfo) -> tuple[str, str]:
    key = key_of(crate.package)
    ours = starter.description if (starter := starters().get(key)) else ""
    return key, " ".join(dict.fromkeys((crate.description, ours)))


@cache
def _filler() -> frozenset[str]:
    return frozenset(word for (line,) in table_rows("filler.txt") for word in line.split())
