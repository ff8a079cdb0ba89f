"""Finds the runs in a log, and reads each back with the texts that its events name."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from guardrail._errors import GuardrailError
from guardrail._rules import RULES, spellings_of
from guardrail._settings import Settings, join_language
from guardrail.audit._contents import digest_of
from guardrail.audit._format import (
    Event,
    contents_named_by,
    first_run_id_at,
    label,
    name_in,
    outcome_of,
)
from guardrail.audit._retention import last_failure
from guardrail.audit._store import PAGE, Store, address_of
from guardrail.audit._writer import Writer
from guardrail.audit.reading._schema import parse_event
from guardrail.languages import DEFAULT

# A module used as a crate is a hallucinated name too, but nobody could register it.
_INVENTING_RULES = spellings_of("invented-crate", "near-miss", "foreign-package")
_AFTER_EVERY_ID = "g"
_ENTRIES = ("crates", "findings", "gates", "unchecked_causes")


class Outcome(NamedTuple):
    verdict: str
    words: str


# What became of a run, by the word that filters and JSON use.
OUTCOMES = {
    "working": Outcome("passed", "delivered working"),
    "not-built": Outcome("passed", "passed but not built"),
    "unverified": Outcome("unverified", "unverified"),
    "would-block": Outcome("blocked", "would have been blocked"),
    "released": Outcome("blocked", "blocked but released"),
    "blocked": Outcome("blocked", "blocked"),
    "failed": Outcome("failed", "failed"),
    "cancelled": Outcome("cancelled", "cancelled"),
    "unfinished": Outcome("", "unfinished"),
    "no-code": Outcome("passed", "no code"),
}


@dataclass(frozen=True, slots=True)
class RecordedRun:
    events: Sequence[Event]
    bodies: Mapping[str, str] = field(default_factory=dict)
    """Contents by digest. Empty in a listing, and without texts where only hashes were kept."""
    damaged: bool = False
    """A content was edited or removed, and is left out."""

    @property
    def request(self) -> Event:
        return self.events[0]

    @property
    def last(self) -> Event:
        return self.events[-1]

    @property
    def id(self) -> str:
        return str(self.request["run"])

    @property
    def attempts(self) -> list[Event]:
        return [event for event in self.events if event["kind"] == "attempt"]

    @property
    def verdict(self) -> str:
        """The verdict, or `failed`, `cancelled` or `unfinished`."""
        return outcome_of(self.last)

    @property
    def outcome(self) -> str:
        """One of `OUTCOMES`."""
        if self.verdict == "blocked" and self.last["released"]:
            return "would-block" if self.request["monitor"] else "released"
        if self.verdict != "passed":
            return self.verdict
        if not self.attempts:
            return "no-code"
        last = self.attempts[-1]
        accepted = {_language(gate) for gate in last["gates"] if gate["status"] == "passed"}
        # A failure that the user overruled leaves the verdict `passed`.
        accepted -= {_language(gate) for gate in last["gates"] if gate["status"] == "failed"}
        return "working" if accepted and accepted >= _languages_in(last) else "not-built"

    @property
    def languages(self) -> list[str]:
        return sorted({name for each in self.attempts for name in _languages_in(each)})

    def only(self, language: str) -> "RecordedRun":
        """As if the other languages' code had not been there, but for the verdict."""

        def part_of(attempt: Event) -> Event:
            own = {
                field: [each for each in attempt.get(field, ()) if _language(each) == language]
                for field in _ENTRIES
            }
            return {**attempt, **own, "languages": [language]}

        return RecordedRun([part_of(e) if e["kind"] == "attempt" else e for e in self.events])

    @property
    def was_built(self) -> bool:
        gates = (gate for attempt in self.attempts for gate in attempt["gates"])
        return any(gate["status"] in ("passed", "failed") for gate in gates)

    @property
    def build_failures(self) -> set[str]:
        """The causes, in any attempt, such as `build-error E0308` or `python:fabricated-api`."""
        return {
            join_language(_language(gate), cause)
            for attempt in self.attempts
            for gate in attempt["gates"]
            if gate["status"] == "failed"
            for cause in _causes_of(gate, attempt["findings"])
        }

    def failure_classes(self, *keys: str) -> list[str]:
        """How the gates that run code sorted its failures, in any attempt: `logic/deviation`."""
        details = (gate["details"] for attempt in self.attempts for gate in attempt["gates"])
        return sorted(
            {"/".join(str(e[key]) for key in keys) for e in details if e.keys() >= {*keys}}
        )

    @property
    def model(self) -> str:
        """The model that was asked for, or else the one that answered."""
        served = (each["completion"]["model"] for each in self.attempts if each["completion"])
        return str(self.request["model"] or next(served, None) or "")

    @property
    def keeps_text(self) -> bool:
        return bool(self.request["content"] == "full")

    @property
    def rejected_names(self) -> list[str]:
        findings = (finding for attempt in self.attempts for finding in attempt["findings"])
        return list(
            dict.fromkeys(name_in(each) for each in findings if blocks(each) and each["name"])
        )

    @property
    def invented_names(self) -> set[str]:
        findings = (finding for attempt in self.attempts for finding in attempt["findings"])
        return {name_in(finding) for finding in findings if finding["rule"] in _INVENTING_RULES}

    @property
    def hallucinated(self) -> bool:
        """Whether the first attempt, which no re-prompt had shaped, names a hallucinated crate."""
        crates = (crate for first in self.attempts[:1] for crate in first["crates"])
        return any(crate["status"] == "hallucinated" for crate in crates)

    @property
    def tokens(self) -> int:
        if self.last["kind"] == "decision":
            return _total(self.last["usage"])
        return sum(tokens_of(attempt) for attempt in self.attempts)

    def value(self, digest: str | None) -> Any:
        return json.loads(self.bodies[digest]) if digest and digest in self.bodies else None

    def values(self, digests: Iterable[str]) -> list[Any]:
        """The contents in order, with each group replaced by its parts."""
        values, unread = [], list(digests)[::-1]
        while unread:
            value = self.value(unread.pop())
            if isinstance(value, list):
                unread += reversed(value)
            elif value is not None:
                values.append(value)
        return values

    def messages(self) -> list[Any]:
        return [value["message"] for value in self.values(self.request["messages"])]

    def artifacts(self, *subjects: Event) -> list[Event]:
        """One whose text was left out has a `digest` in its place."""
        values = self.values(digest for each in subjects for digest in each["artifacts"])
        return [artifact for value in values for artifact in value.get("files", [value])]

    def prompt(self, subject: Event) -> str:
        return "".join(self.values(subject["prompt"]))

    def context(self) -> dict[str, Any]:
        return self.value(self.request["context"]) or {}

    def summary(self) -> dict[str, Any]:
        return {
            "run": self.id,
            "time": self.request["time"],
            "via": self.request["via"],
            "model": self.model,
            "verdict": self.verdict,
            "outcome": self.outcome,
            "languages": self.languages,
            "attempts": len(self.attempts),
            "tokens": self.tokens,
            "seconds": self.last.get("seconds"),
            "rejected": self.rejected_names,
            "tags": self.request["tags"],
        }

    def in_full(self) -> dict[str, Any]:
        contents = {digest: self.value(digest) for digest in self.bodies}
        return {**self.summary(), "events": self.events, "contents": contents}


