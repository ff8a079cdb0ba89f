"""Ranks the real packages whose names are close to a given one."""

from collections.abc import Iterator, Mapping, Sequence

from guardrail._answers import Neighbour
from guardrail.inventory import _nearest
from guardrail.inventory._package import Package
from guardrail.inventory._snapshots import Catalogue

_MANY_DOWNLOADS = 1_000_000


def neighbours(
    key: str, catalogues: Sequence[Catalogue], ranks: Mapping[str, int]
) -> Iterator[tuple[Neighbour, Package]]:
    """The nearest first, and of two as near, the more used. `ranks` are the starter list's."""
    close: dict[str, int] = {}
    for catalogue in catalogues:
        close |= _nearest.within_reach(key, catalogue.candidates(key))
    close |= dict.fromkeys(_nearest.reorderings(key), 1)
    distances = {part: len(key) - len(part) for part in _nearest.parts(key)} | close
    # A short name has hundreds of neighbours at two edits, which seldom need to be read.
    for distance in sorted(set(distances.values())):
        ring = [other for other in distances if distances[other] == distance]
        for popular, catalogue, other in _most_used_first(ring, catalogues, ranks):
            if (popular or other in close) and (package := catalogue.get(other)):
                yield Neighbour(package.name, distance, popular), package


def _most_used_first(
    keys: Sequence[str], catalogues: Sequence[Catalogue], ranks: Mapping[str, int]
) -> list[tuple[bool, Catalogue, str]]:
    """Each key that exists, with whether it is popular and the first catalogue to hold it."""
    found: Mapping[str, tuple[int, Catalogue]] = {
        key: (downloads, catalogue)
        for catalogue in reversed(catalogues)
        for key, downloads in catalogue.downloads(keys).items()
    }
    last = len(ranks)
    popular = {key for key in found if key in ranks or found[key][0] >= _MANY_DOWNLOADS}
    order = sorted(found, key=lambda k: (k not in popular, -found[k][0], ranks.get(k, last), k))
    return [(key in popular, found[key][1], key) for key in order]
