"""Copies of the locked crates, so that a build sees nothing of the user's cargo home."""

import json
import shutil
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from guardrail.gates import digest, remove
from guardrail.languages.rust.build._fetch import run_cargo_outside
from guardrail.languages.rust.build._job import Job, Layout
from guardrail.languages.rust.build._lockfile import Lock, Package
from guardrail.languages.rust.build._manifests import table_at


@dataclass(frozen=True, slots=True)
class Vendored:
    folder: Path
    """Holds `store`, with every crate so far, and `home`, a cargo home that shows the locked."""

    @property
    def home(self) -> Path:
        return self.folder / "home"

    def source_of(self, package: Package) -> Path:
        return self.folder / "store" / f"{package.name}-{package.version}"

    def manifest_of(self, package: Package) -> dict[str, Any]:
        return tomllib.loads((self.source_of(package) / "Cargo.toml").read_text(encoding="utf-8"))

    def has_build_code(self, package: Package) -> bool:
        return has_build_code(self.manifest_of(package), self.source_of(package))


def is_macro(manifest: dict[str, Any]) -> bool:
    library = table_at(manifest, "lib")
    kinds = library.get("crate-type") or library.get("crate_type") or ()
    return bool(library.get("proc-macro") or library.get("proc_macro") or "proc-macro" in kinds)


def build_script_of(manifest: dict[str, Any], folder: Path) -> Path | None:
    named = (table_at(manifest, "package") or table_at(manifest, "project")).get("build", True)
    script = folder / (named if isinstance(named, str) else "build.rs")
    return script if named and script.is_file() else None


def has_build_code(manifest: dict[str, Any], folder: Path) -> bool:
    return is_macro(manifest) or build_script_of(manifest, folder) is not None


def vendor(job: Job, layout: Layout, lock: Lock) -> Vendored:
    shared = "crates" if lock.fetched else "no-crates"
    vendored = Vendored(layout.area / "crates" if layout.area else job.workspace.area(shared))
    key = digest(lock.text, layout.config)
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
        config = {key: value for key, value in layout.config.items() if key != "source"}
        config["source"] = sources | {"vendored-sources": {"directory": str(shown)}}
        (vendored.home / "config.toml").write_text(tomli_w.dumps(config), encoding="utf-8")
        marker.touch()
    return vendored


def _download(job: Job, layout: Layout, lock: Lock, vendored: Vendored) -> dict[str, Any]:
    """Returns the configuration that puts the copies in the place of their sources."""
    stale = [package for package in lock.fetched if not _is_stored(vendored, package)]
    record = vendored.folder / f"{digest(sorted({p.source for p in lock.fetched}))}.toml"
    if stale or not record.exists():
        job.workspace.grew = True
        for package in stale:
            remove(vendored.source_of(package))
        flags = ["--locked", "--no-delete", "--versioned-dirs", "--respect-source-config"]
        arguments = ["vendor", *flags, str(vendored.folder / "store")]
        config = run_cargo_outside(job, layout, arguments, "downloading dependencies")
        record.write_text(config, encoding="utf-8")
    return table_at(tomllib.loads(record.read_text(encoding="utf-8")), "source")


def _is_stored(vendored: Vendored, package: Package) -> bool:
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
