"""The whole log, an event at a time: out as JSON Lines or CSV, and in again from JSON Lines."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import BufferedReader
from itertools import islice
from typing import Any, NamedTuple

from guardrail._errors import GuardrailError
from guardrail.audit._contents import Content, canonical, digest_of
from guardrail.audit._format import (
    ORIGIN,
    Event,
    Link,
    contents_named_by,
    entry_of,
    name_in,
    outcome_of,
    upkeep_entry,
)
from guardrail.audit._store import PAGE, Row, Store, bounded
from guardrail.audit.reading._archive import verdict_of
from guardrail.audit.reading._schema import parse_event
from guardrail.files import decoded_lines, printable, unix_lines

_COLUMNS = (
    *("seq", "time", "run", "kind", "via", "model", "tags", "attempt", "verdict", "released"),
    *("rules", "names", "gates", "input_tokens", "output_tokens", "seconds", "message", "reply"),
    "hash",
)
_LONGEST_CELL = 32_000
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")


def as_json_lines(store: Store) -> Iterator[str]:
    """Each event with its place in the chain, and with the contents that it is first to need."""
    seen: set[str] = set()
    with store.transaction("read"):
        start, head = store.ends()
        previous = start.hash
        for row, event in _events(store):
            found = store.walk(contents_named_by(event), bounded(seen))
            contents = {digest: _value(row, body) for digest, body in found if body}
            place = {"seq": row.seq, "last_seq": head.seq, "previous": previous, "hash": row.hash}
            yield canonical({**event, **place, "contents": contents}) + "\n"
            previous = row.hash


def as_csv(store: Store) -> Iterator[str]:
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, _COLUMNS, quoting=csv.QUOTE_NONNUMERIC)
    with store.transaction("read"):
        # Without the mark, Excel would not read the file as UTF-8.
        yield "\ufeff" + ",".join(_COLUMNS) + "\r\n"
        for row, event in _events(store):
            cells = {"seq": row.seq, "hash": row.hash, **_cells(event)}
            if digest := (event.get("completion") or {}).get("text"):
                cells["reply"] = _value(row, store.contents([digest]).get(digest, '""'))
            writer.writerow({column: spreadsheet_cell(value) for column, value in cells.items()})
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()


def _events(store: Store) -> Iterator[tuple[Row, Event]]:
    for page in store.pages():
        for row in page:
            if (event := parse_event(row.body)) is None:
                raise _damaged(row)
            yield row, event


def _value(row: Row, body: str) -> Any:
    try:
        return json.loads(body)
    except ValueError:
        raise _damaged(row) from None


def _damaged(row: Row) -> GuardrailError:
    return GuardrailError(
        f"event {row.seq} is damaged, so the export stops there. Run `guardrail audit verify`"
    )


def _cells(event: Event) -> dict[str, Any]:
    cells = {column: event[column] for column in ("time", "run", "kind")}
    match event["kind"]:
        case "request":
            tags = "; ".join(f"{key}={value}" for key, value in event["tags"].items())
            cells.update(via=event["via"], model=event["model"], tags=tags)
        case "attempt":
            findings = event["findings"]
            cells.update(
                _cost(event["completion"] or {}),
                model=(event["completion"] or {}).get("model"),
                attempt=event["number"],
                verdict=verdict_of(event),
                rules="; ".join(finding["rule"] for finding in findings),
                names="; ".join(map(name_in, findings)),
                gates="; ".join(f"{gate['gate']}={gate['status']}" for gate in event["gates"]),
                message="\n".join([*(each["message"] for each in findings), *event["unchecked"]]),
            )
        case "decision":
            cells.update(_cost(event), verdict=event["verdict"], message=event["cause"])
            cells["released"] = "yes" if event["released"] else "no"
        case "failure":
            message = f"{event['error']}: {event['message']}"
            cells.update(_cost(event), verdict=outcome_of(event), message=message)
    return cells


def _cost(fields: Mapping[str, Any]) -> dict[str, Any]:
    tokens = {f"{way}_tokens": fields.get("usage", {}).get(way) for way in ("input", "output")}
    return {**tokens, "seconds": fields.get("seconds")}


def spreadsheet_cell(value: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula, even inside quotes."""
    if not isinstance(value, str):
        return value
    text = printable(unix_lines(value))
    if len(text) > _LONGEST_CELL:
        text = text[:_LONGEST_CELL] + " ..."
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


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
    stored = {(row.run, row.step): row.body for row in store.events_of(runs)}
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
