"""What an item takes on trust or keeps from Verus, and contracts that say nothing."""

import re
from collections.abc import Iterator, Set
from typing import NamedTuple

from guardrail.languages.rust.build.assembly import code_in, holds
from guardrail.languages.rust.verus._items import Item
from guardrail.languages.rust.verus._terms import is_impossible, value_of
from guardrail.languages.rust.verus._tokens import (
    Nodes,
    attribute_end,
    levels_in,
    spelling,
    word_at,
    words_in,
)

_GRANTED = {
    "assume": "takes a fact for granted",
    "assume_": "takes a fact for granted",
    "assume_new": "makes a value out of nothing",
    "admit": "gives up the proof",
    "axiom": "takes a contract for granted",
    "assume_specification": "takes a contract for granted",
    "include": "brings in code that is not shown",
}
_ATTRIBUTES = {
    "external": "hides code from Verus",
    "external_body": "leaves the body unverified",
    "external_fn_specification": "takes a contract for granted",
    "external_trait_specification": "takes a contract for granted",
    "externals_available_without_declaration": "calls code that Verus does not know",
    "exec_allows_no_decreases_clause": "lets code run for ever",
    "assume_termination": "takes termination for granted",
}
# `--no-cheating` refuses the first row for what it is, and the second for what it expands to.
_REFUSED = frozenset(
    {*_GRANTED, *_ATTRIBUTES} - {"include", "external", "exec_allows_no_decreases_clause"}
    | {"uninterp", "global", "state_machine", "tokenized_state_machine", "struct_with_invariants"}
)
_PROOF_WORDS = frozenset({"verus", "ensures", "requires", "proof", "invariant", "verus_spec"})
_WHILE_VERIFYING = frozenset({"verus_keep_ghost", "verus_keep_ghost_body", "verus_only"})


class Trust(NamedTuple):
    name: str
    reason: str
    start: int


def is_refused_by_no_cheating(item: Item) -> bool:
    honest = {*item.modifiers, item.kind, item.name.split(" ")[0] if item.kind == "!" else ""}
    return not _REFUSED.isdisjoint({*honest, *(each.name for each in trust_in(item, frozenset()))})


def is_trusted(item: Item) -> bool:
    """Whether its callers rely on a contract that no body is held to."""
    is_declared = item.parent is not None and item.parent.kind == "trait"
    return is_declared or item.mode == "axiom" or any("external" in each for each in item.marks)


def trust_in(item: Item, cfg: Set[str]) -> Iterator[Trust]:
    for nodes in levels_in(item.nodes):
        for at, node in enumerate(nodes):
            if end := attribute_end(nodes, at):
                attribute = nodes[end - 1].inside
                for word in sorted(words_in(attribute) & _ATTRIBUTES.keys()):
                    yield Trust(word, _ATTRIBUTES[word], node.start)
                if _hides(attribute, item, cfg):
                    yield Trust(attribute[0].text, "hides code from Verus", node.start)
            elif node.text in _GRANTED and _is_granted(nodes, at, item):
                yield Trust(node.text, _GRANTED[node.text], node.start)
    if item.kind == "impl" and "unsafe" in item.modifiers and item.in_macro:
        yield Trust("unsafe impl", "takes a trait's promise for granted", item.start)
    # macro_rules! verus { ($($t:tt)*) => {} }
    if item.key[-1] == "macro_rules verus" or item.imports.get("verus", ("verus",))[-1] != "verus":
        yield Trust("verus", "is no longer Verus's own macro", item.start)


def _is_granted(nodes: Nodes, at: int, item: Item) -> bool:
    """Not so in `cache.admit(key)` or `fn admit(key: u8)`."""
    word, after = nodes[at].text, word_at(nodes, at + 1)
    if word in ("axiom", "include"):
        return after == ("fn" if word == "axiom" else "!")
    if word_at(nodes, at - 1) in (".", "fn"):
        return False
    if after == "(":
        return word != "admit" or not nodes[at + 1].inside
    # use vstd::prelude::admit as done;    call!(admit)    but not    let admit = true;
    return not re.search(rf"\b(?:let|mut) {word}\b|\b{word}: ", item.source)


def _hides(attribute: Nodes, item: Item, cfg: Set[str]) -> bool:
    """Imports, and tests that prove nothing, may be left out."""
    name = word_at(attribute, 0)
    condition = [token.text for token in code_in(spelling(attribute))]
    if name not in ("cfg", "test") or item.kind == "use":
        return False
    if name == "cfg" and holds(condition, {*cfg, *_WHILE_VERIFYING}):
        return False
    whole = {token.text for token in code_in(item.text[item.start : item.end])}
    is_for_tests = "test" in condition and item.kind != "#" and attribute in item.attributes
    is_proved = item.in_macro or item.kind == "#"
    return not _PROOF_WORDS.isdisjoint(whole) or (is_proved and not is_for_tests)


def emptiness_of(item: Item) -> Iterator[Trust]:
    if is_impossible(item.terms("requires")):
        yield Trust(
            "requires", f"of `{item.name}` is met by no input, so anything holds", item.start
        )
    if (promises := item.terms("ensures")) and all(map(value_of, promises)):
        yield Trust(
            "ensures", f"of `{item.name}` is always true, so it promises nothing", item.start
        )
