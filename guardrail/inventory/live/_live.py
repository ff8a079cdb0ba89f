"""Asks the registry about several names at once, sparingly, and remembers what it said."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from urllib.parse import urlsplit

from guardrail._settings import Settings
from guardrail.inventory._names import mixed_spellings, plain_spellings
from guardrail.inventory.live._cache import Cache
from guardrail.inventory.live._registry import Heard, Outage, Registry, without_secrets
from guardrail.languages import DEFAULT

_MOST_AT_ONCE = 100
_BURST = 300
_NAMES_A_SECOND = 10
_PAUSE_SECONDS = 15.0
_LONGEST_PAUSE_SECONDS = 600.0
_TOO_MANY = Outage("too many names were looked up in a short time; import a snapshot")


class Live:
    """Holds no lock, since a fork could inherit it held. A race costs a few extra requests."""

    def __init__(self, settings: Settings) -> None:
        self._registry = cache(lambda: _registry_for(settings))
        self._cache = cache(lambda: Cache(settings.home, self._registry().address()))
        self._pause: tuple[float, Outage] | None = None
        self._paid_up_at = float("-inf")
        self.label = without_secrets(settings.registry_of(DEFAULT).index_url or "cargo")
        """How a report names the registry."""

    def host(self) -> str | None:
        """The host that is asked, unless that is left to cargo's default."""
        try:
            return urlsplit(self._registry().address()).hostname
        except ValueError:
            return None

    def recall(self, key: str) -> Heard | None:
        return self._cache().get(key)

    def fetch(self, keys: Sequence[str], deadline: float) -> dict[str, Heard | Outage]:
        """An answer for each key. When there are too many, the first ones are asked about."""
        if (pause := self._pause) and time.monotonic() < pause[0]:
            return dict.fromkeys(keys, pause[1])
        allowed = self._allowance(len(keys))
        replies = self._ask(keys[:allowed], plain_spellings, deadline)
        absent = [key for key, r in replies.items() if isinstance(r, Heard) and r.crate is None]
        replies |= self._ask(absent, mixed_spellings, deadline)
        for key, reply in replies.items():
            if isinstance(reply, Heard):
                self._cache().put(key, reply)
        if outages := [reply for reply in replies.values() if isinstance(reply, Outage)]:
            worst = max(outages, key=lambda outage: outage.retry_after)
            seconds = min(max(worst.retry_after, _PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
            self._pause = (time.monotonic() + seconds, worst)
        return replies | dict.fromkeys(keys[allowed:], _TOO_MANY)

    def _allowance(self, wanted: int) -> int:
        """A leaky bucket, kept as the time at which it will be empty."""
        now = time.monotonic()
        start = max(self._paid_up_at, now)
        room = int(_BURST - (start - now) * _NAMES_A_SECOND)
        allowed = max(min(wanted, room, _MOST_AT_ONCE), 0)
        self._paid_up_at = start + allowed / _NAMES_A_SECOND
        return allowed

    def _ask(
        self, keys: Sequence[str], spell: Callable[[str], list[str]], deadline: float
    ) -> dict[str, Heard | Outage]:
        spellings = {key: names for key in keys if (names := spell(key))}
        if not spellings:
            return {}
        wanted = {
            name: last if last and last.crate and last.crate.package.lower() == name else None
            for key, names in spellings.items()
            for last in [self.recall(key)]
            for name in names
        }
        replies = self._registry().fetch(wanted, deadline)
        return {key: _decisive(names, replies) for key, names in spellings.items()}


def _registry_for(settings: Settings) -> Registry:
    """Imports it only now, since most replies need no look-up."""
    if url := settings.registry_of(DEFAULT).index_url:
        from guardrail.inventory.live._sparse import SparseIndex

        return SparseIndex(url)
    from guardrail.inventory.live._cargo import Cargo

    return Cargo(settings.project)


def _decisive(names: Sequence[str], replies: Mapping[str, Heard | Outage]) -> Heard | Outage:
    """A name exists if any spelling does, and is absent only if every spelling is."""
    return min(
        (replies[name] for name in names),
        key=lambda reply: 1 if isinstance(reply, Outage) else 0 if reply.crate else 2,
    )
