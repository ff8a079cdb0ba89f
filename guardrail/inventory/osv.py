"""Reads reports of malicious packages in the OSV format: one JSON file for each."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from guardrail.inventory._registry import Advisory, AdvisoryFormat

Order = Callable[[str], Any]
"""Gives a version's key for sorting. Raises ValueError for a malformed version."""


def osv_format(ecosystem: str, order: Order) -> AdvisoryFormat:
    """`ecosystem` is OSV's name for the registry: `PyPI`, `npm` or `RubyGems`."""
    source = "a folder of OSV records, such as OpenSSF's malicious-packages (MAL-*.json)"
    return AdvisoryFormat(source, "**/MAL-*.json", partial(_read, ecosystem, order))


def _read(ecosystem: str, order: Order, text: str) -> Iterator[Advisory]:
    record = json.loads(text)
    name = record["id"]
    for affected in () if record.get("withdrawn") else record.get("affected") or ():
        if affected["package"]["ecosystem"] != ecosystem:
            continue
        versions = affected.get("versions") or []
        ranges = [e["events"] for e in affected.get("ranges") or () if e.get("type") != "GIT"]
        is_wholly = [{"introduced": "0"}] in ranges or not (versions or ranges)
        affects = None if is_wholly else partial(_affects, order, versions, ranges)
        yield Advisory(name, affected["package"]["name"], affects)


def _affects(
    order: Order, versions: list[str], ranges: list[list[Mapping[str, str]]], version: str
) -> bool:
    if version in versions:
        return True
    try:
        key = order(version)
        return any(_spans(order, events, key) for events in ranges) or key in map(order, versions)
    except ValueError:
        return False


def _spans(order: Order, events: list[Mapping[str, str]], key: Any) -> bool:
    """The last event at or below the version decides. A record need not list them in order."""
    is_affected = {"introduced": "0"} in events
    marks = [
        (order(version), kind)
        for event in events
        for kind, version in event.items()
        if (kind, version) != ("introduced", "0") and kind != "limit"
    ]
    for at, kind in sorted(marks, key=lambda mark: (mark[0], mark[1] == "last_affected")):
        if at < key or (at == key and kind != "last_affected"):
            is_affected = kind == "introduced"
    return is_affected
