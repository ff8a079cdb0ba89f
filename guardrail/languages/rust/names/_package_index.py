"""Outlines a subject's source files, and indexes those of each package together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from guardrail._artifacts import Artifact, Subject
from guardrail.languages.rust.names._declarations import Declarations
from guardrail.languages.rust.names._macro_input import MacroInput
from guardrail.languages.rust.names._modules import NOWHERE, Files, Modules
from guardrail.languages.rust.names._outline import Outline, Scope
from guardrail.languages.rust.names._parallel import outlines_of
from guardrail.languages.rust.names._reader import outline_of
from guardrail.languages.rust.names._scopes import Scopes
from guardrail.languages.rust.project._project import Package, absolute

Fit = Literal["has the item", "lacks the item", "unknown"]
_RELATIVE = (("crate",), ("self",), ("super",))
_NO_TEXT = Outline("")


class LocalModule(NamedTuple):
    """A module of the package's own that has a root's name, but is not in scope there."""

    remedy: str
    fit: Fit
    is_declared: bool = True


class PackageIndex:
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
        self.macro_input = MacroInput(self.files.outlines)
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


@dataclass(slots=True, eq=False)
class SourceFile:
    number: int
    """Its index among the subject's artifacts."""
    artifact: Artifact
    outline: Outline
    index: PackageIndex
    is_block: bool
    """It is a block of a reply, and not one of the user's files."""

    @property
    def is_snippet(self) -> bool:
        """It need not show all that it relies on."""
        return self.is_block and not self.outline.is_program


def sources_in(subject: Subject, declared: Declarations) -> list[SourceFile]:
    artifacts = [(i, each) for i, each in enumerate(subject.artifacts) if each.kind == "source"]
    outlines = outlines_of([artifact.text for _, artifact in artifacts])
    project = declared.project.folder if declared.project else NOWHERE
    indexes: dict[Path | None, PackageIndex] = {}
    sources = []
    for (number, artifact), outline in zip(artifacts, outlines, strict=True):
        file = declared.users_file(artifact)
        path = file or (_meant_for(artifact.path, project) if artifact.path else None)
        package = declared.package_of(path)
        folder = package.folder if package else None
        if folder not in indexes:
            indexes[folder] = PackageIndex(package, declared, on_disk=artifact.on_disk)
        index = indexes[folder]
        # A block or a fragment may show only the lines that change in one of the user's files.
        is_part = (artifact.fragment or not file) and package and not outline.is_program
        if whole := index.files.load(path) if is_part and path else None:
            index.modules.hosts[outline] = whole.top
        index.files.add(outline, path, in_place=whole is None)
        sources.append(SourceFile(number, artifact, outline, index, is_block=file is None))
    _join([source for source in sources if source.is_block])
    return sources


def before_the_edit(source: SourceFile, text: str) -> SourceFile:
    """The same file with its earlier text."""
    outline, index = outline_of(text), source.index
    index.files.add(outline, index.files.paths.get(source.outline), in_place=False)
    if host := index.modules.hosts.get(source.outline):
        index.modules.hosts[outline] = host
    return replace(source, outline=outline)


@lru_cache(maxsize=256)
def _meant_for(name: str, project: Path) -> Path | None:
    """Where a block that names its file would be put."""
    is_bare = "/" not in name and name != "build.rs"
    return None if "\0" in name else absolute(project / ("src" if is_bare else "") / name)


def _join(blocks: Sequence[SourceFile]) -> None:
    """Lets the blocks of one reply borrow each other's names, as its reader does.

    Two blocks that are named as different files share nothing. The first whole program takes no
    imports from the blocks after it, so a stream can be judged as soon as that program ends.
    """
    if len(blocks) < 2:
        return
    everything = _pool(block.outline for block in blocks)
    by_path: dict[str | None, list[Outline]] = {None: []}
    for block in blocks:
        by_path.setdefault(block.artifact.path, []).append(block.outline)
    unnamed = _pool(by_path.pop(None))
    pools = {path: _pool(outlines, unnamed) for path, outlines in by_path.items()}
    declared = _pool([])
    declared.names = {k: b for k, b in unnamed.names.items() if b[0].kind in ("module", "type")}
    first = next((block for block in blocks if block.outline.is_program), None)
    for number, block in enumerate(blocks):
        path = block.artifact.path
        host = pools[path] if path else everything
        if block is first:
            earlier = (b for b in blocks[:number] if not path or b.artifact.path in (None, path))
            host = _pool((each.outline for each in earlier), declared)
        block.index.modules.hosts.setdefault(block.outline, host)


def _pool(outlines: Iterable[Outline], outer: Scope | None = None) -> Scope:
    pool = Scope(_NO_TEXT, 0, 0, None)
    pool.parent = outer
    for outline in outlines:
        pool.names |= outline.top.names
        pool.globs += (glob for glob in outline.top.globs if glob.path[:1] not in _RELATIVE)
    pool.globs = list(dict.fromkeys(pool.globs))
    return pool
