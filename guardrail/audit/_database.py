"""What the store needs of a database, and the tables that it keeps there."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol

from guardrail._errors import GuardrailError

Access = Literal["read", "write"]


class StoreError(GuardrailError):
    """The database could not be used."""


class Database(Protocol):
    errors: tuple[type[Exception], ...]
    """What its driver raises."""
    dialect: dict[str, str]
    """The words in which the migrations differ between databases."""

    def query(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        """Runs a statement, with `?` for each value, and returns its rows."""

    def insert(self, sql: str, rows: Sequence[Sequence[Any]]) -> None: ...

    def begin(self, access: Access) -> None:
        """A read sees one moment of the log. A write excludes every other write."""

    def has_tables(self) -> bool: ...

    def is_stale(self) -> bool:
        """Whether the connection no longer leads to the log."""

    def reclaim_space(self) -> None: ...

    def close(self) -> None: ...


# A released migration is never changed: a new one is added after it.
MIGRATIONS = {
    "0001_events": (
        "CREATE TABLE guardrail_migrations (name TEXT PRIMARY KEY)",
        """CREATE TABLE guardrail_events (
            seq {integer} PRIMARY KEY,
            run {text} NOT NULL,
            step INTEGER NOT NULL,
            body TEXT NOT NULL,
            hash TEXT NOT NULL,
            UNIQUE (run, step))""",
        "CREATE TABLE guardrail_contents (digest {text} PRIMARY KEY, body TEXT NOT NULL)",
        """CREATE TABLE guardrail_labels (
            label {text},
            run {text},
            seq {integer},
            PRIMARY KEY (label, run, seq)) {keys_only}""",
        """CREATE TABLE guardrail_chain (
            pruned_seq {integer} NOT NULL,
            pruned_hash TEXT NOT NULL,
            head_seq {integer} NOT NULL,
            head_hash TEXT NOT NULL)""",
        "INSERT INTO guardrail_chain VALUES (0, '', 0, '')",
    ),
    "0002_packed": ("ALTER TABLE guardrail_contents ADD COLUMN packed {bytes}",),
}


def pending_migrations(database: Database) -> list[str]:
    if not database.has_tables():
        return list(MIGRATIONS)
    applied = {name for (name,) in database.query("SELECT name FROM guardrail_migrations")}
    if unknown := applied - MIGRATIONS.keys():
        raise StoreError(
            f"it was written by a newer release (migration {max(unknown)}). Upgrade Guardrail"
        )
    return [name for name in MIGRATIONS if name not in applied]


def migrate(database: Database) -> None:
    if not pending_migrations(database):
        return
    database.begin("write")
    # Another process may have been first.
    for name in pending_migrations(database):
        for statement in MIGRATIONS[name]:
            database.query(statement.format_map(database.dialect))
        database.query("INSERT INTO guardrail_migrations VALUES (?)", [name])
    database.query("COMMIT")
