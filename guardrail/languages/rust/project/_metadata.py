"""Asks cargo for the library names of dependencies whose manifests only it can find."""

import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from guardrail.languages.rust.project._project import LOCKFILE, MANIFEST, Package

_SECONDS = 5
_LIBRARY_KINDS = frozenset({"lib", "rlib", "dylib", "proc-macro"})


def library_names(package: Package) -> Mapping[str, str]:
    """By package. Empty without cargo, or if the dependencies have yet to be fetched."""
    try:
        stamp = (package.workspace.folder / LOCKFILE).stat().st_mtime_ns
    except OSError:
        return {}
    return _library_names(package.folder, stamp)


@lru_cache(maxsize=32)
def _library_names(folder: Path, _lockfile_stamp: int) -> Mapping[str, str]:
    from guardrail.gates import Budget, Undecided
    from guardrail.languages.rust.project._config import read_config
    from guardrail.languages.rust.project._launch import launch_cargo

    arguments = ["metadata", "--format-version=1", "--frozen", "--all-features"]
    config = read_config(folder).for_fetching
    try:
        finished = launch_cargo(arguments, folder / MANIFEST, Budget(_SECONDS), config=config)
        return {
            package["name"]: target["name"].replace("-", "_")
            for package in json.loads(finished.stdout)["packages"]
            for target in package["targets"]
            if _LIBRARY_KINDS.intersection(target["kind"])
        }
    except (Undecided, OSError, ValueError, KeyError):
        return {}
