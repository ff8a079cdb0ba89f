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
from guardrail.files import Table, read_toml, table_at, write_atomically
from guardrail.gates import Interrupted, digest, remove
from guardrail.languages import DEFAULT
from guardrail.languages.rust.build._job import Job, Layout
from guardrail.languages.rust.build._stand_ins import (
    CHECKSUMS,
    NOT_DOWNLOADED,
    STAND_IN,
    downloads_stamp,
    store_offline,
)
from guardrail.languages.rust.build._users_build import Borrowed, borrowed_by
from guardrail.languages.rust.project._config import read_config
from guardrail.languages.rust.project._launch import complaint_in, launch_cargo, root_cause
from guardrail.languages.rust.project._lockfile import LockedPackage, Lockfile
from guardrail.languages.rust.project._manifest import PUBLIC_REGISTRY, Manifest
from guardrail.languages.rust.project._project import Package


class FetchFailed(Interrupted):
    def __init__(self, doing: str, stderr: str, *, offline: bool) -> None:
        self.complaint, cause = complaint_in(stderr), root_cause(stderr)
        if offline and "offline" in stderr:
            cause = f"{NOT_DOWNLOADED} ({cause})"
        super().__init__(f"{doing} failed: {cause}")


@dataclass(frozen=True, slots=True)
class Vendored:
    folder: Path
    """Holds `store`, with every crate so far, and `home`, a cargo home that shows the locked."""
    borrowed: Borrowed | None = None

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def home_in_sandbox(self) -> Path:
        return Path(self.borrowed.home) if self.borrowed else self.home

    @property
    def crates(self) -> Path:
        """The folder of the locked crates, from the home."""
        return Path("registry", "src", self.borrowed.registry) if self.borrowed else Path("crates")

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


def run_cargo_outside(
    job: Job,
    layout: Layout,
    arguments: Sequence[str | Path],
    doing: str,
    sources: Table | None = None,
) -> str:
    """Returns cargo's output. `sources` outrank those of any configuration."""
    config = layout.config.for_fetching
    if url := job.settings.registry_of(DEFAULT).index_url:
        # A name that was found in one index must not be fetched from another.
        index = {"registry": f"sparse+{url.removeprefix('sparse+').rstrip('/')}/"}
        replacement = {
            PUBLIC_REGISTRY: {"replace-with": "guardrail-index"},
            "guardrail-index": index,
        }
        config["source"] = config.get("source", {}) | replacement
    if sources:
        config["source"] = config.get("source", {}) | sources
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
    folder = layout.area / "crates" if layout.area else job.workspace.area(shared)
    vendored = Vendored(folder, borrowed := borrowed_by(job, layout))
    config = layout.config.for_building
    if layout.rustflags is not None:
        config["build"] = {"rustflags": list(layout.rustflags)}
    if borrowed:
        config["profile"] = {"dev": layout.config.profile}
    downloads = downloads_stamp() if job.settings.offline else None
    key = digest(lock.text, config, layout.config.for_fetching, borrowed, downloads)
    marker = vendored.home / key
    if not marker.exists():
        sources = _download(job, layout, lock, vendored) if lock.fetched else {}
        remove(vendored.home)
        shown = vendored.home / vendored.crates
        shown.mkdir(parents=True)
        for package in lock.fetched:
            # Cargo rebuilds a crate when its path changes, and only then.
            name = vendored.source_of(package).name
            if not (borrowed and borrowed.has(package)):
                name += f"-{digest(package.source, package.checksum)[:8]}"
            _link(shown / name, vendored.source_of(package))
        directory = str(vendored.home_in_sandbox / vendored.crates)
        config["source"] = sources | {"vendored-sources": {"directory": directory}}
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
        try:
            config = run_cargo_outside(job, layout, arguments, "downloading dependencies")
        except FetchFailed:
            if not job.settings.offline:
                raise
            for package in (each for each in stale if each.checksum):
                store_offline(package, vendored.source_of(package))
            # Cargo has still to copy the crates from git, and to word the configuration.
            sources = _registries_from(vendored.folder / "store", lock)
            config = run_cargo_outside(job, layout, arguments, "downloading dependencies", sources)
        write_atomically(record, config.encode())
    return _sources_in(record)


def _registries_from(store: Path, lock: Lockfile) -> Table:
    store.mkdir(parents=True, exist_ok=True)
    replaced = {"replace-with": "guardrail-store"}
    private = {p.source for p in lock.fetched if p.checksum and not p.is_public}
    return {
        "guardrail-store": {"directory": str(store)},
        PUBLIC_REGISTRY: replaced,
        **{
            source: {"registry": source.removeprefix("registry+"), **replaced} for source in private
        },
    }


def _sources_in(record: Path) -> Table:
    with suppress(GuardrailError):
        return table_at(read_toml(record), "source")
    return {}


def _is_stored(vendored: Vendored, package: LockedPackage) -> bool:
    """Cargo writes the checksums last. A crate from git has none, and is copied again."""
    with suppress(OSError, ValueError):
        sums = json.loads((vendored.source_of(package) / CHECKSUMS).read_bytes())
        return sums["package"] == package.checksum and STAND_IN not in sums["files"]
    return False


def _link(link: Path, target: Path) -> None:
    try:
        link.symlink_to(target, target_is_directory=True)
    except OSError:
        # Windows allows links only to some users.
        shutil.copytree(target, link)
