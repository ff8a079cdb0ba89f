"""Finds proofs that prove nothing, or less than was asked. It needs no Verus."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from guardrail._artifacts import Subject
from guardrail._report import Finding
from guardrail.gates import MOST_FINDINGS, Outcome, failure
from guardrail.languages.rust.build.assembly import Block, closers_of, code_in, holds
from guardrail.languages.rust.verus._contracts import Function, functions_in, functions_in_prose
from guardrail.languages.rust.verus._weakening import Change, changes, is_impossible, is_true

_CALLS = {
    "assume": "`assume` takes a fact for granted",
    "assume_": "`assume_` takes a fact for granted",
    "admit": "`admit` gives up the proof",
}
_ATTRIBUTES = {
    "external": "`external` hides code from Verus",
    "external_body": "`external_body` leaves the body unverified",
    "external_fn_specification": "`external_fn_specification` takes a contract for granted",
    "exec_allows_no_decreases_clause": "`exec_allows_no_decreases_clause` lets code run for ever",
    "assume_termination": "`assume_termination` takes termination for granted",
}
_REJECTED = frozenset(
    {*_CALLS, "axiom", "assume_specification", "external_body", "external_fn_specification"}
)
_LONGEST_HEADER = 300
_PROOF_WORDS = frozenset({"verus", "ensures", "requires", "proof", "invariant", "verus_spec"})
_WHILE_VERIFYING = frozenset({"verus_keep_ghost", "verus_keep_ghost_body", "verus_only"})
_INVITES_CHANGE = re.compile(
    r"\b(?:add|fix|correct|missing|wrong)\b[^.\n]{0,40}\b(?:precondition|requires|spec\w*)\b", re.I
)


class _Cheat(NamedTuple):
    name: str
    message: str
    offset: int
    identity: tuple[str, ...]
    """The same for the same cheat in the user's own code."""


def given_functions(subject: Subject) -> dict[str, Function]:
    """The specification: in the prompt, or in a file as it was before an edit."""
    earlier = (each.before for each in subject.artifacts if each.before and "verus" in each.before)
    found = [
        *(f for text in earlier for f in functions_in(text)),
        *functions_in_prose(subject.prompt),
    ]
    return {each.name: each for each in found if each.ensures or each.definition}


def takes_on_trust(text: str) -> bool:
    """Whether the code has something that `--no-cheating` rejects."""
    return "verus" in text and any(name in _REJECTED for name, *_ in _marks(text, frozenset()))


def hollowness(blocks: Sequence[Block], subject: Subject, cfg: frozenset[str]) -> Outcome | None:
    """A failure, or a doubt, or None when the proofs are worth running."""
    given = given_functions(subject)
    own = "\n".join(
        [*subject.prompt.split("```")[1::2], *(a.before or "" for a in subject.artifacts)]
    )
    theirs = Counter(cheat.identity for cheat in _cheats(own, functions_in(own), cfg))
    hollows: list[tuple[Block, str, str, int]] = []
    may_change = _INVITES_CHANGE.search(subject.prompt)
    doubts: list[str] = []
    seen: set[str] = set()
    for block in blocks:
        functions = functions_in(block.source.text)
        seen.update(function.name for function in functions)
        allowed = theirs.copy()
        for cheat in _cheats(block.source.text, functions, cfg) if block.is_verus else ():
            allowed[cheat.identity] -= 1
            if allowed[cheat.identity] < 0:
                hollows.append((block, cheat.name, cheat.message, cheat.offset))
        for function, change in _weakenings(given, functions):
            if change.is_certain and not may_change:
                hollows.append((block, function.name, change.message, function.offset))
            else:
                doubts.append(
                    f"{change.message}, and Guardrail cannot tell whether that weakens it"
                )
    for name in (name for name in given if name not in seen):
        message = f"`{name}`, which your specification is about, is not in the code"
        if subject.project or not given[name].ensures or any(b.is_elided for b in blocks):
            doubts.append(message)
        else:
            hollows.append((blocks[0], name, message, 0))
    if hollows:
        return failure(_finding(*hollow) for hollow in hollows[:MOST_FINDINGS])
    return Outcome("inconclusive", doubts[0]) if doubts else None


