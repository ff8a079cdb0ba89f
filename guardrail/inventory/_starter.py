"""The well-known crates that ship with Guardrail. The list only ever says "exists"."""

from collections.abc import Mapping
from functools import cache

from guardrail.inventory._crate import CrateInfo
from guardrail.inventory._names import key_of
from guardrail.inventory._tables import table_rows


@cache
def starters() -> Mapping[str, CrateInfo]:
    """By key, the best known first."""
    return {
        key_of(package): CrateInfo(package, description=description)
        for package, description in table_rows("starter.tsv")
    }


@cache
def places() -> Mapping[str, int]:
    """Each key's place in the list."""
    return {key: place for place, key in enumerate(starters())}


def is_starter(package: str) -> bool:
    """Whether the package is one of the well-known crates that ship with Guardrail."""
    return key_of(package) in starters()
