"""Checks every crate name in a subject, with one round of questions to the inventory."""

from collections.abc import Iterator, Mapping, Sequence

from guardrail import _limits
from guardrail._answers import Answer, Ask, Question
from guardrail._artifacts import Inspection, Subject
from guardrail.languages.rust.names import _knowledge
from guardrail.languages.rust.names._declarations import Declarations
from guardrail.languages.rust.names._home import Home
from guardrail.languages.rust.names._listed import questions_about, rule_on
from guardrail.languages.rust.names._providers import Provider, Providers
from guardrail.languages.rust.names._references import Reference, references_in
from guardrail.languages.rust.names._rulings import EXPLAINED, Ruling, ambiguous, by_answer
from guardrail.languages.rust.names._sources import sources_in
from guardrail.languages.rust.names._tally import Tally
from guardrail.languages.rust.names._undeclared import Root, Surroundings

_STANDARD, _OWN = Ruling("std"), Ruling("project")

_Answers = Mapping[Question, Answer]


def inspect(subject: Subject, ask: Ask) -> Inspection:
    inspector = _Inspector(subject)
    questions = list(dict.fromkeys(inspector.questions()))
    answers = tuple(ask(questions)) if questions else ()
    inspector.conclude(dict(zip(questions, answers, strict=True)))
    return inspector.tally.inspection(answers)


class _Inspector:
    """Sorts the names by who can say what each is: the text, a manifest or the inventory."""

    def __init__(self, subject: Subject) -> None:
        declared = Declarations(subject)
        sources = sources_in(subject, declared)
        uses: dict[tuple[str, Home], list[Reference]] = {}
        for source in sources:
            for reference in references_in(source):
                uses.setdefault((reference.mention.name, source.home), []).append(reference)
        names = {name for name, _ in uses} | {each.entry.library for each in declared.listings}
        _limits.enforce("distinct names", len(names), _limits.DISTINCT_NAMES)
        self.tally = Tally(subject, declared, sources)
        self._around = Surroundings(subject, declared, sources, names)
        self._new = [Provider(each.entry, each) for each in declared.listings if each.is_new]
        self._providers = {home: Providers(home.package, declared) for home in {h for _, h in uses}}
        self._provided: list[tuple[str, Provider, Sequence[Reference]]] = []
        self._open: dict[Home, list[tuple[Root, Question]]] = {}
        self._questions: dict[int, list[Question]] = {}
        for (name, home), references in uses.items():
            self._sort(name, home, references)

    def questions(self) -> Iterator[Question]:
        providers = [*self._new, *(provider for _, provider, _ in self._provided)]
        for home in self._open:
            # One of them may have an open name as its library's.
            providers += self._providers[home].public()
        for provider in providers:
            yield from self._questions_about(provider)
        yield from (question for roots in self._open.values() for _, question in roots)

    def conclude(self, answers: _Answers) -> None:
        for home, roots in self._open.items():
            self._settle(roots, self._providers[home], answers)
        for name, provider, references in self._provided:
            self._record(name, provider, references, answers)
        used = {id(provider.listing) for _, provider, _ in self._provided}
        for provider in self._new:
            if id(provider.listing) not in used:
                self._record(None, provider, (), answers)

    def _sort(self, name: str, home: Home, references: list[Reference]) -> None:
        providers = self._providers[home]
        provider = providers.by_library.get(name)
        is_model_written = provider and provider.listing and not provider.listing.package
        if name in _knowledge.STANDARD and (is_model_written or not provider):
            self.tally.add_root(name, _STANDARD, references)
        elif is_model_written and (misuse := self._as_std_module(name, references)):
            self.tally.add_root(name, misuse, references)
        elif provider:
            self._provided.append((name, provider, references))
        elif name in providers.own:
            self.tally.add_root(name, _OWN, references)
        elif _knowledge.is_built_in(name) or self._is_verus(name):
            self.tally.add_root(name, _STANDARD, references)
        elif private := providers.private_for(name):
            self._sort_private(name, *private, references)
        else:
            self._sort_undeclared(name, home, references)

    def _sort_private(
        self, name: str, provider: Provider, is_sure: bool, references: list[Reference]
    ) -> None:
        if is_sure:
            self._provided.append((name, provider, references))
        else:
            reason = f"may be the library of `{provider.entry.package}`, which is private"
            self.tally.add_root(name, ambiguous(name, reason), references)

    def _sort_undeclared(self, name: str, home: Home, references: list[Reference]) -> None:
        if self._around.pasted.binds(name):
            references = [each for each in references if not each.source.is_snippet]
        if references:
            root = Root(name, references, self._around)
            if (ruling := root.by_text()) is None:
                self._open.setdefault(home, []).append((root, root.question()))
            elif ruling is not EXPLAINED:
                self.tally.add_root(name, ruling, root.references)

    def _as_std_module(self, name: str, references: list[Reference]) -> Ruling | None:
        """A model that lists `fs` as a dependency still means the standard library's."""
        if not _knowledge.std_modules_named(name) or _knowledge.namesake(name):
            return None
        ruling = Root(name, references, self._around).as_std_module()
        return ruling._replace(prefix="") if ruling and ruling.status == "hallucinated" else None

    def _is_verus(self, name: str) -> bool:
        if name not in _knowledge.OLD_VERUS:
            return name in _knowledge.VERUS
        return any("verus" in source.outline.text for source in self._around.sources)

    def _questions_about(self, provider: Provider) -> list[Question]:
        entry, listing = provider
        if listing is None:
            question = Question(entry.package, requirement=entry.requirement, vouched=True)
            return [question] if entry.source == "public" else []
        if id(listing) not in self._questions:
            self._questions[id(listing)] = questions_about(listing, self._around)
        return self._questions[id(listing)]

    def _settle(
        self, roots: list[tuple[Root, Question]], providers: Providers, answers: _Answers
    ) -> None:
        by_library = {
            answers[question].library: provider
            for provider in providers.public()
            for question in self._questions_about(provider)[:1]
        }
        for root, question in roots:
            provider, answer = by_library.get(root.name), answers[question]
            if provider is None and answer.existence != "exists" and "-" not in root.name:
                provider = providers.resembling(root.name)
            if provider:
                self._provided.append((root.name, provider, root.references))
            else:
                self.tally.add_root(root.name, root.by_answer(answer), root.references)

    def _record(
        self, name: str | None, provider: Provider, uses: Sequence[Reference], answers: _Answers
    ) -> None:
        """`name` is the dependency's in code, if any code uses it."""
        entry, listing = provider
        said = [answers[question] for question in self._questions_about(provider)]
        is_renamed = entry.key != entry.package
        name = name or (said[0].library if said and not is_renamed else None) or entry.library
        if listing:
            self.tally.add_listing(listing, rule_on(listing, said, self._around), name, uses)
        else:
            ruling = by_answer(name, said[0]) if said else _OWN._replace(package=entry.package)
            self.tally.add_root(name, ruling._replace(status="project"), uses)
