"""What each node of a graph leads to, as the bits of one integer.

Globs and macros form long chains and rings. A set for each node would take quadratic time to fill,
and integers are joined a word at a time.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Generic, TypeVar

_Node = TypeVar("_Node", bound=Hashable)


class Reach(Generic[_Node]):
    """The graph is explored as far as it is asked about."""

    def __init__(self, visit: Callable[[_Node, int], Iterable[_Node]]) -> None:
        """`visit` is given each node once, with its bit, and gives the nodes that come next."""
        self._visit = visit
        self._nodes: list[_Node] = []
        self._reached: dict[_Node, int] = {}

    def of(self, nodes: Iterable[_Node]) -> int:
        """These nodes, and all that they lead to."""
        bits = 0
        for node in nodes:
            if node not in self._reached:
                self._explore(node)
            bits |= self._reached[node]
        return bits

    def among(self, bits: int) -> Iterator[_Node]:
        """In the order in which they were found."""
        while bits:
            lowest = bits & -bits
            yield self._nodes[lowest.bit_length() - 1]
            bits ^= lowest

    def _explore(self, start: _Node) -> None:
        reached, pending = self._reached, [start]
        edges: list[tuple[_Node, _Node]] = []
        for node in pending:
            if node not in reached:
                reached[node] = 1 << len(self._nodes)
                self._nodes.append(node)
                following = list(self._visit(node, reached[node]))
                edges += ((node, each) for each in following)
                pending += following
        # One sweep back settles a chain, and one more a ring. The last changes nothing.
        is_settled = False
        while not is_settled:
            is_settled = True
            for node, following_node in (*reversed(edges), *edges):
                if (bits := reached[node] | reached[following_node]) != reached[node]:
                    reached[node], is_settled = bits, False
