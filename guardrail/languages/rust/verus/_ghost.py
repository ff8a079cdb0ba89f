"""Parts a function's body into the code that runs and the claims made along the way."""

import re
from collections import Counter
from typing import NamedTuple

from guardrail.languages.rust.verus._items import Item
from guardrail.languages.rust.verus._terms import Term, bare, parts_of, term_of
from guardrail.languages.rust.verus._tokens import (
    CLAUSES,
    Node,
    Nodes,
    attribute_end,
    body_of,
    index_of,
    levels_in,
    quoted,
    spelling,
    word_at,
    words_in,
)

_HINTS = ("reveal", "reveal_with_fuel", "reveal_strlit", "hide")
_BEFORE_A_VARIABLE = ("while", "for", "in", ".", "::", "<", "<=", "==", "!=", "&&", "||", "!")
_SUFFIX = re.compile(r"(?<=\d)_?[iu](?:\d+|size)$")
_GHOST_MACROS = ("proof", "proof_decl", "proof_with")


class Claim(NamedTuple):
    """An `assert`, an `assume` or an `admit`."""

    keyword: str
    term: Term
    step: int
    """How many statements that run come before it."""
    context: tuple[object, ...]
    """The branches of proof around it, and the proof before it that could change its meaning."""
    text: str
    start: int


class Body:
    """`code` is what is left of the function with its ghost code erased."""

    def __init__(self, item: Item) -> None:
        self._item = item
        self._steps = 0
        self._bound: Counter[str] = Counter()
        self.claims: list[Claim] = []
        self.code = self._read(item.body.inside if item.body else (), (), item.mode != "exec")

    def _read(self, nodes: Nodes, around: tuple[object, ...], is_ghost: bool) -> Nodes:
        kept: list[Node] = []
        at = statement = 0
        while at < len(nodes):
            if end := self._ghost_at(nodes, at, around) or self._clauses_at(nodes, statement, at):
                at = end
                statement = at if word_at(nodes, at - 1) in (";", "{") else statement
                continue
            node = nodes[at]
            if is_ghost and node.text == "return":
                self._bound["return"] += 1
            if node.inside:
                # proof { if false { assert(a) } }
                header = (term_of(nodes[statement:at], self._item.parameters),) if is_ghost else ()
                outer, bound = around + header * (statement < at), self._bound.copy()
                node = node._replace(inside=self._read(node.inside, outer, is_ghost))
                self._bound = bound + Counter({"return": self._bound["return"] - bound["return"]})
            if node.text in (";", "{"):
                if is_ghost:
                    self._bind(nodes[statement:at])
                self._steps += not is_ghost and bool(kept) and kept[-1].text not in (";", "{")
                statement = statement if word_at(nodes, at + 1) == "else" else at + 1
            kept.append(node)
            at += 1
        return kept

    def _ghost_at(self, nodes: Nodes, at: int, around: tuple[object, ...]) -> int | None:
        """Where the ghost code that starts here ends, if any does."""
        word, after, before = nodes[at].text, word_at(nodes, at + 1), word_at(nodes, at - 1)
        if end := attribute_end(nodes, at):
            return None if "cfg" in words_in(nodes[end - 1].inside) else end
        if before in (".", "::", "fn"):
            return None
        if word in ("assert", "assume", "admit") and after in ("(", "forall"):
            return self._claim(nodes, at, around)
        is_hint = word in _HINTS and after == "(" and "(" not in words_in(nodes[at + 1].inside)
        if word in _GHOST_MACROS and after in ("{", "!") and at + 1 + (after == "!") < len(nodes):
            block, bound = at + 1 + (after == "!"), self._bound.copy()
            self._read(nodes[block].inside, around, True)
            if word == "proof":
                self._bound = bound + Counter({"return": self._bound["return"] - bound["return"]})
            return block + 1
        is_ghost_let = word == "let" and after in ("ghost", "tracked")
        if is_ghost_let or is_hint or (word, after) == ("broadcast", "use"):
            end = index_of(nodes, (";",), at)
            self._bind(nodes[at:end])
            return end + 1
        # for x in iter: 0..n
        return at + 2 if before == "in" and after == ":" else None

    def _clauses_at(self, nodes: Nodes, statement: int, at: int) -> int | None:
        """Where a loop's invariants end, or a closure's contract, which is a claim."""
        word, before = nodes[at].text, word_at(nodes, at - 1)
        if before == "|" and word == "->" and word_at(nodes, at + 2) in CLAUSES:
            end = body_of(nodes, at)
        elif word in CLAUSES and before not in _BEFORE_A_VARIABLE:
            end = body_of(nodes, at)
            if any(node.text in ("while", "for", "loop") for node in nodes[statement:at]):
                return end
        else:
            return None
        if before != "|":
            return None
        term, text = Term(spelling(nodes[at:end])), quoted(self._item.text, nodes[at:end])
        self.claims.append(Claim("assert", term, self._steps, (), text, nodes[at].start))
        return end

    def _claim(self, nodes: Nodes, at: int, around: tuple[object, ...]) -> int:
        is_forall = nodes[at + 1].text == "forall"
        stated = index_of(nodes, ("by", ";"), at) if is_forall else at + 2
        end = body_of(nodes, stated) if word_at(nodes, stated) == "by" else stated - 1
        condition = nodes[at + 1 : stated]
        term = term_of(condition, self._item.parameters)
        words = words_in(condition) | {"return"}
        shadows = sorted((word, count) for word, count in self._bound.items() if word in words)
        text = quoted(self._item.text, nodes[at:stated])
        self.claims += [
            Claim(nodes[at].text, part, self._steps, (*around, *shadows), text, nodes[at].start)
            for part in parts_of(term, "&&")
        ]
        if stated <= end < len(nodes):
            bound = self._bound.copy()
            has_premises = is_forall or index_of(nodes[:end], ("requires",), stated) < end
            self._read(nodes[end].inside, (*around, term) if has_premises else around, True)
            self._bound = bound
        return end + 1

    def _bind(self, statement: Nodes) -> None:
        """`let ghost x = 0;` changes what a later `assert(x < 10)` says."""
        if (equals := index_of(statement, ("=",))) < len(statement):
            pattern = statement[: min(equals, index_of(statement, (":",)))]
            self._bound.update(word for word in words_in(pattern) if word.isidentifier())


