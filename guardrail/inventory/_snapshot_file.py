"""Reads a snapshot: one SQLite file that never changes, so opening it reads next to nothing."""

import hashlib
import json
import os
import sqlite3
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any

from guardrail._errors import GuardrailError
from guardrail.inventory import _nearest, _search
from guardrail.inventory._package import Package, unpack
from guardrail.inventory._registry import Registry
from guardrail.languages import DEFAULT

FORMAT = 1
APPLICATION_ID = 0x47524C49
_COLUMNS = "key, package, library, description, releases, downloads, recent, created, deleted"
# The format calls every language's packages "crates".
_EVERY_PACKAGE = f"SELECT {_COLUMNS} FROM crates ORDER BY key"
_AMONG = "IN (SELECT value FROM json_each(?))"


class Snapshot:
    source = "snapshot"

    def __init__(self, path: Path, registry: Registry, label: str | None = None) -> None:
        self._registry = registry
        self._path = path.absolute()
        self._label = label or str(path)
        self._local = threading.local()
        with self._database() as database:
            (application,) = database.execute("PRAGMA application_id").fetchone()
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if application != APPLICATION_ID:
                raise GuardrailError(f"{self._label} is a database, but not an inventory snapshot")
            if version > FORMAT:
                raise GuardrailError(f"{self._label} was written by a newer Guardrail. Upgrade.")
            self._about: dict[str, Any] = dict(database.execute("SELECT name, value FROM about"))
            if not {"hash", "kind", "date", "crates", "versions"} <= self._about.keys():
                raise ValueError("it does not say what it is")
        if (language := self._about.get("language", DEFAULT)) != registry.signs.name:
            raise GuardrailError(
                f"{self._label} is a snapshot for {language}, not for {registry.signs.name}"
            )
        # A much used package has hundreds of releases to unpack.
        self.get = lru_cache(maxsize=512)(self._get)

    def evidence(self) -> dict[str, Any]:
        return self._about

    def _get(self, key: str) -> Package | None:
        with self._database() as database:
            row = database.execute(
                f"SELECT {_COLUMNS} FROM crates WHERE key = ?", (key,)
            ).fetchone()
            return self._package_of(row) if row else None

    def names(self) -> Collection[str]:
        with self._database() as database:
            return [key for (key,) in database.execute("SELECT key FROM names")]

    def candidates(self, key: str) -> Collection[str]:
        """Keys among which are all those within two edits."""
        labels = json.dumps(list(_nearest.probes(key)))
        with self._database() as database:
            rows = database.execute(f"SELECT keys FROM pieces WHERE label {_AMONG}", (labels,))
            return " ".join(keys for (keys,) in rows).split()

    def downloads(self, keys: Iterable[str]) -> Mapping[str, int]:
        """Each key that exists, with its total downloads, or 0 where those are not known."""
        with self._database() as database:
            query = f"SELECT key, downloads FROM names WHERE key {_AMONG}"
            return dict(database.execute(query, (json.dumps(list(keys)),)))

    def provider_of(self, library: str) -> str | None:
        with self._database() as database:
            query = "SELECT min(key) FROM crates WHERE library = ? AND library != ''"
            key: str | None = database.execute(query, (library,)).fetchone()[0]
            return key

    def search(self, task: str, limit: int) -> list[str]:
        with self._database() as database:
            return _search.query(database, task, limit, self._registry)

    def packages(self) -> Iterator[tuple[str, Package]]:
        """Every package, deleted ones too, with its key and in their order."""
        with self._database() as database:
            yield from ((row[0], self._package_of(row)) for row in database.execute(_EVERY_PACKAGE))

    def verify(self) -> None:
        """Reads the whole file, and raises an error unless it is what its hash says."""
        with self._database() as database:
            (state,) = database.execute("PRAGMA integrity_check(1)").fetchone()
            if state != "ok" or digest_of(database, self._about) != self._about["hash"]:
                raise ValueError("its contents do not match its hash")

    def close(self) -> None:
        """Lets go of the file in this thread. Windows renames no file that is open."""
        with self._database() as database:
            database.close()

    def _package_of(self, row: Sequence[Any]) -> Package:
        _, name, library, description, releases, downloads, recent, *days = row
        versions = unpack(releases, self._registry.versions.is_prerelease)
        created, deleted = (day and date.fromisoformat(day) for day in days)
        return Package(name, library, description, versions, downloads, recent, created, deleted)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            # A connection may cross neither a thread nor a fork.
            if getattr(self._local, "process", None) != os.getpid():
                address = f"{self._path.as_uri()}?immutable=1&mode=ro"
                self._local.database = sqlite3.connect(address, uri=True, factory=_Connection)
                self._local.process = os.getpid()
            yield self._local.database
        except (sqlite3.Error, ValueError, TypeError, LookupError) as error:
            raise GuardrailError(
                f"cannot read the snapshot {self._label}: {error}."
                " Run `guardrail inventory import` on its source again."
            ) from error


class _Connection(sqlite3.Connection):
    """Closes with the thread that opened it."""

    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__(*args, **{**keywords, "check_same_thread": False})

    def __del__(self) -> None:
        self.close()


def digest_of(database: sqlite3.Connection, about: Mapping[str, Any]) -> str:
    """Hashes the facts, not the file, so that one dump has one name on every machine."""
    heading = [about[name] for name in ("kind", "date", "language") if name in about]
    digest = hashlib.sha256(json.dumps([FORMAT, *heading]).encode())
    for row in database.execute(_EVERY_PACKAGE):
        digest.update(json.dumps(row).encode())
    return digest.hexdigest()
