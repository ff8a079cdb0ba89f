"""Reads an export into a log, whole or not at all."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import BufferedReader
from itertools import islice
from typing import NamedTuple

from guardrail._errors import GuardrailError
from guardrail.audit._contents import Content, canonical, digest_of
from guardrail.audit._format import ORIGIN, Event, Link, contents_named_by, entry_of, upkeep_entry
from guardrail.audit._schema import parse_event
from guardrail.audit._store import PAGE, Store, bounded
from guardrail.files import decoded_lines


@dataclass(frozen=True, slots=True)
class Imported:
    added: int
    already_there: int
    source_head: Link
    head: Link


class _Line(NamedTuple):
    number: int
    event: Event
    body: str
    contents: list[Content]
    previous: Link
    link: Link
    last_seq: int


class _Refused(Exception):
    """What is wrong with the export."""


def import_export(store: Store, export: BufferedReader, source: str) -> Imported:
    """An empty log, or an earlier copy, gets the same chain. Any other has the events added."""
    try:
        with store.transaction("write"):
            return _import(store, _chained(decoded_lines(export)))
    except UnicodeError:
        problem = "it is not text. Give it what `guardrail audit export` prints"
    except _Refused as refusal:
        problem = str(refusal)
    raise GuardrailError(f"nothing was imported from {source}: {problem}")


def _import(store: Store, lines: Iterator[_Line]) -> Imported:
    head = store.ends()[1]
    added = read = 0
    source_head, rechained = ORIGIN, False
    seen: set[str] = set()
    while page := list(islice(lines, PAGE)):
        if head == ORIGIN:
            store.set_start(head := page[0].previous)
        if new := _not_yet_stored(store, page):
            head = store.add_entries([entry_of(line.event, line.body) for line in new], head)
            rechained |= head != new[-1].link
        store.add_contents([content for line in page for content in line.contents])
        named = (digest for line in new for digest in contents_named_by(line.event))
        if lost := next((d for d, body in store.walk(named, bounded(seen)) if not body), None):
            raise _Refused(f"the text {lost[:12]} is missing by line {page[-1].number}")
        added, read, source_head = added + len(new), read + len(page), page[-1].link
    if rechained:
        note = upkeep_entry("import", source_head=str(source_head), events=added)
        head = store.add_entries([note], head)
    return Imported(added, read - added, source_head, head)


def _not_yet_stored(store: Store, page: Sequence[_Line]) -> list[_Line]:
    runs = {line.event["run"] for line in page}
    rows = store.select("SELECT run, step, body FROM guardrail_events", "run", runs)
    stored = {(run, step): body for run, step, body in rows}
    new = []
    for line in page:
        body = stored.get((line.event["run"], line.event["step"]))
        if body is None:
            new.append(line)
        elif body != line.body:
            raise _Refused(f"line {line.number} differs from the same event in this log")
    return new


def _chained(lines: Iterable[str]) -> Iterator[_Line]:
    """The lines, as long as each follows from the one before and none is missing at either end."""
    start, last, pruned_openly = ORIGIN, None, True
    for number, text in enumerate(lines, 1):
        if not text.strip():
            continue
        line = _parse(number, text)
        if last is None:
            start, pruned_openly = line.previous, line.previous == ORIGIN
        elif line.previous != last.link:
            raise _Refused(f"line {number} does not follow event {last.link.seq}")
        pruned_openly |= line.event["kind"] == "prune" and line.event["through"] == str(start)
        yield (last := line)
    if last is None:
        raise _Refused("it holds no events")
    if last.link.seq < last.last_seq:
        raise _Refused(f"it breaks off after event {last.link.seq} of {last.last_seq}")
    if not pruned_openly:
        raise _Refused(f"it starts at event {start.seq + 1}, and no prune accounts for that")


def _parse(number: int, text: str) -> _Line:
    foreign = _Refused(f"line {number} is not an event as `guardrail audit export` prints them")
    try:
        fields = json.loads(text)
        link = Link(int(fields.pop("seq")), str(fields.pop("hash")))
        previous = Link(link.seq - 1, str(fields.pop("previous")))
        last_seq = int(fields.pop("last_seq"))
        contents = [Content(d, canonical(value)) for d, value in fields.pop("contents").items()]
        body = canonical(fields)
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        parse_event(text)  # Raises if a newer release wrote it.
        raise foreign from None
    if (event := parse_event(body)) is None:
        raise foreign
    if previous.then(body) != link or any(digest_of(c.body) != c.digest for c in contents):
        raise _Refused(f"line {number} (event {link.seq}) was edited: it does not match its hash")
    return _Line(number, event, body, contents, previous, link, last_seq)
