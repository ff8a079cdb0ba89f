"""Finds the path roots that scope does not explain. Each is a crate, or a mistake."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from guardrail._artifacts import Artifact, Subject
from guardrail.rust import _blocks, _knowledge
from guardrail.rust._declarations import Declarations
from guardrail.rust._definitions import Definitions, exported_by
from guardrail.rust._lexing import never_compiled, next_segment
from guardrail.rust._modules import NOWHERE, Modules
from guardrail.rust._outline import Mention, Outline, Scope
from guardrail.rust._parallel import outlines_of
from guardrail.rust._project import Package, absolute
from guardrail.rust._scopes import Scopes
from guardrail.rust._supply import Doubt, Found, Lookup
from guardrail.rust._syntax import outline_of

_VERUS_TYPES = ("int", "nat")


class Source(NamedTuple):
    index: int
    artifact: Artifact
    outline: Outline
    home: "Home"
    is_block: bool
    """It is a block of a reply, and not one of the user's files."""


class Reference(NamedTuple):
    source: Source
    mention: Mention
    doubt: Doubt | None

    @property
    def members(self) -> tuple[str, ...]:
        known = self.mention.members
        return next_segment(self.source.outline.text, self.mention.at) if known is None else known


class LocalModule(NamedTuple):
    """A module of the crate's own that has a root's name, but is not in scope there."""

    remedy: str
    fit: Literal["has the item", "lacks the item", "unknown"]

    @property
    def is_declared(self) -> bool:
        return not self.remedy.startswith("mod ")


class Home:
    """The files of one package, or of a reply that has none."""

    def __init__(self, package: Package | None, declared: Declarations, *, on_disk: bool) -> None:
        own = next((each for each in declared.own if each.package), None)
        self.package = package
        self.edition = package.edition if package else None
        self.edition = self.edition or next(filter(None, (m.edition for m in declared.own)), None)
        self._library = package.manifest.library if package else own.library if own else None
        self.modules = Modules(package, reads_disk=on_disk or package is not None)
        self.scopes = Scopes(self.modules, self.edition, self._library)
        self.definitions = Definitions()

    def may_have_module(self, name: str) -> bool:
        return self.modules.reads_disk or name in self._module_names

    def local_module(self, reference: Reference) -> LocalModule | None:
        outline, (at, name, *_) = reference.source.outline, reference.mention
        scope = outline.scope_at(at)
        for module in (*self.modules.lineage(scope), *self.modules.roots(scope)):
            for binding in (each for each in module.names.get(name, ()) if each.kind == "module"):
                bodies = self.modules.bodies(module, name, binding)
                above = self.modules.lineage(module)[::-1]
                names = [self.modules.name_of(each) for each in above[1:]]
                return LocalModule("::".join(("crate", *names, name)), self._fit(reference, bodies))
        library = self.modules.library() if self._library else None
        for binding in library.top.names.get(name, ()) if library else ():
            if library and binding.kind == "module":
                bodies = self.modules.bodies(library.top, name, binding)
                return LocalModule(f"{self._library}::{name}", self._fit(reference, bodies))
        if file := self.modules.file_for(outline, name):
            return LocalModule(f"mod {name};", self._fit(reference, [file.top]))
        return None

    @cached_property
    def _module_names(self) -> set[str]:
        outlines = self.modules.outlines()
        names = {self.modules.name_of(scope) for each in outlines for scope in each.scopes()}
        return names.union(name for outline in outlines for _, name in outline.files)

    @cached_property
    def has_aliases(self) -> bool:
        """Whether an `extern crate` may stand in some crate root."""
        outlines = self.modules.outlines()
        return self.modules.reads_disk or any("extern" in outline.text for outline in outlines)

    @cached_property
    def bound_anywhere(self) -> frozenset[str]:
        scopes = (scope for outline in self.modules.outlines() for scope in outline.scopes())
        return frozenset(name for scope in scopes for name in scope.names)

    @cached_property
    def defined_anywhere(self) -> frozenset[str]:
        tops = (outline.top for outline in self.modules.outlines())
        return frozenset(name for top in tops for name in self.definitions.inside(top))

    @cached_property
    def exported_anywhere(self) -> frozenset[str]:
        return frozenset(name for each in self.modules.outlines() for name in exported_by(each))

    @cached_property
    def values_anywhere(self) -> frozenset[str]:
        """Functions, constants and macros, and the types that a macro's arguments declare."""
        return self.defined_anywhere - self.bound_anywhere

    def _fit(
        self, reference: Reference, bodies: Sequence[Scope]
    ) -> Literal["has the item", "lacks the item", "unknown"]:
        members = reference.members
        if any(not self.definitions.inside(body).isdisjoint(members) for body in bodies):
            return "has the item"
        return "lacks the item" if members and bodies else "unknown"


