"""Answers `guardrail api` and a model's tools."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from guardrail._answers import Question
from guardrail._artifacts import Dependency, Inspection, Subject
from guardrail._errors import GuardrailError
from guardrail._settings import Settings
from guardrail.gates import Budget, Undecided
from guardrail.inventory import Inventory
from guardrail.languages._api import ApiAnswer, ApiItem, ApiScope, ApiUnavailable
from guardrail.languages.rust.api._advice import (
    Advice,
    Gap,
    advise,
    from_other_builds,
    needs_features,
)
from guardrail.languages.rust.api._history import features_for, with_item
from guardrail.languages.rust.api._index import TYPES, Found, Index, distinct
from guardrail.languages.rust.api._library import Crate, Library
from guardrail.languages.rust.api._std import STD_ROOTS, is_std, require_documentation
from guardrail.languages.rust.build._dependencies import with_usual_features
from guardrail.languages.rust.build._job import open_job
from guardrail.languages.rust.project._config import read_config
from guardrail.languages.rust.project._lockfile import Lockfile
from guardrail.languages.rust.project._manifest import Entry
from guardrail.languages.rust.project._project import Package, absolute
from guardrail.languages.rust.registry import key_of
from guardrail.languages.rust.registry._semver import matches, parse_requirement, parse_version

_PATH = re.compile(r"[A-Za-z][\w-]{0,63}(?:::\w{1,100}){0,12}", re.ASCII)
# `Vec::<u8>::new()`, `vec!` and `r#gen`, as they would be copied from code.
_DECORATION = re.compile(r"(?:::)?<.*>|\(.*\)|[!;`]|\br#|^use |^::")
_PRIMITIVES = re.compile(r"[iu](?:8|16|32|64|128|size)|f32|f64|bool|char|str|slice|array")


class RustApi:
    def __init__(self, settings: Settings, inventory: Inventory) -> None:
        self._settings = settings
        self._inventory = inventory

    def look_up(self, path: str, scope: ApiScope) -> ApiAnswer:
        plain = _DECORATION.sub("", path.strip()[:1000]).replace(".", "::")
        if not _PATH.fullmatch(plain):
            raise GuardrailError(f"{path[:80]!r} is not a path such as `regex::Regex::new`")
        root, *names = plain.split("::")
        with self._library(root, scope) as library:
            if _is_of_std(root, library):
                require_documentation(library.job.toolchain)
                return _in_std(library, root, names)
            if not isinstance(need := self._need(root, scope), Dependency):
                return need
            words = frozenset(names)
            crate = library.open(with_usual_features(need, words))
            return replace(_in_crate(crate, names), is_dependency=self._is_in(root, scope))

    def every_item(self, package: str, scope: ApiScope) -> ApiAnswer:
        with self._library(package, scope) as library:
            if not isinstance(need := self._need(package, scope), Dependency):
                return need
            crate = library.open(with_usual_features(need, frozenset()))
            index = crate.index
            outline = distinct(each for each in index.outline if not each.item.hidden)
            own = [each for each in outline if not is_std(each.item.scope)]
            members = (
                m for each in own if each.item.kind in TYPES for m in index.own_members(each)
            )
            items = tuple(_as_item(each) for each in (*own, *members) if not each.item.hidden)
            return ApiAnswer(*crate.package[:2], items, is_dependency=self._is_in(package, scope))

    def dependency_version(self, package: str, project: Path) -> str | None:
        entry, locked = _in_project(package, project)
        return entry and (locked or entry.requirement or "*")

    def _is_in(self, name: str, scope: ApiScope) -> bool:
        return bool(scope.project and self.dependency_version(name, scope.project))

    @contextmanager
    def _library(self, name: str, scope: ApiScope) -> Iterator[Library]:
        settings, project = self._settings, scope.project and absolute(scope.project)
        budget = Budget(settings.gate_timeout, settings.gate_memory_mb, progress=scope.progress)
        inspection = Inspection(Subject((), project))
        try:
            config = read_config(project)
            if config.fault:
                raise Undecided(config.fault)
            locked = Package.at(project).lockfile if project else Lockfile()
            with open_job(settings, self._inventory, inspection, budget) as job:
                yield Library(job, config, locked, retries=True)
        except Undecided as error:
            raise ApiUnavailable(f"the API of `{name}` cannot be read: {error}") from error

    def _need(self, name: str, scope: ApiScope) -> Dependency | ApiAnswer:
        """What to build, or else the answer that there is no such crate."""
        asked = _requirement(scope.version)
        entry, locked = _in_project(name, scope.project) if scope.project else (None, None)
        if entry and entry.source != "public":
            raise Undecided(f"the project takes it from a {entry.source}, not from crates.io")
        if entry and not asked:
            requirement = f"={locked}" if locked else entry.requirement
            library = entry.package.replace("-", "_")
            features, defaults = entry.features, entry.default_features
            return Dependency(library, entry.package, requirement, features, defaults, True)
        [(answer, _)] = self._inventory.look_up([Question(entry.package if entry else name)])
        if answer.existence == "absent" and not entry:
            nearest = tuple(each.package for each in answer.nearest)
            return ApiAnswer(name, "", suggestions=nearest, advice=f"`{name}` {answer.reason}")
        package = answer.package or answer.question.name
        return Dependency(package.replace("-", "_"), package, asked)


def _requirement(version: str | None) -> str | None:
    """`1.2.3` is that very release, and `1.2` the newest of its series."""
    if not version or version == "latest":
        return None if not version else "*"
    version = version.strip().removeprefix("v")
    if parse_requirement(version) is None:
        raise GuardrailError(f"{version[:80]!r} is not a version such as `1.2.3` or `0.8`")
    if parse_version(version):
        return f"={version}"
    return f"~{version}" if re.fullmatch(r"[\d.]+", version) else version


def _in_project(name: str, project: Path) -> tuple[Entry | None, str | None]:
    """The dependency of this name, in code or in the registry, and its locked version."""
    package = Package.at(absolute(project))
    entries = [entry for member in package.family() for entry in member.entries]
    named = [e for e in entries if key_of(name) in (key_of(e.key), key_of(e.package))]
    if not named:
        return None, None
    entry = min(named, key=lambda each: key_of(each.key) != key_of(name))
    features = {f for each in named if each.key == entry.key for f in each.features}
    held = (each.version for each in package.lockfile.packages if each.name == entry.package)
    fitting = [each for each in held if not entry.requirement or matches(entry.requirement, each)]
    return entry._replace(features=tuple(sorted(features))), fitting[-1] if fitting else None


def _is_of_std(root: str, library: Library) -> bool:
    if root in STD_ROOTS or _PRIMITIVES.fullmatch(root):
        return True
    return root[0].isupper() and bool(library.std.named(root))


def _in_std(library: Library, root: str, names: list[str]) -> ApiAnswer:
    """`Vec::push` and `str::split` need no `std::`."""
    index = library.std
    if root not in STD_ROOTS:
        [first, *_] = sorted(index.named(root), key=lambda each: each.item.kind not in TYPES)
        names = [*first.path.split("::")[1:], *names]
    version = library.job.toolchain.version.split()[1]
    return _answer(ApiAnswer("std", version), index, None, names)


def _in_crate(crate: Crate, names: list[str]) -> ApiAnswer:
    path = "::".join([crate.index.root.path, *names])
    advice = ""
    if not crate.index.find(path):
        with suppress(Undecided):
            if features := features_for(crate, path):
                advice = needs_features(crate, path, features)
                crate = located.crate if (located := with_item(crate, path)) else crate
    return _answer(ApiAnswer(*crate.package[:2], advice=advice), crate.index, crate, names)


def _answer(empty: ApiAnswer, index: Index, crate: Crate | None, names: list[str]) -> ApiAnswer:
    root = index.root.path
    found = index.find_all("::".join([root, *names]))
    if shown := [each for each in found if not each.item.hidden] or found:
        items = [item for each in distinct(shown) for item in _with_members(index, each)]
        is_hidden = shown[0].item.hidden
        advice = "it is hidden, nightly or for one platform" if is_hidden else empty.advice
        return replace(empty, items=tuple(dict.fromkeys(items)), advice=advice)
    owner, known = index.root, 0
    while deeper := index.find_all(f"{owner.path}::{names[known]}"):
        owner, known = max(deeper, key=lambda each: bool(each.item.scope)), known + 1
    gap, rest = Gap(index, crate, owner, names[known]), "::".join(["", *names[known + 1 :]])
    given = (rest and from_other_builds(gap, rest)) or _with_rest(advise(gap), index, rest)
    suggestions = tuple(dict.fromkeys(each.path for each in given.suggestions))
    return replace(empty, suggestions=suggestions, advice="\n".join(given.lines))


def _with_rest(advice: Advice, index: Index, rest: str) -> Advice:
    """`regex::Regx::new` was meant for `regex::Regex::new`."""
    whole = [index.find(each.path + rest) or each for each in advice.suggestions]
    return replace(advice, suggestions=whole if rest else advice.suggestions)


def _with_members(index: Index, found: Found) -> Iterator[ApiItem]:
    """The methods of std's traits are left out: `impl Iterator for …` says as much."""
    yield _as_item(found)
    for member in index.members(found):
        if not (member.item.hidden or is_std(member.trait)):
            yield _as_item(member)
    for link in index.entries_of(found.item.scope):
        if link.kind == "impl" and link.signature and not link.hidden:
            yield ApiItem(found.path, "impl", link.signature, link.features)


def _as_item(found: Found) -> ApiItem:
    item = found.item
    return ApiItem(found.path, item.kind, item.signature, item.features, item.deprecated, item.doc)
