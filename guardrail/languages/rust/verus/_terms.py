"""Expressions in a form that is the same for plainly equal spellings, and what follows from them.

Brackets, trailing commas, triggers and the names of parameters and bound variables are gone.
`a > b` is `b < a`, `a <= b < c` is two comparisons, and `&&`, `||` and `==` have no order.
"""

import math
import operator
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import NamedTuple

from guardrail.languages.rust.verus._tokens import (
    BINDERS,
    Nodes,
    angle_end,
    attribute_end,
    body_of,
    index_of,
    opens_parameters,
    spelling,
    split,
    word_at,
)

Names = Mapping[str, str]
"""What stands for each name whose spelling does not matter."""

_EQUALS = dict.fromkeys(("===", "=~=", "=~~="), "==") | dict.fromkeys(("!==", "!~=", "!~~="), "!=")
_SPELLINGS = {**_EQUALS, "&&&": "&&", "|||": "||", "implies": "==>"}
_COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">=", *_EQUALS})
_ASSIGNMENTS = frozenset({"=", "=>", "+=", "-=", "*=", "/=", "%=", "^=", "&=", "|=", "<<=", ">>="})
_LOOSEST_FIRST = (
    *(_ASSIGNMENTS, {"|||"}, {"&&&"}, {"implies"}, {"..", "..="}, {"<==>"}, {"==>", "<=="}),
    *({"||"}, {"&&"}, _COMPARISONS, {"|"}, {"^"}, {"&"}, {"<<", ">>"}, {"+", "-"}),
    *({"*", "/", "%"}, {"as"}),
)
_OPERATORS = frozenset().union(*_LOOSEST_FIRST)
_BRANCHES = ("if", "while", "for", "match", "loop")
_TESTS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le}
_DECIMAL = re.compile(r"(-?\d{1,50})(?:[iu]\w+)?")
_INTEGER = re.compile(r"(0x[\da-fA-F_]{1,40}|\d[\d_]{0,40})((?:[iu]\d+|[iu]size|int|nat)?)")


class Term(NamedTuple):
    head: str
    """An operator, a bracket or a word. It is empty for things side by side, as in `v.len()`."""
    parts: tuple["Term", ...] = ()

    def within(self) -> Iterator["Term"]:
        yield self
        for part in self.parts:
            yield from part.within()


def term_of(nodes: Nodes, names: Names) -> Term:
    for separator in ";,":
        if len(parts := split(nodes, (separator,))) != 1:
            return _joined(separator, [term_of(part, names) for part in parts])
        nodes = parts[0]
    pieces: list[Term] = []
    at = 0
    while at < len(nodes):
        word = nodes[at].text
        piece, at = _piece(nodes, at, names)
        # while a { b } *c = d
        if word in _BRANCHES and not pieces and at < len(nodes) and _starts_statement(nodes, at):
            return _joined(";", [piece, term_of(nodes[at:], names)])
        pieces.append(piece)
    return _operation(pieces)


def _starts_statement(nodes: Nodes, at: int) -> bool:
    word = nodes[at].text
    return word not in _OPERATORS or (
        word == "*" and index_of(nodes, _ASSIGNMENTS, at) < len(nodes)
    )


def _piece(nodes: Nodes, at: int, names: Names) -> tuple[Term, int]:
    """An operator or a part of an operand, and where the next begins."""
    node, word, before = nodes[at], nodes[at].text, word_at(nodes, at - 1)
    if end := attribute_end(nodes, at):
        is_trigger = word_at(nodes[end - 1].inside, 0) in ("trigger", "auto", "all_triggers")
        if is_trigger and end < len(nodes):
            return _piece(nodes, end, names)
        return Term(spelling(nodes[at:end])), end
    if opens_parameters(nodes, at):
        return _binding(nodes, at, names)
    if word in _BRANCHES:
        return _branch(nodes, at, names)
    if word == "<" and before == "::":
        end = angle_end(nodes, at)
        return Term(spelling(nodes[at:end])), end
    if word == "final" and word_at(nodes, at + 1) == "(":
        return term_of(nodes[at + 1].inside, names), at + 2
    if word in ("(", "[", "{"):
        return Term(word, (term_of(node.inside, names),)), at + 1
    if word == ">" == word_at(nodes, at + 1) and node.end == nodes[at + 1].start:
        return Term(">>"), at + 2
    if number := _INTEGER.fullmatch(word):
        digits = number[1].replace("_", "")
        value = int(digits[2:] or "0", 16) if "x" in digits else int(digits)
        return Term(f"{value}{number[2] * (number[2] not in ('int', 'nat'))}"), at + 1
    return Term(word if before in (".", "::", "->") else names.get(word, word)), at + 1


