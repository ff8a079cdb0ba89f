"""Checks the names in an import-based language, with one round of questions to the inventory.

A name in a manifest or a command could be fetched, so the inventory decides it. An import is ruled
on through the entry that provides it, and otherwise is `ambiguous` wherever it may be the user's.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import islice, takewhile
from typing import NamedTuple

from guardrail import _limits
from guardrail._answers import Answer, Ask, Question
from guardrail._artifacts import Artifact, Dependency, Inspection, Subject
from guardrail._rules import RULES
from guardrail.inventory import ImportTable
from guardrail.languages import SIGNS, language_named
from guardrail.languages._imports import (
    PATH,
    Import,
    Names,
    Reading,
    Requirement,
    Syntax,
    is_commonplace,
    is_placeholder,
    is_presented_as_own,
)
from guardrail.languages._rulings import STD, Foreign, Results, Ruling, ambiguous, by_answer

_SEPARATORS = re.compile(r"[-_./@]+")


class _Entry(NamedTuple):
    requirement: Requirement
    artifact: Artifact | None = None
    """None for one that the project has on disk, and that is not under check."""


class _Use(NamedTuple):
    imported: Import
    artifact: Artifact
    number: int
    """The artifact's place among the sources."""


def inspect(syntax: Syntax, subject: Subject, ask: Ask) -> Inspection:
    inspector = _Inspector(syntax, subject)
    questions = list(dict.fromkeys(inspector.questions()))
    answers = tuple(ask(questions)) if questions else ()
    return inspector.conclude(dict(zip(questions, answers, strict=True)))


