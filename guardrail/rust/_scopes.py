"""Decides whether scope explains a path's root, so that it is no crate."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from guardrail.rust import _knowledge
from guardrail.rust._macros import Macros
from guardrail.rust._modules import Modules
from guardrail.rust._outline import Binding, Mention, Outline, RustPath, Scope

_MOST_HOPS = 40
_MOST_RIVALS = 64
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
_Place = Scope | RustPath | None
"""A module of ours, a path into another crate, or one that cannot be followed."""


class _Reach(NamedTuple):
    """All that a scope takes in by globs and macros, however indirectly."""

    scopes: list[tuple[Scope, bool]]
    """Each with whether its private names are visible."""
    others: list[tuple[RustPath | None, RustPath]]
    """Each module that is not ours, with the glob that leads to it."""


class Scopes:
    def __init__(self, modules: Modules, edition: str | None, own_library: str | None) -> None:
        self._modules = modules
        self._macros = Macros(modules)
        self._is_2015 = edition == "2015"
        self._own_library = own_library
        self._lookups: dict[tuple[Scope, str], Lookup] = {}
        self._places: dict[tuple[Scope, RustPath], list[_Place]] = {}
        self._reaches: dict[Scope, _Reach] = {}
        self._following: list[tuple[Scope, RustPath]] = []

    def explain(self, outline: Outline, mention: Mention) -> Lookup:
        if mention.form == "extern":
            return None
        scope, name = outline.scope_at(mention.at), mention.name
        if self._is_2015 and (mention.is_global or mention.form == "use"):
            return _best([self.in_root(scope, name), self.lexical(scope, name)])
        return None if mention.is_global else self.lexical(scope, name)

    def lexical(self, scope: Scope, name: str) -> Lookup:
        doubt: Lookup = None
        while True:
            found = self.within(scope, name)
            if isinstance(found, Found):
                return found
            doubt = _best([doubt, found]) if doubt else found
            if scope.module is not None or scope.parent is None:
                return doubt
            scope = scope.parent

    def in_root(self, scope: Scope, name: str) -> Lookup:
        return _best([self.within(root, name) for root in self._modules.roots(scope)])

    def alias_in_root(self, scope: Scope, name: str) -> Binding | None:
        """An `extern crate` at the root makes its name known in every module."""
        for root in self._modules.roots(scope):
            for binding in root.names.get(name, ()):
                if binding.kind == "extern":
                    return binding
        return None

    def within(self, scope: Scope, name: str) -> Lookup:
        """What one scope has under a name, by itself or by its globs and macros."""
        if bindings := scope.names.get(name):
            return Found(tuple((scope, binding) for binding in bindings[:_MOST_RIVALS]))
        if not (scope.globs or scope.calls or self._modules.host(scope)):
            return None
        if self._following:  # What is known while a glob is being followed is only part.
            return _best(self._supplied(scope, name))
        if (scope, name) not in self._lookups:
            self._lookups[scope, name] = _best(self._supplied(scope, name))
        return self._lookups[scope, name]

    def _supplied(self, scope: Scope, name: str) -> Iterator[Lookup]:
        reach = self._reach(scope)
        for source, sees_all in reach.scopes:
            if name in source.names:
                visible = [(source, b) for b in source.names[name] if sees_all or b.is_public]
                yield Found(tuple(visible[:_MOST_RIVALS])) if visible else None
            if source.calls:
                yield self._from_macros(source, name)
        for place, glob in reach.others:
            # A glob's own path does not go through that glob.
            if glob[:1] != (name,):
                yield _in_other_crate(place, name, glob)

    def _from_macros(self, scope: Scope, name: str) -> Lookup:
        _, declared, given, unseen = self._macros.expansion(scope)
        if name in declared:
            return Found()
        macro = given.get(name) or (unseen[0] if unseen else None)
        return Doubt(f"`{macro}!`") if macro else None

    def _reach(self, start: Scope) -> _Reach:
        if start in self._reaches:
            return self._reaches[start]
        scopes, others = [], {}
        # A macro's body is read as if it stood where the macro is invoked.
        pending = [(start, start, True)]
        seen = {(start, True)}
        for scope, site, sees_all in pending:
            scopes.append((scope, sees_all))
            inner = [(each, site, sees_all) for each in self._spliced(scope)]
            for glob in scope.globs:
                for place in (
                    self._glob_places(site, glob.path) if sees_all or glob.is_public else ()
                ):
                    if isinstance(place, Scope):
                        inner.append((place, place, sees_all and self._modules.is_in(site, place)))
                    else:
                        others[place] = glob.path
            for each in inner:
                if (each[0], each[2]) not in seen:
                    seen.add((each[0], each[2]))
                    pending.append(each)
        reach = _Reach(scopes, list(others.items()))
        if not self._following:
            self._reaches[start] = reach
        return reach

    def _spliced(self, scope: Scope) -> list[Scope]:
        """The scopes whose items stand in this one too."""
        spliced = self._macros.expansion(scope).scopes if scope.calls else []
        host = self._modules.host(scope)
        while host:
            spliced = [*spliced, host]
            host = host.parent if host.module is None else None
        return spliced

    def _glob_places(self, scope: Scope, path: RustPath) -> list[_Place]:
        is_enum = path and path[-1][:1].isupper() and not (len(path) > 2 and path[1][0].isupper())
        return [] if is_enum else self._places_of(scope, path)

    def _places_of(self, scope: Scope, path: RustPath) -> list[_Place]:
        key = (scope, path)
        if key not in self._places:
            if len(self._following) >= _MOST_HOPS:
                return [None]
            self._places[key] = []  # Imports may lead back to each other.
            self._following.append(key)
            places = self._start(scope, path)
            for segment in path[1 + (path[:1] == ("",)) :]:
                steps = (inner for place in places for inner in self._step(place, segment))
                places = list(dict.fromkeys(steps))
            self._following.pop()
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
        found = self.in_root(scope, name) if self._is_2015 else None
        if not isinstance(found, Found) and not is_global:
            found = self.lexical(scope, name)
        if isinstance(found, Found):
            return self._follow(found, name)
        alias = self.alias_in_root(scope, name)
        return self._follow(Found(((scope, alias),)), name) if alias else [self._crate(name)]

    def _step(self, place: _Place, name: str) -> list[_Place]:
        if not isinstance(place, Scope):
            return [place and (*place, name)]
        if name in ("self", "super"):
            return [place if name == "self" else self._modules.parent(place)]
        found = self.within(place, name)
        return self._follow(found, name) if isinstance(found, Found) else [None]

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
        library = self._modules.library() if name == self._own_library else None
        return library.top if library else (name,)


def _in_other_crate(path: RustPath | None, name: str, glob: RustPath) -> Lookup:
    if path and path[0] in ("std", "core", "alloc", "core_simd"):
        module = _knowledge.std_module("::".join(("std", *path[1:])))
        return Found() if module and name in module.types else None
    if path and (path[0] in _knowledge.STANDARD or path in _CLOSED_GLOBS) and name.islower():
        return None
    known = _knowledge.modules_in("::".join(path)) if path else None
    if known is not None and name in known:
        return Found()
    is_known = known is not None and glob[-1] == "prelude" and name.islower()
    return Doubt(f"`use {'::'.join((*glob, '*'))}`", is_known)


def _best(results: Iterable[Lookup]) -> Lookup:
    """All that was found, or else the gravest doubt."""
    found, doubt = [], None
    for result in results:
        if isinstance(result, Found):
            found.append(result)
        elif result and (doubt is None or doubt.is_known):
            doubt = result
    if found:
        return Found(tuple(each for result in found for each in result.bindings)[:_MOST_RIVALS])
    return doubt