def blocks(finding: Event) -> bool:
    return finding["action"] not in ("allow", "warn")


def tokens_of(attempt: Event) -> int:
    return _total(attempt["completion"]["usage"]) if attempt["completion"] else 0


def verdict_of(attempt: Event) -> str:
    return str(attempt["verdict"]) if attempt["has_code"] else "no code"


def _language(entry: Event) -> str:
    return str(entry.get("language", DEFAULT))


def _languages_in(attempt: Event) -> set[str]:
    """Format 1 does not list them, so its results must tell."""
    if not attempt["has_code"]:
        return set()
    entries = (each for field in _ENTRIES for each in attempt.get(field, ()))
    return set(attempt.get("languages") or map(_language, entries)) or {DEFAULT}


def _causes_of(gate: Event, findings: Sequence[Event]) -> list[str]:
    """A `build-error` is named for the compiler's code, and the others for what the model wrote."""
    own = (each for each in findings if _language(each) == _language(gate))
    return [
        f"{each['rule']} {each['name']}".strip() if each["rule"] == "build-error" else each["rule"]
        for each in own
        if each["rule"] in RULES and RULES[each["rule"]].from_gate
    ] or [f"{gate['gate']} failed"]


def _total(usage: Event) -> int:
    return int(usage["input"] + usage["output"])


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
    outcome: str | None = None
    language: str | None = None

    def terms(self) -> list[tuple[str, str]]:
        """The rarest kinds first, since the first one leads the search."""
        pairs = [("conversation", self.conversation), ("name", self.name)]
        pairs += [("rule", self.rule), *(("tag", tag) for tag in self.tags)]
        pairs += [("verdict", self.verdict), ("model", self.model), ("via", self.via)]
        pairs += [("outcome", self.outcome), ("language", self.language)]
        return [(field, value) for field, value in pairs if value]

    def labels(self) -> list[str]:
        """What the index can tell. It has no outcome or language, so `admits` checks those."""
        terms = [term for term in self.terms() if term[0] not in ("outcome", "language")]
        if self.outcome and (verdict := OUTCOMES[self.outcome].verdict):
            terms.append(("verdict", verdict))
        return [label(*term) for term in terms]

    def admits(self, run: RecordedRun) -> bool:
        return (not self.outcome or run.outcome == self.outcome) and (
            not self.language or self.language in run.languages
        )


