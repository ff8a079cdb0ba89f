"""Answers questions about crate names: whether each exists, and what is wrong with using it."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from itertools import islice
from typing import Any

from guardrail._answers import Answer, Concern, Neighbour, Question
from guardrail._settings import Settings
from guardrail.inventory import _aliases, _concerns
from guardrail.inventory._advisories import load_advisories
from guardrail.inventory._crate import CrateInfo
from guardrail.inventory._layers import Layers, Sighting
from guardrail.inventory._mining import Mine
from guardrail.inventory._names import is_valid, key_of
from guardrail.inventory._starter import is_starter, starters
from guardrail.inventory._store import Catalogue, starter_list
from guardrail.inventory._team import Team, today
from guardrail.languages import DEFAULT

_REMEMBERED = 4096
_REMEMBERED_SECONDS = 60.0
_SUGGESTIONS = 3
_PREFERENCE = ("exists", "unknown", "absent")


class Inventory:
    """Safe across threads and forks. It reads nothing until it is first asked."""

    def __init__(self, settings: Settings, language: str = DEFAULT) -> None:
        self.language = language
        self._settings = settings
        self._team = Team(settings)
        self._layers = Layers(settings, self._team)
        self._advisories = cache(lambda: load_advisories(settings.advisories))
        self._evidence = cache(self._gather_evidence)
        self.closed = self._layers.closed
        """Whether a name that the inventory file lacks is taken not to exist."""
        self._forget()

    def prepare(self) -> None:
        """Reads the inventory file and the advisories now, so that a fault in them shows now."""
        self._layers.catalogue()
        self._advisories()

    def ask(self, questions: Sequence[Question]) -> list[Answer]:
        """Answers each question, in order. An outage is an `unknown` answer, never an error."""
        if time.monotonic() > self._forget_at or len(self._answers) > _REMEMBERED:
            self._forget()
        remembered = self._answers
        try:
            return [remembered[question] for question in questions]
        except KeyError:
            pass
        known = {question: remembered[question] for question in questions if question in remembered}
        for question, key, sighting in self._find(q for q in questions if q not in known):
            known[question] = self._answer(question, key, sighting)
            if not sighting.provisional:
                remembered[question] = known[question]
        return [known[question] for question in questions]

    def look_up(self, questions: Sequence[Question]) -> list[tuple[Answer, CrateInfo | None]]:
        """Each answer with all that is known of its crate. A name may be a package or a library."""
        # Only a question about features makes a well-known crate worth a look-up.
        packages = [replace(q, features=q.features or ("default",)) for q in questions]
        found = {point[0]: point for point in self._find(packages)}
        libraries = {replace(q, is_library=True): q for q in found if not found[q][2].crate}
        found |= {libraries[point[0]]: point for point in self._find(libraries) if point[2].crate}
        return [self._in_full(*found[question]) for question in packages]

    def describe(self, name: str) -> CrateInfo | None:
        """All that the layers know of a package, or else of the package behind a library name."""
        [(_, crate)] = self.look_up([Question(name)])
        return crate

    def names(self) -> set[str]:
        """The key of every package that is known without asking a registry."""
        return {key for catalogue in self._catalogues() for key in catalogue.names()}

    def search(self, task: str, limit: int = 5) -> list[CrateInfo]:
        """The crates most relevant to a task, without any that a check would reject."""
        found: dict[str, CrateInfo] = {}
        for catalogue in self._catalogues():
            for key in catalogue.search(task, 2 * limit + 10) if len(found) < limit else ():
                if (crate := catalogue.get(key)) and self._is_advisable(crate):
                    found.setdefault(key, crate)
        return [self._completed(crate) for crate in list(found.values())[:limit]]

    def concerns_for(self, package: str, version: str) -> list[Concern]:
        """What the deny list and the advisories hold against one release. Asks no registry."""
        return self._dangers(CrateInfo(package), f"={version}")

    def is_private(self, name: str) -> bool:
        """Whether the name has one of the prefixes that must never leave the machine."""
        return self._team.is_private(key_of(name))

    def evidence(self) -> dict[str, Any]:
        """What the answers rest on, as JSON values for a report."""
        return self._evidence()

    def _gather_evidence(self) -> dict[str, Any]:
        catalogue = self._layers.catalogue()
        return {
            "closed": self.closed,
            "snapshot": dict(catalogue.evidence()) if catalogue else None,
            "aliases": _aliases.table_version(),
            "advisories": dict(self._advisories().evidence),
            "live": None if self.closed or self._settings.offline else self._layers.live.label,
        }

    def _forget(self) -> None:
        """Bounds memory, and lets an expiry date or a new download take effect."""
        self._answers: dict[Question, Answer] = {}
        self._mine = Mine(self._settings.project)
        self._forget_at = time.monotonic() + _REMEMBERED_SECONDS

    def _find(self, questions: Iterable[Question]) -> list[tuple[Question, str, Sighting]]:
        """The package that each question is about, after at most one visit to the registry."""
        layers = self._layers
        candidates = {question: self._candidates(question) for question in questions}
        open_points = [
            (sightings, key, sighting)
            for sightings in candidates.values()
            for key, sighting in sightings.items()
            if sighting.provisional
        ]
        if open_points:
            # Should there be too many to ask about, the names that nothing knows matter most.
            open_points.sort(key=lambda point: point[2].existence == "exists")
            replies = layers.fetch(list(dict.fromkeys(key for _, key, _ in open_points)))
            for sightings, key, sighting in open_points:
                sightings[key] = layers.settle(key, sighting, replies[key])
        return [
            (question, *min(sightings.items(), key=lambda s: _PREFERENCE.index(s[1].existence)))
            for question, sightings in candidates.items()
        ]

    def _candidates(self, question: Question) -> dict[str, Sighting]:
        """The packages that a name may stand for, up to the first that is known to exist."""
        sightings: dict[str, Sighting] = {}
        for key, asked in self._packages_for(question):
            if key not in sightings:
                sightings[key] = self._layers.glance(key, asked)
                if sightings[key].crate:
                    break
        return sightings

    def _packages_for(self, question: Question) -> Iterator[tuple[str, Question]]:
        name = question.name
        if question.vouched or not question.is_library or not is_valid(name):
            yield key_of(name), question
            return
        if self.is_private(name):
            question = replace(question, local_only=True)
        for key in _aliases.packages_for(name, question.members):
            yield key, question
        catalogue = self._layers.catalogue()
        if catalogue and (provider := catalogue.provider_of(name)):
            yield provider, question
        for package in self._mine.packages_for(name):
            # A name from a checkout or a private registry must not reach another registry.
            is_public = package.is_from(self._layers.live.host())
            yield package.key, question if is_public else replace(question, local_only=True)

    def _answer(self, question: Question, key: str, sighting: Sighting) -> Answer:
        crate = sighting.crate
        concerns = self._dangers(crate or CrateInfo(question.name), question.requirement)
        if crate and sighting.existence == "exists" and not question.vouched:
            if not self._team.allowed(key):
                concerns += _concerns.suspect(crate, today())
            concerns += _concerns.unavailable(crate, question)
            concerns += self._look_alike(key, crate)
        return Answer(
            question,
            sighting.existence,
            sighting.source,
            package=crate.package if crate else None,
            library=self._library(crate, question) if crate else None,
            as_of=_iso(sighting.at) if sighting.at else None,
            reason=sighting.reason,
            concerns=tuple(concerns),
            nearest=self._nearest(key_of(question.name)) if sighting.existence == "absent" else (),
        )

    def _in_full(
        self, question: Question, key: str, sighting: Sighting
    ) -> tuple[Answer, CrateInfo | None]:
        answer = self._answer(question, key, sighting)
        if sighting.crate:
            return answer, self._completed(sighting.crate)
        return replace(answer, nearest=answer.nearest or self._nearest(key)), None

    def _dangers(self, crate: CrateInfo, requirement: str | None) -> list[Concern]:
        key = key_of(crate.package)
        advisories = self._advisories().by_key.get(key, ())
        return self._team.denial(key) or _concerns.malicious(crate, requirement, advisories)

    def _look_alike(self, key: str, crate: CrateInfo) -> list[Concern]:
        if is_starter(key) or self._team.allowed(key) or not _concerns.is_obscure(crate, today()):
            return []
        return _concerns.look_alike(crate, self._nearest(key))

    def _nearest(self, key: str) -> tuple[Neighbour, ...]:
        from guardrail.inventory._suggestions import neighbours

        close = neighbours(key, self._catalogues()) if is_valid(key) else ()
        advisable = (neighbour for neighbour, crate in close if self._is_advisable(crate))
        return tuple(islice(advisable, _SUGGESTIONS))

    def _is_advisable(self, crate: CrateInfo) -> bool:
        return not (self._dangers(crate, None) or _concerns.suspect(crate, today()))

    def _catalogues(self) -> list[Catalogue]:
        catalogue = self._layers.catalogue()
        return [*([catalogue] if catalogue else ()), *(() if self.closed else [starter_list()])]

    def _library(self, crate: CrateInfo, question: Question | None = None) -> str:
        key, usual = key_of(crate.package), crate.package.replace("-", "_")
        if known := crate.library or _aliases.shipped_library(key):
            return known
        if is_starter(key) or (question and question.is_library and question.name == usual):
            return usual
        return self._mine.library_of(key) or usual

    def _completed(self, crate: CrateInfo) -> CrateInfo:
        starter = starters().get(key_of(crate.package))
        description = crate.description or (starter.description if starter else "")
        return replace(crate, library=self._library(crate), description=description)


def _iso(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="seconds")
