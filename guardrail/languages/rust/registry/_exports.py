"""Reads a dump, a checkout of a registry's index, or a folder that `cargo vendor` filled."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from guardrail._errors import GuardrailError
from guardrail.files import read_utf8
from guardrail.inventory import Package
from guardrail.inventory.sources import Contents, Export, Members, Progress, counted, from_file
from guardrail.languages.rust.registry._dump import read_dump
from guardrail.languages.rust.registry._names import index_path, is_valid, key_of
from guardrail.languages.rust.registry._releases import newest_first, read_index_file, read_package


def read_export(export: Export) -> Contents:
    folder, label, scratch, progress = export
    if not isinstance(folder, Path):
        return read_dump(folder, label, scratch, progress)
    # An unpacked dump is the folder itself, or else the newest dated folder in it.
    if tables := [*folder.glob("data/crates.csv")] or sorted(folder.glob("[0-9]*/data/crates.csv")):
        return read_dump(_unpacked(tables[-1].parents[1], progress), label, scratch, progress)
    if (folder / "Cargo.toml").is_file():
        raise GuardrailError(
            f"{folder} is a project. Run `cargo vendor` there, and import the folder that it makes"
        )
    if manifests := sorted(folder.glob("[!.]*/Cargo.toml")):
        return _read_vendor(manifests, progress)
    if paths := _index_paths(folder):
        crates = _read_index(folder, paths)
        return Contents("index", counted(crates, "Reading", len(paths), progress))
    raise GuardrailError(f"{folder} is neither a dump, nor an index, nor a vendor folder")


def _unpacked(folder: Path, progress: Progress) -> Members:
    for path in (*folder.glob("metadata.json"), *sorted(folder.glob("data/*.csv"))):
        yield f"{folder.resolve().name}/{path.name}", from_file(path, progress)


def _index_paths(folder: Path) -> list[str]:
    buckets = [*folder.glob("[12]"), *folder.glob("3/?"), *folder.glob("[!.]?/??")]
    paths = []
    try:
        for bucket in filter(Path.is_dir, buckets):
            prefix = bucket.relative_to(folder).as_posix()
            names = (file.name for file in bucket.iterdir() if is_valid(file.name))
            paths += [path for name in names if (path := f"{prefix}/{name}") == index_path(name)]
    except OSError as error:
        raise GuardrailError(f"cannot read {error.filename}: {error.strerror}") from error
    return sorted(paths)


def _read_index(folder: Path, paths: Sequence[str]) -> Iterator[Package]:
    for path in paths:
        if not (text := read_utf8(folder / path).strip()):
            continue
        try:
            yield read_index_file(text.encode().splitlines())
        except ValueError as error:
            raise GuardrailError(
                f"{folder / path} is not an index file, with a line of JSON for each version"
            ) from error


def _read_vendor(manifests: Sequence[Path], progress: Progress) -> Contents:
    crates: dict[str, Package] = {}
    unpublished = set()
    for manifest in counted(manifests, "Reading", len(manifests), progress):
        if (crate := read_package(manifest)) is None:
            continue
        if _is_from_git(manifest.parent):
            unpublished.add(crate.name)
            continue
        if twin := crates.get(key := key_of(crate.name)):
            versions = newest_first({*twin.versions, *crate.versions})
            crate = replace(crate if versions[:1] == crate.versions else twin, versions=versions)
        crates[key] = crate
    # Were they listed, the gates would fetch whatever bears their names in the registry.
    note = f"left out, since they come from git: {', '.join(sorted(unpublished))}"
    return Contents("vendor", crates.values(), (note,) if unpublished else ())


def _is_from_git(package: Path) -> bool:
    """Only what came from a registry has a checksum of its own."""
    with suppress(GuardrailError, ValueError, LookupError, TypeError):
        return json.loads(read_utf8(package / ".cargo-checksum.json"))["package"] is None
    return False
