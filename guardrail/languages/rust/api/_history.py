"""Where an item is that a release lacks: behind a feature, or in the past, with a successor."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice
from typing import NamedTuple

from guardrail.languages._api import words_of
from guardrail.languages.rust.api._index import TYPES, Found, Index, distinct, identity
from guardrail.languages.rust.api._library import Crate
from guardrail.languages.rust.api._std import STD_ROOTS

_MOST_FEATURES = 5
_MOST_SUCCESSORS = 3
_NOT_FOR_USERS = re.compile(r"^_|unstable|nightly|^docs?(?:rs)?$|^default$")
_QUOTED_PATH = re.compile(r"`[&.]?((?:\w+::)*\w+)[^`]*`")
# Use .for_each() instead; renamed to join; see Engine::encode
_BARE_PATH = re.compile(r"(?:\b(?:[Uu]se|to|with|by|of) |(?=\w+(?:::|_|\()))((?:\w+::)*\w+)")

# What each kind of evidence is worth. Resemblance to the old item adds up to 5.
_IN_THE_NOTE, _ALIAS, _SAME_NAME, _IN_THE_CHANGELOG, _ENOUGH = 6.0, 4.0, 1.5, 1.5, 1.2
_KIND_CLASSES = {**dict.fromkeys(TYPES - {"trait"}, "type"), "static": "constant"}


class Located(NamedTuple):
    crate: Crate
    found: Found


def features_for(crate: Crate, path: str) -> tuple[str, ...]:
    """The features that would add the item. The source suggests them, and rustdoc confirms."""
    located = with_item(crate, path)
    if not located or located.crate is crate:
        return ()
    tried = [each for each in located.crate.need.features if each not in crate.enabled]
    # Rustdoc does not see a `cfg` on the call of a macro: `cfg_macros! { cfg_rt! { … } }`.
    around = _in_source(crate, path)
    certain = (each for each in tried if around and all(each in features for features in around))
    named = dict.fromkeys([*located.found.item.features, *certain])
    return tuple([each for each in named if each not in crate.enabled] or tried)


def with_item(crate: Crate, path: str) -> Located | None:
    """The release as it is if it has the item, or else with the features that add it."""
    if found := _find(crate.index, path):
        return Located(crate, found)
    guesses = [
        feature
        for prefix in accumulate(path.split("::"), "{}::{}".format)
        for features in _in_source(crate, prefix)
        for feature in features
        if feature not in crate.enabled and not _NOT_FOR_USERS.search(feature)
    ]
    offered = [each for each in dict.fromkeys(guesses) if each in crate.source.features]
    wider = crate.with_features(offered[:_MOST_FEATURES])
    found = _find(wider.index, path) if wider is not crate else None
    return Located(wider, found) if found else None


def last_with(crate: Crate, path: str) -> Located | None:
    """The newest of the earlier series to have the item. One that never defines it is not built."""
    for older in islice(crate.with_earlier(), 1, None):
        if _in_source(older, path) and (located := with_item(older, path)):
            return located
    return None


def successors(gone: Located, crate: Crate) -> list[Found]:
    """What took the item's place in `crate`, the likeliest first."""
    old, new, item = gone.crate.index, crate.index, gone.found
    owner = _owner_now(gone, crate)
    siblings = new.members(owner) if owner else []
    was_member = (before := old.find(item.parent)) is not None and before.item.kind != "module"
    nearby = [*siblings, *(_of_traits(new) if was_member else new.outline)]
    evidence: dict[Found, float] = defaultdict(float)
    for rank, found in enumerate(_in_the_note(gone, crate, siblings, nearby * was_member)):
        is_alike = found in siblings and _kind_class(found) == _kind_class(item)
        evidence[found] = evidence[found] or _IN_THE_NOTE / (1 + rank / 4) + 2 * is_alike
    for path, weight in _in_the_changelog(item.name, crate).items():
        for found in _resolved(path, new, siblings):
            evidence[found] += weight * (1 if old.find(found.path) is None else 0.8)
    for found in nearby:
        if item.name in found.item.aliases:
            evidence[found] += _ALIAS
        elif _kind_class(found) == _kind_class(item):
            is_near = bool(owner) and found.parent == (owner and owner.path)
            if found.name == item.name:
                evidence[found] += _SAME_NAME + is_near
            elif (is_near or not was_member) and old.find(found.path) is None:
                evidence[found] += 0.3 * is_near
    scores: dict[object, tuple[float, Found]] = {}
    for found, weight in evidence.items():
        score = weight + _resemblance(item, old, found, new)
        if score >= _ENOUGH and not found.item.hidden:
            usable = _undeprecated(found, new)
            if item.item.kind in TYPES and usable.item.kind in ("function", "method"):
                # "Use `Body::new`", said of a type, means `Body`.
                types = (each for each in new.find_all(usable.parent) if each.item.kind in TYPES)
                usable = next(types, usable)
            best, first = scores.get(identity(usable), (0.0, usable))
            scores[identity(usable)] = (max(best, score), first)
    ranked = sorted(scores.values(), key=lambda each: -each[0])[:_MOST_SUCCESSORS]
    return [found for score, found in ranked if score >= 0.7 * ranked[0][0]]


