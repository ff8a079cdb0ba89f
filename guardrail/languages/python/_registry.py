"""PyPI, as the inventory sees it."""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from guardrail.inventory import ImportTable, Registry, VersionRules
from guardrail.inventory.osv import osv_format
from guardrail.languages.python import SIGNS

if TYPE_CHECKING:
    from packaging.version import Version

    from guardrail.inventory import Index

DATA = Path(__file__).parent / "data"

_SEPARATORS = re.compile(r"[-_.]+")
_VALID = re.compile(r"[a-z0-9](?:[\w.-]{0,200}[a-z0-9])?", re.ASCII | re.IGNORECASE)


def key_of(name: str) -> str:
    return (name if name.isalnum() else _SEPARATORS.sub("-", name)).lower()


def version_of(text: str) -> Version:
    from packaging.version import Version

    return Version(text)


@lru_cache(maxsize=4096)
def matches(requirement: str, version: str) -> bool:
    from packaging.specifiers import SpecifierSet

    try:
        return SpecifierSet(requirement).contains(version_of(version), prereleases=True)
    except ValueError:
        return False


def is_prerelease(version: str) -> bool:
    return re.search(r"\d[._-]?(?:a|b|c|rc|pre|dev)", version.partition("+")[0]) is not None


def _pinned(requirement: str) -> str | None:
    return pin[1] if (pin := re.fullmatch(r"===?([^,*]+)", requirement)) else None


def _index(url: str | None, project: Path | None) -> Index:
    from guardrail.languages.python._index import SimpleIndex

    return SimpleIndex(url, project)


REGISTRY: Registry = Registry(
    signs=SIGNS,
    key_of=key_of,
    is_valid=lambda name: _VALID.fullmatch(name) is not None,
    versions=VersionRules(matches, is_prerelease, _pinned, "=={}".format),
    starter_list=DATA / "starter.tsv",
    client="pip or uv",
    index=_index,
    advisories=osv_format("PyPI", version_of),
    feature_noun="extra",
    features_in=lambda extras: set(map(key_of, extras)),
    falls_back_for_features=False,
    import_names=lambda *_: ImportTable.of(REGISTRY),
    alias_table=DATA / "imports.tsv",
)
