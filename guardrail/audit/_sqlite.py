"""The default store: one SQLite file, shared by any number of processes on one machine."""

import os
import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from guardrail.audit._database import Access, StoreError

_LOCK_SECONDS = 2.0


class Sqlite:
    errors: tuple[type[Exception], ...] = (sqlite3.Error,)

    def __init__(self, path: Path) -> None:
        self.dialect = {
            "integer": "INTEGER",
            "text": "TEXT",
            "bytes": "BLOB",
            "keys_only": "WITHOUT ROWID",
        }
        self._path = path
        try:
            _create_private(path)
            self._file = path.stat()
            self._connection = sqlite3.connect(
                _uri(path),
                timeout=_LOCK_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
        except (OSError, sqlite3.Error) as error:
            raise StoreError(str(error)) from error
        self._connection.text_factory = _as_text
        self._ready_to_write = False

    def query(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        return self._connection.execute(sql, values).fetchall()

    def insert(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        self._connection.executemany(sql, rows)

    def begin(self, access: Access) -> None:
        if access == "read":
            self.query("BEGIN")
            return
        if not self._ready_to_write:
            self._use_write_ahead_log()
            # A commit then outlives its process without waiting for the disk.
            self.query("PRAGMA synchronous = NORMAL")
            self.query("PRAGMA wal_autocheckpoint = 4000")
            self.query("PRAGMA secure_delete = ON")
            self._ready_to_write = True
        self.query("BEGIN IMMEDIATE")

    def has_tables(self) -> bool:
        tables = {name for (name,) in self.query("SELECT name FROM sqlite_master")}
        if tables and "guardrail_migrations" not in tables:
            raise StoreError("it is another program's database")
        return bool(tables)

    def is_stale(self) -> bool:
        # Writes to a file that was deleted or replaced would succeed, and be lost.
        try:
            return not os.path.samestat(self._file, self._path.stat())
        except OSError:
            return True

    def reclaim_space(self) -> None:
        self.query("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        if not self._path.exists():
            # The file was moved, and SQLite would leave its newest events behind.
            with suppress(sqlite3.Error):
                self.reclaim_space()
        self._connection.close()

    def _use_write_ahead_log(self) -> None:
        # SQLite does not wait for the lock that this change needs.
        deadline = time.monotonic() + _LOCK_SECONDS
        while True:
            try:
                self.query("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


def _uri(path: Path) -> str:
    """A copy in a read-only folder can be read only if SQLite is told to make no side files."""
    sealed = not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
    return path.as_uri() + ("?immutable=1" if sealed else "")


def _as_text(data: bytes) -> str:
    """Damaged text is still read, so that `verify` can say which event it belongs to."""
    return data.decode(errors="replace")


def _create_private(path: Path) -> None:
    """SQLite gives its side files the permissions of this one."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
