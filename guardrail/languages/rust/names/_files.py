"""A package's Rust files: those under check, and those on disk, read only when they are needed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from guardrail import _limits
from guardrail._errors import GuardrailError
from guardrail.languages.rust.names._outline import Outline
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
_ATTRIBUTE_REACH = 600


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
    before = outline.text[max(at - _ATTRIBUTE_REACH, 0) : at]
    if "path" not in before:
        return []
    code = "\n".join(line for line in before.split("\n") if not line.lstrip().startswith("//"))
    return _PATH_ATTRIBUTE.findall(code, max(map(code.rfind, ";{}")) + 1)
