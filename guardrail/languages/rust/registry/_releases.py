"""A crate's releases and their features, from an index file or a manifest."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

from guardrail._errors import GuardrailError
from guardrail.files import read_text, text_at
from guardrail.inventory import Package, Release
from guardrail.languages.rust.project._manifest import read_manifest
from guardrail.languages.rust.registry._names import is_valid
from guardrail.languages.rust.registry._semver import parse_version


def newest_first(releases: Iterable[Release]) -> tuple[Release, ...]:
    """Leaves out what cargo leaves out: releases whose version is not valid."""
    ranked = [(v, release) for release in releases if (v := parse_version(release.version))]
    ranked.sort(reverse=True)
    return tuple(each if v.is_final else each._replace(prerelease=True) for v, each in ranked)


def feature_names(table: Mapping[str, Sequence[str]], optional: Iterable[str]) -> tuple[str, ...]:
    """An optional dependency is a feature too, unless some feature names it with `dep:`."""
    implicit = set(optional)
    if implicit:
        implicit -= {
            item[4:] for items in table.values() for item in items if item.startswith("dep:")
        }
    return tuple(sorted(implicit.union(table)))


def read_index_file(lines: Iterable[bytes]) -> Package:
    """There is a release to a line. Raises ValueError for anything else."""
    try:
        entries = [json.loads(line) for line in lines if line.strip()]
        name, times = entries[-1]["name"], [entry.get("pubtime") for entry in entries]
        if not is_valid(name):
            raise ValueError(f"{name!r} is not a package name")
        return Package(
            name,
            versions=newest_first(map(_release, entries)),
            # One release without a time may be the oldest.
            first_published=date.fromisoformat(min(times)[:10]) if all(times) else None,
        )
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("not an index file") from error


def _release(entry: Mapping[str, Any]) -> Release:
    table = {**(entry.get("features") or {}), **(entry.get("features2") or {})}
    optional = (each["name"] for each in entry.get("deps") or () if each.get("optional"))
    return Release(entry["vers"], bool(entry.get("yanked")), feature_names(table, optional))


def read_package(path: Path) -> Package | None:
    """The package that a manifest describes, or None for a bare workspace."""
    manifest = read_manifest(read_text(path))
    if manifest.syntax_error:
        raise GuardrailError(f"{path} is not a valid manifest: {manifest.syntax_error}")
    if manifest.tables.keys().isdisjoint({"package", "project"}):
        return None
    if not is_valid(name := manifest.package or "") or not is_valid(manifest.library or ""):
        raise GuardrailError(
            f"{path} is not a valid manifest: its name is missing, or is not one that a registry"
            " takes"
        )
    features = feature_names(manifest.features, (e.key for e in manifest.entries if e.optional))
    return Package(
        name,
        (text_at(manifest.tables, "lib", "name") or "").replace("-", "_"),
        manifest.description or "",
        (Release(manifest.version, features=features),) if manifest.version else (),
    )
