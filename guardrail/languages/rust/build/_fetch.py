"""Runs the user's cargo outside the sandbox, with their mirrors and proxies. It builds nothing.

A build gets copies of the locked crates, so that it sees nothing of the user's cargo home.
"""

import json
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import tomli_w

from guardrail._errors import GuardrailError
from guardrail.files import read_toml, write_atomically
from guardrail.gates import Interrupted, digest, remove
from guardrail.languages import DEFAULT
from guardrail.languages.rust.build._job import Job, Layout
from guardrail.languages.rust.project._config import read_config
from guardrail.languages.rust.project._launch import complaint_in, launch_cargo, root_cause
from guardrail.languages.rust.project._lockfile import LockedPackage, Lockfile
from guardrail.languages.rust.project._manifest import PUBLIC_REGISTRY, Manifest
from guardrail.languages.rust.project._project import Package
from guardrail.languages.rust.project._toml import Table, table_at


class FetchFailed(Interrupted):
    def __init__(self, doing: str, stderr: str, *, offline: bool) -> None:
        self.complaint, cause = complaint_in(stderr), root_cause(stderr)
        if offline and "offline" in stderr:
            cause = f"`offline` is set, and cargo has no local copy ({cause})"
        super().__init__(f"{doing} failed: {cause}")


@dataclass(frozen=True, slots=True)
class Vendored:
    folder: Path
    """Holds `store`, with every crate so far, and `home`, a cargo home that shows the locked."""

    @property
    def home(self) -> Path:
        return self.folder / "home"

    def source_of(self, package: LockedPackage) -> Path:
        return self.folder / "store" / f"{package.name}-{package.version}"

    def manifest_of(self, package: LockedPackage) -> Manifest:
        return Package.at(self.source_of(package)).manifest

    def has_build_code(self, package: LockedPackage) -> bool:
        return Package.at(self.source_of(package)).has_build_code


def registry_identity(job: Job) -> object:
    """Differs wherever the same requirements may resolve differently."""
    mirrors = sorted(item for item in os.environ.items() if item[0].endswith("_INDEX"))
    return read_config().users, mirrors, job.settings.registry_of(DEFAULT).index_url


def run_cargo_outside(job: Job, layout: Layout, arguments: Sequence[str | Path], doing: str) -> str:
    """Returns cargo's output."""
    config = layout.config.for_fetching
    if url := job.settings.registry_of(DEFAULT).index_url:
        # A name that was found in one index must not be fetched from another.
        index = {"registry": f"sparse+{url.removeprefix('sparse+').rstrip('/')}/"}
        replacement = {
            PUBLIC_REGISTRY: {"replace-with": "guardrail-index"},
            "guardrail-index": index,
        }
        config["source"] = config.get("source", {}) | replacement
    finished = launch_cargo(
        [*arguments, *["--offline"] * job.settings.offline],
        layout.manifest,
        job.budget,
        config=config,
        toolchain=job.toolchain,
        doing=doing,
    )
    if finished.limit:
        raise job.budget.exceeded(finished.limit, doing)
    if finished.code != 0:
        raise FetchFailed(doing, finished.stderr, offline=job.settings.offline)
    return finished.stdout


def vendor(job: Job, layout: Layout, lock: Lockfile) -> Vendored:
    shared = "crates" if lock.fetched else "no-crates"
    vendored = Vendored(layout.area / "crates" if layout.area else job.workspace.area(shared))
    key = digest(lock.text, layout.config.for_building, layout.config.for_fetching)
    marker = vendored.home / key
    if not marker.exists():
        sources = _download(job, layout, lock, vendored) if lock.fetched else {}
        remove(vendored.home)
        shown = vendored.home / "crates"
        shown.mkdir(parents=True)
        for package in lock.fetched:
            # Cargo rebuilds a crate when its path changes, and only then.
            name = (
                f"{package.name}-{package.version}-{digest(package.source, package.checksum)[:8]}"
            )
            _link(shown / name, vendored.source_of(package))
        config = layout.config.for_building
        config["source"] = sources | {"vendored-sources": {"directory": str(shown)}}
        (vendored.home / "config.toml").write_text(tomli_w.dumps(config), encoding="utf-8")
        marker.touch()
    return vendored


def _download(job: Job, layout: Layout, lock: Lockfile, vendored: Vendored) -> Table:
    """Returns the configuration that puts the copies in the place of their sources."""
    stale = [package for package in lock.fetched if not _is_stored(vendored, package)]
    record = vendored.folder / f"{digest(sorted({p.source for p in lock.fetched}))}.toml"
    if stale or not _sources_in(record):
        job.workspace.grew = True
        for package in stale:
            remove(vendored.source_of(package))
        flags = ["--locked", "--no-delete", "--versioned-dirs", "--respect-source-config"]
        arguments = ["vendor", *flags, str(vendored.folder / "store")]
        config = run_cargo_outside(job, layout, arguments, "downloading dependencies")
        write_atomically(record, config.encode())
    return _sources_in(record)


def _sources_in(record: Path) -> Table:
    with suppress(GuardrailError):
        return table_at(read_toml(record), "source")
    return {}


def _is_stored(vendored: Vendored, package: LockedPackage) -> bool:
    """Cargo writes the checksums last. A crate from git has none, and is copied again."""
    with suppress(OSError, ValueError):
        sums = json.loads((vendored.source_of(package) / ".cargo-checksum.json").read_bytes())
        return bool(sums["package"] == package.checksum)
    return False


def _link(link: Path, target: Path) -> None:
    try:
        link.symlink_to(target, target_is_directory=True)
    except OSError:
        # Windows allows links only to some users.
        shutil.copytree(target, link)
