"""Reads the few harmless parts of a model's manifest, and writes manifests from checked parts."""

import re
import tomllib
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

from guardrail._artifacts import Dependency, Subject

Table = dict[str, Any]

_KINDS = ("dependencies", "dev-dependencies", "build-dependencies")
EDITIONS = ("2015", "2018", "2021", "2024")
_NAME = re.compile(r"\w[\w+.-]*", re.ASCII)


def manifests_in(subject: Subject) -> Iterator[Table]:
    for artifact in subject.artifacts:
        if artifact.kind == "manifest":
            with suppress(tomllib.TOMLDecodeError, RecursionError):
                yield tomllib.loads(artifact.text)


def table_at(table: Table, *keys: str) -> Table:
    """Empty where the value is missing or is not a table."""
    for key in keys:
        value = table.get(key)
        table = value if isinstance(value, dict) else {}
    return table


def dependency_tables(manifest: Table, kinds: Sequence[str] = _KINDS) -> Iterator[Table]:
    targets = (table_at(manifest, "target", name) for name in table_at(manifest, "target"))
    for scope in (manifest, table_at(manifest, "workspace"), *targets):
        yield from (table_at(scope, kind) for kind in kinds)


def build_dependencies(manifest: Table) -> Iterator[str]:
    for table in dependency_tables(manifest, ["build-dependencies"]):
        yield from (str(as_table(entry).get("package", key)) for key, entry in table.items())


def as_table(entry: Any) -> Table:
    return entry if isinstance(entry, dict) else {"version": entry}


def is_public(entry: Table) -> bool:
    return entry.keys().isdisjoint(("path", "git", "registry", "registry-index", "workspace"))


def entry_for(need: Dependency) -> tuple[str, Table]:
    """A key other than the package's name would rename its library."""
    entry: Table = {"version": need.requirement or "*"}
    if need.features:
        entry["features"] = list(need.features)
    if not need.default_features:
        entry["default-features"] = False
    if need.name == need.package.replace("-", "_"):
        return need.package, entry
    return need.name, {**entry, "package": need.package}


def own_features(manifest: Table, dependencies: Collection[str]) -> Table:
    """The features that it declares, for a package in which no dependency is optional."""
    declared = table_at(manifest, "features")

    def is_kept(switch: str) -> bool:
        crate, _, feature = switch.partition("/")
        return switch in declared or (crate in dependencies and bool(_NAME.fullmatch(feature)))

    return {
        name: list(filter(is_kept, (str(each).replace("?/", "/") for each in enabled)))
        for name, enabled in declared.items()
        if _NAME.fullmatch(name) and isinstance(enabled, list)
    }
