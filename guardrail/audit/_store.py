"""Where the log is, and its tables, which are the same in every database."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from guardrail._errors import GuardrailError
from guardrail._settings import Settings
from guardrail.audit._contents import Content, digest_of, parts_in
from guardrail.audit._database import (
    MIGRATIONS,
    Access,
    Database,
    StoreError,
    migrate,
    pending_migrations,
)
from guardrail.audit._format import Batch, Entry, Link
from guardrail.audit._packing import fields_apart, pack, put_together, set_apart, unpack
from guardrail.audit._redaction import REDACTED, redact

Address = Path | str
"""The log's file, or its database's URL."""

# These tell one database from another. Any other parameter may be a secret.
_PLACE_PARAMETERS = ("host=", "hostaddr=", "port=", "dbname=", "service=", "options=")
PAGE = 500
_MOST_REMEMBERED = 20_000


def address_of(settings: Settings) -> Address:
    if isinstance(settings.audit, bool):
        return (settings.home / "audit.db").expanduser().absolute()
    if settings.audit.startswith(("postgresql://", "postgres://")):
        return settings.audit
    if "://" in settings.audit:
        scheme = settings.audit.partition("://")[0]
        raise GuardrailError(f"`audit` takes a path or a postgresql:// URL, not {scheme}://")
    return Path(settings.audit).expanduser().absolute()


def without_password(address: Address) -> str:
    """Safe to show, even where the password holds characters that a URL may not."""
    if isinstance(address, Path):
        return str(address)
    scheme, _, rest = address.partition("://")
    rest, *after_password = re.split(r"(?<=[?&])\w*password=[^&]*", rest)
    login, at, place = rest.rpartition("@")
    user, colon, _ = login.partition(":")
    place, _, query = place.partition("?")
    parameters = "&".join([query, *after_password]).split("&")
    query = "&".join(each for each in parameters if each.startswith(_PLACE_PARAMETERS))
    return redact(f"{scheme}://{user}{colon and colon + REDACTED}{at}{place}{query and '?'}{query}")


class Row(NamedTuple):
    seq: int
    run: str
    step: int
    body: str
    hash: str
    apart: Sequence[str] = ()
    """The contents in which its long fields are stored."""


class Store:
    """Connects on first use, and again after any failure. For one thread at a time."""

    def __init__(self, address: Address, *, create: bool = True) -> None:
        self._address, self._create = address, create
        self.location = without_password(address)
        self._database: Database | None = None
        self._is_migrated = False

    def __del__(self) -> None:
        self.close()

    @property
    def database(self) -> Database:
        assert self._database is not None, "used outside a transaction"
        return self._database

    def close(self) -> None:
        database, self._database = self._database, None
        if database is not None:
            database.close()

    @contextmanager
    def transaction(self, access: Access) -> Iterator[None]:
        try:
            self._connect()
            # Reading leaves an older log as it is: it may be read-only, or an older release's.
            if access == "write" and not self._is_migrated:
                migrate(self.database)
                self._is_migrated = True
            self.database.begin(access)
            yield
            self.database.query("COMMIT")
        except BaseException as error:
            driver_errors = self._database.errors if self._database else ()
            self.close()
            if isinstance(error, (StoreError, *driver_errors)):
                cause = redact(str(error)).strip().partition("\n")[0]
                raise StoreError(
                    f"cannot {access} the audit log {self.location}: {cause}"
                ) from None
            raise

    def append(self, batches: Iterable[Batch]) -> None:
        """Adds each batch that is not there yet, so one can safely be sent twice."""
        head = self.ends()[1]
        sql = "SELECT 1 FROM guardrail_events WHERE run = ? AND step = ?"
        for entries, contents in batches:
            if not self.database.query(sql, (entries[0].run, entries[0].step)):
                self.add_contents(contents)
                head = self.add_entries(entries, head)

    def add_entries(self, entries: Sequence[Entry], head: Link) -> Link:
        events, labels = [], []
        for entry in entries:
            head = head.then(entry.body)
            stored, fields = set_apart(entry.body)
            self.add_contents(fields)
            events.append((head.seq, entry.run, entry.step, stored, head.hash))
            labels += [(label, entry.run, head.seq) for label in entry.labels]
        self.database.insert("INSERT INTO guardrail_events VALUES (?, ?, ?, ?, ?)", events)
        self.database.insert("INSERT INTO guardrail_labels VALUES (?, ?, ?)", labels)
        self.database.query("UPDATE guardrail_chain SET head_seq = ?, head_hash = ?", head)
        return head

    def add_contents(self, contents: Sequence[Content]) -> None:
        """A stored group has all its parts, so the search stops at what is already there."""
        while contents:
            new = {content.digest: content for content in contents}
            for (digest,) in self.select("SELECT digest FROM guardrail_contents", "digest", new):
                del new[digest]
            if new:
                rows = [(content.digest, *pack(content.body)) for content in new.values()]
                self.database.insert("INSERT INTO guardrail_contents VALUES (?, ?, ?)", rows)
            contents = [part for content in new.values() for part in content.parts]

    def ends(self) -> tuple[Link, Link]:
        """The link before the first event that is kept, and the link of the last."""
        if (ends := self.recorded_ends()) is None:
            raise StoreError("its record of the chain's ends is damaged")
        return ends

    def recorded_ends(self) -> tuple[Link, Link] | None:
        rows = self.database.query(
            "SELECT pruned_seq, pruned_hash, head_seq, head_hash,"
            " (SELECT count(*) FROM guardrail_migrations) FROM guardrail_chain"
        )
        if len(rows) != 1 or tuple(map(type, rows[0][:4])) != (int, str, int, str):
            return None
        if rows[0][4] != len(MIGRATIONS):
            pending_migrations(self.database)  # Raises if a newer release has been here since.
        return Link(*rows[0][:2]), Link(*rows[0][2:4])

    def set_start(self, start: Link) -> None:
        self.database.query("UPDATE guardrail_chain SET pruned_seq = ?, pruned_hash = ?", start)

    def pages(self, after: int = -(2**63)) -> Iterator[list[Row]]:
        """The events in the order of the chain."""
        sql = f"SELECT * FROM guardrail_events WHERE seq > ? ORDER BY seq LIMIT {PAGE}"
        while page := self._whole(self.database.query(sql, [after])):
            yield page
            after = page[-1].seq

    def events_of(self, runs: Iterable[str]) -> list[Row]:
        return self._whole(self.select("SELECT * FROM guardrail_events", "run", runs))

    def contents(self, digests: Iterable[str]) -> dict[str, str]:
        rows = self.select("SELECT * FROM guardrail_contents", "digest", digests)
        return {digest: unpack(*columns) for digest, *columns in rows}

    def walk(self, digests: Iterable[str], seen: set[str]) -> Iterator[tuple[str, str | None]]:
        """These contents and their parts, but for those `seen`. A missing one has no body."""
        unread = list(digests)
        while unread:
            wanted = [digest for digest in dict.fromkeys(unread[-PAGE:]) if digest not in seen]
            del unread[-PAGE:]
            seen.update(wanted)
            found = self.contents(wanted)
            for digest in wanted:
                yield digest, (body := found.get(digest))
                if body and body.startswith("[") and digest_of(body) == digest:
                    unread += parts_in(body)

    def select(self, sql: str, column: str, values: Iterable[str]) -> list[Any]:
        """The rows of `sql` in which `column` has one of the values."""
        wanted, rows = list(values), []
        for start in range(0, len(wanted), PAGE):
            some = wanted[start : start + PAGE]
            rows += self.database.query(
                f"{sql} WHERE {column} IN (?{',?' * (len(some) - 1)})", some
            )
        return rows

    def _whole(self, stored: Sequence[Any]) -> list[Row]:
        rows = [Row._make((*row, fields_apart(row[3]))) for row in stored]
        fields = self.contents({digest for row in rows for digest in row.apart})
        return [
            row._replace(body=put_together(row.body, fields)) if row.apart else row for row in rows
        ]

    def _connect(self) -> None:
        if self._database is not None:
            if not self._database.is_stale():
                return
            self.close()
        if isinstance(self._address, Path):
            from guardrail.audit._sqlite import Sqlite

            if not self._create and not self._address.exists():
                raise StoreError("there is no such file")
            self._database = Sqlite(self._address)
        else:
            from guardrail.audit._postgres import Postgres

            self._database = Postgres(self._address)
        pending = pending_migrations(self._database)
        if len(pending) == len(MIGRATIONS):
            if not self._create:
                raise StoreError("nothing has been logged there")
            migrate(self._database)
        self._is_migrated = not pending


def bounded(seen: set[str]) -> set[str]:
    """Forgets the contents of a long walk now and then, so that its memory stays constant."""
    if len(seen) > _MOST_REMEMBERED:
        seen.clear()
    return seen
