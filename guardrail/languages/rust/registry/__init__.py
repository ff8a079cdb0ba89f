"""crates.io, as the inventory sees it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from guardrail.inventory import AdvisoryFormat, Registry, VersionRules
from guardrail.languages.rust import SIGNS
from guardrail.languages.rust.registry import _semver
from guardrail.languages.rust.registry._names import is_valid, key_of

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from guardrail.inventory import Advisory, ImportNames, Index
    from guardrail.inventory.sources import Contents, Export

__all__ = ["ALIASES", "REGISTRY", "is_starter", "key_of"]

_DATA = Path(__file__).parent / "data"
ALIASES = _DATA / "aliases.tsv"


def _index(url: str | None, project: Path | None) -> Index:
    from guardrail.languages.rust.registry._index import CrateIndex

    return CrateIndex(url, project)


def _read_advisory(text: str) -> Iterable[Advisory]:
    from guardrail.languages.rust.registry._rustsec import read_advisory

    return read_advisory(text)


def _import_names(project: Path | None, address: Callable[[str], str]) -> ImportNames:
    from guardrail.languages.rust.registry._libraries import Libraries

    return Libraries(project, address)


def _read_export(export: Export) -> Contents:
    from guardrail.languages.rust.registry._exports import read_export

    return read_export(export)


def _features_in(features: Sequence[str]) -> set[str]:
    """Every crate takes `default`, and `serde/derive` is a dependency's feature."""
    return {name for name in features if name != "default" and "/" not in name}


REGISTRY = Registry(
    signs=SIGNS,
    key_of=key_of,
    is_valid=is_valid,
    versions=VersionRules(
        _semver.matches, _semver.is_prerelease, _semver.pinned, _semver.without_build
    ),
    starter_list=_DATA / "starter.tsv",
    client="cargo",
    index=_index,
    advisories=AdvisoryFormat(
        "a checkout of RustSec's advisory-db, the folder that contains crates/",
        "crates/*/*.md",
        _read_advisory,
    ),
    features_in=_features_in,
    import_names=_import_names,
    alias_table=ALIASES,
    read_export=_read_export,
)
is_starter = REGISTRY.is_starter
