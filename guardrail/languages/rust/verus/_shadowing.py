"""Finds new items that change what the user's words mean, though none of those has changed."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from guardrail.languages.rust.verus._changes import Change
from guardrail.languages.rust.verus._items import Item
from guardrail.languages.rust.verus._task import Leave

_PRELUDE = frozenset(
    {"int", "nat", "bool", "char", "usize", "isize", "Seq", "Set", "Map", "Multiset", "Vec"}
    | {"Option", "Some", "None", "Result", "Ok", "Err", "String", "old", "View", "vstd"}
    | {f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 32, 64, 128)}
)
_LIBRARIES = ("vstd", "std", "core", "alloc")


class Vocabulary:
    """The names in the user's program, and where they come from."""

    def __init__(self, given: Sequence[Item], leave: Leave) -> None:
        self._given = given
        self._leave = leave

    @cached_property
    def _used(self) -> set[str]:
        return set().union(*(item.words for item in self._given if item.kind != "use"))

    @cached_property
    def _specified(self) -> set[str]:
        contracts = (t for item in self._given for word in item.contract for t in item.terms(word))
        words = {part.head for term in contracts for part in term.within()}
        claims = (each for each in self._given if each.mode == "spec" or "assert" in each.words)
        return words.union(*(item.words - item.names.keys() for item in claims))

    @cached_property
    def _imports(self) -> dict[tuple[str, ...], tuple[str, ...]]:
        return {
            (*item.key[:-1], name): path
            for item in self._given
            for name, path in item.imports.items()
        }

    def shadowing(self, item: Item) -> Iterator[Change]:
        for name, path in item.imports.items():
            was = self._imports.get((*item.key[:-1], name))
            if name in self._used and was != path and name != "*":
                # use vstd::math::min as max;
                is_own = any(
                    each.key[:-1] == item.key[:-1] and each.name == name for each in self._given
                )
                if path[-1] != name or (is_own and path[0] in _LIBRARIES):
                    yield _taken(name)
                elif was and not (was[0] in _LIBRARIES and path[0] in _LIBRARIES):
                    yield _taken(name)._replace(is_certain=False)
        if "type_invariant" in item.marks and item.parent and item.parent.words & self._types:
            message = f"`{item.name}` restricts the values of `{item.parent.name}`"
            yield Change(message, not self._leave.specification)
        if item.name in self._used - {"main"} and item.kind != "impl" and item.mode != "proof":
            yield from self._redefinition(item)

    @cached_property
    def _types(self) -> set[str]:
        return {item.name for item in self._given if item.kind in ("struct", "enum")}

    def _redefinition(self, item: Item) -> Iterator[Change]:
        name, namesakes = item.name, [each for each in self._given if each.name == item.name]
        if item.owner:
            # impl Shape for Square { spec fn is_valid(&self) -> bool { true } }
            trait = item.owner.name.split(" ")[0]
            defaults = (each.owner for each in namesakes if each.body and each.mode == "spec")
            is_taken = any(
                owner and owner.kind == "trait" and owner.name == trait for owner in defaults
            )
            is_taken &= any(each.key == item.owner.key for each in self._given)
            is_concerned = not item.owner.words.isdisjoint(self._types | _PRELUDE)
        else:
            # type int = u8;    or a name that a glob gave before
            is_taken = name in _PRELUDE or any(not each.owner for each in namesakes)
            is_taken |= item.kind == "macro_rules" or any(key[-1] == name for key in self._imports)
            is_concerned = True
        is_concerned &= item.kind != "fn" or item.mode == "spec"
        if is_taken:
            yield _taken(name)
        elif is_concerned and name in self._specified and not self._leave.specification:
            yield Change(f"your specification uses `{name}`, which the reply defines", False)


def _taken(name: str) -> Change:
    return Change(f"the new `{name}` takes the place of the one that your code means")
