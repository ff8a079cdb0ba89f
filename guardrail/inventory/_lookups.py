"""Asks the registry about several names at once, sparingly, and caches what it said."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path
from typing import NamedTuple

from guardrail._errors import GuardrailError
from guardrail._settings import Settings
from guardrail.files import FileCache
from guardrail.inventory._package import Package, pack, unpack
from guardrail.inventory._registry import (
    Index,
    Lookup,
    Outage,
    Registry,
    Replies,
    folder_for,
    without_secrets,
)

_CACHE_FORMAT = 1
_CACHED_NAMES = 25_600
_MOST_AT_ONCE = 100
_BURST = 300
_NAMES_A_SECOND = 10
_PAUSE_SECONDS = 15.0
_LONGEST_PAUSE_SECONDS = 600.0
_TOO_MANY = Outage("too many names were looked up in a short time; import a snapshot")


@dataclass(slots=True)
class Pace:
    """How fast a registry is asked, whichever project the names are from."""

    pauses: dict[str, tuple[float, Outage]] = field(default_factory=dict)
    paid_up_at: float = float("-inf")


class _Unreadable(NamedTuple):
    """Settings that cannot be read may be those that keep a name private, so nobody is asked."""

    outage: Outage

    def address(self, key: str) -> str:
        return "nowhere"

    def fetch(self, keys: Mapping[str, Lookup | None], deadline: float) -> Replies:
        return dict.fromkeys(keys, self.outage)


def _index_of(registry: Registry, url: str | None, project: Path | None) -> Index:
    try:
        return registry.index(url, project)
    except GuardrailError as error:
        return _Unreadable(Outage(str(error)))


class Lookups:
    """Holds no lock, since a fork could inherit it held. A race costs a few extra requests."""

    def __init__(self, settings: Settings, registry: Registry, pace: Pace) -> None:
        url = settings.registry_of(registry.signs.name).index_url
        self._registry = registry
        self._timeout = settings.lookup_timeout
        self._folder = folder_for(registry.signs.name, settings.home / "lookups")
        self._index = cache(lambda: _index_of(registry, url, settings.project))
        self._pace = pace
        self.label = without_secrets(url or registry.client)
        """How a report names the registry."""

    def address(self, key: str) -> str:
        return self._index().address(key)

    def fetch(self, keys: Sequence[str]) -> Replies:
        """An answer for each key. When there are too many, the first ones are asked about."""
        deadline = time.monotonic() + self._timeout
        paused = {key: outage for key in keys if (outage := self._pause_for(key))}
        wanted = [key for key in keys if key not in paused]
        asked = {key: self.cached(key) for key in wanted[: self._allowance(len(wanted))]}
        replies = self._index().fetch(asked, deadline) if asked else {}
        outages = []
        for key, reply in replies.items():
            if isinstance(reply, Lookup):
                self._store(key, reply)
            else:
                outages.append((self.address(key), reply))
        for address, outage in sorted(outages, key=lambda pair: pair[1].retry_after):
            seconds = min(max(outage.retry_after, _PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
            self._pace.pauses[address] = (time.monotonic() + seconds, outage)
        return {**dict.fromkeys(keys, _TOO_MANY), **paused, **replies}

    def cached(self, key: str) -> Lookup | None:
        entry = self._cache_for(key).get(key)
        try:
            at, etag, name, releases, published, *takedown = entry
            if not 0 < at <= time.time():
                return None
            if name is None:
                return Lookup(None, float(at))
            package = Package(
                name,
                versions=unpack(releases, self._registry.versions.is_prerelease),
                first_published=date.fromisoformat(published) if published else None,
                takedown="".join(takedown),
            )
            is_its_own = self._registry.key_of(name) == key
            return Lookup(package, float(at), etag and str(etag)) if is_its_own else None
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
            return None

    def _store(self, key: str, lookup: Lookup) -> None:
        facts: list[str | None] = [None] * 3
        if package := lookup.package:
            published = str(package.first_published) if package.first_published else None
            facts = [package.name, pack(package.versions), published]
            facts += [package.takedown] if package.takedown else []
        self._cache_for(key).put(key, [lookup.at, lookup.etag, *facts])

    def _cache_for(self, key: str) -> FileCache:
        digest = hashlib.sha256(self.address(key).encode(errors="replace")).hexdigest()
        folder = self._folder / f"v{_CACHE_FORMAT}-{digest[:16]}"
        return FileCache(folder, self._registry.signs.noun, _CACHED_NAMES)

    def _pause_for(self, key: str) -> Outage | None:
        until, outage = self._pace.pauses.get(self.address(key), (float("-inf"), None))
        return outage if time.monotonic() < until else None

    def _allowance(self, wanted: int) -> int:
        """A leaky bucket, kept as the time at which it will be empty."""
        now = time.monotonic()
        start = max(self._pace.paid_up_at, now)
        room = int(_BURST - (start - now) * _NAMES_A_SECOND)
        allowed = max(min(wanted, room, _MOST_AT_ONCE), 0)
        self._pace.paid_up_at = start + allowed / _NAMES_A_SECOND
        return allowed
