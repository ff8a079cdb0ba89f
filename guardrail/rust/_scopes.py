"""Decides whether scope explains a path's root, so that it is no crate."""

from typing import NamedTuple

from guardrail.rust import _knowledge
from guardrail.rust._macros import Macros
from guardrail.rust._modules import Modules
from guardrail.rust._outline import Binding, Mention, Outline, RustPath, Scope

_MOST_HOPS = 60


class Found(NamedTuple):
    scope: Scope | None = None
    binding: Binding | None = None
    """Both are None for a name that a table or a macro supplies."""


class Doubt(NamedTuple):
    """Something that we cannot see into may supply the name."""

    supplier: str
    is_known: bool = False
    """It is a well-known prelude, and as far as we know it does not."""


Lookup = Found | Doubt | None
_Place = Scope | RustPath | None
"""A module of ours, a path into another crate, or one that cannot be followed."""


class Scopes:
    def __init__(self, modules: Modules, edition: str | None, own_library: str | None) -> None:
        self._modules = modules
        self._macros = Macros(modules)
        self._is_2015 = edition == "2015"
        self._own_library = own_library
        self._lookups: dict[tuple[Scope, str, Scope], Lookup] = {}
        self._places: dict[tuple[Scope, RustPath], list[_Place]] = {}
        self._hops = 0

    def explain(self, outline: Outline, mention: Mention) -> Lookup:
        name = mention.name
        if mention.form == "extern":
            return None
        scope = outline.scope_at(mention.at)
        if self._is_2015 and (mention.is_global or mention.form == "use"):
            found = self.in_root(scope, name)
            return found if isinstance(found, Found) else self.lexical(scope, name) or found
        return None if mention.is_global else self.lexical(scope, name)

    def lexical(self, scope: Scope, name: str) -> Lookup:
        doubt: Lookup = None
        while True:
            found = self.within(scope, name, scope)
            if isinstance(found, Found):
                return found
            doubt = _graver(doubt, found)
            if scope.module is not None or scope.parent is None:
                return doubt
            scope = scope.parent

    def in_root(self, scope: Scope, name: str) -> Lookup:
        return _best([self.within(root, name, root) for root in self._modules.roots(scope)])

    def alias_in_root(self, scope: Scope, name: str) -> Binding | None:
        """An `extern crate` at the root makes its name known in every module."""
        bindings = (root.names.get(name) for root in self._modules.roots(scope))
        return next((each for each in bindings if each and each.kind == "extern"), None)

    def within(self, scope: Scope, name: str, viewer: Scope) -> Lookup:
        """What one scope has under a name, of all that the viewer may see."""
        binding = scope.names.get(name)
        if binding and (binding.is_public or self._sees_all(viewer, scope)):
            return Found(scope, binding)
        if not (scope.globs or scope.calls or self._host(scope)):
            return None
        key = (scope, name, scope if self._sees_all(viewer, scope) else viewer.outline.top)
        if key not in self._lookups:
            if self._hops >= _MOST_HOPS:
                return Doubt("a long chain of glob imports")
            self._lookups[key] = None  # Globs may import each other.
            self._hops += 1
            self._lookups[key] = self._supplied(scope, name, viewer)
            self._hops -= 1
        return self._lookups[key]

    def _supplied(self, scope: Scope, name: str, viewer: Scope) -> Lookup:
        results: list[Lookup] = []
        for glob in scope.globs:
            # A glob's own path does not go through that glob.
            if glob.path[:1] != (name,) and (glob.is_public or self._sees_all(viewer, scope)):
                results += self._through(scope, glob.path, name)
        for supplier in self._macros.suppliers(scope, name):
            if isinstance(supplier, Scope):
                results.append(self.within(supplier, name, supplier))
            else:
                results.append(Found() if supplier is True else Doubt(supplier))
        if host := self._host(scope):
            results.append(self.lexical(host, name))
        return _best(results)

    def _host(self, scope: Scope) -> Scope | None:
        return self._modules.host(scope.outline) if scope.module == "" else None

    def _through(self, scope: Scope, path: RustPath, name: str) -> list[Lookup]:
        if path and path[-1][:1].isupper() and not (len(path) > 2 and path[1][0].isupper()):
            # An enum's variants start no path.
            return [Doubt(_spelt(path))] if name[0].isupper() else []
        return [
            self.within(place, name, scope)
            if isinstance(place, Scope)
            else _in_other_crate(place, name, _spelt(path))
            for place in self._places_of(scope, path)
        ]

    def _sees_all(self, viewer: Scope, scope: Scope) -> bool:
        return viewer is scope or scope in self._modules.lineage(viewer)

    def _places_of(self, scope: Scope, path: RustPath) -> list[_Place]:
        key = (scope, path)
        if key not in self._places:
            if self._hops >= _MOST_HOPS:
                return [None]
            self._places[key] = []
            self._hops += 1
            places = self._start(scope, path)
            for segment in path[1 + (path[:1] == ("",)) :]:
                places = [inner for place in places for inner in self._step(place, segment)]
                places = list(dict.fromkeys(places))
            self._hops -= 1
            self._places[key] = places
        return self._places[key]

    def _start(self, scope: Scope, path: RustPath) -> list[_Place]:
        is_global = path[:1] == ("",)
        name = path[is_global] if len(path) > is_global else "crate"
        if name in ("crate", "$crate"):
            return [
                *self._modules.roots(scope),
                *([] if self._modules.is_rooted(scope) else [None]),
            ]
        if name in ("self", "super"):
            return self._step(scope.enclosing_module(), name)
        if name[0] in "$#":
            return [None]
        if name in _knowledge.STANDARD and name not in scope.names:
            return [(name,)]
        found = self.in_root(scope, name) if self._is_2015 else None
        if not isinstance(found, Found) and not is_global:
            found = self.lexical(scope, name)
        if isinstance(found, Found):
            return self._follow(found, name)
        if alias := self.alias_in_root(scope, name):
            return self._follow(Found(scope, alias), name)
        library = self._modules.library() if name == self._own_library else None
        return [library.top if library else (name,)]

    def _step(self, place: _Place, name: str) -> list[_Place]:
        if not isinstance(place, Scope):
            return [place and (*place, name)]
        if name in ("self", "super"):
            return [place if name == "self" else self._modules.parent(place)]
        found = self.within(place, name, place)
        return self._follow(found, name) if isinstance(found, Found) else [None]

    def _follow(self, found: Found, name: str) -> list[_Place]:
        scope, binding = found
        if scope is None or binding is None:
            return [None]
        if binding.kind == "module":
            return [*self._modules.bodies(scope, name, binding)] or [None]
        if binding.kind == "extern" and binding.target != ("crate",):
            library = self._modules.library() if binding.target[1] == self._own_library else None
            return [library.top if library else binding.target[1:]]
        return [] if binding.kind == "type" else self._places_of(scope, binding.target)


