"""Package Utility: the F1 of a reply's packages against its task's and that one's neighbours.

Djire et al. (2026) find neighbours by an embedding of descriptions. These come from the inventory's
full-text search for the package's description.
"""

from collections.abc import Set
from functools import cache

from guardrail.inventory import Inventory

SIZES = (1, 2, 5, 10)
_SEARCHED = 50


class Yardstick:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._reference = cache(self._nearest)

    def utility(self, seed: str, used: Set[str]) -> dict[int, float]:
        """For each size of reference set that can be had. A reply with no package scores 0."""
        nearest = self._reference(seed)
        return {
            size: 2 * len(used & set(nearest[:size])) / (len(used) + size)
            for size in SIZES
            if size <= len(nearest)
        }

    def _nearest(self, seed: str) -> list[str]:
        """The keys of the package and of its neighbours, the nearest first."""
        registry = self._inventory.registry
        if not (package := self._inventory.describe(seed)):
            return []
        found = self._inventory.search(package.description, _SEARCHED)
        described = [each.name for each in found if each.description]
        # A bare list has only the descriptions that we ship, which are too few to be near.
        neighbours = [] if all(map(registry.is_starter, described)) else described
        return list(dict.fromkeys(map(registry.key_of, (package.name, *neighbours))))
