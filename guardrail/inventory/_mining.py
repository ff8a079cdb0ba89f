"""Learns library names from the manifests in cargo's cache, its checkouts and a vendor folder."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from guardrail._errors import GuardrailError
from guardrail.inventory._manifests import cargo_home, read_package
from guardrail.inventory._names import key_of

_MOST_FOLDERS = 20_000
_CHECKOUT_DEPTH = 3
_VERSION_SUFFIX = re.compile(r"-\d+\.\d+\.\d+.*")
_NAME = re.compile(rb"""^\s*name\s*=\s*["']([\w-]+)""", re.MULTILINE)


class Mine:
    """Reads as little as each question needs: a full cache holds thousands of manifests."""

    def __init__(self, project: Path | None) -> None:
        self._folders = cache(lambda: _package_folders(project))
        self._all = cache(self._read_all)

    def library_of(self, key: str) -> str | None:
        return dict(_aliases_in(self._folders().get(key, ()))).get(key)

    def packages_for(self, library: str) -> list[str]:
        return sorted(key for key, name in self._all().items() if key_of(name) == key_of(library))

    def _read_all(self) -> dict[str, str]:
        checkouts = [cargo_home() / "git/checkouts"]
        folders = [folder for group in self._folders().values() for folder in group]
        for _ in range(1 + _CHECKOUT_DEPTH):
            found = (Path(entry.path) for entry in _entries(checkouts))
            checkouts = list(islice(found, _MOST_FOLDERS))
            folders += map(str, checkouts)
        return dict(_aliases_in(folders))


def _package_folders(project: Path | None) -> Mapping[str, Sequence[str]]:
    """By key, the folders that are named for their package, with or without its version."""
    parents = [Path(entry.path) for entry in _entries([cargo_home() / "registry/src"])]
    if project is not None:
        parents.append(project / "vendor")
    folders: dict[str, list[str]] = {}
    for entry in islice(_entries(parents), _MOST_FOLDERS):
        folders.setdefault(key_of(_VERSION_SUFFIX.sub("", entry.name)), []).append(entry.path)
    return folders


def _entries(parents: Iterable[Path]) -> Iterator[os.DirEntry[str]]:
    for parent in parents:
        with suppress(OSError), os.scandir(parent) as entries:
            yield from (each for each in entries if each.name[0] != "." and each.is_dir())


def _aliases_in(folders: Iterable[str]) -> Iterator[tuple[str, str]]:
    for folder in sorted(folders):
        manifest = Path(folder, "Cargo.toml")
        # These are other people's files: one that cannot be read only teaches nothing.
        with suppress(OSError, GuardrailError):
            if _renames(manifest.read_bytes()) and (crate := read_package(manifest)):
                yield from [(key_of(crate.package), crate.library)] if crate.library else ()


def _renames(manifest: bytes) -> bool:
    """A quick look that spares parsing the TOML of nearly every package."""
    package, library = (_NAME.search(manifest.partition(t)[2]) for t in (b"[package]", b"[lib]"))
    return bool(package and library and package[1].replace(b"-", b"_") != library[1])
