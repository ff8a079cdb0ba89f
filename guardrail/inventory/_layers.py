"""Decides whether a package exists: project, allow list, snapshot, starter list, cache, live."""

import time
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from guardrail._answers import Question
from guardrail._settings import Settings
from guardrail.inventory._allow_deny import AllowDeny
from guardrail.inventory._concerns import unavailable
from guardrail.inventory._lookups import Lookups, Pace
from guardrail.inventory._package import Package
from guardrail.inventory._registry import Lookup, Outage, Registry
from guardrail.inventory._snapshots import Catalogue

# How many seconds the registry's word is taken for. A "no" can end any minute, by a release.
_TRUST_YES = 24 * 3600
_TRUST_NO = 3600
_PRIVATE = Outage("it may be private, so no registry was asked")
_OFFLINE = Outage("Guardrail is offline (`offline`)")


class Resolution(NamedTuple):
    """What the layers say of one package."""

    existence: Literal["exists", "absent", "unknown"]
    source: str
    package: Package | None = None
    at: float | None = None
    reason: str = ""
    provisional: bool = False
    """The registry should be asked. This stands only if it cannot be."""


class Layers:
    def __init__(
        self,
        settings: Settings,
        registry: Registry,
        allow_deny: AllowDeny,
        catalogue: "Catalogue | None",
        pace: Pace,
    ) -> None:
        self._registry = registry
        self._offline = settings.offline
        self._closed = settings.registry_of(registry.signs.name).inventory is not None
        self._allow_deny = allow_deny
        self._catalogue = catalogue
        self.lookups = Lookups(settings, registry, pace)

    def resolve_locally(self, key: str, question: Question, *, in_full: bool) -> Resolution:
        """`in_full` makes even a well-known package worth a look-up."""
        registry, catalogue, listed = self._registry, self._catalogue, self._listed(key)
        real = listed if listed and not listed.deleted else None
        if question.vouched:
            return Resolution("exists", "project", real or Package(question.name))
        if allowed := self._allow_deny.allowed(key):
            return Resolution("exists", "allow", self._bare(key, allowed))
        if catalogue and real and (self._closed or not unavailable(real, question, registry)):
            return Resolution("exists", catalogue.source, real)
        if catalogue and self._closed:
            reason = _deletion(listed) or "is not in the inventory"
            return Resolution("absent", catalogue.source, reason=reason)
        if not registry.is_valid(key):
            reason = f"is not a name that a {registry.signs.noun} can have"
            return Resolution("absent", "spelling", reason=reason)
        if real:
            return self._from_cache(key, question, self._doubtful(real, "snapshot", question))
        if starter := registry.starters.get(key):
            known = Resolution("exists", "starter", starter)
            wants_more = in_full or question.requirement is not None or question.features
            return self._from_cache(key, question, known) if wants_more else known
        lack = _deletion(listed) or "is not in the snapshot"
        reason = f"{lack}, and could not be looked up" if catalogue else "could not be looked up"
        return self._from_cache(key, question, Resolution("unknown", "none", reason=reason))

    def settle(self, key: str, resolution: Resolution, reply: Lookup | Outage) -> Resolution:
        """Replaces a provisional resolution with what the registry said, if it said anything."""
        if isinstance(reply, Lookup):
            return self._looked_up(key, reply, "live")
        if resolution.existence == "exists":
            return resolution
        return resolution._replace(reason=f"{resolution.reason}: {reply.cause}")

    def _from_cache(self, key: str, question: Question, otherwise: Resolution) -> Resolution:
        if (last := self.lookups.cached(key)) and not self._is_overtaken(key, last):
            is_yes = last.package and not unavailable(last.package, question, self._registry)
            if time.time() - last.at < (_TRUST_YES if is_yes else _TRUST_NO):
                return self._looked_up(key, last, "cache")
            if is_yes:
                otherwise = self._looked_up(key, last, "cache")
            elif last.package:
                otherwise = self._doubtful(last.package, "cache", question)._replace(at=last.at)
        if question.local_only or self._allow_deny.is_private(key):
            return self.settle(key, otherwise, _PRIVATE)
        if self._offline:
            return self.settle(key, otherwise, _OFFLINE)
        return otherwise._replace(provisional=True)

    def _is_overtaken(self, key: str, last: Lookup) -> bool:
        """Whether the snapshot shows that it was deleted after the registry last had it."""
        deleted = listed.deleted if (listed := self._listed(key)) else None
        asked_on = datetime.fromtimestamp(last.at, UTC).date()
        return bool(last.package and deleted and asked_on < deleted)

    def _listed(self, key: str) -> Package | None:
        catalogue = self._catalogue
        return catalogue.get(key) if catalogue and self._registry.is_valid(key) else None

    def _looked_up(self, key: str, lookup: Lookup, source: str) -> Resolution:
        if lookup.package:
            return Resolution("exists", source, lookup.package, lookup.at)
        # A mirror may lack a well-known package, which does not make it an invented one.
        if starter := self._registry.starters.get(key):
            return Resolution("exists", "starter", starter)
        reason = _deletion(self._listed(key)) or "does not exist in the registry"
        return Resolution("absent", source, at=lookup.at, reason=reason)

    def _bare(self, key: str, spelling: str) -> Package:
        """A package under the registry's own spelling, if that is known, and nothing more."""
        listed = self._listed(key)
        if self._closed and listed:
            return listed
        known = listed or self._registry.starters.get(key)
        return Package(known.name, known.library) if known else Package(spelling)

    def _doubtful(self, package: Package, source: str, question: Question) -> Resolution:
        """Old knowledge lacks a version or a feature, which may have been published since."""
        [concern] = unavailable(package, question, self._registry)
        lack = "version" if concern.rule == "bad-version" else self._registry.feature_noun
        reason = f"has no such {lack} in the {source}, and a newer release could not be looked for"
        return Resolution("unknown", source, package, reason=reason)


def _deletion(listed: Package | None) -> str | None:
    deleted = listed and listed.deleted
    return f"was deleted from the registry on {deleted}" if deleted else None
