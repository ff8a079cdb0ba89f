"""Which package a library name belongs to. No index says: only each crate's manifest does."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from guardrail.inventory._names import key_of
from guardrail.inventory._tables import table_rows, table_text


class _Alias(NamedTuple):
    library: str
    package: str
    telltales: frozenset[str]
    """Items that, of the packages with this library name, only this one has."""


def packages_for(library: str, members: Sequence[str]) -> list[str]:
    """The keys of the packages that may provide a library, the likeliest first."""
    key = key_of(library)
    if not (aliases := _by_library().get(key)):
        return [key]
    ranked = sorted(aliases, key=lambda alias: alias.telltales.isdisjoint(members))
    return list(dict.fromkeys([*(key_of(alias.package) for alias in ranked), key]))


def shipped_library(package: str) -> str | None:
    return _by_package().get(key_of(package))


@cache
def table_version() -> str:
    return hashlib.sha256(table_text("aliases.tsv").encode()).hexdigest()[:12]


@cache
def _by_library() -> Mapping[str, Sequence[_Alias]]:
    aliases: dict[str, list[_Alias]] = {}
    for library, package, *telltales in table_rows("aliases.tsv"):
        alias = _Alias(library, package, frozenset(" ".join(telltales).split()))
        aliases.setdefault(key_of(library), []).append(alias)
    return aliases


@cache
def _by_package() -> Mapping[str, str]:
    return {key_of(a.package): a.library for group in _by_library().values() for a in group}