def code_terms(given: Item, written: Item, old: Nodes, new: Nodes) -> tuple[Term, Term]:
    """A type may be added to a `let` or a number that the user left to be inferred."""
    typed = {_typed(nodes, at) for nodes in levels_in(old) for at in range(len(nodes))}
    return _code_term(given, _untyped(old, typed)), _code_term(written, _untyped(new, typed))


def _code_term(item: Item, code: Nodes) -> Term:
    """At the end of a function, `return x;` and `let r = x; r` are `x`."""
    statements = list(parts_of(term_of(code, item.parameters), ";"))
    match statements:
        case [*_, Term("", (Term("return"), *value))] if value:
            statements[-1] = bare(value[0]) if len(value) == 1 else Term("", tuple(value))
    match statements:
        case [*_, Term("=", (Term("", (Term("let"), name)), result)), last] if name == last:
            statements[-2:] = [result]
    return Term(";", tuple(statements))


def _untyped(nodes: Nodes, typed: set[str]) -> Nodes:
    kept: list[Node] = []
    at = 0
    while at < len(nodes):
        node, name = nodes[at], _typed(nodes, at)
        if name and name not in typed and node.text == ":":
            at = index_of(nodes, ("=", ";"), at)
            continue
        text = name if name and name not in typed else node.text
        kept.append(node._replace(text=text, inside=_untyped(node.inside, typed)))
        at += 1
    return kept


def _typed(nodes: Nodes, at: int) -> str:
    """What is given a type here: `i` at the colon of `let mut i: usize`, and `0` at `0usize`."""
    word = nodes[at].text
    if word == ":" and word_at(nodes, at - 2) in ("let", "mut"):
        return nodes[at - 1].text
    return _SUFFIX.sub("", word) if word[0].isdigit() and _SUFFIX.search(word) else ""