def _binding(nodes: Nodes, at: int, names: Names) -> tuple[Term, int]:
    """`|i: int, j: int| body`, whose body reaches as far as the next bullet."""
    bar = index_of(nodes, ("|",), at + 1)
    is_bulleted = word_at(nodes, bar + 1) in ("&&&", "|||")
    end = len(nodes) if is_bulleted else index_of(nodes, ("&&&", "|||"), bar)
    parameters, inner = split(nodes[at + 1 : bar], (",",), types=True), dict(names)
    depth = int(names.get("|", "0")) + 1
    inner["|"] = str(depth)
    inner |= {each[0].text: f"${depth}.{number}" for number, each in enumerate(parameters)}
    types = (Term(spelling(each[1:])) for each in parameters)
    return Term("|…|", (*types, term_of(nodes[bar + 1 : end], inner))), end


def _branch(nodes: Nodes, at: int, names: Names) -> tuple[Term, int]:
    body = body_of(nodes, at + 1)
    if word_at(nodes, body) != "{":
        return Term(nodes[at].text), at + 1
    read = _arms if nodes[at].text == "match" else term_of
    parts, end = [term_of(nodes[at + 1 : body], names), read(nodes[body].inside, names)], body + 1
    if word_at(nodes, end) == "else" and end + 1 < len(nodes):
        otherwise, end = _piece(nodes, end + 1, names)
        # What is left of `else { assert(a); }`
        parts += [bare(otherwise)] * (bare(otherwise) != Term(";"))
    return Term(nodes[at].text, tuple(parts)), end


def _arms(nodes: Nodes, names: Names) -> Term:
    """The comma after an arm in braces is optional."""
    arms = []
    for part in split(nodes, (",",)):
        start = 0
        while start < len(part):
            arrow = index_of(part, ("=>",), start)
            end = arrow + 2 if word_at(part, arrow + 1) == "{" else len(part)
            sides = term_of(part[start:arrow], names), term_of(part[arrow + 1 : end], names)
            arms.append(Term("=>", sides))
            start = end
    return Term(",", tuple(arms))


def _operation(pieces: list[Term]) -> Term:
    if len(pieces) > 1 and pieces[0].head in ("&&&", "|||"):
        pieces = pieces[1:]
    infix = [
        at
        for at in range(1, len(pieces))
        if _is_operator(pieces[at]) and not _is_operator(pieces[at - 1])
    ]
    for level in _LOOSEST_FIRST:
        if cuts := [at for at in infix if pieces[at].head in level]:
            bounds = zip([-1, *cuts], [*cuts, len(pieces)], strict=True)
            operands = [_operation(pieces[start + 1 : end]) for start, end in bounds]
            return _applied([pieces[at].head for at in cuts], operands)
    return bare(pieces[0]) if len(pieces) == 1 else Term("", tuple(pieces))


def _is_operator(piece: Term) -> bool:
    return piece.head in _OPERATORS and not piece.parts


def bare(term: Term) -> Term:
    return term.parts[0] if term.head in ("(", "{") else term


def _applied(operators: list[str], operands: list[Term]) -> Term:
    if operators[0] in _COMPARISONS:
        return _joined("&&", list(map(_binary, operators, operands, operands[1:])))
    if operators[0] == "==>":
        return _binary(
            "==>",
            operands[0],
            _applied(operators[1:], operands[1:]) if operators[1:] else operands[1],
        )
    result = operands[0]
    for word, operand in zip(operators, operands[1:], strict=True):
        result = _binary(word, result, operand)
    return result


def _binary(word: str, left: Term, right: Term) -> Term:
    word = _SPELLINGS.get(word, word)
    if word in ("&&", "||"):
        return _joined(word, [left, right])
    if word in _ASSIGNMENTS - {"=", "=>"}:
        return Term("=", (left, Term(word[:-1], (left, right))))
    if word in (">", ">=", "<==") or (word in ("==", "!=", "<==>") and right < left):
        return Term({">": "<", ">=": "<=", "<==": "==>"}.get(word, word), (right, left))
    return Term(word, (left, right))


