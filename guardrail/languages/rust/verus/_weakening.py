"""Compares contracts without a solver: what certainly follows, and what certainly does not."""

import math
import operator
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from guardrail.languages.rust.verus._contracts import (
    Clause,
    Function,
    Words,
    oriented,
    sides_of,
    top_level,
)

_TESTS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le}
_CONNECTIVES = frozenset({"==>", "<==>", "&&", "||", "|", ",", "if", "else"})
_MOST_CLAUSES = 100
_NUMBER = re.compile(r"(\d[\d_]{0,40})(?:[iu]\d+|[iu]size|int|nat)?")


class Change(NamedTuple):
    message: str
    is_certain: bool
    """False where it may only be the same thing in other words."""


def changes(given: Function, written: Function) -> Iterator[Change]:
    """How the written function promises less than the given one."""
    name = written.name
    if (
        max(map(len, (given.requires, given.ensures, written.requires, written.ensures)))
        > _MOST_CLAUSES
    ):
        yield Change(f"`{name}` has over {_MOST_CLAUSES} clauses", is_certain=False)
        return
    own_promises = [clause for clause in written.ensures if not _follows(clause, given.ensures)]
    for clause in given.ensures:
        if not _follows(clause, written.ensures):
            is_certain = not any(_may_restate(each, clause, given) for each in own_promises)
            yield Change(f"`{name}` does not keep your `ensures {clause.text}`", is_certain)
    dropped = [clause for clause in given.requires if not _follows(clause, written.requires)]
    for clause in written.requires if given.ensures else ():
        if not _follows(clause, given.requires):
            is_certain = not any(_may_restate(clause, each, given) for each in dropped)
            yield Change(f"`{name}` adds `requires {clause.text}` to yours", is_certain)
    old, new = given.definition, written.definition
    if old and (new is None or old.words != new.words):
        is_certain = new is None or not _is_rearranged(old.words, new.words)
        yield Change(f"`{name}` is no longer defined as `{old.text[:200]}`", is_certain)


def is_true(words: Words) -> bool:
    level = list(top_level(words))
    operators = {words[at] for at in level}
    if "==>" in operators:
        return words[:2] == ("false", "==>") or words[-2:] == ("==>", "true")
    cuts = [-1, *(at for at in level if words[at] == "||"), len(words)]
    options = {words[start + 1 : end] for start, end in pairwise(cuts)}
    return "<==>" not in operators and any(_value(option) for option in options)


def is_impossible(clauses: Sequence[Clause]) -> bool:
    stated = {clause.words for clause in clauses}
    if any(_value(words) is False or ("!", *words) in stated for words in stated):
        return True
    orders = set(filter(None, map(sides_of, stated)))
    if any(op == "<" and {(b, "<", a), (b, "<=", a)} & orders for a, op, b in orders):
        return True
    return any(low > high for low, high in _ranges(clauses).values())


def _follows(clause: Clause, premises: Sequence[Clause]) -> bool:
    stated = {premise.words for premise in premises}
    if clause.words in stated or is_true(clause.words):
        return True
    if (sides := sides_of(clause.words)) is None:
        return False
    a, op, b = sides
    stronger = {
        "<=": [[(*a, "<", *b)], [(*a, "==", *b)], [(*b, "==", *a)]],
        "!=": [[(*a, "<", *b)], [(*b, "<", *a)]],
        "==": [[(*a, "<=", *b), (*b, "<=", *a)]],
    }
    if any(stated.issuperset(option) for option in stronger.get(op, ())):
        return True
    known = _ranges(premises)
    return any(
        term in known and low <= known[term][0] and known[term][1] <= high
        for term, (low, high) in _ranges([clause]).items()
    )


def _may_restate(new: Clause, old: Clause, given: Function) -> bool:
    """It has the same words in another order, or brings in a name that could stand for them."""
    if _is_rearranged(old.words, new.words):
        return True
    known = {word for clause in (*given.requires, *given.ensures) for word in clause.words}
    fresh = [word for word in new.words if word.isidentifier() and word not in known]
    is_hedged = _atoms(old.words) < _atoms(new.words)
    return bool(set(fresh) - {"true", "false"}) and not is_hedged


def _is_rearranged(old: Words, new: Words) -> bool:
    return _atoms(old) == _atoms(new)


def _atoms(words: Words) -> Counter[Words]:
    """Its connectives and comparisons, in no order. Each comparison keeps its direction."""
    atoms: Counter[Words] = Counter()
    plain = (word for word in words if word not in "(){}@")
    for _, group in groupby(plain, key=_CONNECTIVES.__contains__):
        atom = tuple(group)
        if sides := sides_of(atom):
            left, right = tuple(sorted(sides[0])), tuple(sorted(sides[2]))
            atom = oriented(left, sides[1], right)
        atoms[atom] += 1
    return atoms


def _number(words: Words) -> int | None:
    is_negative = words[:1] == ("-",)
    match = _NUMBER.fullmatch(words[-1]) if len(words) == 1 + is_negative else None
    return int(match[1].replace("_", "")) * (-1 if is_negative else 1) if match else None


def _value(words: Words) -> bool | None:
    """What the clause comes to, where that is the same for every input."""
    constants = {("true",): True, ("false",): False, ("!", "true"): False, ("!", "false"): True}
    if (sides := sides_of(words)) is None or sides[1] not in _TESTS:
        return constants.get(words)
    left, right = _number(sides[0]), _number(sides[2])
    if sides[0] == sides[2]:
        left = right = 0
    return None if left is None or right is None else bool(_TESTS[sides[1]](left, right))


def _ranges(clauses: Sequence[Clause]) -> dict[Words, tuple[float, float]]:
    """The whole numbers that comparisons with constants leave to each term."""
    ranges: dict[Words, tuple[float, float]] = {}
    for left, op, right in filter(None, (sides_of(clause.words) for clause in clauses)):
        below, above = _number(left), _number(right)
        if op == "!=" or (below is None) == (above is None):
            continue
        low = -math.inf if below is None else below + (op == "<")
        high = math.inf if above is None else above - (op == "<")
        if op == "==":
            low = high = high if below is None else low
        term = left if below is None else right
        known = ranges.get(term, (-math.inf, math.inf))
        ranges[term] = (max(known[0], low), min(known[1], high))
    return ranges
