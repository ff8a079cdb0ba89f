"""The hash chain: finds the first place where it is not as it was written, and prunes its start."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from guardrail._errors import GuardrailError
from guardrail.audit._contents import digest_of
from guardrail.audit._format import (
    ORIGIN,
    Event,
    Link,
    contents_named_by,
    labels_of,
    timestamp,
    upkeep_entry,
)
from guardrail.audit._store import PAGE, Row, Store, bounded
from guardrail.audit.reading._schema import parse_event


class Tampered(GuardrailError):
    """The message names the first event that was edited, removed or reordered."""


@dataclass(frozen=True, slots=True)
class Chain:
    start: Link
    """The last event that was pruned."""
    head: Link

    @property
    def events(self) -> int:
        return self.head.seq - self.start.seq


def verify(store: Store, kept: Link | None = None) -> Chain:
    """Raises `Tampered` unless the chain is whole, and passes through a `kept` head it spans."""
    with store.transaction("read"):
        chain = _ends(store)
        link, index, pruned_openly = chain.start, 0, chain.start == ORIGIN
        _compare(link, kept)
        for page in checked_pages(store, chain.start):
            for row, event in page:
                link = Link(row.seq, row.hash)
                _compare(link, kept)
                index += sum(hash((label, row.run, row.seq)) for label in labels_of(event))
                pruned_openly |= event["kind"] == "prune" and event["through"] == str(chain.start)
        if not pruned_openly:
            raise Tampered(f"events 1 to {chain.start.seq} were removed, and no prune is recorded")
        _check_end(link, chain.head, kept)
        if index != sum(map(hash, _labels(store))):
            raise Tampered(_fault_in_index(store))
    return chain


def checked_pages(store: Store, start: Link) -> Iterator[list[tuple[Row, Event]]]:
    """The events in order, each page given only once its links and contents have been checked."""
    link = start
    seen: set[str] = set()
    for rows in store.pages():
        page, fault = [], None
        for row in rows:
            follows = link.then(row.body) == (row.seq, row.hash)
            event = parse_event(row.body) if follows else None
            if event is None or (event["run"], event["step"]) != (row.run, row.step):
                fault = _fault_in_chain(store, link, row)
                break
            page.append((row, event))
            link = Link(row.seq, row.hash)
        if fault := _fault_in_contents(store, page, bounded(seen)) or fault:
            raise Tampered(fault)
        yield page


def _ends(store: Store) -> Chain:
    if (ends := store.recorded_ends()) is None:
        raise Tampered("the record of where the chain starts and ends was edited or removed")
    return Chain(*ends)


def _compare(link: Link, kept: Link | None) -> None:
    if kept and link.seq == kept.seq and link != kept:
        raise Tampered(
            f"event {link.seq} does not have the head that you kept: "
            "the log was rewritten at or before it, or this is another log"
        )


def _check_end(last: Link, head: Link, kept: Link | None) -> None:
    if last.seq < (end := max(head.seq, kept.seq if kept else 0)):
        raise Tampered(f"{_span(last.seq + 1, end)} removed from the end")
    if last.seq > head.seq:
        raise Tampered(f"{_span(head.seq + 1, last.seq)} added behind the recorded head")
    if last != head:
        raise Tampered(f"event {last.seq} was edited: its hash is not the recorded head")


def _fault_in_chain(store: Store, link: Link, row: Row) -> str:
    seq = link.seq + 1
    if row.seq < seq:
        return f"{_name(row)} was added before the start of the chain"
    for later in (each for page in store.pages(link.seq) for each in page if each.seq != seq):
        if link.then(later.body).hash in (later.hash, row.hash):
            return f"event {seq} was reordered: it now stands at {later.seq} (run {later.run})"
    if row.seq > seq:
        return f"{_span(seq, row.seq - 1)} removed"
    return f"{_name(row)} was edited: it does not match its hash"


def _fault_in_contents(store: Store, page: Sequence[tuple[Row, Event]], seen: set[str]) -> str:
    if not _damage(store, (event for _, event in page), seen):
        return ""
    sound: set[str] = set()
    return next(
        f"{_name(row)} was edited: a text that it names {damage}"
        for row, event in page
        if (damage := _damage(store, [event], sound))
    )


def _damage(store: Store, events: Iterable[Event], seen: set[str]) -> str:
    named = (digest for event in events for digest in contents_named_by(event))
    for digest, body in store.walk(named, seen):
        if body is None or digest_of(body) != digest:
            return f"was {'removed' if body is None else 'changed'} ({digest[:12]})"
    return ""


def _labels(store: Store) -> Iterator[tuple[str, str, int]]:
    sql = "SELECT * FROM guardrail_labels {} ORDER BY label, run, seq LIMIT " + str(PAGE)
    page = store.database.query(sql.format(""))
    while page:
        yield from page
        page = store.database.query(sql.format("WHERE (label, run, seq) > (?, ?, ?)"), page[-1])


def _fault_in_index(store: Store) -> str:
    """The index is outside the chain, but an edit to it would hide a run from `audit list`."""
    sql = "SELECT 1 FROM guardrail_labels WHERE label = ? AND run = ? AND seq = ?"
    for row, event in (each for page in checked_pages(store, store.ends()[0]) for each in page):
        for label in labels_of(event):
            if not store.database.query(sql, (label, row.run, row.seq)):
                return f"{_name(row)} was hidden from searches for {label}"
    return "the search index has entries that no event accounts for"


def _name(row: Row) -> str:
    return f"event {row.seq} (run {row.run})"


def _span(first: int, last: int) -> str:
    return f"event {first} was" if first == last else f"events {first} to {last} were"


def prune(store: Store, before: datetime, *, dry_run: bool = False) -> int:
    """Removes the events up to the first that is not older than `before`, and counts them."""
    try:
        start = verify(store).start
    except Tampered as fault:
        raise Tampered(f"nothing was pruned, since that could hide this: {fault}") from None
    cutoff = timestamp(before.timestamp())
    needed: set[str] = set()
    with store.transaction("read"):
        cut = _last_link_before(store, start, cutoff)
        if dry_run or cut == start:
            return cut.seq - start.seq
        # Most of the marking is done before writers are shut out.
        marked = _mark(store, cut.seq, needed)
    with store.transaction("write"):
        start_now, head = store.ends()
        if start_now != start:
            raise GuardrailError("another prune has just run, so this one did nothing. Try again")
        _mark(store, marked, needed)
        store.add_entries([upkeep_entry("prune", through=str(cut), before=cutoff)], head)
        store.set_start(cut)
        for table in ("guardrail_events", "guardrail_labels"):
            store.database.query(f"DELETE FROM {table} WHERE seq <= ?", [cut.seq])
        _sweep(store, needed)
    with suppress(*store.database.errors):  # The prune stands, and the space is reused anyway.
        store.database.reclaim_space()
    return cut.seq - start.seq


def _last_link_before(store: Store, link: Link, cutoff: str) -> Link:
    for page in checked_pages(store, link):
        for row, event in page:
            if event["time"] >= cutoff:
                return link
            link = Link(row.seq, row.hash)
    return link


def _mark(store: Store, after: int, needed: set[str]) -> int:
    """Adds the contents that the events `after` need, and returns the last event's number."""
    for page in store.pages(after):
        named = (d for row in page for d in contents_named_by(parse_event(row.body) or {}))
        deque(store.walk(named, needed), maxlen=0)
        needed.update(digest for row in page for digest in row.apart)
        after = page[-1].seq
    return after


def _sweep(store: Store, needed: set[str]) -> None:
    sql = f"SELECT digest FROM guardrail_contents WHERE digest > ? ORDER BY digest LIMIT {PAGE}"
    after = ""
    while page := [digest for (digest,) in store.database.query(sql, [after])]:
        store.select("DELETE FROM guardrail_contents", "digest", set(page) - needed)
        after = page[-1]
