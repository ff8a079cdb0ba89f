"""What the guard writes to: a log, and a run in it for each call."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from guardrail._artifacts import Subject
from guardrail._errors import AuditError
from guardrail._reply import Request
from guardrail._report import Attempt, Report
from guardrail._settings import Settings
from guardrail.audit._address import address_of
from guardrail.audit._contents import Content, canonical
from guardrail.audit._events import Describer, context_of
from guardrail.audit._format import FORMAT, Batch, Entry, Event, entry_of, new_run_id, timestamp
from guardrail.audit._history import Histories
from guardrail.audit._redaction import may_hold_secret, redact_all
from guardrail.audit._telemetry import announce, warn
from guardrail.audit._writer import Writer


class AuditLog:
    """Safe across threads and forks. Nothing is opened until a run has something to write."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._writer = Writer(address_of(settings), settings.home) if settings.audit else None
        self._histories = Histories()
        self._last_context: tuple[dict[str, Any], Content] | None = None
        self.location = self._writer.store.location if self._writer else "off"

    def begin(self, request: Request, *, inventory: Mapping[str, Any]) -> "Run":
        return Run(self, request, inventory)

    def _describer(self) -> Describer:
        return Describer(self._settings, self._histories)

    def _context(self, inventory: Mapping[str, Any]) -> Content:
        last = self._last_context
        if last is None or last[0] != inventory:
            last = self._last_context = dict(inventory), context_of(self._settings, inventory)
        return last[1]


class Run:
    """One call. Each method returns only when what it records would outlive the process."""

    def __init__(self, log: AuditLog, request: Request, inventory: Mapping[str, Any]) -> None:
        self.id = new_run_id()
        self._log, self._request, self._inventory = log, request, inventory
        self._messages = list(request.messages)
        self._started = time.time()
        self._has_code = False
        self._ended = log._writer is None
        self._last_attempt = 0
        self._events: list[Event] = []
        self._unwritten: list[Batch] = []

    def sent_back(self, attempt: Attempt, subjects: Sequence[Subject]) -> None:
        if self._ended:
            return
        self._has_code = True
        self._last_attempt = attempt.number
        describe = self._log._describer()
        self._record(describe, {"attempt": describe.attempt(attempt, subjects)})

    def decided(self, report: Report, subjects: Sequence[Subject], *, released: bool) -> None:
        if self._ended:
            return
        self._has_code |= report.has_code
        self._inventory = report.inventory or self._inventory
        describe, events = self._log._describer(), {}
        last = report.attempts[-1] if report.attempts else report
        if self._has_code and getattr(last, "number", 1) > self._last_attempt:
            events["attempt"] = describe.attempt(last, subjects)
        events["decision"] = describe.decision(report, released, time.time() - self._started)
        self._end(describe, events)

    def failed(self, error: BaseException) -> None:
        """Never raises `AuditError`, which would hide the error that ended the call."""
        if self._ended:
            return
        describe = self._log._describer()
        try:
            self._end(describe, {"failure": describe.failure(error, time.time() - self._started)})
        except AuditError as lost:
            warn(f"a failed call went unrecorded: {lost}")

    def _end(self, describe: Describer, events: dict[str, Event]) -> None:
        self._ended = True
        self._record(describe, events)
        announce(self._events)

    def _record(self, describe: Describer, events: dict[str, Event]) -> None:
        log, entries = self._log, []
        assert log._writer is not None
        if not self._events:
            messages = self._messages if self._has_code else ()
            request = describe.request(self._request, log._context(self._inventory), messages)
            entries.append(self._entry("request", request, timestamp(self._started)))
        now = timestamp(time.time())
        entries += [self._entry(kind, event, now) for kind, event in events.items()]
        self._unwritten.append(Batch(entries, describe.contents))
        try:
            while self._unwritten:
                log._writer.write(self._unwritten[0])
                del self._unwritten[0]
        except AuditError as error:
            if self._has_code and not log._settings.monitor:
                raise
            warn(f"a decision went unrecorded: {error}")

    def _entry(self, kind: str, event: Event, when: str) -> Entry:
        event.update(format=FORMAT, kind=kind, run=self.id, step=len(self._events), time=when)
        body = canonical(event)
        if may_hold_secret(body):
            event = redact_all(event)
            body = canonical(event)
        self._events.append(event)
        return entry_of(event, body)
