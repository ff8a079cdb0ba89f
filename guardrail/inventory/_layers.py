"""Decides whether a package exists: project, allow list, snapshot, starter list, cache, live."""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Literal, NamedTuple

from guardrail._answers import Question
from guardrail._settings import Settings
from guardrail.inventory import _store
from guardrail.inventory._concerns import unavailable
from guardrail.inventory._crate import CrateInfo
from guardrail.inventory._names import is_valid
from guardrail.inventory._starter import starters
from guardrail.inventory._team import Team
from guardrail.inventory.live import Heard, Live, Outage
from guardrail.languages import DEFAULT

# How many seconds the registry's word is taken for. A "no" can end any minute, by a release.
_TRUST_YES = 24 * 3600
_TRUST_NO = 3600
_PRIVATE = Outage("it may be private, so no registry was asked")
_OFFLINE = Outage("Guardrail is offline (`offline`)")


class Sighting(NamedTuple):
    """What the layers say of one package."""

    existence: Literal["exists", "absent", "unknown"]
    source: str
    crate: CrateInfo | None = None
    at: float | None = None
    reason: str = ""
    provisional: bool = False
    """The registry should be asked. This stands only if it cannot be."""


class Layers:
    def __init__(self, settings: Settings, team: Team) -> None:
        self._settings = settings
        self._team = team
        self.closed = settings.registry_of(DEFAULT).inventory is not None
        self.live = Live(settings)
        self.catalogue = cache(self._open)

    def glance(self, key: str, question: Question) -> Sighting:
        """What is known without asking the registry."""
        catalogue, listed = self.catalogue(), self._listed(key)
        real = listed if listed and not listed.deleted else None
        if question.vouched:
            return Sighting("exists", "project", real or CrateInfo(question.name))
        if allowed := self._team.allowed(key):
            return Sighting("exists", "allow", self._bare(key, allowed))
        if catalogue and real and (self.closed or not unavailable(real, question)):
            return Sighting("exists", catalogue.source, real)
        if catalogue and self.closed:
            reason = _deletion(listed) or "is not in the inventory"
            return Sighting("absent", catalogue.source, reason=reason)
        if not is_valid(key):
            return Sighting("absent", "spelling", reason="is not a name that a crate can have")
        if real:
            return self._from_cache(key, question, _doubtful(real, "snapshot", question))
        if starter := starters().get(key):
            sighting = Sighting("exists", "starter", starter)
            wants_more = question.requirement is not None or question.features
            return self._from_cache(key, question, sighting) if wants_more else sighting
        lack = _deletion(listed) or "is not in the snapshot"
        reason = f"{lack}, and could not be looked up" if catalogue else "could not be looked up"
        return self._from_cache(key, question, Sighting("unknown", "none", reason=reason))

    def fetch(self, keys: Sequence[str]) -> Mapping[str, Heard | Outage]:
        deadline = time.monotonic() + self._settings.lookup_timeout
        return self.live.fetch(keys, deadline)

    def settle(self, key: str, sighting: Sighting, reply: Heard | Outage) -> Sighting:
        """Replaces a provisional sighting with what the registry said, if it said anything."""
        if isinstance(reply, Heard):
            return self._heard(key, reply, "live")
        if sighting.existence == "exists":
            return sighting
        return sighting._replace(reason=f"{sighting.reason}: {reply.cause}")

    def _from_cache(self, key: str, question: Question, otherwise: Sighting) -> Sighting:
        if (heard := self.live.recall(key)) and not self._is_overtaken(key, heard):
            is_yes = heard.crate and not unavailable(heard.crate, question)
            if time.time() - heard.at < (_TRUST_YES if is_yes else _TRUST_NO):
                return self._heard(key, heard, "cache")
            if is_yes:
                otherwise = self._heard(key, heard, "cache")
            elif heard.crate:
                otherwise = _doubtful(heard.crate, "cache", question)._replace(at=heard.at)
        if question.local_only or self._team.is_private(key):
            return self.settle(key, otherwise, _PRIVATE)
        if self._settings.offline:
            return self.settle(key, otherwise, _OFFLINE)
        return otherwise._replace(provisional=True)

    def _is_overtaken(self, key: str, heard: Heard) -> bool:
        """Whether the snapshot shows that the crate was deleted after the registry last had it."""
        deleted = listed.deleted if (listed := self._listed(key)) else None
        return bool(
            heard.crate and deleted and datetime.fromtimestamp(heard.at, UTC).date() < deleted
        )

    def _listed(self, key: str) -> CrateInfo | None:
        catalogue = self.catalogue()
        return catalogue.get(key) if catalogue and is_valid(key) else None

    def _heard(self, key: str, heard: Heard, source: str) -> Sighting:
        if heard.crate:
            return Sighting("exists", source, heard.crate, heard.at)
        # A mirror may lack a well-known crate, which does not make it an invented one.
        if starter := starters().get(key):
            return Sighting("exists", "starter", starter)
        reason = _deletion(self._listed(key)) or "does not exist in the registry"
        return Sighting("absent", source, at=heard.at, reason=reason)

    def _bare(self, key: str, spelling: str) -> CrateInfo:
        """A package under the registry's own spelling, if that is known, and nothing more."""
        listed = self._listed(key)
        if self.closed and listed:
            return listed
        known = listed or starters().get(key)
        return CrateInfo(known.package, known.library) if known else CrateInfo(spelling)

    def _open(self) -> "_store.Catalogue | None":
        if closed := self._settings.registry_of(DEFAULT).inventory:
            return _store.open_file(closed)
        return _store.current(self._settings.home)


def _doubtful(crate: CrateInfo, source: str, question: Question) -> Sighting:
    """Old knowledge lacks a version or a feature, which may have been published since."""
    lack = "version" if unavailable(crate, question)[0].rule == "bad-version" else "feature"
    reason = f"has no such {lack} in the {source}, and a newer release could not be looked for"
    return Sighting("unknown", source, crate, reason=reason)


def _deletion(listed: CrateInfo | None) -> str | None:
    return (
        f"was deleted from the registry on {listed.deleted}" if listed and listed.deleted else None
    )
