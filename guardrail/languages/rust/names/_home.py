"""What is known of one package's code as a whole."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from guardrail.languages.rust.names._declarations import Declarations
from guardrail.languages.rust.names._files import Files
from guardrail.languages.rust.names._modules import Modules
from guardrail.languages.rust.names._outline import Scope
from guardrail.languages.rust.names._scopes import Scopes
from guardrail.languages.rust.project._project import Package

Fit = Literal["has the item", "lacks the item", "unknown"]


class LocalModule(NamedTuple):
    """A module of the package's own that has a root's name, but is not in scope there."""

    remedy: str
    fit: Fit
    is_declared: bool = True


class Home:
    """The files of one package, or of a reply that has none."""

    def __init__(self, package: Package | None, declared: Declarations, *, on_disk: bool) -> None:
        manifests = [package.manifest] if package else declared.own
        editions = (package.edition if package else None, *(own.edition for own in declared.own))
        self.package = package
        self.edition = next(filter(None, editions), None)
        self._library = next((each.library for each in manifests if each.library), None)
        self.files = Files(package, reads_disk=on_disk or package is not None)
        self.modules = Modules(self.files)
        self.scopes = Scopes(self.modules, self.edition, self._library)
        self._defined: dict[Scope, set[str]] = {}

    def local_module(self, scope: Scope, name: str, members: Sequence[str]) -> LocalModule | None:
        modules = self.modules
        if not (self.files.reads_disk or name in self._module_names):
            return None
        library = self.files.library() if self._library else None
        places = dict.fromkeys((*modules.lineage(scope), *modules.roots(scope)), "crate")
        if library and self._library:
            places.setdefault(library.top, self._library)
        for module, root in places.items():
            for binding in (each for each in module.names.get(name, ()) if each.kind == "module"):
                above = map(modules.name_of, modules.lineage(module)[-2::-1])
                fit = self._fit(members, modules.bodies(module, name, binding))
                return LocalModule("::".join((root, *above, name)), fit)
        if file := self.files.undeclared(scope.outline, name):
            return LocalModule(f"mod {name};", self._fit(members, [file.top]), is_declared=False)
        return None

    @cached_property
    def may_have_aliases(self) -> bool:
        """Whether an `extern crate` may stand in some crate root."""
        return self.files.reads_disk or any("extern" in each.text for each in self.files.outlines)

    @cached_property
    def bound_anywhere(self) -> set[str]:
        scopes = (scope for outline in self.files.outlines for scope in outline.scopes())
        return {name for scope in scopes for name in scope.names}

    @cached_property
    def defined_anywhere(self) -> set[str]:
        return {name for outline in self.files.outlines for name in outline.top.defined()}

    @cached_property
    def values_anywhere(self) -> set[str]:
        return {name for outline in self.files.outlines for name in outline.values()}

    @cached_property
    def exported_anywhere(self) -> set[str]:
        return {name for outline in self.files.outlines for name in outline.exports()}

    @cached_property
    def _module_names(self) -> set[str]:
        outlines = self.files.outlines
        names = {self.modules.name_of(scope) for each in outlines for scope in each.scopes()}
        return names.union(name for outline in outlines for _, name in outline.files)

    def _fit(self, members: Sequence[str], bodies: Sequence[Scope]) -> Fit:
        for body in bodies:
            if body not in self._defined:
                self._defined[body] = body.defined()
            if not self._defined[body].isdisjoint(members):
                return "has the item"
        return "lacks the item" if members and bodies else "unknown"
