"""Reads from the user's cargo settings what, if anything, stands in for crates.io."""

import os
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from guardrail.inventory._manifests import cargo_home


class Source(NamedTuple):
    kind: Literal["sparse", "git", "folder"]
    address: str = ""


def config_file() -> Path | None:
    files = (cargo_home() / name for name in ("config", "config.toml"))
    return next(filter(os.path.isfile, files), None)


def default_source() -> Source:
    # Cargo has a better message for a broken file than we could give.
    with suppress(OSError, ValueError, AttributeError, TypeError):
        file = config_file()
        config = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file else {}
        sources = {**config.get("registries", {}), **config.get("source", {})}
        name = "crates-io"
        for _ in sources:
            name = sources.get(name, {}).get("replace-with", name)
        source = sources.get(name, {})
        if folder := source.get("directory") or source.get("local-registry"):
            return Source("folder", str(folder))
        variable = f"CARGO_REGISTRIES_{name.upper().replace('-', '_')}_INDEX"
        if address := source.get("registry") or os.environ.get(variable) or source.get("index"):
            kind: Literal["sparse", "git"] = "sparse" if address.startswith("sparse+") else "git"
            return Source(kind, address.removeprefix("sparse+"))
    return Source("sparse")
