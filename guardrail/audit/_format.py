"""The stored form of an event, and what is derived from it. docs/audit.md describes each field."""

import os
import time
from datetime import UTC, datetime
from typing import Any, NamedTuple

from guardrail._settings import join_language
from guardrail.audit._contents import Content, canonical, digest_of
from guardrail.languages import DEFAULT

FORMAT = 2
_LONGEST_LABEL = 200

Event = dict[str, Any]


class Entry(NamedTuple):
    """An event that is ready to be stored."""

    run: str
    step: int
    body: str
    labels: tuple[str, ...]


class Batch(NamedTuple):
    """Events of one run that are stored together or not at all, and the contents they name."""

    entries: list[Entry]
    contents: list[Content]


class Link(NamedTuple):
    """A place in the hash chain."""

    seq: int
    hash: str

    def then(self, body: str) -> "Link":
        return Link(self.seq + 1, digest_of(f"{self}\n{body}"))

    def __str__(self) -> str:
        return f"{self.seq}:{self.hash}"


ORIGIN = Link(0, "")


def new_run_id() -> str:
    """Ids sort by time, so one index serves look-up, order and time ranges."""
    return f"{time.time_ns() // 1000:014x}{os.urandom(5).hex()}"


def first_run_id_at(moment: datetime) -> str:
    return f"{max(0, round(moment.timestamp() * 1e6)):014x}"


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def label(field: str, value: str) -> str:
    # `Serde-JSON` finds `serde_json`. Labels are stored and verified, so this stays as it is: it
    # only widens a search, in every language, and is no registry's rule for comparing names.
    text = f"{field}={value.lower().replace('-', '_') if field == 'name' else value}"
    fits = len(text) <= _LONGEST_LABEL and text.isprintable()
    return text if fits else f"{field}#{digest_of(text)}"


def labels_of(event: Event) -> tuple[str, ...]:
    """What `audit list` finds a run by."""
    match event["kind"]:
        case "request":
            pairs = [(field, event[field]) for field in ("via", "model", "conversation")]
            pairs += [("tag", f"{key}={value}") for key, value in event["tags"].items()]
        case "attempt":
            pairs = [
                (field, each[field]) for each in event["findings"] for field in ("rule", "name")
            ]
            pairs += [("name", each["name"]) for each in event["crates"] if each["status"] != "std"]
            pairs += [("model", event["completion"] and event["completion"]["model"])]
        case "decision":
            pairs = [("verdict", event["verdict"])]
        case "failure":
            pairs = [("verdict", outcome_of(event))]
        case _:
            pairs = []
    return tuple({label(field, value): None for field, value in pairs if value})


def contents_named_by(event: Event) -> list[str]:
    """The digests of the stored contents that an event needs."""
    named = [event.get("context"), (event.get("generated_tests") or {}).get("cases")]
    if event.get("content") == "full":
        named += event.get("messages", ())
        for subject in event.get("subjects", ()):
            named += [*subject["prompt"], *subject["artifacts"], subject.get("reply")]
        if completion := event.get("completion"):
            named += [completion[field] for field in ("text", "reprompt", "fixed")]
            named += completion["tool_calls"]
    return [digest for digest in named if digest]


def name_in(entry: Event) -> str:
    """That of a crate, finding or question, such as `rand` or `python:yaml`."""
    return join_language(entry.get("language", DEFAULT), entry["name"]) if entry["name"] else ""


def outcome_of(last: Event) -> str:
    """How a run ended, from its last event."""
    if last["kind"] == "failure":
        return "cancelled" if last["cancelled"] else "failed"
    return str(last.get("verdict")) if last["kind"] == "decision" else "unfinished"


def upkeep_entry(kind: str, **fields: Any) -> Entry:
    """An event about the log itself."""
    event = {"format": FORMAT, "kind": kind, "run": new_run_id(), "step": 0, **fields}
    event["time"] = timestamp(time.time())
    return entry_of(event, canonical(event))


def entry_of(event: Event, body: str) -> Entry:
    return Entry(event["run"], event["step"], body, labels_of(event))
