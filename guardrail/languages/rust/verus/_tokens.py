"""Verus code as a tree of tokens. Tree-sitter sees nothing inside `verus!`."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from guardrail.languages.rust._lexer import CLOSERS, OPENERS, code_in

BINDERS = frozenset({"forall", "exists", "choose"})
CONTRACT_CLAUSES = frozenset(
    {"requires", "ensures", "default_ensures", "returns", "opens_invariants", "no_unwind"}
)
CLAUSES = CONTRACT_CLAUSES | {
    *("recommends", "decreases", "invariant", "invariant_except_break", "invariant_ensures"),
}
_LONG_OPERATOR = re.compile(r"=~~=|!~~?=|!==|\.\.=?|<<=?|>>=|[-+*/%^&|]=(?!=)")
_INFIX = frozenset({"==>", "<==", "<==>", "&&", "||", "&&&", "|||", "==", "!=", "=~=", "=", "=>"})
_BEFORE_AN_OPERAND = _INFIX | CLAUSES - {"no_unwind"} | {"else", "|", "implies", "+", "!", "<="}
_AFTER_AN_OPERAND = _INFIX | CLAUSES | {",", ".", "as"}


class Node(NamedTuple):
    """A token, or an opening bracket with all that it encloses."""

    text: str
    start: int
    end: int
    inside: Sequence["Node"] = ()


Nodes = Sequence[Node]


def nodes_in(text: str) -> Nodes:
    levels: list[list[Node]] = [[]]
    done = 0
    for word, start in code_in(text):
        if start < done:
            continue
        if longer := _LONG_OPERATOR.match(text, start):
            word = max(word, longer[0], key=len)
        done = start + len(word)
        if word in OPENERS:
            inside: list[Node] = []
            levels[-1].append(Node(word, start, len(text), inside))
            levels.append(inside)
        elif word in CLOSERS and len(levels) > 1:
            levels.pop()
            levels[-1][-1] = levels[-1][-1]._replace(end=done)
        else:
            levels[-1].append(Node(word, start, done))
    return levels[0]


def word_at(nodes: Nodes, at: int) -> str:
    return nodes[at].text if 0 <= at < len(nodes) else ""


def index_of(nodes: Nodes, words: Collection[str], start: int = 0) -> int:
    """Where the next of these words is, or the end."""
    return next((at for at in range(start, len(nodes)) if nodes[at].text in words), len(nodes))


def levels_in(nodes: Nodes) -> Iterator[Nodes]:
    """These nodes, and the inside of every bracket below them."""
    pending = [nodes]
    for level in pending:
        yield level
        pending += (node.inside for node in level if node.inside)


def words_in(nodes: Nodes) -> set[str]:
    return {node.text for level in levels_in(nodes) for node in level}


def spelling(nodes: Nodes) -> str:
    """The tokens, with no layout and no trailing comma."""
    kept = (
        node
        for at, node in enumerate(nodes)
        if node.text != "," or word_at(nodes, at + 1) not in ("", ">")
    )
    return " ".join(
        f"{node.text}{spelling(node.inside)}{CLOSERS[OPENERS.index(node.text)]}"
        if node.text in OPENERS
        else node.text
        for node in kept
    )


def quoted(text: str, nodes: Nodes) -> str:
    """As it was written, on one line."""
    return " ".join(text[nodes[0].start : nodes[-1].end].split())[:200] if nodes else ""


def attribute_end(nodes: Nodes, at: int) -> int | None:
    """Just past the `#[…]` or `#![…]` that starts here."""
    bracket = at + 1 + (word_at(nodes, at + 1) == "!")
    return bracket + 1 if word_at(nodes, at) == "#" and word_at(nodes, bracket) == "[" else None


def body_of(nodes: Nodes, start: int) -> int:
    """The `{` or `;` that ends the header of a function, a loop or a branch."""
    branches = 0
    for at in range(start, len(nodes)):
        word, before = nodes[at].text, word_at(nodes, at - 1)
        if word == ";":
            return at
        # ensures r == if a { 1 } else { 2 }, s matches Some { x } ==> x > 0
        if word in ("if", "match"):
            branches += 1
        elif word == "{" and before not in _BEFORE_AN_OPERAND and word_at(nodes, at + 1) != "=":
            if branches:
                branches -= 1
            elif word_at(nodes, at + 1) not in _AFTER_AN_OPERAND or not _has_clause(
                nodes, start, at
            ):
                return at
    return len(nodes)


def _has_clause(nodes: Nodes, start: int, end: int) -> bool:
    return any(node.text in CLAUSES for node in nodes[start:end])


def angle_end(nodes: Nodes, at: int) -> int:
    """Just past the `>` that closes the `<` here."""
    depth = 0
    for index in range(at, len(nodes)):
        depth += {"<": 1, "<<": 2, ">": -1}.get(nodes[index].text, 0)
        if depth <= 0:
            return index + 1
    return len(nodes)


def split(nodes: Nodes, separators: Collection[str], *, types: bool = False) -> list[Nodes]:
    """The parts that are not empty. The commas of `f::<A, B>` and `forall|i, j|` divide nothing."""
    parts, start, at = [], 0, 0
    while at < len(nodes):
        word, before = nodes[at].text, word_at(nodes, at - 1)
        if word in separators:
            parts.append(nodes[start:at])
            start = at + 1
        if word == "<" and (types or before == "::"):
            at = angle_end(nodes, at)
        elif opens_parameters(nodes, at):
            at = index_of(nodes, ("|",), at + 1) + 1
        else:
            at += 1
    return [part for part in (*parts, nodes[start:]) if part]


def opens_parameters(nodes: Nodes, at: int) -> bool:
    """Whether this is the first bar of a quantifier or a closure."""
    before = word_at(nodes, at - 1)
    return nodes[at].text == "|" and (before in BINDERS or before in ("", ",", "=", "move"))
