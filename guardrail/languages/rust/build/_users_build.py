"""Starts a project's build from the dependencies that the user's own cargo has compiled.

Cargo reuses a crate if the compiler, features, profile, flags and the path of its source are the
same, and its outputs are no older than those of its dependencies. So the outputs are copied with
their dates, and the sandbox shows our copies of the crates where the user's cargo keeps its own.
Cargo still decides what is fresh. Nothing of a local package is taken, so none of those can be.
"""

import json
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from guardrail.files import write_atomically
from guardrail.gates import remove
from guardrail.languages.rust.build._job import Job, Layout
from guardrail.languages.rust.project._config import cargo_home
from guardrail.languages.rust.project._launch import launch_cargo
from guardrail.languages.rust.project._lockfile import LockedPackage
from guardrail.languages.rust.project._project import MANIFEST

# `libmemchr-635dca494a9cf810.rmeta`, `libc-9d49c3376bed8c71`
_UNIT_HASH = re.compile(r"-([0-9a-f]{16})(?:\.|$)")
_VARIABLE_READ = re.compile(r"^# env-dep:([^=\n]+)=", re.MULTILINE)


class Borrowed(NamedTuple):
    """Where the user's build found its crates."""

    home: str
    registry: str
    """A folder of `registry/src` in that cargo home."""
    checksums: Mapping[str, str]
    """By the name of a crate's folder. Cargo would not notice other code under the same path."""

    def has(self, package: LockedPackage) -> bool:
        return self.checksums.get(_folder_name(package)) == package.checksum


@dataclass(frozen=True)
class _Unit:
    """One run of the compiler or of a build script."""

    fingerprint: Path
    """Its folder in `.fingerprint`."""
    kind: str
    """As in `lib-memchr` or `run-build-script-build-script-build`."""
    record: Mapping[str, Any]
    outputs: list[Path]
    listing: str
    """What rustc says that it read."""

    @property
    def crate(self) -> tuple[str, str] | None:
        """The folders of its registry and its crate, if it was compiled from one."""
        sources = re.escape(str(cargo_home() / "registry" / "src").replace(" ", "\\ "))
        found = re.match(rf".*?: {sources}/([^/]+)/([^/]+)/", self.listing)
        return (found[1], found[2]) if found else None

    @property
    def is_for_checking(self) -> bool:
        """An rlib is of use only to a macro or a build script, and most are `cargo build`'s."""
        is_linked = any(output.suffix == ".rlib" for output in self.outputs)
        return self.kind.startswith(("lib-", "build-script-")) and not is_linked

    @property
    def holds_a_variable(self) -> bool:
        """It may be a secret, and with our cleared environment cargo would build it anew."""
        if any(each.get("RerunIfEnvChanged", {}).get("val") for each in self.record["local"]):
            return True
        # Cargo's own list leaves out those that cargo set.
        tracked = b"".join(file.read_bytes() for file in self.fingerprint.glob("dep-*"))
        return any(name.encode() in tracked for name in _VARIABLE_READ.findall(self.listing))


def borrowed_by(job: Job, layout: Layout) -> Borrowed | None:
    """Settled once for a project, since its crates are built anew whenever their paths change."""
    home = cargo_home()
    hides_ours = any(p.is_relative_to(home) for p in (*job.toolchain.files, job.workspace.folder))
    if not layout.area or not job.sandbox.bubblewrap or hides_ours:
        return None
    record = layout.area / "borrowed.json"
    with suppress(OSError, ValueError, TypeError):
        if (known := Borrowed(*json.loads(record.read_bytes()))).home == str(home):
            return known
    checksums = {_folder_name(p): p.checksum for p in layout.lockfile.fetched if p.checksum}
    crates = (unit.crate for unit in _units(job, layout).values()) if checksums else ()
    registries = Counter(crate[0] for crate in crates if crate and crate[1] in checksums)
    if not registries:
        return None
    borrowed = Borrowed(str(home), registries.most_common(1)[0][0], checksums)
    for earlier in layout.area.glob("target-*"):
        remove(earlier)
    write_atomically(record, json.dumps(borrowed).encode())
    return borrowed


