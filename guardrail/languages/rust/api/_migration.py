"""All that code written for an earlier release must change.

Rustc stops at a missing import, and would show the missing methods only in the next round.
"""

import re
from collections.abc import Collection, Iterator

from guardrail.languages.rust._lexer import masked
from guardrail.languages.rust.api._advice import Gap, offer
from guardrail.languages.rust.api._history import Located, note_on, successors
from guardrail.languages.rust.api._index import TYPES, Found, Index, distinct
from guardrail.languages.rust.api._library import Crate
from guardrail.languages.rust.api._std import is_std

_MOST_CHANGES = 12


def migration(old: Crate, new: Crate, code: str, told: Collection[str] = ()) -> list[str]:
    """A line for each item of `old` that the code uses and `new` lacks, but for those `told`."""
    code = masked(code)
    items, members = _in_use(old.index, code)
    gone = [each for each in items if not new.index.find(each.path)]
    types = [
        now
        for each in distinct([*items, *filter(None, (old.index.find(m.parent) for m in members))])
        if each.item.kind in TYPES
        for now in _now(each, old, new)[:1]
    ]
    # The type of a receiver is not known, so a name that any of them has is taken to be there.
    present = {each.name for owner in types for each in new.index.members(owner)}
    gone += [each for each in members if each.name not in present]
    by_name = {each.name: each for each in reversed(gone) if each.name not in told}
    in_order = sorted(by_name.values(), key=lambda each: code.find(each.name))
    return [_change(Located(old, each), new) for each in in_order[:_MOST_CHANGES]]


def _in_use(index: Index, code: str) -> tuple[list[Found], list[Found]]:
    """The items that the code names, and the members that it names of the types that it can get."""
    words = set(re.findall(r"\w+", code))
    after_an_owner = set(re.findall(r"(?:\.|::)\s*(\w+)", code))
    defined = set(re.findall(r"\b(?:fn|struct|enum|trait|type|mod|const) (\w+)", code))
    items = [
        each for each in index.outline if each.name not in defined and _is_named(each, code, words)
    ]
    members: list[Found] = []
    reached = distinct(items)
    for each in reached:
        used = [
            member
            for member in (index.members(each) if each.item.kind in TYPES else ())
            if member.name in after_an_owner - defined
            and not (is_std(member.trait) or member.is_inherited)
        ]
        members += used
        for name in _returned([each, *used]):
            known = {other.item.scope for other in reached}
            reached += (t for t in index.named(name)[:1] if t.item.scope not in known)
    return items, members


def _is_named(found: Found, code: str, words: set[str]) -> bool:
    """As in `rand::thread_rng`, `rand::{Rng, thread_rng}` or `rand::*`."""
    if not words.issuperset(found.path.split("::")):
        return False
    module, name = found.path.split("::")[-2:]
    return bool(re.search(rf"\b{module}::(?:\*|(?:\{{[^;]*?(?<![:\w]))?{name}\b)", code))


def _returned(functions: list[Found]) -> Iterator[str]:
    for each in functions:
        yield from re.findall(r"\b[A-Z]\w+", each.item.signature.partition(") -> ")[2])


def _now(found: Found, old: Crate, new: Crate) -> list[Found]:
    return new.index.find_all(found.path) or successors(Located(old, found), new)


def _change(gone: Located, new: Crate) -> str:
    found = gone.found
    name = "::".join(found.path.split("::")[-2:])
    for successor in successors(gone, new)[:1]:
        return f"for `{name}`: {offer(Gap(new.index, new, new.index.root, found.name), successor)}"
    return f"`{name}` is gone too" + (f" ({note})" if (note := note_on(found)) else "")
