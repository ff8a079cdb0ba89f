"""Answers questions about one language's packages: whether each exists, and what is wrong."""

import hashlib
import time
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from guardrail._answers import Answer, Concern, Neighbour, Question
from guardrail._settings import Settings
from guardrail.files import read_utf8
from guardrail.inventory import _concerns
from guardrail.inventory._advisories import load_advisories
from guardrail.inventory._allow_deny import AllowDeny
from guardrail.inventory._layers import Layers, Resolution
from guardrail.inventory._lookups import Pace
from guardrail.inventory._package import Package
from guardrail.inventory._registry import ImportNames, Registry
from guardrail.inventory._snapshots import Catalogue, Snapshots, starter_catalogue
from guardrail.languages import DEFAULT, language_named

_REMEMBERED = 4096
_REMEMBERED_SECONDS = 60.0
_PROJECTS = 32
_SUGGESTIONS = 3
_PREFERENCE = ("exists", "unknown", "absent")


class _Found(NamedTuple):
    """The package that a question is about."""

    key: str
    resolution: Resolution


class Inventory:
    """Safe across threads and forks. It reads nothing until it is first asked."""

    def __init__(self, settings: Settings, language: str = DEFAULT) -> None:
        self.language = language
        own = settings.registry_of(language)
        self.closed = own.inventory is not None
        """Whether a name that the inventory file lacks is taken not to exist."""
        self._settings = settings
        self._catalogue = cache(Snapshots(settings, language).open_in_use)
        self._allow_deny = cache(lambda: AllowDeny(own, self.registry.key_of))
        self._pace = Pace()
        self._layers = cache(self._make_layers)
        self._in_project = lru_cache(_PROJECTS)(self._moved_to)
        self._advisories = cache(lambda: load_advisories(settings, language))
        self._evidence = cache(self._gather_evidence)
        self._forget()

    @property
    def registry(self) -> Registry:
        """Imports the language, which a guard can start without."""
        return language_named(self.language).registry

    def at(self, project: Path | None) -> "Inventory":
        """The same inventory, with its look-ups going where this project's installer would go."""
        is_same = self.closed or self.language == DEFAULT or project == self._settings.project
        return self._in_project(project) if project and not is_same else self

    def prepare(self) -> None:
        """Reads the inventory file and the advisories now, so that a fault in them shows now."""
        self._catalogue()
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
        for question, found in self._find(q for q in questions if q not in known).items():
            known[question] = self._answer(question, *found)
            if not found.resolution.provisional:
                remembered[question] = known[question]
        return [known[question] for question in questions]

    def look_up(self, questions: Sequence[Question]) -> list[tuple[Answer, Package | None]]:
        """Each answer with all that is known of its package. A name may be a library's."""
        found = self._find(questions, in_full=True)
        libraries = {replace(q, is_library=True): q for q in found if not found[q][1].package}
        asked = {question: question for question in found}
        for library, provider in self._find(libraries, in_full=True).items():
            if provider.resolution.package:
                found[libraries[library]], asked[libraries[library]] = provider, library
        return [self._in_full(asked[question], *found[question]) for question in questions]

    def describe(self, name: str) -> Package | None:
        """All that the layers know of a package, or else of the package behind a library name."""
        [(_, package)] = self.look_up([Question(name, language=self.language)])
        return package

    def names(self) -> set[str]:
        """The key of every package that is known without asking a registry."""
        return {key for catalogue in self._catalogues() for key in catalogue.names()}

    def search(self, task: str, limit: int = 5) -> list[Package]:
        """The packages most relevant to a task, without any that a check would reject."""
        found: dict[str, Package] = {}
        for catalogue in self._catalogues():
            for key in catalogue.search(task, 2 * limit + 10) if len(found) < limit else ():
                if (package := catalogue.get(key)) and self._is_advisable(package):
                    found.setdefault(key, package)
        return [self._completed(package) for package in list(found.values())[:limit]]

    def concerns_for(self, name: str, version: str | None) -> list[Concern]:
        """What the deny list and the advisories hold against one release. Asks no registry."""
        key = self.registry.key_of(name)
        advisories = self._advisories().by_key.get(key, ())
        return self._allow_deny().denial(key) or _concerns.malicious(name, version, advisories)

    def is_private(self, name: str) -> bool:
        """Whether the name has one of the prefixes that must never leave the machine."""
        return self._allow_deny().is_private(self.registry.key_of(name))

    def evidence(self) -> dict[str, Any]:
        """What the answers rest on, as JSON values for a report."""
        return self._evidence()

    def _gather_evidence(self) -> dict[str, Any]:
        catalogue, aliases = self._catalogue(), self.registry.alias_table
        return {
            "closed": self.closed,
            "snapshot": dict(catalogue.evidence()) if catalogue else None,
            "aliases": aliases and hashlib.sha256(read_utf8(aliases).encode()).hexdigest()[:12],
            "advisories": dict(self._advisories().evidence),
            "live": None if self.closed or self._settings.offline else self._layers().lookups.label,
        }

    def _make_layers(self) -> Layers:
        allow_deny, catalogue = self._allow_deny(), self._catalogue()
        return Layers(self._settings, self.registry, allow_deny, catalogue, self._pace)

    def _moved_to(self, project: Path) -> "Inventory":
        other = copy(self)
        other._settings = self._settings.model_copy(update={"project": project})
        other._layers = cache(other._make_layers)
        other._forget()
        return other

    def _forget(self) -> None:
        """Bounds memory, and lets an expiry date or a new download take effect."""
        self._import_names = cache(self._read_import_names)
        self._answers: dict[Question, Answer] = {}
        self._forget_at = time.monotonic() + _REMEMBERED_SECONDS

    def _read_import_names(self) -> ImportNames | None:
        make = self.registry.import_names
        return make(self._settings.project, self._layers().lookups.address) if make else None

    def _find(
        self, questions: Iterable[Question], *, in_full: bool = False
    ) -> dict[Question, _Found]:
        """Visits the registry at most once."""
        candidates = {question: self._candidates(question, in_full) for question in questions}
        unsettled = [
            (resolutions, key)
            for resolutions in candidates.values()
            for key in resolutions
            if resolutions[key].provisional
        ]
        if unsettled:
            # Should there be too many to ask about, the names that nothing knows matter most.
            unsettled.sort(key=lambda each: each[0][each[1]].existence == "exists")
            replies = self._layers().lookups.fetch(list(dict.fromkeys(key for _, key in unsettled)))
            for resolutions, key in unsettled:
                resolutions[key] = self._layers().settle(key, resolutions[key], replies[key])
        return {
            question: _Found(*min(each.items(), key=lambda r: _PREFERENCE.index(r[1].existence)))
            for question, each in candidates.items()
        }

    def _candidates(self, question: Question, in_full: bool) -> dict[str, Resolution]:
        """The packages that a name may stand for, up to the first that is known to exist."""
        resolutions: dict[str, Resolution] = {}
        for key, asked in self._packages_for(question):
            if key not in resolutions:
                resolutions[key] = self._layers().resolve_locally(key, asked, in_full=in_full)
                if resolutions[key].package:
                    break
        return resolutions

    def _packages_for(self, question: Question) -> Iterator[tuple[str, Question]]:
        if question.vouched or not question.is_library or not (names := self._import_names()):
            yield self.registry.key_of(question.name), question
            return
        catalogue, is_private = self._catalogue(), self.is_private(question.name)
        in_snapshot = catalogue.provider_of if catalogue else lambda _: None
        for candidate in names.packages_for(question, in_snapshot):
            stays_here = is_private or candidate.is_private
            yield candidate.key, replace(question, local_only=True) if stays_here else question

    def _answer(self, question: Question, key: str, resolution: Resolution) -> Answer:
        existence, package = resolution.existence, resolution.package
        concerns = self._dangers(package or Package(question.name), question.requirement)
        if package and existence == "exists" and not question.vouched:
            is_allowed = self._allow_deny().allowed(key)
            concerns += [] if is_allowed else _concerns.suspect(package)
            concerns += _concerns.unavailable(package, question, self.registry)
            if (
                not is_allowed
                and key not in self.registry.starters
                and _concerns.is_obscure(package)
            ):
                concerns += _concerns.look_alike(package, self._nearest(key))
        imported_as = question.name if question.is_library else None
        return Answer(
            question,
            existence,
            resolution.source,
            package=package.name if package else None,
            library=self._library(package, imported_as) if package else None,
            as_of=_iso(resolution.at) if resolution.at else None,
            reason=resolution.reason,
            concerns=tuple(concerns),
            nearest=self._nearest(question.name) if existence == "absent" else (),
        )

    def _in_full(
        self, question: Question, key: str, resolution: Resolution
    ) -> tuple[Answer, Package | None]:
        answer = self._answer(question, key, resolution)
        if resolution.package:
            return answer, self._completed(resolution.package)
        return replace(answer, nearest=answer.nearest or self._nearest(key)), None

    def _dangers(self, package: Package, requirement: str | None) -> list[Concern]:
        version = None
        if self.registry.key_of(package.name) in self._advisories().by_key:
            version = _concerns.chosen_version(package, requirement, self.registry.versions)
        return self.concerns_for(package.name, version)

    def _nearest(self, name: str) -> tuple[Neighbour, ...]:
        from guardrail.inventory._suggestions import neighbours

        if not self.registry.is_valid(key := self.registry.key_of(name)):
            return ()
        close = neighbours(key, self._catalogues(), self.registry.starter_ranks)
        advisable = (neighbour for neighbour, package in close if self._is_advisable(package))
        return tuple(islice(advisable, _SUGGESTIONS))

    def _is_advisable(self, package: Package) -> bool:
        return not (self._dangers(package, None) or _concerns.suspect(package))

    def _catalogues(self) -> list[Catalogue]:
        starters = None if self.closed else starter_catalogue(self.registry)
        return [each for each in (self._catalogue(), starters) if each]

    def _library(self, package: Package, imported_as: str | None = None) -> str:
        if package.library or not (names := self._import_names()):
            return package.library or package.name
        return names.library_of(package.name, imported_as)

    def _completed(self, package: Package) -> Package:
        starter = self.registry.starters.get(self.registry.key_of(package.name))
        description = package.description or (starter.description if starter else "")
        return replace(package, library=self._library(package), description=description)


def _iso(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="seconds")
