"""Checks every crate name in a subject, with one round of questions to the inventory."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from guardrail import _limits
from guardrail._answers import Answer, Ask, Question
from guardrail._artifacts import Dependency, Inspection, Subject
from guardrail._report import Crate, CrateStatus, Finding
from guardrail.rust import _knowledge
from guardrail.rust._declarations import Declarations, Listing
from guardrail.rust._listed import questions_about, rule_on
from guardrail.rust._manifest import Entry
from guardrail.rust._positions import Positions
from guardrail.rust._providers import Provider, Providers
from guardrail.rust._references import Home, Reference, Source, references_in, sources_in
from guardrail.rust._rulings import EXPLAINED, Ruling, ambiguous, by_answer
from guardrail.rust._undeclared import Root, Surroundings

_BARS_A_FETCH = ("unsafe-crate", "suspect-crate")
_WORST_FIRST = ("hallucinated", "unknown", "ambiguous", "registry", "project", "std")
_STANDARD, _OWN = Ruling("std"), Ruling("project")
_EDITIONS = ("2015", "2018", "2021", "2024")

_Answers = Mapping[Question, Answer]


def inspect(subject: Subject, ask: Ask) -> Inspection:
    inspector = _Inspector(subject)
    questions = list(dict.fromkeys(inspector.questions()))
    answers = tuple(ask(questions)) if questions else ()
    return inspector.conclude(answers, dict(zip(questions, answers, strict=True)))


class _Inspector:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._declared = declared = Declarations(subject)
        self._sources = sources = sources_in(subject, declared)
        uses: dict[tuple[str, Home], list[Reference]] = {}
        for source in sources:
            for reference in references_in(source):
                uses.setdefault((reference.mention.name, source.home), []).append(reference)
        names = {name for name, _ in uses} | {each.entry.library for each in declared.listings}
        _limits.enforce("distinct names", len(names), _limits.DISTINCT_NAMES)
        self._around = Surroundings(subject, declared, sources, names)
        self._providers = {
            home: Providers(home.package, declared) for home in {each.home for each in sources}
        }
        self._decided: list[tuple[str, Ruling, Sequence[Reference]]] = []
        self._provided: list[tuple[str, Provider, Sequence[Reference]]] = []
        self._open: list[Root] = []
        for (name, home), references in uses.items():
            self._sort(name, self._providers[home], references)
        self._questions: dict[int, list[Question]] = {}
        self._crates: dict[str, Crate] = {}
        self._findings: dict[str, Finding] = {}
        self._dependencies: dict[str, Dependency] = {}
        self._positions = Positions()

    def questions(self) -> Iterator[Question]:
        for listing in self._declared.listings:
            if listing.is_new:
                yield from self._questions_about(Provider(listing.entry, listing))
        providers = [provider for _, provider, _ in self._provided]
        for home in {root.references[0].source.home: None for root in self._open}:
            # One of them may have the open name as its library's.
            providers += self._providers[home].public()
        for provider in providers:
            yield from self._questions_about(provider)
        yield from (root.question() for root in self._open)

    def conclude(self, asked: tuple[Answer, ...], answers: _Answers) -> Inspection:
        libraries = {
            home: self._by_true_library(self._providers[home], answers)
            for home in {root.references[0].source.home for root in self._open}
        }
        for root in self._open:
            home, answer = root.references[0].source.home, answers[root.question()]
            provider = libraries[home].get(root.name)
            if provider is None and answer.existence != "exists":
                provider = self._providers[home].resembling(root.name)
            if provider:
                self._provided.append((root.name, provider, root.references))
            else:
                self._decide(root, answer)
        for name, provider, references in self._provided:
            self._record_provided(name, provider, references, answers)
        for name, ruling, references in self._decided:
            self._record_in_code(name, ruling, references)
        self._record_unused(answers)
        return self._inspection(asked)

    @cached_property
    def _first_program(self) -> Source | None:
        return next((source for source in self._sources if source.outline.is_program), None)

    def _sort(self, name: str, providers: Providers, references: list[Reference]) -> None:
        """Files a name by who can say what it is: the text, a manifest or the inventory."""
        provider = providers.by_library.get(name)
        is_model_written = provider and provider.listing and not provider.listing.package
        if name in _knowledge.STANDARD and (is_model_written or not provider):
            self._decided.append((name, _STANDARD, references))
        elif provider:
            is_std_name = is_model_written and _knowledge.std_modules_named(name)
            is_misused = is_std_name and not _knowledge.namesake(name)
            ruling = Root(name, references, self._around).as_std_module() if is_misused else None
            if ruling and ruling.rule == "module-as-crate":
                self._decided.append((name, ruling._replace(prefix=""), references))
            else:
                self._provided.append((name, provider, references))
        elif name in providers.own:
            self._decided.append((name, _OWN, references))
        elif _knowledge.is_built_in(name) or self._is_verus(name):
            self._decided.append((name, _STANDARD, references))
        elif private := providers.private_for(name):
            self._sort_private(name, *private, references)
        elif references := self._without_pasted_imports(name, references):
            root = Root(name, references, self._around)
            if (ruling := root.by_text()) is None:
                self._open.append(root)
            elif ruling is not EXPLAINED:
                self._decided.append((name, ruling, root.references))

    def _sort_private(
        self, name: str, provider: Provider, is_sure: bool, references: list[Reference]
    ) -> None:
        if is_sure:
            self._provided.append((name, provider, references))
        else:
            reason = f"may be the library of `{provider.entry.package}`, which is private"
            self._decided.append((name, ambiguous(name, reason), references))

    def _is_verus(self, name: str) -> bool:
        if name not in _knowledge.OLD_VERUS:
            return name in _knowledge.VERUS
        return any("verus" in source.outline.text for source in self._sources)

    def _without_pasted_imports(self, name: str, references: list[Reference]) -> list[Reference]:
        if not self._around.pasted.binds(name):
            return references
        return [
            each
            for each in references
            if not each.source.is_block or each.source.outline.is_program
        ]

    def _questions_about(self, provider: Provider) -> list[Question]:
        entry, listing = provider
        if listing:
            if id(listing) not in self._questions:
                self._questions[id(listing)] = questions_about(listing, self._around)
            return self._questions[id(listing)]
        is_public = entry.source == "public"
        return (
            [Question(entry.package, False, entry.requirement, vouched=True)] if is_public else []
        )

    def _by_true_library(self, providers: Providers, answers: _Answers) -> dict[str, Provider]:
        return {
            answers[question].library or "": provider
            for provider in providers.public()
            for question in self._questions_about(provider)[:1]
        }

    def _decide(self, root: Root, answer: Answer) -> None:
        ruling = root.by_answer(answer)
        self._decided.append((root.name, ruling, root.references))
        if ruling.status == "registry" and ruling.package:
            self._depend(root.name, Entry(root.name, ruling.package), ruling, root.references)

    def _record_provided(
        self, name: str, provider: Provider, references: Sequence[Reference], answers: _Answers
    ) -> None:
        entry, listing = provider
        if listing:
            self._record_listing(name, listing, references, answers)
            return
        ruling = _OWN._replace(package=entry.package)
        for question in self._questions_about(provider):
            ruling = by_answer(name, answers[question])._replace(status="project")
        self._record_in_code(name, ruling, references)

    def _record_unused(self, answers: _Answers) -> None:
        used = {id(provider.listing) for _, provider, _ in self._provided}
        for listing in self._declared.listings:
            if listing.is_new and id(listing) not in used:
                self._record_listing(None, listing, (), answers)

    def _record_listing(
        self, name: str | None, listing: Listing, references: Sequence[Reference], answers: _Answers
    ) -> None:
        entry = listing.entry
        said = [answers[question] for question in self._questions_about(Provider(entry, listing))]
        ruling = rule_on(listing, said, self._around)
        key = entry.package.replace("-", "_")
        if key in self._findings and self._findings[key].rule == "module-as-crate":
            return
        # A dependency that no code names is a root only if there is no code, or it is in doubt.
        if name or not self._sources or ruling.status not in ("registry", "project", "std"):
            self._record_crate(name or entry.package, ruling)
        if ruling.rule and key not in self._findings:
            self._findings[key] = self._positions.in_listing(listing, ruling)
        is_in_project = said and said[0].question.vouched and ruling.status == "project"
        if said and not (listing.artifact.on_disk or listing.is_program or is_in_project):
            library = said[0].library if entry.key == entry.package else None
            spelt = name or library or entry.library
            self._depend(spelt, entry, ruling, references, is_declared=True)

    def _record_in_code(self, name: str, ruling: Ruling, references: Sequence[Reference]) -> None:
        self._record_crate(name, ruling)
        if ruling.rule and name not in self._findings:
            is_certain = any(_is_final(each, ruling, self._first_program) for each in references)
            finding = self._positions.in_code(name, ruling, references, is_certain=is_certain)
            if self._subject.unfinished and ruling.rule in ("invented-crate", "near-miss"):
                advice = f"If it is a module of your own, declare it first with `mod {name};`."
                finding = finding.model_copy(update={"detail": advice})
            self._findings[name] = finding

    def _record_crate(self, name: str, ruling: Ruling) -> None:
        key = name.replace("-", "_")
        earlier = self._crates.get(key)
        if not earlier or _WORST_FIRST.index(ruling.status) < _WORST_FIRST.index(earlier.status):
            name = earlier.name if earlier else name
            status, package, reason = ruling.status, ruling.package, ruling.reason
            self._crates[key] = _crate(name, status, package, reason)

    def _depend(
        self,
        name: str,
        entry: Entry,
        ruling: Ruling,
        references: Sequence[Reference],
        *,
        is_declared: bool = False,
    ) -> None:
        if ruling.rule in _BARS_A_FETCH or ruling.status not in ("registry", "project"):
            return
        earlier = self._dependencies.get(name) or Dependency(name, ruling.package or entry.package)
        self._dependencies[name] = Dependency(
            name,
            earlier.package,
            earlier.requirement or entry.requirement,
            tuple(dict.fromkeys((*earlier.features, *entry.features))),
            entry.default_features,
            is_declared,
            tuple(sorted({*earlier.used_by, *(each.source.index for each in references)})),
        )

    def _inspection(self, answers: tuple[Answer, ...]) -> Inspection:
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


@lru_cache(maxsize=1024)
def _crate(name: str, status: CrateStatus, package: str | None, reason: str) -> Crate:
    return Crate(name=name, status=status, package=package, reason=reason)


def _is_final(reference: Reference, ruling: Ruling, first_program: Source | None) -> bool:
    """Whether no code that follows could declare the name."""
    source, mention, _ = reference
    if ruling.status == "ambiguous":
        return False
    if mention.form == "extern":
        return not source.artifact.cut_off or ";" in source.outline.text[mention.at :]
    return ruling.is_telling and not source.artifact.cut_off and source is first_program
