"""Finds the names within two edits of another without reading them all.

A name is cut into three pieces with a character left out between them. An edit, even a swap of
two neighbours, then spoils at most one piece, so a name within two edits has a piece that is
whole and has moved by at most two places. A snapshot files each name under its three pieces.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache
from itertools import permutations

MOST_EDITS = 2
_MOST_WORDS = 4
_SEPARATOR = re.compile("([-_./@])")


def pieces(key: str) -> set[str]:
    """The labels under which a name is filed."""
    return {f"{len(key)}:{start}:{key[start:end]}" for start, end in _cuts(len(key))}


def probes(key: str) -> set[str]:
    """Labels among which every name within two edits has one of its own."""
    labels = set()
    for growth in range(-MOST_EDITS, min(MOST_EDITS, len(key) - 1) + 1):
        length = len(key) - growth
        for start, end in _cuts(length):
            for shift in range(-min(start, MOST_EDITS), MOST_EDITS + 1):
                # Edits before the piece make the shift; those after it make the rest of the growth.
                if abs(shift) + abs(growth - shift) <= MOST_EDITS:
                    labels.add(f"{length}:{start}:{key[start + shift : end + shift]}")
    return labels


def within_reach(key: str, candidates: Collection[str]) -> dict[str, int]:
    """The candidates that are one or two edits from the key, with how many.

    At least half of the key must be left: two edits turn `db` into any name of two letters.
    A scope, as in `@types/db`, is shared by many names and does not count.
    """
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import extract

    reach = min(MOST_EDITS, len(key.rpartition("/")[2]) // 2)
    found = extract(key, candidates, scorer=OSA.distance, score_cutoff=reach, limit=None)
    return {candidate: int(distance) for candidate, distance, _ in found if distance}


def reorderings(key: str) -> set[str]:
    """The same words in other orders, as in `json_serde`."""
    tokens = _SEPARATOR.split(key)
    words, found = tokens[::2], set()
    for order in permutations(words) if len(words) <= _MOST_WORDS else ():
        tokens[::2] = order
        found.add("".join(tokens))
    return found - {key}


def parts(key: str) -> Iterator[str]:
    """The runs of words in a name, longest first: `serde_json` is one in `serde_json_utils`."""
    tokens = _SEPARATOR.split(key)
    words = len(tokens[::2])
    for size in range(min(words - 1, _MOST_WORDS), 0, -1):
        for start in range(words - size + 1):
            yield "".join(tokens[2 * start : 2 * (start + size) - 1])


@cache
def _cuts(length: int) -> tuple[tuple[int, int], ...]:
    kept = length - 2
    if kept < 3:
        return ((0, 0),)
    # Names share their beginnings most, so the first piece gets any spare character.
    first, second = (kept + 2) // 3, (kept + 1) // 3
    return (0, first), (first + 1, first + 1 + second), (first + second + 2, length)