def note_on(found: Found) -> str:
    """Why it was deprecated. Some crates say so only in the documentation."""
    doc = found.item.doc
    return found.item.deprecated or (doc if doc.lower().startswith("deprecated") else "")


def _find(index: Index, path: str) -> Found | None:
    """A member is found even where its type has moved."""
    *_, owner, name = ["", *path.split("::")]
    types = (each for each in index.named(owner) if each.item.kind in TYPES)
    members = (member for each in types for member in index.members(each) if member.name == name)
    # A function outranks the module of the same name that it is re-exported from.
    exact = sorted(index.find_all(path), key=lambda each: each.item.kind == "module")
    return next(chain(exact, members), None)


def _in_source(crate: Crate, path: str) -> list[list[str]]:
    """The features around each definition that could be this item's."""
    *_, owner, name = ["", *path.split("::")]
    # `impl Uuid`, `trait Rng`, or in a macro `impl $name`
    fitting = rf"\b{re.escape(owner)}\b|\btrait\b|\$" if owner[:1].isupper() else "^$|^macro_rules"
    definitions = crate.source.definitions.get(name, ())
    return [features for header, features in definitions if re.search(fitting, header)]


def _owner_now(gone: Located, crate: Crate) -> Found | None:
    parent = gone.found.parent
    if same := crate.index.find(parent):
        return same
    before = gone.crate.index.find(parent)
    return next(iter(successors(Located(gone.crate, before), crate)), None) if before else None


def _of_traits(index: Index) -> Iterator[Found]:
    """A method can move from one trait to another."""
    for trait in distinct(each for each in index.outline if each.item.kind == "trait"):
        yield from index.own_members(trait)


def _in_the_note(
    gone: Located, crate: Crate, siblings: Sequence[Found], members: Sequence[Found]
) -> Iterator[Found]:
    """A bare name in a method's note means one of `members`, sooner than a free function."""
    note = note_on(gone.found)
    for path in _paths_in(note):
        found = _resolved(path, crate.index, members or siblings)
        if path.partition("::")[0] in STD_ROOTS or (not found and re.search(r"\bstd\b", note)):
            found = _resolved(path, crate.library.std, ())
        if not found and not path.endswith(gone.found.name):
            # What the note names may since have gone too.
            old = gone.crate.index
            peers = old.members(owner) if (owner := old.find(gone.found.parent)) else ()
            for between in _resolved(path, old, peers)[:1]:
                later = last_with(crate, between.path)
                if later and (later.crate.package != gone.crate.package or not note_on(between)):
                    found = successors(later, crate)
        yield from found


def _undeprecated(found: Found, index: Index) -> Found:
    """The nearest item may itself be on its way out."""
    siblings = index.members(owner) if (owner := index.find(found.parent)) else []
    named = (
        each for path in _paths_in(note_on(found)) for each in _resolved(path, index, siblings)
    )
    return next((each for each in named if each.is_advisable), found)


def _paths_in(note: str) -> list[str]:
    return _QUOTED_PATH.findall(note) or _BARE_PATH.findall(note)


def _in_the_changelog(name: str, crate: Crate) -> dict[str, float]:
    """Of "Rename `gen_range` to `random_range`, `gen_bool` to …", the next name counts most."""
    weights: dict[str, float] = {}
    for entry in (each for each in crate.source.changes if name in each):
        paths = _QUOTED_PATH.findall(entry)
        for at in (at for at, path in enumerate(paths) if path.rpartition("::")[2] == name):
            for other, path in enumerate(paths):
                is_next = other == at + 1 or len(paths) == 2
                weight = _IN_THE_CHANGELOG if is_next else _IN_THE_CHANGELOG / 3
                weights[path] = max(weight * (other != at), weights.get(path, 0))
    return weights


def _resolved(path: str, index: Index, siblings: Sequence[Found]) -> list[Found]:
    """What a path in prose can mean. It may leave out any of its modules."""
    *_, owner, name = ["", *path.split("::")]
    owners = index.named(owner)
    written = set(path.split("::")[:-1])
    owners = [each for each in owners if written <= set(each.path.split("::"))] or owners
    inside = [member for each in owners for member in index.members(each) if member.name == name]
    beside = [each for each in siblings if each.name == name]
    return distinct(inside or beside or ([] if owner[:1].isupper() else index.named(name)))


def _resemblance(before: Found, old: Index, after: Found, new: Index) -> float:
    shapes = [each.item.signature.replace(each.name, "") for each in (before, after)]
    members = (
        {member.name for member in index.own_members(each)}
        for index, each in ((old, before), (new, after))
    )
    return (
        _overlap(words_of(before.name), words_of(after.name))
        + 2.5 * _overlap(words_of(before.item.doc), words_of(after.item.doc)) ** 2
        + _overlap(*members)
        + 0.5 * (shapes[0] == shapes[1] and not before.item.scope)
    )


def _overlap(first: set[str], second: set[str]) -> float:
    return len(first & second) / len(first | second) if first and second else 0.0


def _kind_class(found: Found) -> str:
    return _KIND_CLASSES.get(found.item.kind, found.item.kind)