def seed(job: Job, layout: Layout, borrowed: Borrowed, target: Path) -> None:
    """Fills an empty build folder. What cannot be copied is left for cargo to build."""
    units = _units(job, layout)
    crates = {(borrowed.registry, name) for name in borrowed.checksums}

    def below(unit: _Unit) -> list[int]:
        return [each[-1] for each in unit.record["deps"] if each[-1] in units]

    def is_locked(unit: _Unit) -> bool:
        if not unit.kind.startswith("run-"):
            return unit.crate in crates
        package = unit.fingerprint.name.rpartition("-")[0]
        scripts = (units[key] for key in below(unit) if not units[key].kind.startswith("run-"))
        return any(s.crate in crates and s.fingerprint.name.startswith(package) for s in scripts)

    wanted = [key for key, unit in units.items() if unit.is_for_checking]
    reached = set(wanted)
    for key in wanted:
        wanted += (new := set(below(units[key])) - reached)
        reached |= new
    for unit in filter(is_locked, (units[key] for key in wanted)):
        if job.budget.left <= 0:
            break
        job.budget.stop_if_cancelled()
        with suppress(OSError):
            if not unit.holds_a_variable:
                _copy(unit, target, layout.target)


def _copy(unit: _Unit, target: Path, triple: str | None) -> None:
    """The fingerprint comes last: without it, cargo trusts nothing of the rest."""
    profile = unit.fingerprint.parent.parent
    top = profile.parent.parent if profile.parent.name == triple else profile.parent
    for path in (*unit.outputs, unit.fingerprint):
        copy = target / path.relative_to(top)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir() and not path.is_symlink():
            shutil.copytree(path, copy, symlinks=True)
        else:
            shutil.copy2(path, copy, follow_symlinks=False)


def _units(job: Job, layout: Layout) -> dict[int, _Unit]:
    """Those of the compiler that was used last, by the hash that their dependents record."""
    found: list[tuple[float, int, _Unit]] = []
    if folder := _build_folder(job, layout):
        for platform in filter(None, (".", layout.target)):
            found += _units_in(folder / platform / "debug")
    compiler = max(found, key=lambda each: each[0])[2].record["rustc"] if found else None
    return {key: unit for _, key, unit in found if unit.record["rustc"] == compiler}


def _units_in(profile: Path) -> Iterator[tuple[float, int, _Unit]]:
    outputs: dict[str, list[Path]] = {}
    for path in (*profile.glob("deps/*"), *profile.glob("build/*")):
        if found := _UNIT_HASH.search(path.name):
            outputs.setdefault(found[1], []).append(path)
    for file in profile.glob(".fingerprint/*/*.json"):
        # The format is cargo's own affair, and a build may be under way.
        with suppress(OSError, ValueError, LookupError, TypeError):
            own = outputs[file.parent.name.rpartition("-")[2]]
            key = int.from_bytes(bytes.fromhex(file.with_suffix("").read_text("ascii")), "little")
            written = json.loads(file.read_bytes())
            record = {
                "rustc": written["rustc"],
                "deps": [[int(each[-1])] for each in written["deps"]],
                "local": [dict(each) for each in written["local"]],
            }
            files = (each for path in own for each in (path, *path.glob("*.d")))
            listing = "".join(each.read_text("utf-8") for each in files if each.suffix == ".d")
            yield file.stat().st_mtime, key, _Unit(file.parent, file.stem, record, own, listing)


def _build_folder(job: Job, layout: Layout) -> Path | None:
    if not layout.original:
        return None
    folder = layout.config.build_folder(layout.original)
    if "{" not in folder:
        return Path(folder)
    # build-dir = "{cargo-cache-home}/build/{workspace-path-hash}"
    finished = launch_cargo(
        ["metadata", "--format-version=1", "--no-deps", "--frozen"],
        layout.original / MANIFEST,
        job.budget,
        config={"build": {"build-dir": folder}},
        toolchain=job.toolchain,
    )
    with suppress(ValueError, KeyError):
        return Path(json.loads(finished.stdout)["build_directory"])
    return None


def _folder_name(package: LockedPackage) -> str:
    return f"{package.name}-{package.version}"