def _in_other_crate(path: RustPath | None, name: str, glob: str) -> Lookup:
    if path is None:
        return Doubt(glob)
    if path[0] in ("std", "core", "alloc"):
        module = _knowledge.std_module("::".join(("std", *path[1:])))
        return Found() if module and name in module.types else None
    if path[0] in _knowledge.STANDARD or path in _CLOSED_GLOBS:
        return Doubt(glob) if name[0].isupper() else None
    known = _knowledge.modules_in("::".join(path))
    if known is not None and name in known:
        return Found()
    return Doubt(glob, is_known=known is not None and path[-1] == "prelude" and name.islower())


_CLOSED_GLOBS = {("vstd", "prelude")} | {
    (name,) for name in (*_knowledge.VERUS, *_knowledge.OLD_VERUS) if name != "vstd"
}


def _best(results: list[Lookup]) -> Lookup:
    doubt: Lookup = None
    for result in results:
        if isinstance(result, Found):
            return result
        doubt = _graver(doubt, result)
    return doubt


def _graver(first: Lookup, second: Lookup) -> Lookup:
    is_slight = isinstance(first, Doubt) and first.is_known
    return second if first is None or (is_slight and second) else first


def _spelt(path: RustPath) -> str:
    return f"`use {'::'.join((*path, '*'))}`"