class _Inspector:
    def __init__(self, syntax: Syntax, subject: Subject) -> None:
        self._syntax, self._subject, self._scope = syntax, subject, syntax.scope(subject)
        self._registry, self._signs = syntax.registry, syntax.registry.signs
        self._key_of, self._table = syntax.registry.key_of, ImportTable.of(syntax.registry)
        project = self._scope.project
        read = [(each, self._news_in(each)) for each in subject.artifacts]
        everything = [project, *(names for _, names in read)]
        self._own = {self._key_of(name) for names in everything for name in names.own}
        self._has_manifest = any(names.is_manifest for names in everything)
        self._unreadable = [reason for _, names in read for reason in names.unreadable]
        self._listed = [
            _Entry(requirement, artifact)
            for artifact, names in read
            for requirement in names.requirements
            if self._key_of(requirement.package) not in self._own
        ]
        self._uses = self._imports_in([pair for pair in read if pair[0].kind == "source"])
        self._past_limit = self._keep_within_limit()
        self._entries = [*self._listed, *map(_Entry, project.requirements)]
        self._entries.sort(key=lambda entry: entry.requirement.is_locked)
        self._vouched = {self._key_of(each.package): each for each in project.requirements}
        self._vouched |= {self._key_of(e.package): e for e in project.requirements if e.source}
        self._providers = {name: self._provider_of(uses[0]) for name, uses in self._uses.items()}
        self._providing = {id(entry) for entry in self._providers.values()}

    def questions(self) -> Iterator[Question]:
        for entry in (*self._listed, *filter(None, self._providers.values())):
            yield from self._about_entry(entry)
        for name, uses in self._uses.items():
            if not self._providers[name]:
                yield from self._about_import(uses[0].imported)

    def conclude(self, answers: Mapping[Question, Answer]) -> Inspection:
        record = _Record(self._registry.key_of)
        spare = [entry for entry in self._listed if id(entry) not in self._providing]
        for name, uses in self._uses.items():
            if entry := self._providers[name]:
                record.add(name, self._on_entry(entry, answers, name), entry, uses)
            else:
                said = [answers[each] for each in self._about_import(uses[0].imported)]
                record.add(name, self._on_import(uses, said, spare), None, uses)
        for entry in spare:
            name = entry.requirement.package
            record.add(name, self._on_entry(entry, answers, name), entry, ())
        needs, optional = record.needs, frozenset(record.optional)
        crates = (
            each.model_copy(update={"optional": True}) if each.name in optional else each
            for each in record.results.crates()
        )
        return Inspection(
            self._subject,
            tuple(crates),
            record.reported().findings(self._subject),
            tuple(e for e in needs.values() if self._key_of(e.package) not in self._vouched),
            tuple(answers.values()),
            tuple(filter(None, (*self._unreadable, self._past_limit))),
            Reading(self._scope, needs, optional),
            is_past_limit=bool(self._past_limit),
        )

    # What the subject names.

    def _news_in(self, artifact: Artifact) -> Names:
        if artifact.kind == "unreadable":
            return Names()
        names = self._syntax.read(_complete_part(artifact))
        if not artifact.before:
            return names
        old = self._syntax.read(replace(artifact, text=artifact.before, before=None))
        imported = {each.name for each in old.imports}
        required = {each._replace(at=None) for each in old.requirements}
        return names._replace(
            imports=[each for each in names.imports if each.name not in imported],
            requirements=[e for e in names.requirements if e._replace(at=None) not in required],
        )

    def _imports_in(self, sources: Sequence[tuple[Artifact, Names]]) -> dict[str, list[_Use]]:
        uses: dict[str, list[_Use]] = {}
        for number, (artifact, names) in enumerate(sources):
            for written in takewhile(lambda _: len(uses) <= _limits.DISTINCT_NAMES, names.imports):
                imported = self._scope.resolve(written, artifact)
                if imported and self._key_of(imported.name) not in self._own:
                    uses.setdefault(imported.name, []).append(_Use(imported, artifact, number))
        for each in uses.values():
            # The use that asks most of a package speaks for all.
            each.sort(key=lambda use: (use.imported.is_optional, bool(use.imported.packages)))
        return uses

    def _keep_within_limit(self) -> str:
        """Says why, if it has dropped names. The user's own lock file may be of any length."""
        asked = (each.requirement.package for each in self._listed if not _is_settled(each))
        names, most = dict.fromkeys((*self._uses, *asked)), _limits.DISTINCT_NAMES
        if dropped := set(islice(names, most, None)):
            self._uses = {name: uses for name, uses in self._uses.items() if name not in dropped}
            self._listed = [e for e in self._listed if e.requirement.package not in dropped]
        return _limits.excess("distinct names", len(names), most)

    def _provider_of(self, use: _Use) -> _Entry | None:
        name = use.imported.name
        if not self._entries or self._needs_no_package(use.imported):
            return None
        packages = use.imported.packages or self._table.packages_of(name)
        keys = [self._key_of(each) for each in packages or (name,)]
        if entry := self._by_import.get(name) or _first(self._by_key, keys):
            return entry
        # import magic    with    python-magic
        if packages or self._registry.is_starter(name):
            return None
        bare = _squeezed(name)
        affixed = [each for affix in self._syntax.affixes for each in (affix + bare, bare + affix)]
        return _first(self._by_letters, [bare, *affixed] if affixed else [])

    def _needs_no_package(self, imported: Import) -> bool:
        if imported.ruling:
            return True
        return not imported.packages and self._scope.is_standard(imported.name)

    @cached_property
    def _by_import(self) -> dict[str, _Entry]:
        return {name: e for e in self._entries[::-1] for name in e.requirement.imported_as}

    @cached_property
    def _by_key(self) -> dict[str, _Entry]:
        return {self._key_of(each.requirement.package): each for each in self._entries[::-1]}

    @cached_property
    def _by_letters(self) -> dict[str, _Entry]:
        return {_squeezed(key): entry for key, entry in self._by_key.items()}

    # The questions.

    def _about_entry(self, entry: _Entry) -> list[Question]:
        wanted, artifact = entry
        known = self._vouched.get(self._key_of(wanted.package))
        if source := wanted.source or (known and known.source):
            # No registry hears of it, but it may be denied or malicious.
            question = Question(wanted.package, vouched=True, language=self._signs.name)
            return [] if source == PATH else [question]
        is_users = artifact is None or (artifact.on_disk and artifact.before is None)
        # pip install our-sdk    in a project that has it already
        is_repeated = not is_users and known and not (wanted.version or wanted.features)
        return [
            Question(
                wanted.package,
                requirement=wanted.version,
                features=wanted.features,
                vouched=bool(_is_settled(entry) or is_repeated),
                language=self._signs.name,
            )
        ]

    def _about_import(self, imported: Import) -> list[Question]:
        if self._needs_no_package(imported):
            return []
        language = self._signs.name
        named = [
            Question(package, vouched=imported.is_installed, language=language)
            for package in imported.packages
        ]
        return named or [Question(imported.name, is_library=True, language=language)]

    # The rulings.

    def _on_entry(self, entry: _Entry, answers: Mapping[Question, Answer], name: str) -> Ruling:
        wanted, artifact = entry
        is_users = artifact is None or artifact.on_disk
        answer = next((answers[each] for each in self._about_entry(entry)), None)
        known = self._vouched.get(self._key_of(wanted.package))
        if not answer or ((wanted.source or (known and known.source)) and not answer.concerns):
            # engine @ git+https://…
            is_at_hand = wanted.source == PATH and self._subject.project
            if is_users or is_at_hand or (known and known.source):
                return Ruling("project")
            return ambiguous(wanted.package, f"comes from {wanted.source}, which cannot be checked")
        ruling = self._by_answer(wanted.package, answer)
        if wanted.other_source and (ruling.is_unheard_of or ruling.rule == "bad-version"):
            reason = f"may come from {wanted.other_source}, which cannot be checked"
            return ambiguous(wanted.package, reason)
        if artifact and not is_users and not wanted.is_locked and not answer.concerns:
            ruling = self._on_mistaken_entry(wanted.package, ruling) or ruling
        if wanted.is_program and ruling.is_unheard_of:
            ruling = self._on_absent_program(wanted.package) or ruling
        if ruling.status == "registry" and (is_users or answer.question.vouched):
            ruling = ruling._replace(status="project")
        return ruling

    def _on_mistaken_entry(self, name: str, ruling: Ruling) -> Ruling | None:
        is_absent = ruling.status == "hallucinated"
        # pip install sklearn
        if meant := self._table.meant_by(name):
            message = f"`{name}` is the name in code, and the package is `{meant}`"
            rule = "near-miss" if is_absent else "look-alike"
            return ruling._replace(rule=rule, message=message, suggestions=[meant])
        # npm install fs
        if self._scope.is_standard(name) and not self._registry.is_starter(name):
            message = f"`{name}` comes with {self._signs.title}, and is no package to install"
            return Ruling("std", "invented-crate" if is_absent else "look-alike", message)
        # pip install your-package
        if is_absent and is_placeholder(name) and not self._subject.unfinished:
            return ambiguous(name, "looks like a placeholder")
        return None

    def _on_absent_program(self, name: str) -> Ruling | None:
        # npx tidy    after    npm install @acme/tidy-cli
        packages = (e.requirement.package for e in self._entries if not e.requirement.is_program)
        maker = next((e for e in packages if e != name and _is_word_of(name, e)), None)
        return ambiguous(name, f"may be a program of `{maker}`") if maker else None

    def _on_import(
        self, uses: Sequence[_Use], said: Sequence[Answer], spare: Sequence[_Entry]
    ) -> Ruling:
        if not said:
            return uses[0].imported.ruling or STD
        name = uses[0].imported.name
        answer = min(said, key=lambda each: ("exists", "unknown", "absent").index(each.existence))
        ruling = self._by_answer(name, answer)
        if ruling.rule == "unsafe-crate":
            return ruling
        is_known = (
            answer.source in ("allow", "project")
            or self._registry.is_starter(answer.package or name)
            or self._table.packages_of(name)
        )
        if not is_known and (doubt := self._doubt(uses, answer, spare)):
            return ambiguous(name, doubt)
        if answer.existence == "exists":
            return ruling if ruling.rule else self._on_unlisted(uses[0], answer) or ruling
        if ruling.is_unheard_of and self._subject.unfinished:
            return ruling._replace(detail="If it is a module of your own, write that file first.")
        return ruling

    def _doubt(self, uses: Sequence[_Use], answer: Answer, spare: Sequence[_Entry]) -> str | None:
        """Why the code may be right, or mean something other than the registry's package."""
        subject, (imported, artifact, _) = self._subject, uses[0]
        name, exists = imported.name, answer.existence == "exists"
        is_all_seen = subject.project and artifact.on_disk and not subject.unfinished
        # from your_module import run
        if is_placeholder(name) and (exists or not is_all_seen):
            return "looks like a placeholder"
        # from utils import clamp
        if is_commonplace(name) and (exists or not is_all_seen):
            return "may be a module of your own that is not shown"
        if is_presented_as_own(name, self._words, self._signs.suffixes):
            return "is presented as a module of your own, which is not shown"
        if exists:
            return None
        if name in subject.prompt and name in self._in_the_prompt:
            return "is in the code that you gave, so it may be private"
        # try: import _speedups    in the user's own file
        if imported.is_optional and artifact.on_disk and artifact.before is None:
            return f"{answer.reason}, but the code runs without it"
        # (folder / "plugin.py").write_text(…)    and then    import plugin
        quoted = rf"{re.escape(name)}(?<=[\"']{re.escape(name)})[\"'.]"
        is_users = artifact.on_disk and artifact.before is None
        if is_users and re.search(quoted, artifact.text[: imported.at]):
            return "may be a file that the code writes"
        supplier = next((e for e in (*spare, *self._entries) if self._may_supply(e, name)), None)
        return f"may come from `{supplier.requirement.package}`" if supplier else None

    @cached_property
    def _words(self) -> str:
        return f"{self._subject.prompt}\n{self._subject.reply}"

    @cached_property
    def _in_the_prompt(self) -> Collection[str]:
        return self._syntax.imported_in(self._subject.prompt)

    def _may_supply(self, entry: _Entry, name: str) -> bool:
        """Whether a package whose names in code are not known could have this one."""
        wanted, artifact = entry
        if not self._syntax.affixes or wanted.is_program or self._table.names_of(wanted.package):
            return False
        # import billing    with    acme-billing
        if _is_word_of(name, wanted.package):
            return True
        is_unused = id(entry) not in self._providing
        is_new = artifact and not artifact.on_disk
        return bool(is_new and is_unused and not self._registry.is_starter(wanted.package))

    def _on_unlisted(self, use: _Use, answer: Answer) -> Ruling | None:
        name, package, library = use.imported.name, answer.package, answer.library
        # import beautifulsoup4
        if answer.question.is_library and library and self._key_of(library) != self._key_of(name):
            message = f"`{name}` cannot be imported: the package `{package}` is `{library}` in code"
            return Ruling("hallucinated", "near-miss", message, [library])
        if not self._has_manifest or use.imported.is_optional:
            return None
        message = f"`{name}` is from a real package, but the manifest does not list it"
        remedy = [f"{self._signs.add_command} {package}"]
        return Ruling("registry", "undeclared-crate", message, remedy, package)

    def _by_answer(self, name: str, answer: Answer) -> Ruling:
        if answer.existence != "absent":
            return by_answer(name, answer)
        # A namesake exists, and is not what anyone means.
        nearest = (
            replace(each, package=self._table.meant_by(each.package) or each.package)
            for each in answer.nearest
            if each.popular or not self._scope.is_standard(each.package)
        )
        answer = replace(answer, nearest=tuple({each.package: each for each in nearest}.values()))
        is_ours = self._registry.is_starter(name) or self._table.packages_of(name)
        return by_answer(name, answer, None if is_ours else _foreign(name, self._signs.name))


