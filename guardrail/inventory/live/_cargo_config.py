"""Reads from cargo's settings what, if anything, stands in for crates.io."""

import os
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from guardrail.inventory._cargo_home import cargo_configs, cargo_home, config_in


class Source(NamedTuple):
    kind: Literal["sparse", "git", "folder"]
    address: str = ""
    is_projects: bool = False
    """A project's settings name it, and cargo is never run where it would read those."""


def source_for(project: Path) -> Source:
    """The user's own, unless the project names a mirror. Its vendor folder is of no use here."""
    users = _source(filter(None, [config_in(cargo_home())]))
    projects = _source(cargo_configs(project))
    is_mirror = projects != users and projects.kind == "sparse" and projects.address
    return projects._replace(is_projects=True) if is_mirror else users


def _source(files: Iterable[Path]) -> Source:
    """Of the settings in these files, the later ones win."""
    # Cargo has a better message for a broken file than we could give.
    with suppress(OSError, ValueError, AttributeError, TypeError):
        sources: dict[str, Any] = {}
        for file in files:
            config = tomllib.loads(file.read_text(encoding="utf-8-sig"))
            for name, table in (config.get("registries", {}) | config.get("source", {})).items():
                sources[name] = sources.get(name, {}) | table
        name = "crates-io"
        for _ in sources:
            name = sources.get(name, {}).get("replace-with", name)
        source = sources.get(name, {})
        if folder := source.get("directory") or source.get("local-registry"):
            return Source("folder", str(folder))
        variable = f"CARGO_REGISTRIES_{name.upper().replace('-', '_')}_INDEX"
        if address := source.get("registry") or os.environ.get(variable) or source.get("index"):
            return Source("sparse" if address.startswith("sparse+") else "git", address)
    return Source("sparse")
