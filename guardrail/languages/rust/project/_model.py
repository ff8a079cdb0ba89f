"""All that Cargo would know of one subject. The name check reads it, and the gates get it next."""

from functools import cached_property
from pathlib import Path

from guardrail._artifacts import Artifact, Inspection, Subject
from guardrail.languages.rust.project._commands import read_command
from guardrail.languages.rust.project._manifest import EDITIONS, Manifest, read_manifest
from guardrail.languages.rust.project._project import Disk, Package, absolute, find_project


class CargoModel:
    """The manifests and commands under check, and the user's project around them."""

    def __init__(self, subject: Subject) -> None:
        artifacts = subject.artifacts
        self.manifests = [(a, read_manifest(a.text)) for a in artifacts if a.kind == "manifest"]
        self.commands = [(a, read_command(a.argv)) for a in artifacts if a.kind == "command"]
        self._folder = absolute(subject.project) if subject.project else None
        self._disk = Disk()
        self._packages: dict[Path, Package] = {}
        self._owners: dict[Path, Package | None] = {}
        self._edited = {
            path.parent: manifest
            for artifact, manifest in self.manifests
            if (path := self.users_file(artifact)) and not artifact.fragment
        }
        self.project = self.package_at(self._folder) if self._folder else None
        """The user's package or workspace, as it would be after the edits under check."""
        self.own = [manifest for each, manifest in self.manifests if not self.users_file(each)]
        """The packages that a reply makes, by a manifest or by `cargo new`."""
        for name in filter(None, (command.created for _, command in self.commands)):
            self.own.append(Manifest(package=name, library=name.replace("-", "_")))

    @staticmethod
    def of(inspection: Inspection) -> "CargoModel":
        model = inspection.project_model
        return model if isinstance(model, CargoModel) else CargoModel(inspection.subject)

    @property
    def edition(self) -> str | None:
        given = (package.edition for package in (self.project, *self.own) if package)
        return next((edition for edition in given if edition in EDITIONS), None)

    @property
    def own_library(self) -> str | None:
        """The name by which a reply's code imports its own package."""
        return next((own.library for own in self.own if own.library), None)

    def users_file(self, artifact: Artifact) -> Path | None:
        """The path of an artifact that is one of the user's files, or an edit of one."""
        if artifact.path is None or not (artifact.on_disk or self._folder):
            return None
        path = Path(artifact.path)
        if artifact.on_disk:
            return path
        is_inside = path.is_absolute() and self._holds(absolute(path))
        return absolute(path) if is_inside else None

    def package_of(self, path: Path | None) -> Package | None:
        """The package that a file of the user's belongs to."""
        if path is None or self._folder is None:
            return self.project
        if path.parent not in self._owners:
            nearest = find_project(path.parent)
            made = (each for each in path.parents if each in self._edited or each == nearest)
            folder = next(made, None)
            owner = self.package_at(folder) if folder and self._holds(folder) else self.project
            self._owners[path.parent] = owner
        return self._owners[path.parent]

    def package_at(self, folder: Path) -> Package:
        if folder not in self._packages:
            self._packages[folder] = Package.at(folder, self._disk, self._edited)
        return self._packages[folder]

    def on_disk(self, folder: Path) -> Package:
        """Without the edits under check, which could send a build anywhere."""
        return Package.at(folder, self._disk)

    def _holds(self, path: Path) -> bool:
        return path.is_relative_to(self._workspace_folder)

    @cached_property
    def _workspace_folder(self) -> Path:
        assert self._folder is not None
        return self.on_disk(self._folder).workspace.folder
