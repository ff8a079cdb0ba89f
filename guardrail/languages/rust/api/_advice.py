"""What to use in the place of an item that is not there. All that it names is in the index."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from rapidfuzz.distance import OSA

from guardrail.gates import Undecided
from guardrail.languages._api import words_of
from guardrail.languages.rust.api._history import (
    Located,
    features_for,
    last_with,
    note_on,
    successors,
)
from guardrail.languages.rust.api._index import TYPES, Found, Index, distinct, without_lifetimes
from guardrail.languages.rust.api._library import Crate
from guardrail.languages.rust.api._std import is_std

Use = Literal["method", "field", "path"]
"""`a.name()`, `a.name` or `A::name`."""

_MOST_SUGGESTIONS = 3
_MOST_LISTED = 24
_LEAST_SCORE = 0.5
# They say too little for two names to be related by them.
_FILLER = words_of("a as at by for from get in into is mut new of on set to try with")
_PRELUDE = re.compile(
    r"trait\.(?:Iterator|IntoIterator|DoubleEndedIterator|ExactSizeIterator|Extend|FromIterator"
    r"|Clone|Default|ToString|ToOwned|(?:Try)?(?:From|Into)|As(?:Ref|Mut)|(?:Partial)?(?:Eq|Ord))\."
)


@dataclass(frozen=True, slots=True)
class Gap:
    """A name that was looked for in a module, a type or a trait."""

    index: Index
    crate: Crate | None
    """None for the standard library."""
    owner: Found
    name: str
    use: Use = "path"
    receiver: str = ""
    """The type as rustc printed it, with its arguments."""

    @property
    def path(self) -> str:
        return f"{self.owner.path}::{self.name}"

    def offers(self) -> list[Found]:
        """What the owner has that could stand where the name stands."""
        return [each for each in self.index.members(self.owner) if self.admits(each)]

    def admits(self, found: Found) -> bool:
        kind, pattern = found.item.kind, re.escape(found.item.only_for)
        receiver = re.sub(r"\w+::", "", without_lifetimes(self.receiver))
        if pattern and receiver and not re.fullmatch(re.sub(r"\b_\b", ".+", pattern), receiver):
            return False
        if found.item.hidden or (found.trait and self.import_for(found) is None):
            return False
        if self.use != "path":
            # `fn poll(self: Pin<&mut Self>)` cannot be called on the type itself.
            return kind == self.use and "(self: " not in found.item.signature
        is_of_a_type = self.owner.item.kind != "module"
        return not (is_of_a_type and (found.is_inherited or kind in ("field", "type")))

    def import_for(self, found: Found) -> str | None:
        """The trait to import for a member: empty if none is needed, None if it has no path."""
        if not found.trait or _PRELUDE.search(found.trait):
            return ""
        if is_std(found.trait):
            std = self.crate.library.std if self.crate else self.index
            named = std.named(found.trait.split(".")[-2])
            # `std::io::Write` and `std::fmt::Write`
            named.sort(key=lambda each: f"/{each.path.split('::')[1]}/" not in found.trait)
            trait = next((each for each in named if each.item.kind == "trait"), None)
        else:
            trait = self.index.by_scope(found.trait)
        return trait.path if trait and not trait.item.hidden else None


@dataclass(frozen=True, slots=True)
class Advice:
    lines: Sequence[str] = ()
    suggestions: Sequence[Found] = ()
    features: Sequence[str] = ()
    """The item is real, and these of the crate's features would add it."""
    last_seen: Located | None = None
    """The item in the newest of the earlier releases that has it."""


def advise(gap: Gap) -> Advice:
    if present := [each for each in gap.index.members(gap.owner) if each.name == gap.name]:
        # It is there, but not for this receiver, or not without an import.
        usable = [offer(gap, each) for each in present if gap.admits(each) and each.trait]
        narrow = [
            f"`{gap.name}` is only for `{e.item.only_for}`" for e in present if e.item.only_for
        ]
        if lines := (usable or narrow)[:1]:
            return Advice(lines)
    return from_other_builds(gap) or _from_this_build(gap)


def from_other_builds(gap: Gap, rest: str = "") -> Advice | None:
    """With more features, or at an earlier release. `rest` is what follows the name in a path."""
    if not (crate := gap.crate):
        return None
    path = gap.path + rest
    with suppress(Undecided):
        if features := features_for(crate, path):
            return Advice([needs_features(crate, path, features)], features=features)
    with suppress(Undecided):
        if gone := last_with(crate, path):
            found = successors(gone, crate)
            usable = [each for each in found if _can_replace(gap, each)] if not rest else found
            note = f" ({note})" if (note := note_on(gone.found)) else ""
            line = f"{crate} has no `{path}`; it was last in {gone.crate.package.version}{note}"
            return Advice([line, *(offer(gap, each) for each in found)], usable, last_seen=gone)
    return None


def needs_features(crate: Crate, path: str, features: Sequence[str]) -> str:
    return f"`{path}` needs the {_quoted(features)} feature{'s' * (len(features) > 1)} of {crate}"


def offer(gap: Gap, found: Found) -> str:
    signature, trait = found.item.signature, gap.import_for(found)
    line = f"`{found.path}` is `{signature}`"
    if found.item.deprecated:
        line += f" (deprecated {found.item.deprecated})"
    return f"{line}, with `use {trait};`" if trait else line


