"""Who lists which dependency: the user's project, and the manifests and commands under check."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from guardrail._artifacts import Artifact, Subject
from guardrail.languages.rust.project._commands import read_command
from guardrail.languages.rust.project._manifest import Entry, Manifest, completed, read_manifest
from guardrail.languages.rust.project._project import Package, absolute, find_project
from guardrail.languages.rust.registry import is_starter


class Listing(NamedTuple):
    """A dependency in a manifest or command under check, which vouches for nothing."""

    entry: Entry
    artifact: Artifact
    package: Package | None
    """Set if the manifest is one of the user's own."""
    is_new: bool = True
    """False for what an edit leaves as it was."""
    is_program: bool = False


class Declarations:
    def __init__(self, subject: Subject) -> None:
        self.listings: list[Listing] = []
        self.own: list[Manifest] = []
        """The packages that a reply makes, by a manifest or by `cargo new`."""
        self.unreadable: list[str] = []
        self.has_manifest = subject.project is not None
        self._edited: dict[Path, Manifest] = {}
        self._packages: dict[Path, Package | None] = {}
        self._folder = absolute(subject.project) if subject.project else None
        manifests = [(a, read_manifest(a.text)) for a in subject.artifacts if a.kind == "manifest"]
        for artifact, manifest in manifests:
            if (path := self.users_file(artifact)) and not artifact.fragment:
                self._edited[path.parent] = manifest
        self.project = self._package_at(self._folder) if self._folder else None
        shared = Manifest(
            shared={key: entry for _, each in manifests for key, entry in each.shared.items()},
            patched={key: entry for _, each in manifests for key, entry in each.patched.items()},
        )
        for artifact, manifest in manifests:
            self._read_manifest(artifact, manifest, shared)
        for artifact in subject.artifacts:
            if artifact.kind == "command":
                self._read_command(artifact)

    def users_file(self, artifact: Artifact) -> Path | None:
        """The path of an artifact that is one of the user's files, or an edit of one."""
        if artifact.path is None or not (artifact.on_disk or self._folder):
            return None
        path = Path(artifact.path)
        if artifact.on_disk or not path.is_absolute():
            return path if artifact.on_disk else None
        path = absolute(path)
        is_inside = self._folder and path.is_relative_to(self._outermost)
        return path if is_inside else None

    def package_of(self, path: Path | None) -> Package | None:
        """The package that a file of the user's belongs to."""
        if path is None or self._folder is None:
            return self.project
        if path.parent not in self._packages:
            nearest = find_project(path.parent)
            made = (each for each in path.parents if each in self._edited or each == nearest)
            folder = next(made, None)
            is_inside = folder and folder.is_relative_to(self._outermost)
            self._packages[path.parent] = (
                self._package_at(folder) if folder and is_inside else self.project
            )
        return self._packages[path.parent]

    @cached_property
    def private(self) -> dict[str, str]:
        """The workspace's own names, which no public registry may hear, with their packages."""
        if self.project is None:
            return {}
        names = {k: held.package for k, held in self.project.locked.items() if not held.is_public}
        root = self.project.workspace
        everything = (
            *root.entries,
            *root.manifest.shared.values(),
            *root.manifest.patched.values(),
        )
        for package in (self.project, *self.project.members):
            own = package.manifest
            if own.package and own.library:
                names[own.library] = names[own.package.replace("-", "_")] = own.package
            for entry in package.entries if package.folder != root.folder else everything:
                if entry.source not in ("public", "workspace"):
                    spellings = (package.library_of(entry), entry.package.replace("-", "_"))
                    names.update(dict.fromkeys(spellings, entry.package))
        return names

    @cached_property
    def _outermost(self) -> Path:
        assert self._folder is not None
        return Package.at(self._folder).workspace.folder

    def _package_at(self, folder: Path) -> Package:
        package = self._packages.get(folder)
        if package is None or package.folder != folder:
            empty = Package(folder, Manifest(), self._edited)
            package = self._packages[folder] = empty.beside(folder) or empty
        return package

    def _read_manifest(self, artifact: Artifact, manifest: Manifest, shared: Manifest) -> None:
        path = self.users_file(artifact)
        package = self._package_at(path.parent) if path else None
        if package is None:
            self.own.append(manifest)
            self.has_manifest |= not artifact.fragment
        elif manifest.fault and not artifact.fragment:
            self.unreadable.append(f"{artifact.origin} is not valid TOML: {manifest.fault}")
        workspace = package.workspace.manifest if package else shared
        old = set(_entries(read_manifest(artifact.before), workspace)) if artifact.before else ()
        self.listings += (
            Listing(entry, artifact, package, is_new=entry not in old)
            for entry in _entries(manifest, workspace)
        )
        if package is None:
            self.listings += (Listing(e, artifact, None) for e in self._inherited(manifest, shared))

    def _inherited(self, manifest: Manifest, shared: Manifest) -> Iterator[Entry]:
        """What a reply inherits from a workspace that it does not show, or adds features to."""
        known = self.project.workspace.manifest if self.project else Manifest()
        for entry in (each for each in manifest.entries if each.source == "workspace"):
            if entry.key not in shared.shared:
                entry = completed(entry, known)
                is_public = entry.source == "workspace" and is_starter(entry.package)
                yield entry._replace(source="public") if is_public else entry
            elif entry.features:
                yield completed(entry, shared)

    def _read_command(self, artifact: Artifact) -> None:
        added, installed, created = read_command(artifact.argv)
        self.listings += (Listing(entry, artifact, None) for entry in added)
        self.listings += (Listing(entry, artifact, None, is_program=True) for entry in installed)
        self.has_manifest |= bool(added)
        if created:
            self.own.append(Manifest(package=created, library=created.replace("-", "_")))


def _entries(manifest: Manifest, workspace: Manifest) -> Iterator[Entry]:
    """What the manifest itself asks for. An inherited entry is its workspace's to answer for."""
    for entry in (*manifest.shared.values(), *manifest.entries):
        if entry.source != "workspace":
            yield completed(entry, workspace)
