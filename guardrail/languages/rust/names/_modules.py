"""A package's files as trees of modules. Files on disk are read only when they are needed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from guardrail import _limits
from guardrail._errors import GuardrailError
from guardrail.languages.rust.names._outline import Binding, Outline, Scope
from guardrail.languages.rust.names._reader import outline_of
from guardrail.languages.rust.project._project import (
    MANIFEST,
    Package,
    absolute,
    is_file,
    read_file,
)

NOWHERE = absolute(Path("/<reply>"))
"""The folder of a reply's files when there is no project."""
ROOT_FILES = ("lib.rs", "main.rs")

_PATH_ATTRIBUTE = re.compile(r'\bpath\s*+=\s*+"([^"\n]++)"')
_TARGET_FOLDERS = ("bin", "tests", "examples", "benches")
_PATH_REACH = 600
_INCLUDE = re.compile(r'include\s*+!\s*+[({\[]\s*+"([^"\n]++)"')
_MACRO_USE_REACH = 100


class Files:
    def __init__(self, package: Package | None, *, reads_disk: bool) -> None:
        self.package = package
        self.reads_disk = reads_disk
        self.outlines: list[Outline] = []
        """All that have been read, in that order."""
        self.paths: dict[Outline, Path] = {}
        self.by_path: dict[Path, Outline | None] = {}
        self._children: dict[tuple[Outline, int], list[Path]] = {}
        self._unread: dict[Path, list[Path]] = {}

    def add(self, outline: Outline, path: Path | None, *, in_place: bool = True) -> None:
        """`in_place` makes it the file at that path, whatever the disk has there."""
        self.outlines.append(outline)
        if path:
            self.paths[outline] = path
        if path and in_place:
            self.by_path[path] = outline

    def load(self, path: Path) -> Outline | None:
        if path not in self.by_path:
            self.by_path[path] = None
            _limits.enforce("files", len(self.paths), _limits.FILES)
            if (text := self._text_on_disk(path)) is not None:
                self.add(outline_of(text), path)
        return self.by_path[path]

    def library(self) -> Outline | None:
        """The root of the package's own library."""
        return self.load(self._source_folder / "lib.rs")

    def is_root(self, path: Path) -> bool:
        if path.name in ROOT_FILES or (path.name == "build.rs" and path.parent.name != "src"):
            return True
        is_target = path.parent.name in _TARGET_FOLDERS and path.name != "mod.rs"
        return is_target or path in self._named_roots

    def roots_near(self, path: Path | None) -> list[Outline]:
        """The roots that a file which nothing declares may be meant for."""
        folders = [
            *([path.parent] if path else ()),
            *([self._source_folder] if self.package else ()),
        ]
        found = (self.load(folder / name) for folder in folders for name in ROOT_FILES)
        return list(dict.fromkeys(filter(None, found)))

    def children(self, outline: Outline, at: int, name: str) -> list[Path]:
        """The files of the `mod name;` at this position: several under `cfg_attr`."""
        if (outline, at) not in self._children:
            path = self.paths.get(outline)
            self._children[outline, at] = self._locate(outline, path, at, name) if path else []
        return self._children[outline, at]

    def undeclared(self, outline: Outline, name: str) -> Outline | None:
        """The file that `mod name;` would find, from this file or from the root."""
        path = self.paths.get(outline)
        folders = [path.parent, path.parent / path.stem] if path else []
        if path is None or "src" in path.parts:
            folders.append(self._source_folder)
        found = (each for each in _module_files(folders, name) if self._exists(each))
        return next((self.load(e) for e in found if e != path and not self.is_root(e)), None)

    def possible_parents(self, path: Path) -> Iterator[Path]:
        """The files that may declare this one, the likeliest first."""
        name = path.parent.name if path.name == "mod.rs" else path.stem
        folder = path.parent.parent if path.name == "mod.rs" else path.parent
        is_target = self.is_root(path) and "src" not in path.parts[-3:-1]
        if not self.reads_disk or is_target or path.name in ROOT_FILES:
            return
        yield folder.parent / f"{folder.name}.rs"
        yield from (folder / each for each in ("mod.rs", *ROOT_FILES))
        yield from self._named_roots
        # Inline modules, `#[path]` and `include!` let any file nearby declare it.
        for near in (folder, *folder.parents) if self.package else ():
            unread = self._listing(near)
            yield from (each for each in unread if name in (self._text_on_disk(each) or ""))
            if is_file(near / MANIFEST):
                return

    @cached_property
    def _source_folder(self) -> Path:
        return (self.package.folder if self.package else NOWHERE) / "src"

    @cached_property
    def _named_roots(self) -> dict[Path, None]:
        if self.package is None:
            return {}
        return {absolute(self.package.folder / each): None for each in self.package.manifest.roots}

    def _listing(self, folder: Path) -> list[Path]:
        """The folder's Rust files that are still unread."""
        if folder not in self._unread:
            self._unread[folder] = []
            with suppress(OSError):
                self._unread[folder] = sorted(folder.glob("*.rs"))
        self._unread[folder] = [each for each in self._unread[folder] if each not in self.by_path]
        return self._unread[folder]

    def _locate(self, outline: Outline, path: Path, at: int, name: str) -> list[Path]:
        inline: list[str] = []
        scope = outline.scope_at(at)
        while scope.parent:
            if scope.module:
                inline[:0] = _given_paths(outline, scope.start)[:1] or [scope.module]
            scope = scope.parent
        # Which of the two applies depends on how this file was itself declared, so both are tried.
        bases = [absolute(path.parent.joinpath(*inline)) if inline else path.parent]
        if path.name not in ("mod.rs", *ROOT_FILES):
            bases.insert(0, absolute(path.parent.joinpath(path.stem, *inline)))
        given = [absolute(base / each) for each in _given_paths(outline, at) for base in bases]
        usual = next(filter(self._exists, _module_files(bases, name)), None)
        return [*filter(self._exists, given), *([usual] if usual else ())]

    def _exists(self, path: Path) -> bool:
        return self.by_path.get(path) is not None or (self._may_read(path) and is_file(path))

    def _may_read(self, path: Path) -> bool:
        """A model's `#[path]` reaches no further than the user's workspace."""
        if not self.reads_disk or path.suffix != ".rs":
            return False
        return self.package is None or path.is_relative_to(self.package.workspace.folder)

    def _text_on_disk(self, path: Path) -> str | None:
        with suppress(GuardrailError):
            return read_file(path) if self._may_read(path) and is_file(path) else None
        return None