def _joined(word: str, terms: list[Term]) -> Term:
    parts = [part for term in terms for part in parts_of(term, word)] if word != "," else terms
    ordered = sorted(parts) if word in ("&&", "||") else parts
    return ordered[0] if len(ordered) == 1 else Term(word, tuple(ordered))


def parts_of(term: Term, word: str) -> tuple[Term, ...]:
    """Its operands if it is that operation, or else itself alone."""
    return term.parts if term.head == word else (term,)


def without_views(term: Term) -> Term:
    """`v@.len()` and `v.len() as int` mostly mean `v.len()`, though only types could tell."""
    if (number := _number(term)) is not None:
        return Term(str(number))
    if term.head == "as" and term.parts[1:] == (Term("int"),):
        return without_views(term.parts[0])
    parts = [without_views(part) for part in term.parts if part != Term("@")]
    if term.head in ("==", "!=") and len(parts) == 2:
        return _binary(term.head, *parts)
    return (
        _joined(term.head, parts) if term.head in ("", "&&", "||") else Term(term.head, (*parts,))
    )


def follows(claim: Term, premises: Set[Term]) -> bool:
    """True only where it certainly does: there is no solver here."""
    if claim in premises or value_of(claim):
        return True
    if claim.head not in _TESTS or len(claim.parts) != 2:
        return False
    a, b = claim.parts
    stronger = {
        "<=": [{_binary("<", a, b)}, {_binary("==", a, b)}],
        "!=": [{_binary("<", a, b)}, {_binary("<", b, a)}],
        "==": [{_binary("<=", a, b), _binary("<=", b, a)}],
    }
    known = _ranges(premises)
    return any(option <= premises for option in stronger.get(claim.head, ())) or any(
        term in known and low <= known[term][0] and known[term][1] <= high
        for term, (low, high) in _ranges([claim]).items()
    )


def value_of(term: Term) -> bool | None:
    """What it comes to, where that is plainly the same for every input."""
    head, parts = term
    if head in _TESTS and len(parts) == 2:
        left, right = (0, 0) if parts[0] == parts[1] else map(_number, parts)
        return None if left is None or right is None else bool(_TESTS[head](left, right))
    values = [value_of(part) for part in parts]
    if head == "" and len(parts) == 2 and values[1] is not None and parts[0] == Term("!"):
        return not values[1]
    if head == "" and len(parts) == 2 and parts[0].head in BINDERS:
        return values[1]
    if head == "==>" and parts:
        return True if values[0] is False or values[1] or parts[0] == parts[1] else None
    if head in ("&&", "||") and parts:
        decisive = head == "||"
        return decisive if decisive in values else None if None in values else not decisive
    return values[-1] if head == "|…|" else {"true": True, "false": False}.get(head)


def is_impossible(terms: Set[Term]) -> bool:
    def is_denied(term: Term) -> bool:
        denials = [Term("", (Term("!"), term)), Term("", (Term("!"), Term("(", (term,))))]
        opposite = {"<": "<=", "==": "!="}.get(term.head)
        if opposite and len(term.parts) == 2:
            denials.append(_binary(opposite, *reversed(term.parts)))
        return value_of(term) is False or any(follows(each, terms) for each in denials)

    return any(map(is_denied, terms)) or any(low > high for low, high in _ranges(terms).values())


def _number(term: Term) -> int | None:
    text = term.head or "".join(part.head or "?" for part in term.parts)
    return int(number[1]) if (number := _DECIMAL.fullmatch(text)) else None


def _ranges(terms: Iterable[Term]) -> dict[Term, tuple[float, float]]:
    """The whole numbers that comparisons with constants leave to each term."""
    ranges: dict[Term, tuple[float, float]] = {}
    for word, sides in terms:
        if word not in ("<", "<=", "==") or len(sides) != 2:
            continue
        below, above = map(_number, sides)
        if (below is None) == (above is None):
            continue
        low = -math.inf if below is None else below + (word == "<")
        high = math.inf if above is None else above - (word == "<")
        if word == "==":
            low = high = high if below is None else low
        term = sides[0] if below is None else sides[1]
        known = ranges.get(term, (-math.inf, math.inf))
        ranges[term] = (max(known[0], low), min(known[1], high))
    return ranges
