"""Which package a library name belongs to. No index says: only each crate's manifest does."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from guardrail._answers import Question
from guardrail.files import table_rows
from guardrail.inventory import Candidate
from guardrail.languages.rust.registry import ALIASES, is_starter
from guardrail.languages.rust.registry._names import is_valid, key_of

if TYPE_CHECKING:
    from guardrail.languages.rust.registry._local_packages import LocalPackages


class _Alias(NamedTuple):
    library: str
    key: str
    telltales: frozenset[str]
    """Items that, of the packages with this library name, only this one has."""


class Libraries:
    """Goes by the shipped table, then by the snapshot, then by the packages on this machine."""

    def __init__(self, project: Path | None, address: Callable[[str], str]) -> None:
        self._local = cache(lambda: _local_packages(project))
        self._address = address

    def packages_for(
        self, question: Question, in_snapshot: Callable[[str], str | None]
    ) -> Iterator[Candidate]:
        key = key_of(library := question.name)
        aliases = _by_library().get(key, ())
        for alias in sorted(aliases, key=lambda each: each.telltales.isdisjoint(question.members)):
            yield Candidate(alias.key)
        yield Candidate(key)
        if not is_valid(library):
            return
        if provider := in_snapshot(library):
            yield Candidate(provider)
        for package in self._local().packages_for(library):
            # A name from a checkout or a private registry must not reach another registry.
            yield Candidate(package.key, not package.is_from(self._address(package.key)))

    def library_of(self, package: str, imported_as: str | None) -> str:
        key, usual = key_of(package), package.replace("-", "_")
        if shipped := _by_package().get(key):
            return shipped
        if imported_as == usual or is_starter(key):
            return usual
        return self._local().library_of(key) or usual


def _local_packages(project: Path | None) -> "LocalPackages":
    """Imports it only now, since most names are settled by the table."""
    from guardrail.languages.rust.registry._local_packages import LocalPackages

    return LocalPackages(project)


@cache
def _by_library() -> Mapping[str, Sequence[_Alias]]:
    aliases: dict[str, list[_Alias]] = {}
    for library, package, *telltales in table_rows(ALIASES):
        alias = _Alias(library, key_of(package), frozenset(" ".join(telltales).split()))
        aliases.setdefault(key_of(library), []).append(alias)
    return aliases


@cache
def _by_package() -> Mapping[str, str]:
    return {alias.key: alias.library for group in _by_library().values() for alias in group}
