"""Collects the rulings: each crate once, one finding a name, and what the gates may fetch."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

from guardrail._answers import Answer
from guardrail._artifacts import Dependency, Inspection, Subject
from guardrail._report import Crate, CrateStatus, Finding
from guardrail.languages.rust.names._declarations import Declarations, Listing
from guardrail.languages.rust.names._positions import Positions
from guardrail.languages.rust.names._references import Reference
from guardrail.languages.rust.names._rulings import Ruling
from guardrail.languages.rust.names._sources import Source
from guardrail.languages.rust.project._manifest import Entry

_BARS_A_FETCH = ("unsafe-crate", "suspect-crate")
_WORST_FIRST = ("hallucinated", "unknown", "ambiguous", "registry", "project", "std")
_EDITIONS = ("2015", "2018", "2021", "2024")


class Tally:
    def __init__(self, subject: Subject, declared: Declarations, sources: Sequence[Source]) -> None:
        self._subject = subject
        self._declared = declared
        self._sources = sources
        self._crates: dict[str, Crate] = {}
        self._findings: dict[str, Finding] = {}
        self._dependencies: dict[str, Dependency] = {}
        self._positions = Positions()

    def add_root(self, name: str, ruling: Ruling, references: Sequence[Reference]) -> None:
        self._add_crate(name, ruling)
        if ruling.status == "registry" and ruling.package:
            self._add_dependency(name, Entry(name, ruling.package), ruling, references, False)
        key = name.replace("-", "_")
        if not ruling.rule or key in self._findings:
            return
        is_certain = any(self._is_final(each, ruling) for each in references)
        finding = self._positions.in_code(name, ruling, references, is_certain=is_certain)
        if self._subject.unfinished and ruling.rule in ("invented-crate", "near-miss"):
            advice = f"If it is a module of your own, declare it first with `mod {name};`."
            finding = finding.model_copy(update={"detail": advice})
        self._findings[key] = finding

    def add_listing(
        self, listing: Listing, ruling: Ruling, library: str, references: Sequence[Reference]
    ) -> None:
        entry = listing.entry
        key = entry.package.replace("-", "_")
        if key in self._findings and self._findings[key].rule == "module-as-crate":
            return
        # A dependency that no code names is a root only if there is no code, or it is in doubt.
        if references or not self._sources or ruling.status not in ("registry", "project", "std"):
            self._add_crate(library if references else entry.package, ruling)
        if ruling.rule and key not in self._findings:
            self._findings[key] = self._positions.in_listing(listing, ruling)
        if ruling.is_addition and not (listing.artifact.on_disk or listing.is_program):
            self._add_dependency(library, entry, ruling, references, True)

    def inspection(self, answers: tuple[Answer, ...]) -> Inspection:
        declared, project = self._declared, self._declared.project
        editions = [project.edition if project else None, *(own.edition for own in declared.own)]
        files = {each.origin: None for each in self._subject.artifacts} if self._findings else {}
        order = {origin: rank for rank, origin in enumerate(files)}
        findings = sorted(self._findings.values(), key=lambda f: (order[f.file], f.line, f.column))
        return Inspection(
            self._subject,
            tuple(self._crates.values()),
            tuple(findings),
            tuple(self._dependencies.values()),
            answers,
            tuple(declared.unreadable),
            next((edition for edition in editions if edition in _EDITIONS), None),
            next((own.library for own in declared.own if own.library), None),
        )

    def _add_crate(self, name: str, ruling: Ruling) -> None:
        key = name.replace("-", "_")
        earlier = self._crates.get(key)
        if not earlier or _WORST_FIRST.index(ruling.status) < _WORST_FIRST.index(earlier.status):
            spelt = earlier.name if earlier else name
            self._crates[key] = _crate(spelt, ruling.status, ruling.package, ruling.reason)

    def _add_dependency(
        self, name: str, entry: Entry, ruling: Ruling, uses: Sequence[Reference], is_declared: bool
    ) -> None:
        if ruling.rule in _BARS_A_FETCH:
            return
        features, users = entry.features, {each.source.number for each in uses}
        if earlier := self._dependencies.get(name):
            features = tuple(dict.fromkeys((*earlier.features, *features)))
            users.update(earlier.used_by)
        self._dependencies[name] = Dependency(
            name,
            ruling.package or entry.package,
            (earlier.requirement if earlier else None) or entry.requirement,
            features,
            entry.default_features,
            is_declared,
            tuple(sorted(users)),
        )

    def _is_final(self, reference: Reference, ruling: Ruling) -> bool:
        """Whether no code that follows could declare the name."""
        source, mention, _ = reference
        if ruling.status == "ambiguous":
            return False
        if mention.form == "extern":
            return not source.artifact.cut_off or source.outline.text.find(";", mention.at) > 0
        return ruling.is_telling and not source.artifact.cut_off and source is self._first_program

    @cached_property
    def _first_program(self) -> Source | None:
        return next((source for source in self._sources if source.outline.is_program), None)


@lru_cache(maxsize=1024)
def _crate(name: str, status: CrateStatus, package: str | None, reason: str) -> Crate:
    return Crate(name=name, status=status, package=package, reason=reason)