class _Record:
    """The report's packages and findings, and what a gate may fetch."""

    def __init__(self, key_of: Callable[[str], str]) -> None:
        self.results = Results(key_of)
        self.needs: dict[str, Dependency] = {}
        self.optional: set[str] = set()
        self._packages: set[str | None] = set()
        self._faults: list[tuple[str, Ruling, Artifact, int, bool]] = []

    def add(self, name: str, ruling: Ruling, entry: _Entry | None, uses: Sequence[_Use]) -> None:
        wanted, listed_in = entry or (Requirement(name), None)
        is_local = wanted.source == PATH
        is_implied = not uses and (wanted.is_locked or ruling.package in self._packages)
        if ruling.rule or ruling.status == "unknown" or not (is_local or is_implied):
            self.results.add(name, ruling)
            self._packages.update(filter(None, [ruling.package]))
            if uses[0].imported.is_optional if uses else wanted.is_optional:
                self.optional.add(name)
        if ruling.rule and listed_in:
            at, is_final = _place_of(wanted, listed_in), not listed_in.cut_off
            is_final = is_final or "\n" in listed_in.text[at:]
            self._faults.append((wanted.package, ruling, listed_in, at, is_final))
        elif ruling.rule and uses:
            imported, artifact, _ = uses[0]
            self._faults.append((name, ruling, artifact, imported.at, ruling.is_unmistakable))
        is_addition = listed_in and not (listed_in.on_disk or is_implied or wanted.is_program)
        is_sound = ruling.status in ("registry", "project") and not ruling.bars_a_fetch
        if ruling.package and is_sound and (uses or is_addition):
            self.needs[name] = Dependency(
                name,
                ruling.package,
                wanted.version,
                wanted.features,
                declared=listed_in is not None,
                used_by=tuple(sorted({use.number for use in uses})),
            )

    def reported(self) -> Results:
        """A name gets one finding, so a warning must not take the place of a refusal."""
        self._faults.sort(key=lambda fault: RULES[fault[1].rule or ""].default == "warn")
        for name, ruling, artifact, at, is_final in self._faults:
            is_certain = is_final and ruling.status != "ambiguous"
            self.results.report(name, ruling, artifact, at, is_certain=is_certain)
        return self.results


