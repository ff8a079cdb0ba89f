"""Multiplies inputs by type-aware mutation, as EvalPlus does, but with no reference to ask.

Two right programs may differ on an input that the task rules out. So a mutant is kept only if it
is like the seeds in all that `_measures` sees: no negative number if they have none, sorted if
they all are, and so on.
"""

import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

from guardrail.gates import Input

_TRIES_EACH = 25
_LARGEST_SEED = 500
_TOKEN = re.compile(r"\S+")
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")

_Path = tuple[object, ...]
"""Where a value stands. All the items of one list have the same path."""


def mutants(seeds: Sequence[Input], count: int) -> list[Input]:
    """Up to `count` new inputs. The same seeds always give the same ones."""
    known = {each.key for each in seeds}
    chance = random.Random("".join(sorted(known)))
    ranges: defaultdict[_Path, list[float]] = defaultdict(list)
    pools: defaultdict[_Path, list[Any]] = defaultdict(list)
    parents = [each for each in seeds if size_of(each) <= _LARGEST_SEED]
    for seed in parents:
        for path, value in _parts(_values_in(seed), (seed.function,)):
            pools[path].append(value)
        for measure, amount in _measures(seed):
            ranges[measure].append(amount)
    bounds = {measure: (min(amounts), max(amounts)) for measure, amounts in ranges.items()}
    made: list[Input] = []
    for _ in range(_TRIES_EACH * count if parents else 0):
        parent = chance.choice([*parents, *made])
        values = _Mutator(chance, pools).changed(_values_in(parent), (parent.function,))
        child = _with_values(parent, values)
        fits = all(m in bounds and bounds[m][0] <= n <= bounds[m][1] for m, n in _measures(child))
        if fits and child.key not in known:
            known.add(child.key)
            made.append(child)
        if len(made) == count:
            break
    return made


def size_of(given: Input) -> int:
    return len(json.dumps([given.stdin, given.args, given.arguments]))


def is_small(given: Input) -> bool:
    """No reasonable method, however slow, takes long over it."""
    parts = [value for _, value in _parts(_values_in(given), ())]
    sizes = (len(e) if isinstance(e, str | list | dict) else e for e in parts)
    return all(abs(each) <= 12 for each in sizes if isinstance(each, int | float))


def _values_in(given: Input) -> tuple[Any, ...]:
    """A call's arguments, or the words on each line of a program's input."""
    if given.function:
        return tuple(given.arguments)
    lines = (_TOKEN.findall(line) for line in given.stdin.splitlines())
    return tuple([int(w) if _INTEGER.fullmatch(w) else w for w in line] for line in lines)


def _with_values(given: Input, values: tuple[Any, ...]) -> Input:
    if given.function:
        return given._replace(arguments=values)
    return given._replace(stdin="".join(" ".join(map(str, line)) + "\n" for line in values))


def _children(value: Any, path: _Path) -> list[tuple[_Path, Any]]:
    if isinstance(value, tuple):
        return [((*path, place), each) for place, each in enumerate(value)]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [((*path, "item"), each) for each in items]


def _parts(value: Any, path: _Path) -> Iterator[tuple[_Path, Any]]:
    yield path, value
    for child in _children(value, path):
        yield from _parts(child[1], child[0])


def _measures(given: Input) -> Iterator[tuple[_Path, float]]:
    values = _values_in(given)
    for path, value in _parts(values, (given.function,)):
        path = (*path, type(value))
        yield path, _amount(value)
        if isinstance(value, list) and len(set(map(type, value))) == 1:
            written = list(map(repr, value))
            yield (*path, "distinct"), len(set(written)) == len(written)
            if isinstance(value[0], int | float | str):
                yield (*path, "sorted"), value == sorted(value)
            if isinstance(value[0], list):
                yield (*path, "rectangular"), len(set(map(len, value))) == 1
    # An index is below a length, two lists are as long, and a first line counts what follows.
    amounts = [_amount(each) for each in values[:8]]
    if not given.function:
        first = values[0] if values else []
        amounts = [len(values) - 1, len(first) - 1, *amounts[1:2], *map(_amount, first[:2])]
    for (one, a), (other, b) in combinations(enumerate(amounts), 2):
        yield (given.function, "compared", one, other), (a > b) - (a < b)


def _amount(value: Any) -> float:
    return value if isinstance(value, int | float) else 0 if value is None else len(value)


class _Mutator:
    def __init__(self, chance: random.Random, pools: dict[_Path, list[Any]]) -> None:
        self._chance, self._pools = chance, pools

    def changed(self, value: Any, path: _Path) -> Any:
        """With one change, in any part of it. New material comes from the seeds."""
        chance = self._chance
        other = chance.choice(self._pools.get(path) or [value])
        if isinstance(value, tuple):
            return tuple(self._with_one_changed(value, path))
        if type(other) is not type(value) or chance.random() < 0.15:
            return other
        match value:
            case bool():
                return not value
            case int():
                return chance.choice([value + 1, value - 1, value // 2, (value + other) // 2])
            case float():
                return round(chance.choice([value + 0.5, value / 2, (value + other) / 2]), 6)
            case str():
                gap = " " if " " in value.strip() and chance.random() < 0.5 else ""
                pieces = (each.split(gap) if gap else list(each) for each in (value, other))
                return gap.join(self._rearranged(*pieces))
            case list() if chance.random() < 0.6:
                return self._rearranged(value, other)
            case list():
                return self._with_one_changed(value, path)
            case dict():
                return dict(zip(value, self._with_one_changed(value, path), strict=True))
        return value

    def _with_one_changed(self, value: Any, path: _Path) -> list[Any]:
        children = _children(value, path)
        chosen = self._chance.randrange(len(children) or 1)
        return [self.changed(e, at) if n == chosen else e for n, (at, e) in enumerate(children)]

    def _rearranged(self, items: list[Any], other: list[Any]) -> list[Any]:
        chance = self._chance
        at = chance.randrange(len(items) or 1)
        before, item, after = items[:at], items[at : at + 1], items[at + 1 :]
        new = chance.sample(other, min(1, len(other)))
        return chance.choice(
            [
                before + after,
                before + item,
                item + after,
                before + item + item + after,
                before + new + item + after,
                before + new + after,
                item + before + after,
                items[::-1],
            ]
        )
