"""Reads a checkout of a registry's index, or a folder that `cargo vendor` filled."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from guardrail._errors import GuardrailError
from guardrail.files import read_text
from guardrail.inventory._crate import CrateInfo, from_index, newest_first
from guardrail.inventory._manifests import read_package
from guardrail.inventory._names import index_path, is_valid, key_of
from guardrail.inventory._team import today
from guardrail.inventory.importing._source import Progress, Source, counted


def read_folder(folder: Path, progress: Progress) -> Source:
    if (folder / "Cargo.toml").is_file():
        raise GuardrailError(
            f"{folder} is a project. Run `cargo vendor` there, and import the folder that it makes"
        )
    if manifests := sorted(folder.glob("[!.]*/Cargo.toml")):
        return _read_vendor(manifests, progress)
    if paths := _index_paths(folder):
        crates = _read_index(folder, paths)
        return Source("index", str(today()), counted(crates, "Reading", len(paths), progress))
    raise GuardrailError(f"{folder} is neither a dump, nor an index, nor a vendor folder")


def _index_paths(folder: Path) -> list[str]:
    shelves = [*folder.glob("[12]"), *folder.glob("3/?"), *folder.glob("[!.]?/??")]
    paths = []
    try:
        for shelf in filter(Path.is_dir, shelves):
            prefix = shelf.relative_to(folder).as_posix()
            names = (file.name for file in shelf.iterdir() if is_valid(file.name))
            paths += [path for name in names if (path := f"{prefix}/{name}") == index_path(name)]
    except OSError as error:
        raise GuardrailError(f"cannot read {error.filename}: {error.strerror}") from error
    return sorted(paths)


def _read_index(folder: Path, paths: Sequence[str]) -> Iterator[CrateInfo]:
    for path in paths:
        if not (text := read_text(folder / path).strip()):
            continue
        try:
            yield from_index(text.encode().splitlines())
        except ValueError as error:
            raise GuardrailError(
                f"{folder / path} is not an index file, with a line of JSON for each version"
            ) from error


def _read_vendor(manifests: Sequence[Path], progress: Progress) -> Source:
    crates: dict[str, CrateInfo] = {}
    unpublished = set()
    for manifest in counted(manifests, "Reading", len(manifests), progress):
        if (crate := read_package(manifest)) is None:
            continue
        if _is_from_git(manifest.parent):
            unpublished.add(crate.package)
            continue
        if twin := crates.get(key := key_of(crate.package)):
            versions = newest_first({*twin.versions, *crate.versions})
            crate = replace(crate if versions[:1] == crate.versions else twin, versions=versions)
        crates[key] = crate
    # Were they listed, the gates would fetch whatever bears their names in the registry.
    note = f"left out, since they come from git: {', '.join(sorted(unpublished))}"
    return Source("vendor", str(today()), crates.values(), (note,) if unpublished else ())


def _is_from_git(package: Path) -> bool:
    """Only what came from a registry has a checksum of its own."""
    with suppress(GuardrailError, ValueError, LookupError, TypeError):
        return json.loads(read_text(package / ".cargo-checksum.json"))["package"] is None
    return False