def _module_files(folders: list[Path], name: str) -> Iterator[Path]:
    for folder in folders:
        yield folder / f"{name}.rs"
        yield folder / name / "mod.rs"


def _given_paths(outline: Outline, at: int) -> list[str]:
    """The `#[path]` values of the module that is being declared at this position."""
    before = outline.text[max(at - _PATH_REACH, 0) : at]
    if "path" not in before:
        return []
    code = "\n".join(line for line in before.split("\n") if not line.lstrip().startswith("//"))
    return _PATH_ATTRIBUTE.findall(code, max(map(code.rfind, ";{}")) + 1)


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
        above = self.lineage(scope.outline.top)
        for outline in {module.outline for module in above} - self._with_macros:
            self._with_macros.add(outline)
            for at, name in outline.files:
                if "macro" in outline.text[max(at - _MACRO_USE_REACH, 0) : at + len(name)]:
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

    def is_within(self, scope: Scope, module: Scope) -> bool:
        if module.outline is scope.outline:
            return module is scope or module.start <= scope.start < module.end
        return module in self.lineage(scope.outline.top)

    def roots(self, scope: Scope) -> list[Scope]:
        """The crate's root. A file that nothing declares yet may be meant for several."""
        top = self.lineage(scope.outline.top)[-1]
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
