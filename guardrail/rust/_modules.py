"""Joins files into trees of modules. A file is read only when a name depends on it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from guardrail import _limits
from guardrail._errors import GuardrailError
from guardrail.rust._outline import Binding, Outline, Scope
from guardrail.rust._project import MANIFEST, Package, absolute, is_file, read_file
from guardrail.rust._syntax import outline_of

NOWHERE = absolute(Path("/<reply>"))
"""The folder of a reply's files when there is no project."""

_PATH_ATTRIBUTE = re.compile(r'\bpath\s*+=\s*+"([^"\n]++)"')
_INCLUDE = re.compile(r'\binclude\s*+!\s*+[({\[]\s*+"([^"\n]++)"')
_TARGET_FOLDERS = ("bin", "tests", "examples", "benches")
_ROOT_FILES = ("lib.rs", "main.rs")
_ATTRIBUTE_REACH = 600


class Modules:
    def __init__(self, package: Package | None, *, reads_disk: bool) -> None:
        self._package = package
        self.reads_disk = reads_disk
        self.hosts: dict[Outline, Scope] = {}
        self._files: dict[Path, Outline | None] = {}
        self._paths: dict[Outline, Path] = {}
        self._outlines: list[Outline] = []
        self._unlinked: list[Outline] = []
        self._declared_in: dict[Path, Scope] = {}
        self._included_in: dict[Path, Scope] = {}
        self._lineages: dict[Scope, list[Scope]] = {}
        self._roots: dict[Scope, list[Scope]] = {}
        self._with_macros: set[Outline] = set()
        self._has_includes = False
        self._searched: set[Path] = set()
        self._children: dict[tuple[Outline, int], list[Path]] = {}

    def add(self, outline: Outline, path: Path | None, *, in_place: bool = True) -> None:
        """`in_place` makes it the file at that path, whatever the disk has there."""
        self._outlines.append(outline)
        if path:
            self._paths[outline] = path
        if path and in_place:
            self._files[path] = outline
            self._unlinked.append(outline)
            self._has_includes |= "include" in outline.text

    def path_of(self, outline: Outline) -> Path | None:
        return self._paths.get(outline)

    def outlines(self, skip: int = 0) -> list[Outline]:
        """The files that have been read, in that order."""
        return self._outlines[skip:]

    def load(self, path: Path) -> Outline | None:
        if path not in self._files:
            self._files[path] = None
            _limits.enforce("files", len(self._paths), _limits.FILES)
            if text := self._text_on_disk(path):
                self.add(outline_of(text), path)
        return self._files[path]

    def bodies(self, scope: Scope, name: str, binding: Binding) -> list[Scope]:
        """What a `mod` declares: none if its file is missing, and several under `cfg_attr`."""
        if inline := scope.outline.bodies.get(binding.at):
            return [inline]
        paths = self._child_paths(scope.outline, binding.at, name)
        return [found.top for path in paths if (found := self.load(path))]

    def included(self, scope: Scope, start: int) -> Outline | None:
        """The file that the `include!` whose arguments start here brings in."""
        path, text = self._paths.get(scope.outline), scope.outline.text
        match = _INCLUDE.match(text, text.rfind("include", max(start - 40, 0), start))
        return self.load(absolute(path.parent / match[1])) if path and match else None

    def load_macros(self, scope: Scope) -> None:
        """Reads the `#[macro_use]` modules whose macros this scope can use."""
        for module in self.lineage(scope):
            outline = module.outline
            if outline not in self._with_macros:
                self._with_macros.add(outline)
                for at, name in outline.files:
                    if "macro" in outline.text[max(at - _ATTRIBUTE_REACH // 6, 0) : at + len(name)]:
                        for path in self._child_paths(outline, at, name):
                            self.load(path)

    def host(self, scope: Scope) -> Scope | None:
        """The scope that a whole text is part of, by `include!` or as one block of several."""
        outline = scope.outline
        if scope is not outline.top:
            return None
        if outline in self.hosts or not (path := self._paths.get(outline)):
            return self.hosts.get(outline)
        if self.reads_disk or self._has_includes:
            self._find_parent(path)
        return self._included_in.get(path)

    def parent(self, module: Scope) -> Scope | None:
        module.outline.scope_at(0)
        if module.parent:
            return module.parent.enclosing_module()
        path = self._paths.get(module.outline)
        if path is None:
            return None
        self._find_parent(path)
        if host := self._included_in.get(path):
            return host.enclosing_module().parent or self._declared_around(host.outline)
        return self._declared_around(module.outline)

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
            self._roots[top] = self._roots_above(top)
        return self._roots[top]

    def _roots_above(self, top: Scope) -> list[Scope]:
        path = self._paths.get(top.outline)
        if path is None and self._package is None:
            return [top]
        if path and (host := self._included_in.get(path)):
            return [self.lineage(host)[-1]]
        if path is not None and self.is_root(path):
            return [top]
        folders = [path.parent] if path else []
        folders += [self._package.folder / "src"] if self._package else []
        found = (self.load(folder / name) for folder in folders for name in _ROOT_FILES)
        return [top, *dict.fromkeys(outline.top for outline in found if outline)]

    def is_rooted(self, scope: Scope) -> bool:
        """Whether `crate::` is known to lead to one of the roots."""
        roots = self.roots(scope)
        paths = (self._paths.get(root.outline) for root in roots)
        is_inner = scope.enclosing_module().parent is not None
        return any(self.is_root(path) if path else is_inner for path in paths)

    def library(self) -> Outline | None:
        """The root of the package's own library."""
        folder = self._package.folder if self._package else NOWHERE
        return self.load(folder / "src/lib.rs")

    def is_root(self, path: Path) -> bool:
        if path.name in _ROOT_FILES or (path.name == "build.rs" and path.parent.name != "src"):
            return True
        if path in self._named_roots:
            return True
        return path.parent.name in _TARGET_FOLDERS and path.name != "mod.rs"

    def name_of(self, module: Scope) -> str:
        path = self._paths.get(module.outline)
        if module.module or path is None:
            return module.module or ""
        return path.parent.name if path.name == "mod.rs" else path.stem

    def file_for(self, outline: Outline, name: str) -> Outline | None:
        """The file that `mod name;` would find, from this file or from the root."""
        path = self._paths.get(outline)
        folders = [path.parent, path.parent / path.stem] if path else []
        if path is None or "src" in path.parts:
            folders.append((self._package.folder if self._package else NOWHERE) / "src")
        places = (each for f in folders for each in (f / f"{name}.rs", f / name / "mod.rs"))
        found = (each for each in places if each != path and self._exists(each))
        return next((self.load(each) for each in found if not self.is_root(each)), None)

    def _declared_around(self, outline: Outline) -> Scope | None:
        scope = self._declared_in.get(self._paths[outline])
        return scope.enclosing_module() if scope else None

    @cached_property
    def _named_roots(self) -> dict[Path, None]:
        package = self._package
        return (
            {absolute(package.folder / p): None for p in package.manifest.roots} if package else {}
        )

    def _find_parent(self, path: Path) -> None:
        self._link()
        if path in self._searched or path.name in _ROOT_FILES:
            return
        self._searched.add(path)
        for candidate in self._possible_parents(path):
            if path in self._declared_in or path in self._included_in:
                return
            self.load(candidate)
            self._link()

    def _possible_parents(self, path: Path) -> Iterator[Path]:
        name = path.parent.name if path.name == "mod.rs" else path.stem
        folder = path.parent.parent if path.name == "mod.rs" else path.parent
        if not self.reads_disk or (self.is_root(path) and "src" not in path.parts[-3:-1]):
            return
        if folder.name:
            yield folder.with_name(folder.name + ".rs")
        yield from (folder / each for each in ("mod.rs", *_ROOT_FILES))
        yield from self._named_roots
        # Inline modules, `#[path]` and `include!` let any file nearby declare it.
        for near in (folder, *folder.parents) if self._package else ():
            with suppress(OSError):
                others = [near / each for each in sorted(os.listdir(near))]  # noqa: PTH208
                unread = (each for each in others if each not in self._files)
                yield from (each for each in unread if name in (self._text_on_disk(each) or ""))
            if is_file(near / MANIFEST):
                return

    def _link(self) -> None:
        while self._unlinked:
            outline = self._unlinked.pop()
            path = self._paths[outline]
            for at, name in outline.files:
                for child in self._child_paths(outline, at, name):
                    if child != path:
                        self._declared_in.setdefault(child, outline.scope_at(at))
            for match in _INCLUDE.finditer(outline.text) if "include" in outline.text else ():
                if (child := absolute(path.parent / match[1])) != path:
                    self._included_in.setdefault(child, outline.scope_at(match.start()))

    def _child_paths(self, outline: Outline, at: int, name: str) -> list[Path]:
        if (outline, at) not in self._children:
            path = self._paths.get(outline)
            self._children[outline, at] = self._locate(outline, path, at, name) if path else []
        return self._children[outline, at]

    def _locate(self, outline: Outline, path: Path, at: int, name: str) -> list[Path]:
        inline: list[str] = []
        scope = outline.scope_at(at)
        while scope.parent:
            if scope.module:
                inline[:0] = _given_paths(outline, scope.start)[:1] or [scope.module]
            scope = scope.parent
        # Which of the two applies depends on how this file was itself declared, so both are tried.
        bases = [path.parent.joinpath(path.stem, *inline), path.parent.joinpath(*inline)]
        if path.name in ("mod.rs", *_ROOT_FILES):
            del bases[0]
        given = [absolute(base / each) for each in _given_paths(outline, at) for base in bases]
        usual = (each for base in bases for each in (base / f"{name}.rs", base / name / "mod.rs"))
        first = next((absolute(each) for each in usual if self._exists(absolute(each))), None)
        return [*filter(self._exists, given), *([first] if first else [])]

    def _exists(self, path: Path) -> bool:
        return self._files.get(path) is not None or (self._may_read(path) and is_file(path))

    def _may_read(self, path: Path) -> bool:
        """A model's `#[path]` reaches no further than the user's workspace."""
        if not self.reads_disk or path.suffix != ".rs":
            return False
        return self._package is None or path.is_relative_to(self._package.workspace.folder)

    def _text_on_disk(self, path: Path) -> str | None:
        with suppress(GuardrailError):
            return (read_file(path) or " ") if self._may_read(path) and is_file(path) else None
        return None


def _given_paths(outline: Outline, at: int) -> list[str]:
    """The `#[path]` values of the module that is being declared at this position."""
    before = outline.text[max(at - _ATTRIBUTE_REACH, 0) : at]
    if "path" not in before:
        return []
    code = "\n".join(line for line in before.split("\n") if not line.lstrip().startswith("//"))
    return _PATH_ATTRIBUTE.findall(code, max(map(code.rfind, ";{}")) + 1)