def _is_settled(entry: _Entry) -> bool:
    wanted, artifact = entry
    return artifact is None or (wanted.is_locked and artifact.on_disk and artifact.before is None)


def _complete_part(artifact: Artifact) -> Artifact:
    """A line that was cut off may mean something else when it is whole."""
    if not artifact.cut_off or artifact.kind == "command":
        return artifact
    return replace(artifact, text=artifact.text[: artifact.text.rfind("\n") + 1])


def _place_of(wanted: Requirement, artifact: Artifact) -> int:
    if wanted.at is not None:
        return wanted.at
    # With the name first, the search is many times faster.
    name = re.escape(wanted.package)
    found = re.search(rf"{name}(?<![\w.-]{name})(?![\w-])", artifact.text)
    return found.start() if found else 0


def _foreign(name: str, language: str) -> Foreign | None:
    for other in (language_named(each) for each in SIGNS if each != language):
        if other.registry.is_starter(name):
            return Foreign(other.guidance().registry, ())
    return None


def _first(entries: Mapping[str, _Entry], keys: Sequence[str]) -> _Entry | None:
    return next((entries[key] for key in keys if key in entries), None)


def _is_word_of(name: str, package: str) -> bool:
    return _hyphenated(name) in _hyphenated(package)


@lru_cache(maxsize=8192)
def _hyphenated(name: str) -> str:
    return _SEPARATORS.sub("-", f"-{name}-".lower())


def _squeezed(name: str) -> str:
    return _SEPARATORS.sub("", name.lower())
