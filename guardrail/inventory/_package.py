"""What is known of one package, and how its releases are stored."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import NamedTuple

_COMPACT = json.JSONEncoder(separators=(",", ":"), check_circular=False)


class Release(NamedTuple):
    version: str
    yanked: bool = False
    features: tuple[str, ...] | None = None
    """The optional parts that can be asked for. None if the source does not say."""
    prerelease: bool = False


@dataclass(frozen=True, slots=True)
class Package:
    """Whatever its source does not hold is empty or None."""

    name: str
    library: str = ""
    """The name by which code imports it."""
    description: str = ""
    versions: tuple[Release, ...] = ()
    """Newest first."""
    downloads: int | None = None
    recent_downloads: int | None = None
    first_published: date | None = None
    deleted: date | None = None
    takedown: str = ""
    """What a look-up shows that the registry did to it, as words after the name: "is on hold"."""

    @property
    def latest(self) -> Release | None:
        """The release that an installer would choose."""
        usable = [release for release in self.versions if not release.yanked]
        return next((r for r in usable if not r.prerelease), usable[0] if usable else None)

    @property
    def features(self) -> tuple[str, ...]:
        """Those of the latest release."""
        return (latest.features or ()) if (latest := self.latest) else ()


def pack(releases: Iterable[Release]) -> str:
    """Releases as compact JSON. Most share their features, so each set is stored once."""
    sets: dict[tuple[str, ...] | None, int] = {}
    rows = [(r.version, int(r.yanked), sets.setdefault(r.features, len(sets))) for r in releases]
    return _COMPACT.encode([rows, list(sets)])


def unpack(text: str, is_prerelease: Callable[[str], bool]) -> tuple[Release, ...]:
    rows, lists = json.loads(text)
    sets = [None if features is None else tuple(features) for features in lists]
    return tuple(Release(v, bool(yanked), sets[at], is_prerelease(v)) for v, yanked, at in rows)


def today() -> date:
    return datetime.now(UTC).date()
