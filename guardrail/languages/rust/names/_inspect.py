"""Checks every crate name in a subject, with one round of questions to the inventory."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

from guardrail import _limits
from guardrail._answers import Answer, Ask, Question
from guardrail._artifacts import Dependency, Inspection, Subject
from guardrail.languages._rulings import Results, Ruling
from guardrail.languages.rust.names import _knowledge, _rules
from guardrail.languages.rust.names._declarations import Declarations, Listing, Provider, Providers
from guardrail.languages.rust.names._package_index import PackageIndex, SourceFile, sources_in
from guardrail.languages.rust.names._references import Reference, references_in
from guardrail.languages.rust.names._roots import Context, Root
from guardrail.languages.rust.project._installing import installing
from guardrail.languages.rust.project._manifest import Entry

_PLAIN_VERSION = re.compile(r"[\s^~]*+((?:0\.)*+\d++)")

_Answers = Mapping[Question, Answer]


def inspect(subject: Subject, ask: Ask) -> Inspection:
    inspector = _Inspector(subject)
    questions = list(dict.fromkeys(inspector.questions()))
    answers = tuple(ask(questions)) if questions else ()
    inspector.conclude(dict(zip(questions, answers, strict=True)))
    return _with_fixes(inspector.inspection(answers))


def _with_fixes(inspection: Inspection) -> Inspection:
    """A real crate that the manifest lacks can be added."""
    if not inspection.findings:
        return inspection
    packages = {each.name: each.package for each in inspection.dependencies if not each.declared}
    findings = tuple(
        each.model_copy(update={"fix": installing(inspection, packages[each.name])})
        if each.rule == "undeclared-crate" and each.name in packages
        else each
        for each in inspection.findings
    )
    return replace(inspection, findings=findings)


class _Inspector:
    """Puts each name to the rules, and records what they say."""

    def __init__(self, subject: Subject) -> None:
        declared = Declarations(subject)
        sources = sources_in(subject, declared)
        uses: dict[tuple[str, PackageIndex], list[Reference]] = {}
        for source in sources:
            for reference in references_in(source):
                uses.setdefault((reference.mention.name, source.index), []).append(reference)
        self._context = Context(subject, declared, sources, {name for name, _ in uses})
        most = _limits.DISTINCT_NAMES
        self._past_limit = _limits.excess("distinct names", len(self._context.crates), most)
        if self._past_limit:
            uses = dict(islice(uses.items(), most))
            del declared.listings[most:]
        self._past_limit = next(
            filter(None, (each.outline.past_limit for each in sources)), self._past_limit
        )
        # Unlike the registry, code tells `Serde` from `serde`.
        self._results = Results(lambda name: name.replace("-", "_"))
        self._dependencies: dict[str, Dependency] = {}
        self._suspects: set[str] = set()
        self._questions: dict[int, list[Question]] = {}
        self._new = [Provider(each.entry, each) for each in declared.listings if each.is_new]
        self._provided: list[tuple[str, Provider, Sequence[Reference]]] = []
        self._open: dict[Providers, list[Root]] = {}
        providers = {index: Providers(index.package, declared) for index in {i for _, i in uses}}
        for (name, index), references in uses.items():
            root = Root(name, references, providers[index], self._context)
            outcome = _rules.before_asking(root)
            if outcome is None:
                self._open.setdefault(root.providers, []).append(root)
            elif isinstance(outcome, Provider):
                self._provided.append((name, outcome, references))
            elif outcome is not _rules.NO_CRATE:
                self._record_root(name, outcome, root.references if outcome.rule else ())

    def questions(self) -> Iterator[Question]:
        asked = [*self._new, *(provider for _, provider, _ in self._provided)]
        # Any of a package's dependencies may have an open name as its library's.
        asked += (provider for providers in self._open for provider in providers.public())
        for provider in asked:
            yield from self._questions_about(provider)
        yield from (root.question for roots in self._open.values() for root in roots)

    def conclude(self, answers: _Answers) -> None:
        for providers, roots in self._open.items():
            by_library = {
                answers[question].library: provider
                for provider in providers.public()
                for question in self._questions_about(provider)[:1]
            }
            for root in roots:
                root.answer = answers[root.question]
                root.provider = by_library.get(root.name)
                outcome = _rules.after_asking(root)
                if isinstance(outcome, Provider):
                    self._provided.append((root.name, outcome, root.references))
                else:
                    self._record_root(root.name, outcome, root.references)
        used = {id(provider.listing) for _, provider, _ in self._provided}
        unused = [("", each, ()) for each in self._new if id(each.listing) not in used]
        for name, provider, references in (*self._provided, *unused):
            said = [answers[question] for question in self._questions_about(provider)]
            self._record_dependency(name, provider, references, said)

    def inspection(self, answers: tuple[Answer, ...]) -> Inspection:
        subject, declared = self._context.subject, self._context.declared
        return Inspection(
            subject,
            self._results.crates(),
            self._results.findings(subject),
            tuple(self._dependencies.values()),
            answers,
            tuple(filter(None, (*declared.unreadable, self._past_limit))),
            suspects=frozenset(self._suspects),
            project_model=declared,
            is_past_limit=bool(self._past_limit),
        )

    def _questions_about(self, provider: Provider) -> list[Question]:
        entry, listing = provider
        if entry.source != "public":
            return []
        if listing is None:
            return [Question(entry.package, requirement=entry.requirement, vouched=True)]
        if id(listing) not in self._questions:
            self._questions[id(listing)] = _questions_about(listing, self._context)
        return self._questions[id(listing)]

    def _record_root(self, name: str, ruling: Ruling, references: Sequence[Reference]) -> None:
        self._results.add(name, ruling)
        if ruling.status == "registry" and ruling.package:
            self._add_dependency(name, Entry(name, ruling.package), ruling, references, False)
        if not ruling.rule:
            return
        if ruling.is_suspect:
            self._suspects.add(name)
        if self._context.subject.unfinished and ruling.is_unheard_of:
            advice = f"If it is a module of your own, declare it first with `mod {name};`."
            ruling = ruling._replace(detail=advice)
        uses = [(each.source.artifact, each.mention.at) for each in references]
        is_certain = any(self._is_final(each, ruling) for each in references)
        self._results.report(name, ruling, *uses[0], uses=uses, is_certain=is_certain)

    def _record_dependency(
        self, name: str, provider: Provider, uses: Sequence[Reference], said: Sequence[Answer]
    ) -> None:
        """`name` is the dependency's in code, if any code uses it."""
        entry, listing = provider
        is_renamed = entry.key != entry.package
        name = name or (said[0].library if said and not is_renamed else None) or entry.library
        ruling = _rules.on_dependency(name, provider, said, self._context)
        if listing is None:
            self._record_root(name, ruling, uses)
            return
        artifact, earlier = listing.artifact, self._results.finding_for(entry.package)
        if ruling.rule:
            at, is_final = self._context.declared.place_of(listing)
            self._results.report(entry.package, ruling, artifact, at, is_certain=is_final)
        if earlier and earlier.rule == "module-as-crate":
            return
        # A dependency that no code names is a root only if there is no code, or it is in doubt.
        is_sound = ruling.status in ("registry", "project", "std")
        if uses or not self._context.sources or not is_sound:
            self._results.add(name if uses else entry.package, ruling)
        is_addition = is_sound and not all(answer.question.vouched for answer in said)
        if is_addition and not (artifact.on_disk or listing.is_program):
            self._add_dependency(name, entry, ruling, uses, True)

    def _add_dependency(
        self, name: str, entry: Entry, ruling: Ruling, uses: Sequence[Reference], is_declared: bool
    ) -> None:
        if ruling.bars_a_fetch:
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
        is_whole = not source.artifact.cut_off
        if ruling.status == "ambiguous":
            return False
        if mention.form == "extern":
            return is_whole or source.outline.text.find(";", mention.at) > 0
        return ruling.is_unmistakable and is_whole and source is self._first_program

    @cached_property
    def _first_program(self) -> SourceFile | None:
        return next((each for each in self._context.sources if each.outline.is_program), None)


def _questions_about(listing: Listing, context: Context) -> list[Question]:
    """The first is about its existence; a second is about a version that no lockfile holds."""
    entry, declared = listing.entry, context.declared
    if entry.package in _knowledge.STANDARD or declared.keeps_private(listing):
        return []
    key, project = entry.package.replace("-", "_"), listing.package or declared.project
    locked = project.locked.get(key) if project else None
    is_private = key in declared.private or context.prompt.keeps_private(key)
    question = Question(entry.package, False, entry.requirement, entry.features, False, is_private)
    is_declared = not listing.package and project and entry in project.entries
    if not (is_declared or (locked and locked.is_public)):
        return [question]
    vouched = Question(entry.package, requirement=entry.requirement, vouched=True)
    wanted = _PLAIN_VERSION.match(entry.requirement or "")
    series = [_PLAIN_VERSION.findall(each)[0] for each in locked.versions] if locked else []
    is_as_locked = listing.artifact.on_disk and listing.artifact.before is None
    is_settled = is_declared or (is_as_locked and (not wanted or wanted[1] in series))
    return [vouched] if is_settled else [vouched, question]
