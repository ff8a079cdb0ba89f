"""What a set of scopes and other crates' modules supply, gathered so that a look-up is quick."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from guardrail.languages.rust.names import _knowledge
from guardrail.languages.rust.names._macros import Expansion
from guardrail.languages.rust.names._outline import Binding, RustPath, Scope

MOST_RIVALS = 16
"""How many bindings of one name are followed."""
_LIKE_STD = ("std", "core", "alloc", "core_simd")
_CLOSED_GLOBS = {("vstd", "prelude")} | {
    (name,) for name in (*_knowledge.VERUS, *_knowledge.OLD_VERUS) if name != "vstd"
}
"""Verus's own globs, which bring in types, macros and lemmas, but no module."""


class Found(NamedTuple):
    bindings: tuple[tuple[Scope, Binding], ...] = ()
    """Several under `cfg`; none for a name that a table or a macro supplies."""


class Doubt(NamedTuple):
    """Something that we cannot see into may supply the name."""

    supplier: str
    is_known: bool = False
    """It is a well-known prelude, and as far as we know it does not."""


Lookup = Found | Doubt | None


class Supply:
    def __init__(self) -> None:
        self._bindings: dict[str, list[tuple[Scope, Binding]]] = {}
        self._listed: set[str] = set()
        self._given: dict[str, str] = {}
        self._doubts: dict[tuple[bool, str], Doubt] = {}
        """By how grave each is, and by the root of its glob."""

    def add_scope(self, scope: Scope, *, sees_all: bool) -> None:
        for name, bindings in scope.names.items():
            for binding in bindings:
                if sees_all or binding.is_public:
                    self._bindings.setdefault(name, []).append((scope, binding))

    def add_macros(self, expansion: Expansion) -> None:
        self._listed |= expansion.declared
        self._given |= expansion.given
        for macro in expansion.unseen:
            self._add_doubt("", Doubt(f"`{macro}!`"))

    def add_glob(self, glob: RustPath, module: RustPath | None) -> None:
        """`module` is where the glob leads, or None if that cannot be told."""
        if module and module[0] in _LIKE_STD:
            if known := _knowledge.std_module("::".join(("std", *module[1:]))):
                self._listed |= known.types
        elif not (module and (module[0] in _knowledge.STANDARD or module in _CLOSED_GLOBS)):
            listed = _knowledge.modules_in("::".join(module)) if module else None
            self._listed.update(listed or ())
            is_known = listed is not None and glob[-1] == "prelude"
            self._add_doubt("".join(glob[:1]), Doubt(f"`use {'::'.join((*glob, '*'))}`", is_known))

    def lookups(self, name: str) -> Iterator[Lookup]:
        if name in self._bindings or name in self._listed:
            yield Found(tuple(self._bindings.get(name, ())[:MOST_RIVALS]))
        if name in self._given:
            yield Doubt(f"`{self._given[name]}!`")
        for (_, root), doubt in self._doubts.items():
            # A glob's own path does not go through that glob.
            if root != name:
                yield doubt if name.islower() else doubt._replace(is_known=False)

    def _add_doubt(self, root: str, doubt: Doubt) -> None:
        # Of each kind, two are enough for one to apply to any name.
        if sum(is_known == doubt.is_known for is_known, _ in self._doubts) < 2:
            self._doubts.setdefault((doubt.is_known, root), doubt)


def best(results: Iterable[Lookup]) -> Lookup:
    """All that was found, or else the gravest doubt."""
    found, doubt = [], None
    for result in results:
        if isinstance(result, Found):
            found.append(result)
        elif result and (doubt is None or doubt.is_known):
            doubt = result
    if found:
        return Found(tuple(each for result in found for each in result.bindings)[:MOST_RIVALS])
    return doubt
