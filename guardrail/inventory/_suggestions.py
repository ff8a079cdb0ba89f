"""Ranks the real packages whose names are close to a given one."""

from collections.abc import Iterator, Mapping, Sequence

from guardrail._answers import Neighbour
from guardrail.inventory import _nearest
from guardrail.inventory._crate import CrateInfo
from guardrail.inventory._starter import places
from guardrail.inventory._store import Catalogue

_MANY_DOWNLOADS = 1_000_000


def neighbours(key: str, catalogues: Sequence[Catalogue]) -> Iterator[tuple[Neighbour, CrateInfo]]:
    """The nearest first, and of two as near, the more used."""
    close: dict[str, int] = {}
    for catalogue in catalogues:
        close |= _nearest.within_reach(key, catalogue.candidates(key))
    close |= dict.fromkeys(_nearest.reorderings(key), 1)
    distances = {part: len(key) - len(part) for part in _nearest.parts(key)} | close
    # A short name has hundreds of neighbours at two edits, which seldom need to be read.
    for distance in sorted(set(distances.values())):
        ring = [other for other in distances if distances[other] == distance]
        for popular, catalogue, other in _most_used_first(ring, catalogues):
            if (popular or other in close) and (crate := catalogue.get(other)):
                yield Neighbour(crate.package, distance, popular), crate


def _most_used_first(
    keys: Sequence[str], catalogues: Sequence[Catalogue]
) -> list[tuple[bool, Catalogue, str]]:
    """Each key that exists, with whether it is popular and the first catalogue to hold it."""
    found: Mapping[str, tuple[int, Catalogue]] = {
        key: (downloads, catalogue)
        for catalogue in reversed(catalogues)
        for key, downloads in catalogue.downloads(keys).items()
    }
    place, last = places(), len(places())
    popular = {key for key in found if key in place or found[key][0] >= _MANY_DOWNLOADS}
    order = sorted(found, key=lambda k: (k not in popular, -found[k][0], place.get(k, last), k))
    return [(key in popular, found[key][1], key) for key in order]
