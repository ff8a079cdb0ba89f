"""Finds code that `cfg` keeps from the compiler on this machine."""

import re
from collections.abc import Iterator, Sequence, Set

from guardrail.languages._trees import text_of
from guardrail.languages.rust._lexer import closers_of, code_in
from guardrail.languages.rust.build.assembly._blocks import Block

_UNEXPANDED = ("macro_rules", "cfg_attr", "cfg_if", "cfg_select")
"""Each holds code that the compiler may leave as tokens."""


def is_configured_out(block: Block, facts: Set[str]) -> bool:
    """Whether the compiler would look at none of the block's definitions."""
    if "cfg" not in block.vocabulary:
        return False
    hidden = []
    for node, marks in block.marked_nodes():
        if node.type == "inner_attribute_item":
            if _is_off(text_of(node), facts):
                return True
        elif node.type not in ("use_declaration", "extern_crate_declaration"):
            hidden.append(any(_is_off(mark, facts) for mark in marks.split("]\n")))
    return bool(hidden) and all(hidden)


def hidden_lines(block: Block, facts: Set[str]) -> list[int]:
    """Where the reply or file has a `cfg` that is off."""
    if "cfg" not in block.vocabulary:
        return []
    text, tokens = block.source.text, [token for token in block.tokens if not token.is_comment]
    starts = (tokens[start].offset for start in _switched_off(block.words, facts))
    origins = (block.source.origin(text.count("\n", 0, start) + 1) for start in starts)
    return [origin.artifact.position(origin.line, 1)[0] for origin in origins if origin]


def may_hide(block: Block, name: str, facts: Set[str]) -> bool:
    """Whether the compiler may never have resolved some use of this name."""
    if block.is_verus or block.vocabulary.isdisjoint(("cfg", *_UNEXPANDED)):
        return block.is_verus
    if block.root.has_error:
        return True
    for node, marks in block.marked_nodes():
        text = marks + text_of(node)
        if text.startswith("#!") or re.search(rf"\b{re.escape(name)}\b", text):
            words = [token.text for token in code_in(text)]
            is_unexpanded = name in text and not set(words).isdisjoint(_UNEXPANDED)
            if is_unexpanded or any(_switched_off(words, facts)):
                return True
    return False


def _switched_off(words: list[str], facts: Set[str]) -> Iterator[int]:
    """Where the words have a `cfg` attribute that is off."""
    for start, end in sorted(closers_of(words).items()):
        if words[start : start + 2] == ["[", "cfg"] and _is_off(" ".join(words[start:end]), facts):
            yield start


def _is_off(attribute: str, facts: Set[str]) -> bool:
    """Code is checked both as a test and not."""
    words = [token.text for token in code_in(attribute) if token.text not in "#![]"]
    return words[:2] == ["cfg", "("] and not (holds(words, facts) or holds(words, facts | {"test"}))


def holds(condition: Sequence[str], facts: Set[str]) -> bool:
    groups: list[tuple[str, list[bool]]] = [("all", [])]
    atom = ""
    for word in condition:
        if word == "(":
            groups.append((atom, []))
        elif word not in (",", ")"):
            atom += word
            continue
        elif atom:
            groups[-1][1].append(atom in facts or atom == "true")
        atom = ""
        if word == ")" and len(groups) > 1:
            operator, values = groups.pop()
            value = any(values) if operator == "any" else all(values) != (operator == "not")
            groups[-1][1].append(value)
    return all(groups[0][1])
