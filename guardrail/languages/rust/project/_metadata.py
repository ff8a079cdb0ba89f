"""Asks cargo for the library names of dependencies whose manifests only it can find."""

import json
import shutil
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from guardrail.languages.rust.project._project import MANIFEST, Package

_SECONDS = 5
_LIBRARY_KINDS = frozenset({"lib", "rlib", "dylib", "proc-macro"})


def library_names(package: Package) -> Mapping[str, str]:
    """By package. Empty without cargo, or if the dependencies have yet to be fetched."""
    try:
        stamp = (package.workspace.folder / "Cargo.lock").stat().st_mtime_ns
    except OSError:
        return {}
    return _library_names(package.folder, stamp)


@lru_cache(maxsize=32)
def _library_names(folder: Path, _lockfile_stamp: int) -> Mapping[str, str]:
    import subprocess
    from tempfile import TemporaryDirectory

    if not (cargo := shutil.which("cargo")):
        return {}
    command = [cargo, "metadata", "--format-version=1", "--frozen", "--all-features"]
    try:
        # Cargo would obey a project's .cargo/config.toml only if it were started inside it.
        with TemporaryDirectory() as elsewhere:
            done = subprocess.run(
                [*command, "--manifest-path", str(folder / MANIFEST)],
                cwd=elsewhere,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
                check=True,
            )
        return {
            package["name"]: target["name"].replace("-", "_")
            for package in json.loads(done.stdout)["packages"]
            for target in package["targets"]
            if _LIBRARY_KINDS.intersection(target["kind"])
        }
    except (OSError, ValueError, KeyError, subprocess.SubprocessError):
        return {}
