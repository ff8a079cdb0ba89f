"""Decides whether scope explains a path's root, so that it is no crate.

A glob's own path may go through another glob. Rustc iterates until nothing changes; here a second
resolver, which follows only what is declared outright, answers that one question for the first.
"""

from collections.abc import Iterator
from functools import cached_property

from guardrail.languages.rust.names import _knowledge
from guardrail.languages.rust.names._glob_imports import (
    MOST_RIVALS,
    Found,
    GlobImports,
    ImportGraph,
    Lookup,
    Macros,
    View,
    best,
)
from guardrail.languages.rust.names._modules import Modules
from guardrail.languages.rust.names._outline import Binding, Mention, Outline, RustPath, Scope

_MOST_HOPS = 60

_Place = Scope | RustPath | None
"""A module of ours, a path into another crate, or one that cannot be followed."""


class Scopes:
    def __init__(
        self, modules: Modules, edition: str | None, library: str | None, *, is_second: bool = False
    ) -> None:
        self._modules = modules
        self._edition = edition
        self._own_library = library
        self._is_second = is_second
        self._places: dict[tuple[Scope, RustPath], list[_Place]] = {}
        self._imports: dict[Scope, tuple[GlobImports, int]] = {}
        self._hops = 0

    def explain(self, outline: Outline, mention: Mention) -> Lookup:
        scope, name = outline.scope_at(mention.at), mention.name
        if self._edition == "2015" and (
            mention.is_global or mention.form == "use" or name in outline.imported_whole
        ):
            return best([self.in_root(scope, name), self.lexical(scope, name)])
        return None if mention.is_global else self.lexical(scope, name)

    def lexical(self, scope: Scope, name: str) -> Lookup:
        supplier: Lookup = None
        for outer in scope.outwards():
            found = self.within(outer, name)
            if isinstance(found, Found):
                return found
            supplier = best([supplier, found]) if supplier else found
        return supplier

    def in_root(self, scope: Scope, name: str) -> Lookup:
        return best([self.within(root, name) for root in self._modules.roots(scope)])

    def alias_in_root(self, scope: Scope, name: str) -> Binding | None:
        """An `extern crate` at the root makes its name known in every module."""
        for root in self._modules.roots(scope):
            for binding in root.names.get(name, ()):
                if binding.kind == "extern":
                    return binding
        return None

    def within(self, scope: Scope, name: str) -> Lookup:
        """What one scope has under a name, by itself or by its globs and macros."""
        if found := _declared(scope, name):
            return found
        if not (scope.globs or scope.calls or self._modules.host(scope)):
            return None
        if scope not in self._imports:
            own = GlobImports()
            self._imports[scope] = own, self._graph.reach(self._beyond(View(scope, True), own))
        own, reached = self._imports[scope]
        return best((*own.lookups(name), *self._graph.lookups(name, reached)))

    @cached_property
    def _second(self) -> "Scopes":
        return Scopes(self._modules, self._edition, self._own_library, is_second=True)

    @cached_property
    def _macros(self) -> Macros:
        return Macros(self._modules)

    @cached_property
    def _graph(self) -> ImportGraph:
        return ImportGraph(self._beyond)

    def _beyond(self, view: View, imports: GlobImports) -> Iterator[View]:
        """The scopes of ours that one takes in. What it takes from elsewhere joins `imports`."""
        scope, sees_all, is_expanded = view
        if scope.calls:
            expansion = self._macros.expansion(scope)
            imports.add_macros(expansion)
            yield from (View(body, sees_all, is_expanded=True) for body in expansion.scopes)
        if host := self._modules.host(scope):
            yield from (View(outer, sees_all) for outer in host.outwards())
        globs = () if is_expanded else self._macros.globs_at(scope)
        for path in (glob.path for glob in globs if sees_all or glob.is_public):
            for place in () if _is_enum(path) else self._places_of(scope, path):
                if isinstance(place, Scope):
                    yield View(place, sees_all and self._modules.is_within(scope, place))
                else:
                    imports.add_glob(path, place)

    def _places_of(self, scope: Scope, path: RustPath) -> list[_Place]:
        key = (scope, path)
        if key not in self._places:
            if self._hops >= _MOST_HOPS:
                return [None]
            self._places[key] = []  # Imports may lead back to each other.
            self._hops += 1
            places = self._start(scope, path)
            for segment in path[1 + (path[:1] == ("",)) :]:
                steps = (inner for place in places for inner in self._step(place, segment))
                places = list(dict.fromkeys(steps))
            self._hops -= 1
            self._places[key] = places
        return self._places[key]

    def _start(self, scope: Scope, path: RustPath) -> list[_Place]:
        is_global = path[:1] == ("",)
        name = path[is_global] if len(path) > is_global else "crate"
        if name in ("crate", "$crate"):
            roots = self._modules.roots(scope)
            return [*roots] if self._modules.is_rooted(scope) else [*roots, None]
        if name in ("self", "super"):
            return self._step(scope.enclosing_module(), name)
        if name[0] in "$#":
            return [None]
        if name in _knowledge.STANDARD and name not in scope.names:
            return [(name,)]
        roots = self._modules.roots(scope) if self._edition == "2015" else []
        for outer in (*roots, *(() if is_global else scope.outwards())):
            if found := self._on_the_way(outer, name):
                return self._follow(found, name)
        alias = self.alias_in_root(scope, name)
        return self._follow(Found(((scope, alias),)), name) if alias else [self._crate(name)]

    def _step(self, place: _Place, name: str) -> list[_Place]:
        if not isinstance(place, Scope):
            return [place and (*place, name)]
        if name in ("self", "super"):
            return [place if name == "self" else self._modules.parent(place)]
        found = self._on_the_way(place, name)
        return self._follow(found, name) if found else [None]

    def _on_the_way(self, scope: Scope, name: str) -> Found | None:
        found = _declared(scope, name) if self._is_second else self._second.within(scope, name)
        return found if isinstance(found, Found) else None

    def _follow(self, found: Found, name: str) -> list[_Place]:
        places: list[_Place] = [] if found.bindings else [None]
        for scope, binding in found.bindings:
            if binding.kind == "module":
                places += self._modules.bodies(scope, name, binding) or [None]
            elif binding.kind == "extern" and binding.target != ("crate",):
                places.append(self._crate(binding.target[1]))
            elif binding.kind != "type":
                places += self._places_of(scope, binding.target)
        return places

    def _crate(self, name: str) -> _Place:
        library = self._modules.files.library() if name == self._own_library else None
        return library.top if library else (name,)


def _declared(scope: Scope, name: str) -> Found | None:
    bindings = scope.names.get(name)
    return Found(tuple((scope, each) for each in bindings[:MOST_RIVALS])) if bindings else None


def _is_enum(path: RustPath) -> bool:
    """Its variants start no path. The Windows bindings have modules in capitals, though."""
    is_windows = len(path) > 2 and path[0].startswith("windows")
    return bool(path) and path[-1][:1].isupper() and not is_windows
