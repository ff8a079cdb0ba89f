"""The user's package or workspace, as its manifests and its lockfile describe it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path

from guardrail import _limits
from guardrail._errors import GuardrailError
from guardrail.files import list_at, read_text, text_at
from guardrail.languages.rust.project._lockfile import Locked, Lockfile, read_lockfile
from guardrail.languages.rust.project._manifest import Entry, Manifest, completed, read_manifest

MANIFEST = "Cargo.toml"
LOCKFILE = "Cargo.lock"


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


# Hooks and servers check the same project again and again.
_read_manifest = lru_cache(maxsize=256)(read_manifest)


class Disk:
    """Cargo's files. Each is read once, so that every step of a check sees the same project."""

    def __init__(self) -> None:
        self._texts: dict[Path, str | None] = {}

    def manifest_in(self, folder: Path) -> Manifest | None:
        text = self._text(folder / MANIFEST)
        return None if text is None else _read_manifest(text)

    def lockfile_in(self, folder: Path) -> Lockfile:
        return read_lockfile(self._text(folder / LOCKFILE) or "")

    def _text(self, path: Path) -> str | None:
        if path not in self._texts:
            self._texts[path] = read_file(path) if is_file(path) else None
        return self._texts[path]


@dataclass(frozen=True)
class Package:
    """A manifest in its place. It may be a bare workspace."""

    folder: Path
    manifest: Manifest
    disk: Disk = field(compare=False)
    edited: Mapping[Path, Manifest] = field(compare=False)
    """Manifests that take the place of those on disk, by folder."""

    @classmethod
    def at(
        cls, folder: Path, disk: Disk | None = None, edited: Mapping[Path, Manifest] | None = None
    ) -> "Package":
        """Its manifest is empty if the folder has none."""
        empty = cls(folder, Manifest(), disk or Disk(), edited or {})
        return empty.beside(folder) or empty

    @cached_property
    def workspace(self) -> "Package":
        """The workspace's root, which is the package itself if it is in none."""
        for each in chain([self], filter(None, map(self.beside, self.folder.parents))):
            if each.manifest.workspace is not None:
                if each is self or not each._excludes(self.folder):
                    return each
            elif path := each.manifest.workspace_path:
                return self.beside(absolute(each.folder / path)) or self
        return self

    @cached_property
    def members(self) -> list["Package"]:
        """The workspace's root, what it lists, and what those depend on by path within it."""
        root = self.workspace
        folders = dict.fromkeys([root.folder, *root._listed_folders()])
        _limits.enforce("members of the workspace", len(folders), _limits.FILES)
        members = list(filter(None, map(self.beside, folders)))
        for member in members:
            for folder in member._path_dependencies(root):
                other = None if folder in folders else self.beside(folder)
                folders[folder] = None
                if other and other.workspace.folder == root.folder:
                    members.append(other)
        return members

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        return tuple(completed(entry, self.workspace.manifest) for entry in self.manifest.entries)

    @property
    def build_entries(self) -> list[Entry]:
        return [completed(entry, self.workspace.manifest) for entry in self.manifest.build_entries]

    @cached_property
    def edition(self) -> str | None:
        if self.manifest.edition == "workspace":
            return text_at(self.workspace.manifest.workspace, "package", "edition")
        return self.manifest.edition or ("2015" if self.manifest.package else None)

    @cached_property
    def lockfile(self) -> Lockfile:
        return self.disk.lockfile_in(self.workspace.folder)

    @property
    def locked(self) -> Mapping[str, Locked]:
        return self.lockfile.by_library

    @property
    def build_script(self) -> Path | None:
        name = self.manifest.build_script
        return self.folder / name if name and is_file(self.folder / name) else None

    @property
    def has_build_code(self) -> bool:
        return self.manifest.is_macro or self.build_script is not None

    def beside(self, folder: Path) -> "Package | None":
        """The package in another folder."""
        manifest = self.edited.get(folder) or self.disk.manifest_in(folder)
        return Package(folder, manifest, self.disk, self.edited) if manifest else None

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

    def _path_dependencies(self, root: "Package") -> Iterator[Path]:
        for entry in self.manifest.entries:
            inherited = root.manifest.shared.get(entry.key) if entry.source == "workspace" else None
            if path := (inherited or entry).path:
                yield absolute((root if inherited else self).folder / path)

    def _listed_folders(self) -> Iterator[Path]:
        for pattern in map(str, list_at(self.manifest.workspace, "members")):
            if not any(sign in pattern for sign in "*?["):
                yield absolute(self.folder / pattern)
            # An edit under check may write `../../**`, which would walk the whole disk.
            elif "**" not in pattern or ".." not in pattern:
                with suppress(ValueError, NotImplementedError):
                    found = sorted(map(absolute, self.folder.glob(pattern)))
                    yield from (folder for folder in found if not self._excludes(folder))

    def _excludes(self, folder: Path) -> bool:
        """Cargo takes these paths as written, globs and all. A member by name outranks them."""

        def is_under(key: str) -> bool:
            paths = list_at(self.manifest.workspace, key)
            return any(folder.is_relative_to(self.folder / str(path)) for path in paths)

        return is_under("exclude") and not is_under("members")
