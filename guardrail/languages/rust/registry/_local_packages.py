"""Learns library names from the manifests in cargo's cache, its checkouts and a vendor folder."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from guardrail._errors import GuardrailError
from guardrail.languages.rust.project._config import cargo_home
from guardrail.languages.rust.registry._names import key_of
from guardrail.languages.rust.registry._releases import read_package

_MOST_FOLDERS = 20_000
_CHECKOUT_DEPTH = 3
# Cargo names a registry's folder for its host and a hash. These are crates.io's, by cargo's age.
_PUBLIC_HASHES = ("1949cf8c6b5b557f", "6f17d22bba15001f", "1ecc6299db9ec823")
_VERSION_SUFFIX = re.compile(r"-\d+\.\d+\.\d+.*")
_NAME = re.compile(rb"""^[ \t]*name[ \t]*=[ \t]*["']([\w-]+)""", re.MULTILINE)


class LocalPackage(NamedTuple):
    """A package whose library has another name."""

    key: str
    library: str
    folder: Path

    def is_from(self, address: str) -> bool:
        """Whether cargo downloaded it from that index, or from crates.io."""
        host = None
        with suppress(ValueError):
            host = urlsplit(address).hostname
        origin, _, digest = self.folder.parent.name.rpartition("-")
        was_downloaded = self.folder.parent.parent == _downloads()
        return was_downloaded and (origin == host or digest in _PUBLIC_HASHES)


class LocalPackages:
    """Reads as little as each question needs: a full cache holds thousands of manifests."""

    def __init__(self, project: Path | None) -> None:
        self._folders = cache(lambda: _package_folders(project))
        self._by_library = cache(self._read_all)

    def library_of(self, key: str) -> str | None:
        packages = _renamed_in(self._folders().get(key, ()))
        return next((package.library for package in packages if package.key == key), None)

    def packages_for(self, library: str) -> Sequence[LocalPackage]:
        return self._by_library().get(key_of(library), ())

    def _read_all(self) -> Mapping[str, Sequence[LocalPackage]]:
        checkouts = [str(cargo_home() / "git/checkouts")]
        folders = [folder for group in self._folders().values() for folder in group]
        for _ in range(1 + _CHECKOUT_DEPTH):
            checkouts = [entry.path for entry in islice(_entries(checkouts), _MOST_FOLDERS)]
            folders += checkouts
        found: dict[str, list[LocalPackage]] = {}
        for package in _renamed_in(folders):
            found.setdefault(key_of(package.library), []).append(package)
        return found


def _downloads() -> Path:
    return cargo_home() / "registry/src"


def _package_folders(project: Path | None) -> Mapping[str, Sequence[str]]:
    """By key, the folders that are named for their package, with or without its version."""
    parents = sorted(entry.path for entry in _entries([str(_downloads())]))
    if project is not None:
        parents.append(str(project / "vendor"))
    folders: dict[str, list[str]] = {}
    for entry in islice(_entries(parents), _MOST_FOLDERS):
        folders.setdefault(key_of(_VERSION_SUFFIX.sub("", entry.name)), []).append(entry.path)
    return folders


def _entries(parents: Iterable[str]) -> Iterator[os.DirEntry[str]]:
    for parent in parents:
        with suppress(OSError), os.scandir(parent) as entries:
            yield from (each for each in entries if each.name[0] != "." and each.is_dir())


def _renamed_in(folders: Iterable[str]) -> Iterator[LocalPackage]:
    for folder in sorted(folders, reverse=True):
        # These are other people's files: one that cannot be read only teaches nothing.
        with suppress(OSError, GuardrailError):
            crate = read_package(Path(folder, "Cargo.toml")) if _renames(folder) else None
            if crate and crate.library:
                yield LocalPackage(key_of(crate.name), crate.library, Path(folder))


def _renames(folder: str) -> bool:
    """A quick look that spares parsing the TOML of nearly every package."""
    with io.FileIO(f"{folder}/Cargo.toml") as file:
        manifest = file.readall()
    package, library = (_NAME.search(manifest.partition(t)[2]) for t in (b"[package]", b"[lib]"))
    return bool(package and library and package[1].replace(b"-", b"_") != library[1])
