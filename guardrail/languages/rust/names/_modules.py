"""Joins files into trees of modules."""

import re
from functools import cached_property
from pathlib import Path

from guardrail.languages.rust.names._files import Files
from guardrail.languages.rust.names._outline import Binding, Outline, Scope
from guardrail.languages.rust.project._project import absolute

_INCLUDE = re.compile(r'include\s*+!\s*+[({\[]\s*+"([^"\n]++)"')
_ATTRIBUTE_REACH = 100


class Modules:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.hosts: dict[Outline, Scope] = {}
        """For a block or a fragment, the scope whose names it may borrow."""
        self._linked = 0
        self._searched: set[Path] = set()
        self._declared_in: dict[Path, Scope] = {}
        self._included_in: dict[Path, Scope] = {}
        self._lineages: dict[Scope, list[Scope]] = {}
        self._roots: dict[Scope, list[Scope]] = {}
        self._with_macros: set[Outline] = set()

    def bodies(self, scope: Scope, name: str, binding: Binding) -> list[Scope]:
        """What a `mod` declares: none if its file is missing, and several under `cfg_attr`."""
        if inline := scope.outline.bodies.get(binding.at):
            return [inline]
        paths = self.files.children(scope.outline, binding.at, name)
        return [found.top for path in paths if (found := self.files.load(path))]

    def included(self, scope: Scope, start: int) -> Outline | None:
        """The file that the `include!` whose arguments start here brings in."""
        path, text = self.files.paths.get(scope.outline), scope.outline.text
        match = _INCLUDE.match(text, text.rfind("include", max(start - 40, 0), start))
        return self.files.load(absolute(path.parent / match[1])) if path and match else None

    def load_macros(self, scope: Scope) -> None:
        """Reads the `#[macro_use]` modules whose macros this scope can use."""
        for outline in {module.outline for module in self.lineage(scope)} - self._with_macros:
            self._with_macros.add(outline)
            for at, name in outline.files:
                if "macro" in outline.text[max(at - _ATTRIBUTE_REACH, 0) : at + len(name)]:
                    for path in self.files.children(outline, at, name):
                        self.files.load(path)

    def host(self, scope: Scope) -> Scope | None:
        """The scope that a whole text is part of, by `include!` or as one block of several."""
        outline = scope.outline
        if scope is not outline.top:
            return None
        if outline in self.hosts or not (path := self.files.paths.get(outline)):
            return self.hosts.get(outline)
        if self._may_include:
            self._find_parent(path)
        return self._included_in.get(path)

    def parent(self, module: Scope) -> Scope | None:
        if module is not module.outline.top:
            return module.outline.scope_at(module.start - 1).enclosing_module()
        path = self.files.paths.get(module.outline)
        if path is None:
            return None
        self._find_parent(path)
        if host := self._included_in.get(path):
            around = host.enclosing_module()
            scope = around.parent or self._declared_in.get(self.files.paths[host.outline])
        else:
            scope = self._declared_in.get(path)
        return scope.enclosing_module() if scope else None

    def lineage(self, scope: Scope) -> list[Scope]:
        """The module of a scope and those above it, as far as they are known."""
        module = scope.enclosing_module()
        if module not in self._lineages:
            modules = {module: None}
            parent = self.parent(module)
            while parent and parent not in modules:
                modules[parent] = None
                parent = self.parent(parent)
            self._lineages[module] = list(modules)
        return self._lineages[module]

    def roots(self, scope: Scope) -> list[Scope]:
        """The crate's root. A file that nothing declares yet may be meant for several."""
        top = self.lineage(scope)[-1]
        if top not in self._roots:
            path = self.files.paths.get(top.outline)
            if path and (host := self._included_in.get(path)):
                self._roots[top] = [self.lineage(host)[-1]]
            else:
                others = [] if path and self.files.is_root(path) else self.files.roots_near(path)
                self._roots[top] = [top, *(outline.top for outline in others)]
        return self._roots[top]

    def is_rooted(self, scope: Scope) -> bool:
        """Whether `crate::` is known to lead to one of the roots."""
        paths = (self.files.paths.get(root.outline) for root in self.roots(scope))
        is_inner = scope.enclosing_module() is not scope.outline.top
        return any(self.files.is_root(path) if path else is_inner for path in paths)

    def name_of(self, module: Scope) -> str:
        path = self.files.paths.get(module.outline)
        if module.module or path is None:
            return module.module or ""
        return path.parent.name if path.name == "mod.rs" else path.stem

    @cached_property
    def _may_include(self) -> bool:
        return self.files.reads_disk or any("include" in each.text for each in self.files.outlines)

    def _find_parent(self, path: Path) -> None:
        if path in self._searched:
            return
        self._searched.add(path)
        self._link()
        candidates = self.files.possible_parents(path)
        while path not in self._declared_in and path not in self._included_in:
            if (candidate := next(candidates, None)) is None:
                return
            self.files.load(candidate)
            self._link()

    def _link(self) -> None:
        """Notes which files are declared by those that have been read since the last time."""
        outlines = self.files.outlines[self._linked :]
        self._linked += len(outlines)
        for outline in outlines:
            path = self.files.paths.get(outline)
            if path is None or self.files.by_path.get(path) is not outline:
                continue
            for at, name in outline.files:
                for child in self.files.children(outline, at, name):
                    if child != path:
                        self._declared_in.setdefault(child, outline.scope_at(at))
            for match in _INCLUDE.finditer(outline.text):
                if (child := absolute(path.parent / match[1])) != path:
                    self._included_in.setdefault(child, outline.scope_at(match.start()))