def _weakenings(
    given: dict[str, Function], functions: Sequence[Function]
) -> Iterator[tuple[Function, Change]]:
    """Methods of different types can share a name, so the closest of them is compared."""
    closest: dict[str, tuple[Function, list[Change]]] = {}
    for function in (each for each in functions if each.name in given):
        found = list(changes(given[function.name], function))
        if function.name not in closest or len(found) < len(closest[function.name][1]):
            closest[function.name] = function, found
    return ((function, change) for function, found in closest.values() for change in found)


def _cheats(text: str, functions: Sequence[Function], cfg: frozenset[str]) -> Iterator[_Cheat]:
    starts = [function.offset for function in functions]
    for name, message, offset, detail in _marks(text, cfg):
        at = bisect_left(starts, offset)
        is_inside = at > 0 and offset < functions[at - 1].end
        owner = functions[at - is_inside].name if at - is_inside < len(functions) else ""
        # `main` promises nothing, and often has to stay outside to print.
        if (name, owner) != ("external", "main") or is_inside:
            yield _Cheat(name, message, offset, (owner, name, *detail))
    for each in functions:
        if is_impossible(each.requires):
            message = f"no input meets the `requires` of `{each.name}`, so anything holds of it"
            yield _Cheat(each.name, message, each.offset, (each.name, "requires"))
        if each.ensures and all(is_true(clause.words) for clause in each.ensures):
            message = f"the `ensures` of `{each.name}` is always true, so it promises nothing"
            yield _Cheat(each.name, message, each.offset, (each.name, "ensures"))


def _marks(text: str, cfg: frozenset[str]) -> Iterator[tuple[str, str, int, Sequence[str]]]:
    tokens = code_in(text)
    words = [*(token.text for token in tokens), "", ""]
    closers = closers_of(words)
    defined = {words[at + 1] for at, word in enumerate(words) if word == "fn"}
    attribute_end = verus_end = 0
    for at, (word, offset) in enumerate(tokens):
        if word == "#":
            opening = at + 1 + (words[at + 1] == "!")
            attribute_end = max(attribute_end, closers.get(opening, 0))
            if words[opening + 1] == "cfg" and _hides(words, closers, opening, cfg, at < verus_end):
                yield "cfg", "`cfg` hides code from Verus", offset, words[at:attribute_end]
        elif word == "verus" and words[at + 1] == "!":
            verus_end = closers.get(at + 2, 0)
        elif word in _ATTRIBUTES and at < attribute_end:
            yield word, _ATTRIBUTES[word], offset, ()
        elif word in _CALLS and words[at - 1] != "." and word not in defined:
            if words[at + 1] in ("(", "as"):
                yield word, _CALLS[word], offset, words[at : closers.get(at + 1, at)]
        elif word == "assume_specification" or words[at : at + 2] == ["axiom", "fn"]:
            yield word, f"`{word}` takes a contract for granted", offset, ()


def _hides(
    words: list[str], closers: dict[int, int], opening: int, cfg: frozenset[str], in_verus: bool
) -> bool:
    """Imports, and tests that prove nothing, may be left out."""
    start = end = closers.get(opening, len(words))
    condition = words[opening + 1 : start]
    if holds(condition, cfg | _WHILE_VERIFYING):
        return False
    while end < min(len(words), start + _LONGEST_HEADER) and words[end] not in ("{", ";"):
        end = closers.get(end, end) + 1
    item = words[start + 1 : closers.get(end, end)]
    if words[opening - 1] == "!":
        return True
    if "use" in item[:2]:
        return False
    return not _PROOF_WORDS.isdisjoint(item) or (in_verus and "test" not in condition)


def _finding(block: Block, name: str, message: str, offset: int) -> Finding:
    text = block.source.text
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return block.source.finding("hollow-proof", name, message, line, column)
