"""The store for a fleet: tables in the current schema of a PostgreSQL database."""

from collections.abc import Sequence
from contextlib import suppress
from selectors import EVENT_READ, DefaultSelector
from typing import Any

from guardrail._errors import missing_extra
from guardrail.audit._database import Access, StoreError

_WRITE_LOCK = int.from_bytes(b"grdrail")
_ANSWER_SECONDS = 2.0
# A server that has gone must not hold up a call. The URL's own options come first.
_TIMEOUTS = {"connect_timeout": 3, "tcp_user_timeout": 5000, "keepalives_idle": 5}


class Postgres:
    def __init__(self, url: str) -> None:
        try:
            import psycopg
            from psycopg.conninfo import conninfo_to_dict
        except ImportError as error:
            raise missing_extra("postgres", "An audit log in PostgreSQL") from error
        self.errors: tuple[type[Exception], ...] = (psycopg.Error,)
        self.dialect = {
            "integer": "BIGINT",
            "text": 'TEXT COLLATE "C"',
            "bytes": "BYTEA",
            "keys_only": "",
        }
        try:
            options: dict[str, Any] = {**_TIMEOUTS, **conninfo_to_dict(url)}
        except psycopg.Error:
            # The driver's message would quote the part that it could not read.
            raise StoreError("the URL is malformed. Percent-encode its password") from None
        try:
            # A pooler may give each transaction another session, so none holds prepared statements.
            self._connection = psycopg.connect(
                autocommit=True, prepare_threshold=None, client_encoding="utf8", **options
            )
        except psycopg.Error as error:
            raise StoreError(str(error)) from None

    def query(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        cursor = self._connection.execute(sql.replace("?", "%s").encode(), values)
        return cursor.fetchall() if cursor.description else []

    def insert(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        self._connection.cursor().executemany(sql.replace("?", "%s").encode(), rows)

    def begin(self, access: Access) -> None:
        if access == "read":
            self.query("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            return
        self._connection.execute(
            b"BEGIN ISOLATION LEVEL READ COMMITTED;"
            b"SET LOCAL lock_timeout = '2s';"
            b"SET LOCAL idle_in_transaction_session_timeout = '30s';"
            b"SELECT pg_advisory_xact_lock(%d)" % _WRITE_LOCK
        )

    def has_tables(self) -> bool:
        return bool(
            self.query(
                "SELECT 1 FROM pg_tables"
                " WHERE schemaname = current_schema() AND tablename = 'guardrail_migrations'"
            )
        )

    def is_stale(self) -> bool:
        """Asks with a deadline, since a server that is paused neither answers nor hangs up."""
        wire = self._connection.pgconn
        with suppress(*self.errors), DefaultSelector() as selector:
            selector.register(wire.socket, EVENT_READ)
            wire.send_query(b"")
            while not wire.is_busy() or selector.select(_ANSWER_SECONDS):
                wire.consume_input()
                if not wire.is_busy() and wire.get_result() is None:
                    return self._connection.broken
        return True

    def reclaim_space(self) -> None:
        self.query("VACUUM guardrail_events, guardrail_contents, guardrail_labels")

    def close(self) -> None:
        self._connection.close()
