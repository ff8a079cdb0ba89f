"""Finds and reads the manifests of packages that are on this machine."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from guardrail._errors import GuardrailError
from guardrail.files import read_text
from guardrail.inventory._crate import CrateInfo, Release, feature_names
from guardrail.inventory._names import is_valid


def read_package(manifest: Path) -> CrateInfo | None:
    """The package that a manifest describes, or None for a bare workspace."""
    try:
        tables = tomllib.loads(read_text(manifest))
        if (package := tables.get("package") or tables.get("project")) is None:
            return None
        name, library = package.get("name", ""), tables.get("lib", {}).get("name", "")
        if not is_valid(name) or not is_valid(library or name):
            raise ValueError("its name is missing, or is not one that a registry takes")
        features = feature_names(tables.get("features", {}), _optional(tables))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise GuardrailError(f"{manifest} is not a valid manifest: {error}") from None
    # A value that is inherited from a workspace is a table.
    version, description = (package.get(field) for field in ("version", "description"))
    return CrateInfo(
        name,
        library.replace("-", "_"),
        description if isinstance(description, str) else "",
        (Release(version, features=features),) if isinstance(version, str) else (),
    )


def _optional(tables: Mapping[str, Any]) -> Iterator[str]:
    for scope in (tables, *tables.get("target", {}).values()):
        for kind in ("dependencies", "build-dependencies"):
            for name, spec in scope.get(kind, {}).items():
                if isinstance(spec, dict) and spec.get("optional"):
                    yield name
