"""The whole log, an event at a time: JSON Lines for programs and `import`, CSV for spreadsheets."""

import csv
import io
import json
from collections.abc import Iterator, Mapping
from typing import Any

from guardrail._errors import GuardrailError
from guardrail.audit._contents import canonical
from guardrail.audit._format import Event, contents_named_by, outcome_of
from guardrail.audit._runs import verdict_of
from guardrail.audit._schema import parse_event
from guardrail.audit._store import Row, Store, bounded
from guardrail.files import printable, unix_lines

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
                names="; ".join(finding["name"] for finding in findings),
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
