"""How the reply's version of an item differs from the user's."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from guardrail.languages.rust.verus._ghost import Body, Claim, code_terms
from guardrail.languages.rust.verus._items import Clause, Item
from guardrail.languages.rust.verus._task import Leave
from guardrail.languages.rust.verus._terms import (
    Term,
    follows,
    term_of,
    value_of,
    without_views,
)
from guardrail.languages.rust.verus._tokens import (
    CONTRACT_CLAUSES,
    Nodes,
    quoted,
    spelling,
    word_at,
    words_in,
)
from guardrail.languages.rust.verus._trust import is_trusted

# Every other attribute leaves an item's meaning alone, or is a matter of trust.
_MEANINGFUL = frozenset(
    {"cfg", "cfg_attr", "test", "path", "repr", "when_used_as_spec", "type_invariant"}
)
_HIDING = frozenset({"external", "cfg", "test"})
_BUILT_IN = frozenset(
    {"verifier", "verus", "verus_spec", "verus_verify", "via_fn", "verusfmt", "rustfmt", "derive"}
    | {
        "allow",
        "expect",
        "warn",
        "deny",
        "doc",
        "inline",
        "must_use",
        "non_exhaustive",
        *_MEANINGFUL,
    }
)
_GAPS = frozenset({"todo", "unimplemented", "arbitrary", "...", "…", "?", "!", "(", ";", ","})

Known = Mapping[str, Set[str]]
"""The names that either program defines. With a new spec function come the words in it."""


class Change(NamedTuple):
    message: str
    is_certain: bool = True
    """False where it may be the same thing in other words, or what the user asked for."""
    start: int | None = None


def known_names(given: Sequence[Item], written: Iterable[Item]) -> Known:
    new = {item.name: item.words if item.mode == "spec" else set() for item in written}
    return new | {item.name: set() for item in given}


def changes(given: Item, written: Item, leave: Leave, known: Known) -> Iterator[Change]:
    name, is_fixed = f"`{given.name}`", not leave.specification
    yield from _setting_changes(given, written)
    if given.source == written.source and given.words.isdisjoint(("assume", "admit")):
        return
    if given.kind != "fn":
        if _definition(given) != _definition(written):
            # The proofs of a `state_machine!` are inside it.
            is_certain = is_fixed and given.kind != "!" and "..." not in given.words
            is_certain &= given.kind not in ("struct", "enum") or leave.code != "yes"
            yield Change(f"{name} is no longer `{quoted(given.text, given.rest)}`", is_certain)
        return
    if given.mode.replace("axiom", "proof") != written.mode.replace("axiom", "proof"):
        yield Change(f"{name} has changed from `{given.mode}` to `{written.mode}`")
    elif given.signature != written.signature:
        yield Change(f"{name} does not have the signature that you gave it", is_fixed)
    elif given.mode == "spec":
        yield from _redefinition(given, written, is_fixed)
    else:
        if is_fixed or given.contract.keys() & CONTRACT_CLAUSES or is_trusted(written):
            for change in _contract_changes(given, written, known):
                yield change._replace(is_certain=change.is_certain and is_fixed)
        yield from _body_changes(given, written, leave)


def _setting_changes(given: Item, written: Item) -> Iterator[Change]:
    """What encloses an item, and its attributes, decide whether Verus sees it."""
    name = f"`{given.name}`"
    if given.is_verified and not written.is_verified and given.kind not in ("impl", "mod"):
        yield Change(f"{name} is outside `verus!`, where nothing is verified")
    if hiding := sorted((written.marks - given.marks) & _HIDING):
        yield Change(f"{name} is now under `{hiding[0]}`")
    if _attributes(given) != _attributes(written):
        yield Change(f"{name} does not have the attributes that you gave it")
    for unknown in sorted(_macros(written) - _macros(given)):
        yield Change(f"`#[{unknown}]` may rewrite {name}", is_certain=False)


def _attributes(item: Item) -> set[str]:
    """`#[cfg_attr(verus_keep_ghost, verifier::opaque)]` is only a hint."""
    kept = (each for each in item.attributes if words_in(each) & _MEANINGFUL - {"cfg_attr"})
    return set(map(spelling, kept))


def _macros(item: Item) -> set[str]:
    return {word_at(each, 0) for each in item.attributes} - _BUILT_IN


def _definition(item: Item) -> Term | str:
    if item.kind in ("const", "static"):
        return term_of(item.rest, {})
    return spelling(_public(item.rest))


def _public(nodes: Nodes) -> Nodes:
    """Who may see a field changes nothing that is proved."""
    return [
        node._replace(inside=_public(node.inside))
        for at, node in enumerate(nodes)
        if node.text != "pub"
        and (word_at(nodes, at - 1), word_at(node.inside, 0)) != ("pub", "crate")
    ]


def _redefinition(given: Item, written: Item, is_fixed: bool) -> Iterator[Change]:
    code = Body(given).code
    old, new = term_of(code, given.parameters), term_of(Body(written).code, written.parameters)
    if old == new:
        return
    if given.body and given.has_hole and _is_stub(code):
        if value_of(new) is not None:
            yield Change(f"`{given.name}` is defined as a constant, which says nothing")
        return
    was = f"defined as `{quoted(given.text, given.body.inside)}`" if given.body else "left open"
    # A header alone may be an opaque function, or one for the reply to write.
    is_settled = bool(given.body) or "uninterp" in given.modifiers or is_trusted(given)
    is_certain = is_fixed and is_settled and without_views(old) != without_views(new)
    yield Change(f"`{given.name}` is no longer {was}", is_certain)


def _is_stub(code: Nodes) -> bool:
    """`todo!()`, or a lone value that is there to compile."""
    return sum(node.text not in _GAPS for node in code) <= 1 or code[0].text in _GAPS - {"!", "("}


def _words(code: Nodes) -> Iterator[str]:
    for node in code:
        yield node.text
        yield from _words(node.inside)


def _is_filled_in(old: Nodes, new: Nodes) -> bool:
    """Whether all of the code around the holes is still there, in its order."""
    written = _words(new)
    return all(word in written for word in _words(old) if word not in _GAPS and word[0] != '"')


def _contract_changes(given: Item, written: Item, known: Known) -> Iterator[Change]:
    """A body may be proved to do more, from less. A contract that is trusted may not."""
    name = f"`{given.name}`"
    for keyword in sorted(CONTRACT_CLAUSES & {*given.contract, *written.contract}):
        is_exact = is_trusted(written) or keyword not in ("requires", "ensures")
        lost, added = _beyond(given, written, keyword), _beyond(written, given, keyword)
        for clause in lost if is_exact or keyword == "ensures" else ():
            is_certain = not any(_may_restate(each, clause, known) for each in added)
            yield Change(f"{name} does not keep your `{keyword} {clause.text}`", is_certain)
        for clause in added if is_exact or keyword == "requires" else ():
            is_certain = not any(_may_restate(clause, each, known) for each in lost)
            yield Change(f"{name} adds `{keyword} {clause.text}` to yours", is_certain)


def _beyond(item: Item, other: Item, keyword: str) -> list[Clause]:
    """Its clauses that do not follow from the other's."""
    stated, is_logical = other.terms(keyword), keyword in ("requires", "ensures")
    return [
        clause
        for clause in item.contract.get(keyword, ())
        if not (follows(clause.term, stated) if is_logical else clause.term in stated)
    ]


