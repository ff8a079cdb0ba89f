"""Parts a function's body into the code that runs and the claims made along the way."""

from collections import Counter
from typing import NamedTuple

from guardrail.languages.rust.verus._items import Item
from guardrail.languages.rust.verus._terms import Term, parts_of, term_of
from guardrail.languages.rust.verus._tokens import (
    CLAUSES,
    Node,
    Nodes,
    attribute_end,
    body_of,
    index_of,
    quoted,
    spelling,
    word_at,
    words_in,
)

_HINTS = ("reveal", "reveal_with_fuel", "reveal_strlit", "hide")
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
            if end := self._ghost_at(nodes, at, around, is_ghost):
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

    def _ghost_at(
        self, nodes: Nodes, at: int, around: tuple[object, ...], is_ghost: bool
    ) -> int | None:
        """Where the ghost code that starts here ends, if any does."""
        word, after, before = nodes[at].text, word_at(nodes, at + 1), word_at(nodes, at - 1)
        if end := attribute_end(nodes, at):
            return None if word_at(nodes[end - 1].inside, 0) == "cfg" else end
        if before in (".", "::", "fn"):
            return None
        if word in ("assert", "assume", "admit") and after in ("(", "forall"):
            return self._claim(nodes, at, around)
        if word in _GHOST_MACROS and after in ("{", "!") and at + 1 + (after == "!") < len(nodes):
            block, bound = at + 1 + (after == "!"), self._bound.copy()
            self._read(nodes[block].inside, around, True)
            if word == "proof":
                self._bound = bound + Counter({"return": self._bound["return"] - bound["return"]})
            return block + 1
        is_ghost_let = word == "let" and after in ("ghost", "tracked")
        if (
            is_ghost_let
            or (word in _HINTS and after == "(")
            or (word, after) == ("broadcast", "use")
        ):
            end = index_of(nodes, (";",), at)
            self._bind(nodes[at:end])
            return end + 1
        if word in CLAUSES and after not in ("=", ".", ";", ":", ",", "") and not is_ghost:
            return max(body_of(nodes, at), at + 1)
        # for x in iter: 0..n
        return at + 2 if before == "in" and after == ":" else None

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
            self._read(nodes[end].inside, (*around, term) if is_forall else around, True)
            self._bound = bound
        return end + 1

    def _bind(self, statement: Nodes) -> None:
        """`let ghost x = 0;` changes what a later `assert(x < 10)` says."""
        if (equals := index_of(statement, ("=",))) < len(statement):
            pattern = statement[: min(equals, index_of(statement, (":",)))]
            self._bound.update(word for word in words_in(pattern) if word.isidentifier())


def code_term(item: Item, code: Nodes, typed: frozenset[str]) -> Term:
    """The code, with the type of a `let` only for the variables in `typed`."""
    term = term_of(_untyped(code, typed), item.parameters)
    *earlier, last = parts_of(term, ";") or (term,)
    return Term(";", (*earlier, _returned(last)))


def _returned(term: Term) -> Term:
    """At the end of a function, `return x;` is `x`."""
    if term.head == "" and len(term.parts) == 2 and term.parts[0] == Term("return"):
        return term.parts[1].parts[0] if term.parts[1].head == "(" else term.parts[1]
    return term


def _untyped(nodes: Nodes, typed: frozenset[str]) -> Nodes:
    kept: list[Node] = []
    at = 0
    while at < len(nodes):
        if (name := typed_let(nodes, at)) and name not in typed:
            at = max(index_of(nodes, ("=", ";"), at), at + 1)
        else:
            kept.append(nodes[at]._replace(inside=_untyped(nodes[at].inside, typed)))
            at += 1
    return kept


def typed_let(nodes: Nodes, at: int) -> str:
    """The variable, if this is the colon of `let mut i: usize`."""
    is_let = nodes[at].text == ":" and word_at(nodes, at - 2) in ("let", "mut")
    return spelling(nodes[at - 1 : at]) if is_let else ""
