"""Removes the oldest events, and says so in the chain so that the rest can still be verified."""

from collections import deque
from contextlib import suppress
from datetime import datetime

from guardrail._errors import GuardrailError
from guardrail.audit._format import Link, contents_named_by, timestamp, upkeep_entry
from guardrail.audit._schema import parse_event
from guardrail.audit._store import PAGE, Store
from guardrail.audit._verify import Tampered, checked_pages, verify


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
        after = page[-1].seq
    return after


def _sweep(store: Store, needed: set[str]) -> None:
    sql = f"SELECT digest FROM guardrail_contents WHERE digest > ? ORDER BY digest LIMIT {PAGE}"
    after = ""
    while page := [digest for (digest,) in store.database.query(sql, [after])]:
        store.select("DELETE FROM guardrail_contents", "digest", set(page) - needed)
        after = page[-1]
