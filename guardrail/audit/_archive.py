"""Finds and reads the runs in a log."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any

from guardrail._errors import GuardrailError
from guardrail._settings import Settings
from guardrail.audit._contents import parts_in
from guardrail.audit._events import contents_named_by
from guardrail.audit._format import FORMAT, Event, first_run_id_at, label
from guardrail.audit._runs import RecordedRun
from guardrail.audit._store import PAGE, address_of
from guardrail.audit._telemetry import warn
from guardrail.audit._writer import Writer

_AFTER_EVERY_ID = "g"


@dataclass(frozen=True, slots=True)
class Filter:
    """A run matches when all that is given matches."""

    conversation: str | None = None
    name: str | None = None
    tags: Sequence[str] = ()
    """Each as `key=value`."""
    rule: str | None = None
    verdict: str | None = None
    model: str | None = None
    via: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def labels(self) -> list[str]:
        """The rarest kinds first, since the first one leads the search."""
        pairs = [("conversation", self.conversation), ("name", self.name)]
        pairs += [("rule", self.rule), *(("tag", tag) for tag in self.tags)]
        pairs += [("verdict", self.verdict), ("model", self.model), ("via", self.via)]
        return [label(field, value) for field, value in pairs if value]


EVERY_RUN = Filter()


class Archive:
    """The log that the settings name, for reading and upkeep. Spooled events catch up first."""

    def __init__(self, settings: Settings, *, create: bool = False) -> None:
        if not settings.audit:
            raise GuardrailError("the audit log is turned off. Name one with --audit")
        address = address_of(settings)
        writer = Writer(address, settings.home)
        self.store, self.spool = writer.store, writer.spool
        # The default log is merely empty until its first run. Any other path may be a slip.
        may_be_new = create or settings.audit is True or self.spool.waiting()
        if isinstance(address, Path) and not may_be_new and not address.exists():
            raise GuardrailError(f"there is no audit log at {address}")
        try:
            writer.catch_up()
        except (GuardrailError, OSError) as error:
            warn(f"events are still waiting in {self.spool.folder}: {error}")

    def runs(self, matching: Filter = EVERY_RUN, limit: int | None = None) -> Iterator[RecordedRun]:
        """Newest first, without their contents."""
        before = first_run_id_at(matching.until) if matching.until else _AFTER_EVERY_ID
        while limit is None or limit > 0:
            with self.store.transaction("read"):
                ids = self._ids(matching, before, min(limit or PAGE, PAGE))
                runs = self._read(ids)
            if not ids:
                return
            yield from runs
            before = ids[-1]
            limit = None if limit is None else limit - len(runs)

    def run(self, name: str) -> RecordedRun:
        """The run with this id or start of an id, or the `last` one, with its contents."""
        with self.store.transaction("read"):
            if name == "last":
                ids = self._ids(EVERY_RUN, _AFTER_EVERY_ID, 1)
            else:
                start = name.strip().lower().encode("ascii", "replace").decode()
                sql = "SELECT DISTINCT run FROM guardrail_events WHERE run >= ? AND run < ? LIMIT 2"
                ids = [
                    id for (id,) in self.store.database.query(sql, [start, start + _AFTER_EVERY_ID])
                ]
            runs = self._read(ids)
        if len(runs) != 1:
            problem = "more than one run starts with" if runs else "there is no run"
            raise GuardrailError(f"{problem} `{name}`. `guardrail audit list` shows the ids")
        return self.with_contents(runs[0])

    def with_contents(self, run: RecordedRun) -> RecordedRun:
        bodies: dict[str, str] = {}
        wanted = {digest for event in run.events for digest in contents_named_by(event)}
        with self.store.transaction("read"):
            while wanted:
                found = self.store.contents(wanted)
                bodies |= found
                wanted = {p for body in found.values() for p in parts_in(body) if p not in bodies}
        return RecordedRun(run.events, bodies)

    def _ids(self, matching: Filter, before: str, limit: int) -> list[str]:
        since = first_run_id_at(matching.since) if matching.since else ""
        labels = matching.labels()
        source = (
            "guardrail_labels AS found WHERE label = ? AND" if labels else "guardrail_events WHERE"
        )
        also = " AND EXISTS (SELECT 1 FROM guardrail_labels WHERE label = ? AND run = found.run)"
        sql = (
            f"SELECT DISTINCT run FROM {source} run >= ? AND run < ?{also * len(labels[1:])}"
            f" ORDER BY run DESC LIMIT {limit}"
        )
        rows = self.store.database.query(sql, [*labels[:1], since, before, *labels[1:]])
        return [id for (id,) in rows]

    def _read(self, ids: Iterable[str]) -> list[RecordedRun]:
        rows = self.store.select("SELECT run, step, seq, body FROM guardrail_events", "run", ids)
        by_run = groupby(sorted(rows), key=lambda row: row[0])
        runs = [RecordedRun([_event(*row[2:]) for row in steps]) for _, steps in by_run]
        # A prune is recorded under an id of its own, but is no run.
        return [run for run in reversed(runs) if run.request["kind"] != "prune"]


def _event(seq: int, body: str) -> Event:
    try:
        event: dict[str, Any] = json.loads(body)
        newer = event["format"] > FORMAT
    except (ValueError, LookupError, TypeError):
        raise GuardrailError(f"event {seq} is damaged. Run `guardrail audit verify`") from None
    if newer:
        raise GuardrailError(f"event {seq} was written by a newer release. Upgrade Guardrail")
    return event
