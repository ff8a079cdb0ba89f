"""What a reply may change in a project's manifests: public dependencies, and nothing else."""

import copy
from collections.abc import Iterable
from pathlib import Path

from guardrail.files import Table, table_at
from guardrail.gates import Undecided
from guardrail.languages.rust.build._dependencies import Needs, entry_for
from guardrail.languages.rust.build.in_project._tree import SourceTree, file_text
from guardrail.languages.rust.project._manifest import (
    Entry,
    Manifest,
    dependency_tables,
    read_entry,
)
from guardrail.languages.rust.project._model import CargoModel
from guardrail.languages.rust.project._project import MANIFEST


def requests_in(cargo: CargoModel) -> list[Entry]:
    """What a reply asks for, in its manifests and by `cargo add`."""
    listed = [entry for _, manifest in cargo.manifests for entry in manifest.requested]
    return listed + [entry for _, command in cargo.commands for entry in command.added]


def amended(manifest: Manifest, needs: Needs, requests: Iterable[Entry]) -> Table:
    tables = copy.deepcopy(manifest.tables)
    listings = [*dependency_tables(tables), table_at(tables, "workspace", "dependencies")]
    for request in requests:
        for listing in (each for each in listings if request.key in each):
            listing[request.key] = _granted(listing[request.key], request)
    for key, entry in map(entry_for, needs):
        tables.setdefault("dependencies", {}).setdefault(key, entry)
    return tables


def judged_manifests(project: SourceTree, cargo: CargoModel) -> set[Path]:
    """The folders whose manifest, as it is on disk, is itself being checked."""
    folders = set()
    for artifact in (each for each, _ in cargo.manifests if each.path):
        file = (project.folder / str(artifact.path)).parent.resolve() / MANIFEST
        if file in project.files and (artifact.on_disk or file_text(file) == artifact.text):
            folders.add(file.parent)
    return folders & project.packages.keys()


def unvetted_packages(project: SourceTree, judged: set[Path]) -> list[str]:
    """What those manifests would fetch for the first time. Only the registry is fetched from."""
    locked = {package.name: package.source for package in project.lockfile.fetched}
    names = []
    for folder in sorted(judged):
        for entry in project.packages[folder].manifest.mentioned:
            name = entry.package
            is_new = name not in locked or (entry.address or "") not in locked[name]
            if is_new and entry.address:
                raise Undecided(f"`{name}` comes from an address that Cargo.lock does not hold")
            if is_new and entry.source == "public":
                names.append(name)
    return names


def _granted(written: object, request: Entry) -> object:
    """The entry as written, with the version and the features that are asked for."""
    entry = read_entry(request.key, written)
    changes: Table = {}
    if entry.source == "public" and request.requirement not in (None, entry.requirement):
        changes["version"] = request.requirement
    if new := [feature for feature in request.features if feature not in entry.features]:
        changes["features"] = [*entry.features, *new]
    if not changes:
        return written
    return (written if isinstance(written, dict) else {"version": written}) | changes
