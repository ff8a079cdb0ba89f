"""Reads a Cargo.lock, even one with a merge conflict in it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from guardrail.files import list_at, text_at
from guardrail.languages.rust.project._toml import parse


class LockedPackage(NamedTuple):
    name: str
    version: str
    source: str
    """Empty for a local one."""
    checksum: str
    dependencies: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def is_public(self) -> bool:
        """Cargo writes the public registry's address even if a mirror stood in for it."""
        return self.source.endswith("crates.io-index")


class Locked(NamedTuple):
    """All that a lockfile holds under one name."""

    package: str
    is_public: bool
    versions: tuple[str, ...]


@dataclass(frozen=True)
class Lockfile:
    text: str = ""
    packages: tuple[LockedPackage, ...] = ()
    syntax_error: str = ""

    @cached_property
    def fetched(self) -> list[LockedPackage]:
        return [package for package in self.packages if package.source]

    @cached_property
    def direct(self) -> dict[str, LockedPackage]:
        """The fetched packages that a local one depends on."""
        local = (package for package in self.packages if not package.source)
        return {each.name: each for package in local for each in self.below(package) if each.source}

    @cached_property
    def by_library(self) -> dict[str, Locked]:
        """By the usual name in code."""
        return {
            name.replace("-", "_"): Locked(name, held[-1].is_public, tuple(p.version for p in held))
            for name, held in self._by_name.items()
        }

    def chosen_for(self, package: str) -> LockedPackage | None:
        """The release of a direct dependency, however its name was spelt."""
        return next((p for p in self.direct.values() if _folded(p.name) == _folded(package)), None)

    def below(self, package: LockedPackage) -> list[LockedPackage]:
        """An entry has a version only where the lockfile holds several: `"syn 2.0.1"`."""
        return [
            each
            for name, *version in filter(None, map(str.split, package.dependencies))
            for each in self._by_name.get(name, ())
            if version[:1] in ([], [each.version])
        ]

    def closure(self, roots: Iterable[LockedPackage]) -> set[LockedPackage]:
        reached = set(pending := list(roots))
        while pending:
            new = set(self.below(pending.pop())) - reached
            reached |= new
            pending += new
        return reached

    @cached_property
    def _by_name(self) -> dict[str, list[LockedPackage]]:
        by_name = defaultdict(list)
        for package in self.packages:
            by_name[package.name].append(package)
        return dict(by_name)


@lru_cache(maxsize=64)
def read_lockfile(text: str) -> Lockfile:
    tables, syntax_error, _ = parse(text)
    packages = tuple(
        LockedPackage(
            name,
            version,
            text_at(entry, "source") or "",
            text_at(entry, "checksum") or "",
            tuple(map(str, list_at(entry, "dependencies"))),
        )
        for entry in list_at(tables, "package")
        if (name := text_at(entry, "name")) and (version := text_at(entry, "version"))
    )
    return Lockfile(text, packages, syntax_error)


def _folded(name: str) -> str:
    return name.lower().replace("_", "-")
