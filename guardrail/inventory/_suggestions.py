"""Ranks the real packages whose names are close to a given one."""

from collections.abc import Iterator, Sequence
from math import inf

from guardrail._answers import Neighbour
from guardrail.inventory import _nearest
from guardrail.inventory._crate import CrateInfo
from guardrail.inventory._starter import starters
from guardrail.inventory._store import Catalogue

_POPULAR_RANKS = 2_000


def neighbours(key: str, catalogues: Sequence[Catalogue]) -> Iterator[tuple[Neighbour, CrateInfo]]:
    """The nearest first, and of two as near, the more used."""
    found = []
    for at, catalogue in enumerate(catalogues):
        close = _nearest.within_reach(key, catalogue.candidates(key))
        # Two edits turn a short name into almost any other.
        close = {other: edits for other, edits in close.items() if 2 * edits < len(key)}
        close |= dict.fromkeys(_nearest.reorderings(key), 1)
        parts = {part: len(key) - len(part) for part in _nearest.parts(key)}
        for other, rank in catalogue.ranks({*close, *parts}).items():
            popular = other in starters() or (rank or inf) <= _POPULAR_RANKS
            if popular or other in close:
                distance = close.get(other) or parts[other]
                found.append((distance, not popular, rank or inf, other, at))
    seen = set()
    for distance, obscure, _, other, at in sorted(found):
        if other not in seen and (crate := catalogues[at].get(other)):
            seen.add(other)
            yield Neighbour(crate.package, distance, popular=not obscure), crate