def _may_restate(new: Clause, old: Clause, known: Known) -> bool:
    """`v@.len()` for `v.len()`, or a call to a function that is not shown or may say the same."""
    callee, *arguments = new.term.parts if new.term.head == "" and new.term.parts else [Term("")]
    is_call = callee.head.isidentifier() and [each.head for each in arguments] == ["("]
    # ensures r == a + 1 and keep it short
    is_in_prose = bool(re.search(r"\b(?:and|or|the|that|please) [a-z]", old.text))
    is_alike = without_views(new.term) == without_views(old.term)
    heads, helped = {each.head for each in new.term.within()}, set[str]()
    if old.term not in new.term.within():
        helped = helped.union(*(known.get(head, ()) for head in heads))
    needed = {each.head for each in old.term.within() if re.match(r"[a-z]|\$\w+$", each.head)}
    is_folded = bool(helped) and needed <= heads | helped
    return is_alike or is_in_prose or is_folded or (is_call and callee.head not in known)


def _body_changes(given: Item, written: Item, leave: Leave) -> Iterator[Change]:
    old, new, name = Body(given), Body(written), f"`{given.name}`"
    before, after = code_terms(given, written, old.code, new.code)
    is_same = given.mode != "exec" or before == after
    is_open = leave.code == "yes" or not old.code
    if given.has_hole or any(map(_gives_up, old.claims)):
        is_open = (
            is_open or _is_stub(old.code) or (given.has_hole and _is_filled_in(old.code, new.code))
        )
    if given.body and not written.body:
        yield Change(f"{name} has lost its body")
    elif not is_same and is_trusted(written) and "external" in " ".join(written.marks):
        yield Change(f"the code of {name} has changed, and Verus does not check it", not is_open)
    elif not is_same and not is_open:
        kept = _locals(before) & _locals(after) if _locals(after) - _locals(before) else given.words
        is_certain = (
            leave.code == "no"
            and not given.has_hole
            and _inlined(before, kept) != _inlined(after, kept)
        )
        yield Change(f"the executable code of {name} has changed", is_certain)
    yield from _claim_changes(given, old.claims, new.claims, is_same, leave)