def _can_replace(gap: Gap, found: Found) -> bool:
    """Another type's method is worth naming, but cannot be written in this one's place."""
    if found.parent == gap.owner.path:
        return gap.admits(found)
    return gap.owner.item.kind == "module" or (gap.use == "path" and not gap.receiver)


def _from_this_build(gap: Gap) -> Advice:
    offers = distinct(each for each in gap.offers() if each.is_advisable)
    related = _related(gap.name, offers)
    if gap.owner.item.kind == "module":
        elsewhere, hints = [e for e in gap.index.named(gap.name) if e.is_advisable], []
    else:
        elsewhere, hints = [], list(_neighbours(gap))[:2]
    own = [each for each in offers if not is_std(each.trait) and _is_of_a_kind(each, gap)]
    own.sort(key=lambda each: -len(words_of(each.name) & words_of(gap.name)))
    # With so few to choose from, the whole choice is the answer.
    few = own if len(own) <= _MOST_SUGGESTIONS and not hints else []
    if gap.owner.item.kind not in ("module", "enum") or gap.use != "path":
        few = [each for each in few if words_of(each.name) & words_of(gap.name) - _FILLER]
    found = distinct([*elsewhere, *related] or few)[:_MOST_SUGGESTIONS]
    lines = [*hints, *(offer(gap, each) for each in found)]
    names = list(dict.fromkeys(each.name for each in own))
    if is_many := len(names) > _MOST_LISTED:
        names = [each for each in names if words_of(each) & words_of(gap.name) - _FILLER]
    if names and not found:
        among = ", among others," * is_many
        lines.append(f"`{gap.owner.path}` has{among} {_quoted(names[:_MOST_LISTED])}")
    return Advice(lines, found)


def _related(name: str, offers: Sequence[Found]) -> list[Found]:
    """A slip of the pen, or the same words with some added or left out.

    `read_to_str` is related to `read_to_string`, but not `AtomicString` to `AtomicPtr`.
    """
    asked = words_of(name)
    scored: dict[str, tuple[float, Found]] = {}
    for each in offers:
        if each.name == name or each.item.signature.startswith("unsafe"):
            continue
        words = words_of(each.name)
        shared = {word for word in asked if any(_is_same_word(word, other) for other in words)}
        is_within = len(shared) == min(len(asked), len(words)) and shared - _FILLER
        is_alike = each.name[0].isupper() == name[0].isupper()
        if name in each.item.aliases or _is_slip(name, each.name):
            scored.setdefault(each.name, (2.0, each))
        elif is_alike and (is_within or (shared - _FILLER and asked - _FILLER == words - _FILLER)):
            scored.setdefault(each.name, (len(shared) / max(len(asked), len(words)), each))
        # `Pool::new_with_size` is a made-up constructor, though `new` alone relates no two names.
        elif each.name == "new" and name.startswith("new_"):
            scored.setdefault(each.name, (_LEAST_SCORE, each))
    ranked = sorted(scored.values(), key=lambda each: (-each[0], bool(each[1].trait)))
    return [each for score, each in ranked if score == ranked[0][0] and score >= _LEAST_SCORE]


def _is_slip(name: str, other: str) -> bool:
    """In a short word, another letter makes another word: `gen` and `get`, `u8` and `i8`."""
    if name.lower().replace("_", "") == other.lower().replace("_", ""):
        return True
    is_changed = len(name) == len(other) and sorted(name) != sorted(other)
    same_digits = re.findall(r"\d", name) == re.findall(r"\d", other)
    return OSA.distance(name, other) == 1 and same_digits and len(name) >= (8 if is_changed else 3)


def _is_same_word(first: str, second: str) -> bool:
    """`str` and `string`, `len` and `length`, but not `add` and `address`."""
    short, long = sorted((first, second), key=len)
    if long in _FILLER:
        return short == long
    return short == long or (long.startswith(short) and len(short) >= max(3, len(long) / 2))


def _is_of_a_kind(found: Found, gap: Gap) -> bool:
    if gap.use != "path":
        return True
    return found.item.kind != "macro" and found.name[0].isupper() == gap.name[0].isupper()


def _neighbours(gap: Gap) -> Iterator[str]:
    """Who has a member of this very name: what the owner's methods return, or its module."""
    index, owner = gap.index, gap.owner
    home = index.find(owner.parent)
    beside = [each for each in index.own_members(home) if each.is_advisable] if home else []
    for each in beside:
        if each.name == gap.name and each.item.kind == "function":
            yield f"{offer(gap, each)}, a free function"
    ways: dict[str, str] = {}
    for method in (each for each in index.own_members(owner) if each.is_advisable):
        result = method.item.signature.partition(" where ")[0].partition(") -> ")[2]
        for name in re.findall(r"\b[A-Z]\w+", result) if method.item.kind == "method" else ():
            ways.setdefault(name, method.name)
    returned = (each for name in ways for each in index.named(name)[:1] if each.is_advisable)
    # `TcpStream` for `TcpListener`, and `ErrorKind` for `Error`.
    beside.sort(key=lambda each: -len(words_of(each.name) & words_of(owner.name)))
    for other in distinct([*(e for e in returned if e.name not in ("Option", "Result")), *beside]):
        if other.item.kind in TYPES and other.item.scope != owner.item.scope:
            for each in index.own_members(other):
                if each.name == gap.name and each.is_advisable:
                    way = ways.get(other.name)
                    route = f"; `{owner.name}::{way}` returns `{other.name}`" if way else ""
                    yield f"it is on another type: {offer(gap, each)}{route}"
                    break


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
