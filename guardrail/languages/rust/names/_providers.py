"""Matches the name of a crate in code with the dependency that provides it."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from guardrail.languages.rust.names._declarations import Declarations, Listing
from guardrail.languages.rust.project._manifest import Entry
from guardrail.languages.rust.project._metadata import library_names
from guardrail.languages.rust.project._project import Package

_AFFIXES = re.compile(r"^(?:rust|lib)[-_]?|[-_](?:rs|rust|lib)$|[-_]")


class Provider(NamedTuple):
    entry: Entry
    listing: Listing | None = None
    """Set if the entry is under check. Otherwise the user's project vouches for it."""


class Providers:
    """The dependencies that one package's code can name."""

    def __init__(self, package: Package | None, declared: Declarations) -> None:
        self._package = package
        self.own = {each.library for each in declared.own}
        self.by_library: dict[str, Provider] = {}
        by_folder: dict[tuple[object, str], Listing] = {}
        for listing in declared.listings:
            if listing.package:
                by_folder[listing.package.folder, listing.entry.key] = listing
            if not listing.is_program and (not listing.package or listing.artifact.fragment):
                self.by_library.setdefault(listing.entry.library, Provider(listing.entry, listing))
        for member in package.family() if package else ():
            self.own.add(member.manifest.library)
            for written, entry in zip(member.manifest.entries, member.entries, strict=True):
                lister = member.workspace if written.source == "workspace" else member
                provider = Provider(entry, by_folder.get((lister.folder, entry.key)))
                self.by_library[member.library_of(entry)] = provider

    def public(self) -> Iterator[Provider]:
        """Those whose library may bear another name than their package."""
        return (each for each in self._unrenamed() if each.entry.source == "public")

    def private_for(self, name: str) -> tuple[Provider, bool] | None:
        """The private dependency with this library name, and whether that is sure."""
        remote = [each for each in self._unrenamed() if each.entry.source in ("git", "registry")]
        known: Mapping[str, str] = library_names(self._package) if remote and self._package else {}
        for provider in remote:
            if known.get(provider.entry.package) == name:
                return provider, True
        for provider in remote:
            package = provider.entry.package
            if package not in known and name in package.replace("-", "_"):
                return provider, _bare(package) == _bare(name)
        return None

    def resembling(self, name: str) -> Provider | None:
        """A dependency that the user declares, whose name is this one with `rust-` or the like."""
        declared = (each for each in self.public() if not each.listing or each.listing.package)
        return next((each for each in declared if _bare(each.entry.package) == _bare(name)), None)

    def _unrenamed(self) -> Iterator[Provider]:
        return (each for each in self.by_library.values() if each.entry.key == each.entry.package)


def _bare(name: str) -> str:
    return _AFFIXES.sub("", name.lower())
