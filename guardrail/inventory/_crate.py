"""What is known of one package, and how to read it from a registry's index."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from guardrail.inventory._names import is_valid
from guardrail.inventory._semver import parse_version

_COMPACT = json.JSONEncoder(separators=(",", ":"), check_circular=False)


class Release(NamedTuple):
    version: str
    yanked: bool = False
    features: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class CrateInfo:
    """A package. Whatever its source does not hold is empty or None."""

    package: str
    library: str = ""
    """The name by which code imports it."""
    description: str = ""
    versions: tuple[Release, ...] = ()
    """Newest first."""
    downloads: int | None = None
    recent_downloads: int | None = None
    first_published: date | None = None
    deleted: date | None = None

    @property
    def latest(self) -> Release | None:
        """The release that `cargo add` would choose."""
        usable = [release for release in self.versions if not release.yanked]
        finals = (r for r in usable if "-" not in r.version.partition("+")[0])
        return next(finals, usable[0] if usable else None)

    @property
    def features(self) -> tuple[str, ...]:
        """Those of the latest release."""
        return latest.features if (latest := self.latest) else ()


def newest_first(releases: Iterable[Release]) -> tuple[Release, ...]:
    """Leaves out what cargo leaves out: releases whose version is not valid."""
    ranked = [(v, release) for release in releases if (v := parse_version(release.version))]
    ranked.sort(reverse=True)
    return tuple(release for _, release in ranked)


def feature_names(table: Mapping[str, Sequence[str]], optional: Iterable[str]) -> tuple[str, ...]:
    """An optional dependency is a feature too, unless some feature names it with `dep:`."""
    implicit = set(optional)
    if implicit:
        implicit -= {
            item[4:] for items in table.values() for item in items if item.startswith("dep:")
        }
    return tuple(sorted(implicit.union(table)))


def from_index(lines: Iterable[bytes]) -> CrateInfo:
    """Reads an index file, a release to a line. Raises ValueError for anything else."""
    try:
        entries = [json.loads(line) for line in lines if line.strip()]
        name, times = entries[-1]["name"], [entry.get("pubtime") for entry in entries]
        if not is_valid(name):
            raise ValueError(f"{name!r} is not a package name")
        return CrateInfo(
            name,
            versions=newest_first(map(_release, entries)),
            # One release without a time may be the oldest.
            first_published=date.fromisoformat(min(times)[:10]) if all(times) else None,
        )
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("not an index file") from error


def pack(releases: Iterable[Release]) -> str:
    """Releases as compact JSON. Most share their features, so each set is stored once."""
    sets: dict[tuple[str, ...], int] = {}
    rows = [(r.version, int(r.yanked), sets.setdefault(r.features, len(sets))) for r in releases]
    return _COMPACT.encode([rows, list(sets)])


def unpack(text: str) -> tuple[Release, ...]:
    rows, lists = json.loads(text)
    sets = [tuple(features) for features in lists]
    return tuple(Release(version, bool(yanked), sets[at]) for version, yanked, at in rows)


def _release(entry: Mapping[str, Any]) -> Release:
    table = {**(entry.get("features") or {}), **(entry.get("features2") or {})}
    optional = (each["name"] for each in entry.get("deps") or () if each.get("optional"))
    return Release(entry["vers"], bool(entry.get("yanked")), feature_names(table, optional))
