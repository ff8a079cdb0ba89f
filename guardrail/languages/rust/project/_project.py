"""The user's package or workspace, as its manifests and its lockfile describe it."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from guardrail import _limits
from guardrail._errors import GuardrailError
from guardrail.files import read_text
from guardrail.languages.rust.project._manifest import Entry, Manifest, completed, read_manifest

MANIFEST = "Cargo.toml"
_LOCKED = re.compile(r'^name = "([\w-]++)"\nversion = "([^"\n]*+)"\n(source = .*)?', re.MULTILINE)
_Parsed = TypeVar("_Parsed")


class Locked(NamedTuple):
    package: str
    is_public: bool
    versions: tuple[str, ...]


def find_project(path: Path) -> Path | None:
    """The nearest folder with a Cargo.toml, at or above the path."""
    path = absolute(path)
    return next((folder for folder in (path, *path.parents) if is_file(folder / MANIFEST)), None)


def declared_packages(project: Path) -> list[str]:
    """The public packages that the project depends on. Private names are left out."""
    package = Package.at(absolute(project))
    entries = (entry for each in package.family() for entry in each.entries)
    return list(dict.fromkeys(entry.package for entry in entries if entry.source == "public"))


def absolute(path: Path) -> Path:
    """Without `..`, and with links left as they are."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  (It takes any name that a model can write.)


def read_file(path: Path) -> str:
    try:
        _limits.enforce(f"bytes in {path}", path.stat().st_size, _limits.FILE_BYTES)
    except OSError as error:
        raise GuardrailError(f"cannot read {path}: {error.strerror or error}") from error
    return read_text(path)


def manifest_in(folder: Path) -> Manifest | None:
    return _parsed(folder / MANIFEST, read_manifest)


@dataclass(frozen=True)
class Package:
    """A manifest in its place. It may be a bare workspace."""

    folder: Path
    manifest: Manifest
    edited: Mapping[Path, Manifest] = field(default_factory=dict, compare=False)
    """Manifests that take the place of those on disk, by folder."""

    @classmethod
    def at(cls, folder: Path) -> "Package":
        return cls(folder, manifest_in(folder) or Manifest())

    @cached_property
    def workspace(self) -> "Package":
        """The workspace's root, which is the package itself if it is in none."""
        if self.manifest.workspace is not None:
            return self
        if self.manifest.workspace_path:
            return self.beside(absolute(self.folder / self.manifest.workspace_path)) or self
        for folder in self.folder.parents:
            if (outer := self.beside(folder)) and outer.manifest.workspace is not None:
                return outer
        return self

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        return tuple(completed(entry, self.workspace.manifest) for entry in self.manifest.entries)

    @cached_property
    def edition(self) -> str | None:
        if self.manifest.edition != "workspace":
            return self.manifest.edition or ("2015" if self.manifest.package else None)
        shared = (self.workspace.manifest.workspace or {}).get("package")
        return str(shared.get("edition")) if isinstance(shared, dict) else None

    @cached_property
    def locked(self) -> Mapping[str, Locked]:
        """What the lockfile holds, by the usual library name."""
        return _parsed(self.workspace.folder / "Cargo.lock", _read_lockfile) or {}

    @cached_property
    def members(self) -> list["Package"]:
        folders = dict.fromkeys(self.workspace._member_folders())
        _limits.enforce("members of the workspace", len(folders), _limits.FILES)
        return [member for folder in folders if (member := self.beside(folder))]

    def beside(self, folder: Path) -> "Package | None":
        """The package in another folder."""
        manifest = self.edited.get(folder) or manifest_in(folder)
        return Package(folder, manifest, self.edited) if manifest else None

    def family(self) -> list["Package"]:
        """The packages that code of unknown place may be meant for."""
        return [self] if self.manifest.package else [self, *self.members]

    def library_of(self, entry: Entry) -> str:
        """The name in code of a dependency, as far as the manifests say."""
        if entry.path and entry.key == entry.package:
            for base in (self.folder, self.workspace.folder):
                other = self.beside(absolute(base / entry.path))
                if other and other.manifest.package == entry.package and other.manifest.library:
                    return other.manifest.library
        return entry.library

    def _member_folders(self) -> Iterator[Path]:
        yield self.folder
        patterns = (self.manifest.workspace or {}).get("members")
        for pattern in map(str, patterns if isinstance(patterns, list) else ()):
            if "*" not in pattern and "?" not in pattern:
                yield absolute(self.folder / pattern)
            elif not Path(pattern).is_absolute() and "**" not in pattern:
                yield from sorted(self.folder.glob(pattern))


def _read_lockfile(text: str) -> dict[str, Locked]:
    locked: dict[str, Locked] = {}
    for name, version, source in _LOCKED.findall(text):
        key = name.replace("-", "_")
        earlier = locked[key].versions if key in locked else ()
        locked[key] = Locked(name, "crates.io" in source, (*earlier, version))
    return locked


def _parsed(path: Path, read: Callable[[str], _Parsed]) -> _Parsed | None:
    if not is_file(path):
        return None
    parsed: _Parsed = _remembered(read, read_file(path))
    return parsed


@lru_cache(maxsize=256)
def _remembered(read: Callable[[str], _Parsed], text: str) -> _Parsed:
    return read(text)