def sources_in(subject: Subject, declared: Declarations) -> list[Source]:
    artifacts = [(i, each) for i, each in enumerate(subject.artifacts) if each.kind == "source"]
    outlines = outlines_of([artifact.text for _, artifact in artifacts])
    homes: dict[Path | None, Home] = {}
    sources = []
    for (index, artifact), outline in zip(artifacts, outlines, strict=True):
        file = declared.users_file(artifact)
        path = file or _meant_for(artifact, declared.project)
        package = declared.package_of(path)
        folder = package.folder if package else None
        if folder not in homes:
            homes[folder] = Home(package, declared, on_disk=artifact.on_disk)
        home = homes[folder]
        # A block or a fragment may show only the lines that change in one of the user's files.
        is_part = (artifact.fragment or not file) and package and not outline.is_program
        if is_part and path and (whole := home.modules.load(path)):
            home.modules.hosts[outline] = whole.top
        home.modules.add(outline, path, in_place=outline not in home.modules.hosts)
        sources.append(Source(index, artifact, outline, home, is_block=file is None))
    if len(sources) > 1:
        _join_blocks([source for source in sources if source.is_block])
    return sources


def references_in(source: Source) -> Iterator[Reference]:
    """Without the names that an edited file had before the edit."""
    references = _unexplained(source)
    if source.artifact.before is None:
        return references
    outline, modules = outline_of(source.artifact.before), source.home.modules
    modules.add(outline, modules.path_of(source.outline), in_place=False)
    if host := modules.hosts.get(source.outline):
        modules.hosts[outline] = host
    old = {each.mention.name for each in _unexplained(source._replace(outline=outline))}
    return (e for e in references if e.mention.name not in old - _knowledge.STANDARD)


def _meant_for(artifact: Artifact, project: Package | None) -> Path | None:
    """Where a block that names its file would be put."""
    if not artifact.path or "\0" in artifact.path:
        return None
    return _placed(artifact.path, project.folder if project else NOWHERE)


@lru_cache(maxsize=256)
def _placed(name: str, folder: Path) -> Path:
    is_bare = "/" not in name and name != "build.rs"
    return absolute(folder / ("src" if is_bare else "") / name)


def _join_blocks(sources: Sequence[Source]) -> None:
    by_outline = {source.outline: source for source in sources}
    blocks = [_blocks.Block(each.outline, each.artifact.path) for each in sources]
    for outline, host in _blocks.hosts(blocks):
        by_outline[outline].home.modules.hosts.setdefault(outline, host)


def _unexplained(source: Source) -> Iterator[Reference]:
    outline = source.outline
    has_std = False
    dead = never_compiled(outline.text)[::-1]
    for mention in sorted(outline.mentions):
        name = mention.name
        while dead and dead[-1][1] <= mention.at:
            dead.pop()
        if dead and dead[-1][0] <= mention.at:
            continue
        if name == "std" and "std" not in outline.top.names:
            if not has_std:
                has_std = True
                yield Reference(source, mention, None)
        elif name not in _knowledge.PRIMITIVES or (mention.form == "use" and mention.members):
            found = _explain(source, mention)
            if not isinstance(found, Found):
                yield Reference(source, mention, found)


def _explain(source: Source, mention: Mention) -> Lookup:
    outline, home, name = source.outline, source.home, mention.name
    found = home.scopes.explain(outline, mention)
    if isinstance(found, Found):
        is_crate = any(binding.target == ("", name) for _, binding in found.bindings)
        return None if is_crate else found
    if mention.form == "extern":
        return None
    if home.has_aliases and (
        alias := home.scopes.alias_in_root(outline.scope_at(mention.at), name)
    ):
        return None if alias.target[-1] == name else Found()
    if _is_no_crate(source, mention) or _reads_as_2015(source, mention):
        return Found()
    if found is None and source.artifact.fragment and mention.form == "path":
        return None if outline in home.modules.hosts else Doubt("the rest of the file")
    if found is None and mention.form == "use" and not mention.members:
        # In a macro's arguments, a lone name is often a macro, or is there to raise an error.
        return Doubt("a macro") if mention.at in outline.imports_in_macros else None
    return found


def _is_no_crate(source: Source, mention: Mention) -> bool:
    """The cases that the scopes of modules and types do not cover."""
    outline, home, name = source.outline, source.home, mention.name
    is_relative = not mention.is_global or home.edition == "2015"
    if is_relative and outline.is_in_template(mention.at) and name in home.bound_anywhere:
        return True
    if mention.form == "use" and (not mention.members or name[0].isupper()):
        # It may import a function or a macro, or from an enum.
        prelude = _knowledge.std_module("std::prelude::v1")
        is_common = prelude and name in prelude.items and name != "env"
        return bool(is_common) or _is_value(source, mention)
    if source.artifact.expected_to_fail and mention.form == "path":
        return True
    if name in _VERUS_TYPES:
        return "verus" in outline.text
    return name == "kani" and "(kani" in outline.text


def _reads_as_2015(source: Source, mention: Mention) -> bool:
    """With no edition stated, `extern crate` suggests that paths start at the crate's root."""
    home, outline = source.home, source.outline
    if home.edition or not (mention.form == "use" or mention.is_global):
        return False
    scope = outline.scope_at(mention.at)
    bindings = (each for root in home.modules.roots(scope) for each in root.names.values())
    found = home.scopes.in_root(scope, mention.name)
    if not isinstance(found, Found) or all(b.kind != "extern" for each in bindings for b in each):
        return False
    local = home.local_module(Reference(source, mention, None))
    return local is None or local.fit != "lacks the item"


def _is_value(source: Source, mention: Mention) -> bool:
    if mention.is_global and source.home.edition != "2015":
        return False
    home, name = source.home, mention.name
    if home.package and any(entry.library == name for entry in home.package.entries):
        return False
    home.modules.load_macros(source.outline.top)
    return name in home.values_anywhere
