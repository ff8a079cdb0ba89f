"""Offline, fills the store of crates from what cargo has downloaded.

`cargo vendor` wants every crate of the lockfile, but `cargo check` downloads only those that it
builds. For the others the resolver needs no more than their lines of the index. So each gets a
stand-in, which resolves like the real crate and refuses to compile.
"""

import hashlib
import json
import tarfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import tomli_w

from guardrail.files import Table
from guardrail.languages.rust.project._config import cargo_home
from guardrail.languages.rust.project._lockfile import LockedPackage
from guardrail.languages.rust.project._project import MANIFEST

CHECKSUMS = ".cargo-checksum.json"
STAND_IN = ".guardrail-stand-in"
NOT_DOWNLOADED = "`offline` is set, and cargo has no local copy"


def downloads_stamp() -> list[int]:
    """Changes when cargo downloads a crate."""
    return sorted(each.stat().st_mtime_ns for each in cargo_home().glob("registry/cache/*"))


def store_offline(package: LockedPackage, folder: Path) -> None:
    """Writes nothing if cargo has neither the crate nor its line of the index."""
    files = _unpacked(package) or _stand_in(package)
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    if files:
        sums = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        record = json.dumps({"files": sums, "package": package.checksum})
        (folder / CHECKSUMS).write_text(record, encoding="utf-8")


def _unpacked(package: LockedPackage) -> dict[str, bytes]:
    for file in cargo_home().glob(f"registry/cache/*/{package.name}-{package.version}.crate"):
        if hashlib.sha256(file.read_bytes()).hexdigest() == package.checksum:
            with suppress(tarfile.TarError), tarfile.open(file) as archive:
                return {
                    "/".join(parts): data.read()
                    for member in archive
                    if (parts := PurePosixPath(member.name).parts[1:])
                    and ".." not in parts
                    and parts != (CHECKSUMS,)
                    and member.isfile()
                    and (data := archive.extractfile(member))
                }
    return {}


def _stand_in(package: LockedPackage) -> dict[str, bytes]:
    name = package.name.lower()
    shelf = {1: "1", 2: "2", 3: f"3/{name[0]}"}.get(len(name), f"{name[:2]}/{name[2:4]}")
    for file in cargo_home().glob(f"registry/index/*/.cache/{shelf}/{name}"):
        for line in file.read_bytes().split(b"\0"):
            if package.checksum.encode() in line:
                with suppress(ValueError, KeyError):
                    return {
                        MANIFEST: tomli_w.dumps(_manifest(package, json.loads(line))).encode(),
                        "src/lib.rs": f'#![no_std] compile_error!("{NOT_DOWNLOADED}");'.encode(),
                        STAND_IN: b"",
                    }
    return {}


def _manifest(package: LockedPackage, release: Mapping[str, Any]) -> Table:
    manifest: Table = {
        "package": {"name": package.name, "version": package.version, "edition": "2021"},
        "features": release["features"] | (release.get("features2") or {}),
    }
    for dependency in release["deps"]:
        entry = {
            "version": dependency["req"],
            "package": dependency.get("package") or dependency["name"],
            "features": dependency["features"],
            "optional": dependency["optional"],
            "default-features": dependency["default_features"],
        }
        if not package.is_public:
            own = package.source.removeprefix("registry+")
            entry["registry-index"] = dependency.get("registry") or own
        holder = manifest
        if platform := dependency.get("target"):
            holder = manifest.setdefault("target", {}).setdefault(platform, {})
        kind = dependency.get("kind") or "normal"
        table = "dependencies" if kind == "normal" else f"{kind}-dependencies"
        holder.setdefault(table, {})[dependency["name"]] = entry
    return manifest
