"""The public API of one release, or of the standard library, and the ways to search it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

FORMAT = 2
"""Of what is stored. It changes with `Item`, and with what a reader puts in one."""

TYPES = frozenset({"struct", "enum", "union", "type", "trait", "primitive"})
_LONGEST_DOC = 160
# `Option<_>` and `[_]`, but not `Option<&_>` or `[u8]`
_GENERAL = re.compile(r"(?:&(?:mut )?)?(?:\w+(?:<[_, ]*>)?|\[_(?:; _)?\])")


class Item(NamedTuple):
    """One entry of a module, a type or a trait.

    Two kinds are links and have no path: `impl` leads to a trait, and `inherits` to the target of
    an alias or of `Deref`.
    """

    name: str
    kind: str
    signature: str = ""
    scope: str = ""
    """The key of its own entries, which is the same under each of its paths."""
    doc: str = ""
    deprecated: str | None = None
    features: tuple[str, ...] = ()
    hidden: bool = False
    """It is there, but is not for use: `#[doc(hidden)]`, or nightly."""
    aliases: tuple[str, ...] = ()
    only_for: str = ""
    """The type of its `impl`, if that is narrower than its owner: `Option<&_>`."""

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> "Item":
        return cls._make(tuple(each) if isinstance(each, list) else each for each in row)


class Found(NamedTuple):
    """An item at one of its paths. It has the features and the hiding of all that leads to it."""

    path: str
    item: Item
    trait: str = ""
    """The key of the trait that gives it to its owner."""
    is_inherited: bool = False

    @property
    def name(self) -> str:
        return self.item.name

    @property
    def parent(self) -> str:
        return self.path.rpartition("::")[0]

    @property
    def is_advisable(self) -> bool:
        return not self.item.hidden and self.item.deprecated is None


class Index:
    def __init__(self, root: Item, entries_of: Callable[[str], Sequence[Item]]) -> None:
        self.root = Found(root.name, root)
        self.entries_of = entries_of
        self._members: dict[Found, list[Found]] = {}

    def find(self, path: str) -> Found | None:
        """The first segment stands for the root, whatever it is."""
        return next(iter(self.find_all(path)), None)

    def find_all(self, path: str) -> list[Found]:
        """A name can be a module, a function and a macro at once."""
        found = [self.root]
        for name in path.split("::")[1:]:
            found = [each for owner in found for each in self.members(owner) if each.name == name]
        return sorted(found, key=lambda each: each.item.kind == "macro")

    def members(self, owner: Found) -> list[Found]:
        """Its own first, and then what it has from traits and through `Deref`."""
        if owner not in self._members:
            self._members[owner] = list(self._reach(Found(owner.path, owner.item), set()))
        return self._members[owner]

    def own_members(self, owner: Found) -> list[Found]:
        entries = self.entries_of(owner.item.scope)
        return [_below(owner, each) for each in entries if each.kind not in ("impl", "inherits")]

    @cached_property
    def outline(self) -> list[Found]:
        """What the modules hold, under every path, the best paths first."""
        found, seen = [], {self.root.item.scope}
        modules = [self.root]
        while modules:
            level = [each for module in modules for each in self.own_members(module)]
            found += level
            modules = []
            for each in sorted(level, key=_awkwardness):
                if each.item.kind == "module" and each.item.scope not in seen:
                    seen.add(each.item.scope)
                    modules.append(each)
        return sorted(found, key=_awkwardness)

    def named(self, name: str) -> list[Found]:
        """The items of this name in any module, each under its best path."""
        return distinct(self._by_name.get(name, ()))

    def by_scope(self, key: str) -> Found | None:
        return self._by_scope.get(key)

    @cached_property
    def _by_name(self) -> dict[str, list[Found]]:
        by_name = defaultdict(list)
        for each in self.outline:
            by_name[each.name].append(each)
        return by_name

    @cached_property
    def _by_scope(self) -> dict[str, Found]:
        return {each.item.scope: each for each in reversed(self.outline)}

    def _reach(self, owner: Found, seen: set[str]) -> Iterator[Found]:
        if not owner.item.scope or owner.item.scope in seen:
            return
        seen.add(owner.item.scope)
        yield from self.own_members(owner)
        links = (e for e in self.entries_of(owner.item.scope) if e.kind in ("impl", "inherits"))
        for link in sorted(links, key=lambda each: (each.kind, bool(each.only_for))):
            for each in self._reach(Found(owner.path, _below(owner, link).item), seen):
                if link.kind == "impl":
                    yield each._replace(trait=each.trait or link.scope)
                elif link.name != "Deref":
                    yield each
                elif each.item.kind in ("method", "field"):
                    yield each._replace(is_inherited=True)


def distinct(found: Iterable[Found]) -> list[Found]:
    """Each item once, under the first of its paths."""
    first: dict[object, Found] = {}
    for each in found:
        first.setdefault(identity(each), each)
    return list(first.values())


def identity(found: Found) -> object:
    return found.item.scope or (found.name, found.item.signature, found.item.doc)


def narrowing(self_type: str, parameters: Iterable[str]) -> str:
    """What goes in `only_for`, given `Option<&'a T>` and the parameters of its `impl`."""
    pattern = without_lifetimes(self_type)
    for name in parameters:
        pattern = re.sub(rf"\b{re.escape(name)}\b", "_", pattern)
    return "" if _GENERAL.fullmatch(pattern) else pattern


def without_lifetimes(type_text: str) -> str:
    return re.sub(r"'\w+,? ?", "", type_text).replace("<>", "")


def first_sentence(docs: str) -> str:
    """Of Markdown, without the targets of its links."""
    paragraph = " ".join(docs.strip().partition("\n\n")[0].split())
    plain = re.sub(r"\[([^\[\]]*)\](?:\([^()]*\)|\[[^\[\]]*\])?", r"\1", paragraph)
    sentence = re.split(r"(?<=[^.\s]{2}\.)(?<!e\.g\.)(?<!i\.e\.) (?=[A-Z])", plain, maxsplit=1)[0]
    return sentence if len(sentence) <= _LONGEST_DOC else sentence[: _LONGEST_DOC - 1] + "…"


def _below(owner: Found, item: Item) -> Found:
    above = owner.item
    if above.features or above.hidden or (above.kind == "impl" and above.only_for):
        item = item._replace(
            features=tuple(dict.fromkeys(above.features + item.features)),
            hidden=above.hidden or item.hidden,
            only_for=item.only_for or above.only_for,
        )
    return Found(f"{owner.path}::{item.name}", item)


def _awkwardness(found: Found) -> tuple[bool, bool, int]:
    return not found.is_advisable, "::prelude" in found.path, found.path.count("::")
