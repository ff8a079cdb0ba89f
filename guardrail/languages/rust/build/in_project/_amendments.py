"""What a reply may change in a project's manifests: public dependencies, and nothing else."""

import copy
import re
from collections.abc import Iterator
from pathlib import Path

from guardrail._artifacts import Subject
from guardrail.gates import Undecided
from guardrail.languages.rust.build._dependencies import Needs
from guardrail.languages.rust.build._lockfile import read_lock
from guardrail.languages.rust.build._manifests import (
    Table,
    as_table,
    dependency_tables,
    entry_for,
    is_public,
    manifests_in,
)
from guardrail.languages.rust.build.in_project._tree import (
    MANIFEST,
    SourceTree,
    dependency_entries,
    text_at,
)


def amended(manifest: Table, needs: Needs, subject: Subject) -> Table:
    manifest = copy.deepcopy(manifest)
    tables = list(dependency_tables(manifest))
    for key, request in _requests(subject):
        for table in (table for table in tables if key in table):
            if (entry := _granted(as_table(table[key]), request)) != as_table(table[key]):
                table[key] = entry
    for key, entry in map(entry_for, needs):
        manifest.setdefault("dependencies", {}).setdefault(key, entry)
    return manifest


def judged_manifests(project: SourceTree, subject: Subject) -> set[Path]:
    """The folders whose manifest, as it is on disk, is itself being checked."""
    folders = set()
    for artifact in (each for each in subject.artifacts if each.kind == "manifest" and each.path):
        file = (project.folder / str(artifact.path)).parent.resolve() / MANIFEST
        if file in project.files and (artifact.on_disk or text_at(file) == artifact.text):
            folders.add(file.parent)
    return folders & project.manifests.keys()


def unvetted_packages(project: SourceTree, judged: set[Path]) -> list[str]:
    """What those manifests would fetch for the first time. Only the registry is fetched from."""
    locked = {package.name: package.source for package in read_lock(project.lockfile).fetched}
    names = []
    for folder in sorted(judged):
        for name, entry in dependency_entries(project.manifests[folder]):
            address = entry.get("git") or entry.get("registry-index")
            is_new = name not in locked or str(address or "") not in locked[name]
            if is_new and address:
                raise Undecided(f"`{name}` comes from an address that Cargo.lock does not hold")
            if is_new and is_public(entry):
                names.append(name)
    return names


def _granted(entry: Table, request: Table) -> Table:
    entry = dict(entry)
    if isinstance(version := request.get("version"), str) and is_public(entry):
        entry["version"] = version
    features = request.get("features") if isinstance(request.get("features"), list) else ()
    if new := [
        f for f in features or () if isinstance(f, str) and f not in entry.get("features", ())
    ]:
        entry["features"] = [*entry.get("features", ()), *new]
    return entry


def _requests(subject: Subject) -> Iterator[tuple[str, Table]]:
    for manifest in manifests_in(subject):
        for table in dependency_tables(manifest):
            yield from ((key, as_table(entry)) for key, entry in table.items())
    for argv in (each.argv for each in subject.artifacts if "add" in each.argv[:3]):
        line = "\n".join(argv)
        lists = re.findall(r"^(?:-F[=\n]?|--features[=\n])(.+)", line, re.MULTILINE)
        features = re.findall(r"[\w/+-]+", " ".join(lists))
        for name, _, version in (word.partition("@") for word in argv[2:]):
            own = [each.removeprefix(f"{name}/") for each in features]
            request: Table = {"features": [each for each in own if "/" not in each]}
            yield name, request | ({"version": version} if version else {})