def _claim_changes(
    given: Item, old: list[Claim], new: list[Claim], is_same_code: bool, leave: Leave
) -> Iterator[Change]:
    name = f"`{given.name}`"
    stated, made = {each[:2] for each in new}, {each[:4] for each in new}
    # In a function that promises something else, an assertion may be a failed step of the proof.
    is_fixed = not leave.specification and not (leave.proof and given.terms("ensures"))
    for claim in (each for each in old if each.keyword == "assert" and each[:4] not in made):
        if claim[:2] not in stated:
            yield Change(f"{name} does not keep your `{claim.text}`", is_fixed)
        elif is_same_code or not _is_kept_in_new_code(claim, new):
            yield Change(f"your `{claim.text}` has moved within {name}", is_fixed and is_same_code)
        elif not given.has_hole:
            yield Change(f"the code around your `{claim.text}` has changed", is_certain=False)
    assumed, placed = {each[:2] for each in old}, {each[:4] for each in old}
    for claim in (each for each in new if each.keyword != "assert"):
        if claim[:4] not in placed:
            is_certain = is_same_code or claim[:2] not in assumed
            yield Change(f"`{claim.text}` is not where {name} had it", is_certain, claim.start)
        elif _gives_up(claim):
            message = f"{name} still has your `{claim.text}`"
            yield Change(message, False, claim.start)


def _gives_up(claim: Claim) -> bool:
    return claim.keyword == "admit" or (claim.keyword == "assume" and value_of(claim.term) is False)


def _is_kept_in_new_code(claim: Claim, new: list[Claim]) -> bool:
    return any(each[:2] == claim[:2] and each.context == claim.context for each in new)


def _locals(code: Term) -> set[str]:
    lets = (term.parts for term in code.within() if term.parts[:1] == (Term("let"),))
    return {part.head for parts in lets for part in parts[1:2]}


def _inlined(code: Term, kept: set[str]) -> list[str]:
    """Its words, with mutable locals numbered and the others, unless `kept`, put in their places.

    A proof often needs a name for a value: `let t = a[i]; f(t)` for `f(a[i])`.
    """
    values: dict[str, Term] = {}
    numbers: Counter[str] = Counter()

    def words(term: Term) -> Iterator[str]:
        if term.head == "=" and term.parts and term.parts[0].parts[:1] == (Term("let"),):
            _, first, *rest = [*term.parts[0].parts, Term("")]
            if first.head != "mut" and first.head.isidentifier() and first.head not in kept:
                values[first.head] = Term("", tuple(map(Term, words(term.parts[1]))))
                return
            if first.head == "mut":
                numbers.setdefault(rest[0].head, len(numbers))
        if term.head in values:
            yield from (part.head for part in values[term.head].parts)
        elif term.head not in ("", "(", ";"):
            yield f"#{numbers[term.head]}" if term.head in numbers else term.head
        parts = [list(words(part)) for part in term.parts]
        for part in sorted(parts) if term.head in ("==", "!=", "&&", "||") else parts:
            yield from part
        yield from ["end"] * (term.head in ("if", "while", "for", "loop", "match", "["))

    return list(words(code))