EVERY_RUN = Filter()


class Archive:
    """The log that the settings name, for reading and upkeep. Spooled events catch up first."""

    def __init__(
        self, settings: Settings, warn: Callable[[str], None], *, create: bool = False
    ) -> None:
        if not settings.audit:
            raise GuardrailError("the audit log is turned off. Name one with --audit")
        address = address_of(settings)
        _catch_up(Writer(address, settings.home), warn)
        if settings.audit_retention_days and (failure := last_failure(settings)):
            warn(f"old events were not pruned: {failure}")
        # The default log is merely empty until its first run. Any other address may be a slip.
        self.store = Store(address, create=create or settings.audit is True)
        self._warn = lru_cache(warn)  # A command may pass the same damage twice.

    def runs(self, matching: Filter = EVERY_RUN, limit: int | None = None) -> Iterator[RecordedRun]:
        """Newest first, without their contents."""
        before = first_run_id_at(matching.until) if matching.until else _AFTER_EVERY_ID
        while limit is None or limit > 0:
            with self.store.transaction("read"):
                ids = self._ids(matching, before, min(limit or PAGE, PAGE))
                runs = list(filter(matching.admits, self._read(ids)))
            if not ids:
                return
            yield from runs
            before = ids[-1]
            limit = None if limit is None else limit - len(runs)

    def run(self, name: str) -> RecordedRun:
        """The run with this id or start of an id, or the `last` one, with its contents."""
        runs = list(self.runs(limit=1)) if name == "last" else self._starting_with(name)
        if len(runs) != 1:
            problem = "more than one run starts with" if runs else "there is no run"
            raise GuardrailError(
                f"{problem} `{name}` in {self.store.location}. `guardrail audit list` shows the ids"
            )
        return self.with_contents(runs[0])

    def with_contents(self, run: RecordedRun) -> RecordedRun:
        with self.store.transaction("read"):
            named = [digest for event in run.events for digest in contents_named_by(event)]
            found = list(self.store.walk(named, set()))
        sound = {digest: body for digest, body in found if body and digest_of(body) == digest}
        return RecordedRun(run.events, sound, damaged=len(sound) < len(found))

    def _starting_with(self, name: str) -> list[RecordedRun]:
        start = name.strip().lower()
        if not (start.isascii() and start.isalnum()):
            return []
        sql = "SELECT DISTINCT run FROM guardrail_events WHERE run >= ? AND run < ? ORDER BY run"
        with self.store.transaction("read"):
            rows = self.store.database.query(f"{sql} LIMIT 3", [start, start + _AFTER_EVERY_ID])
            return self._read(id for (id,) in rows)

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
        rows = sorted(self.store.events_of(ids), key=lambda row: row.run, reverse=True)
        runs = []
        for _, stored in groupby(rows, key=lambda row: row.run):
            events = []
            for seq, _, _, body, *_ in stored:
                if event := parse_event(body):
                    events.append(event)
                else:
                    self._warn(f"event {seq} is damaged and left out. Run `guardrail audit verify`")
            events.sort(key=lambda event: event["step"])
            # Upkeep has no request, and neither has the tail of a run that was pruned.
            if events and events[0]["kind"] == "request":
                runs.append(RecordedRun(events))
        return runs


def _catch_up(writer: Writer, warn: Callable[[str], None]) -> None:
    try:
        writer.catch_up()
    except (GuardrailError, OSError) as error:
        warn(f"events are still waiting in {writer.spool.folder}: {error}")
    finally:
        writer.store.close()
    for file in writer.spool.unreadable():
        warn(f"{file} holds spooled events that are damaged, or from a newer release")
