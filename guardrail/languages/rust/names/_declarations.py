"""Who lists which dependency: the user's project, and the manifests and commands under check."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from guardrail._artifacts import Artifact, Subject
from guardrail._lazy_regex import lazy_regex
from guardrail.languages.rust.project._manifest import Entry, Manifest, completed, read_manifest
from guardrail.languages.rust.project._metadata import library_names
from guardrail.languages.rust.project._model import CargoModel
from guardrail.languages.rust.project._project import Package
from guardrail.languages.rust.registry import is_starter

_KEY = lazy_regex(
    r"""^[ \t]*+(?:\[[^\n]*?dependencies[.\]][ \t]*+)?["']?([\w-]++)["']?[ \t]*+[=.\]]"""
    r"""|\bpackage[ \t]*+=[ \t]*+["']([\w-]++)""",
    re.MULTILINE,
)
_DEPENDENCIES = lazy_regex(r"^[ \t]*+\[([^\n]*+)", re.MULTILINE)
_WORD = lazy_regex(r"[\w-]++")
_AFFIXES = lazy_regex(r"^(?:rust|lib)[-_]?|[-_](?:rs|rust|lib)$|[-_]")


class Listing(NamedTuple):
    """A dependency in a manifest or command under check, which vouches for nothing."""

    entry: Entry
    artifact: Artifact
    package: Package | None
    """Set if the manifest is one of the user's own."""
    is_new: bool = True
    """False for what an edit leaves as it was."""
    is_program: bool = False


class Declarations(CargoModel):
    """Cargo's view of a subject, with each dependency traced to whoever lists it."""

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self.listings: list[Listing] = []
        self.unreadable: list[str] = []
        self.has_manifest = subject.project is not None
        self._offsets: dict[int, dict[str, int]] = {}
        manifests = [manifest for _, manifest in self.manifests]
        shared = Manifest(
            shared={key: entry for each in manifests for key, entry in each.shared.items()},
            patched={key: entry for each in manifests for key, entry in each.patched.items()},
        )
        for artifact, manifest in self.manifests:
            self._read_manifest(artifact, manifest, shared)
        for artifact, (added, installed, _) in self.commands:
            self.listings += (Listing(each, artifact, None) for each in added)
            self.listings += (Listing(each, artifact, None, is_program=True) for each in installed)
            self.has_manifest |= bool(added)

    def keeps_private(self, listing: Listing) -> bool:
        """`cargo add` keeps the source of a name that the workspace has already."""
        is_added = listing.artifact.kind == "command" and not listing.is_program
        return is_added and listing.entry.package.replace("-", "_") in self.private

    def place_of(self, listing: Listing) -> tuple[int, bool]:
        """Its offset in its artifact, and whether no text to come could change the entry."""
        entry, artifact = listing.entry, listing.artifact
        if id(artifact) not in self._offsets:
            self._offsets[id(artifact)] = _names_in(artifact)
        names = self._offsets[id(artifact)]
        at = names.get(entry.package, names.get(entry.key, 0))
        if not artifact.cut_off:
            return at, True
        # A later line of the same table could still give it a path.
        is_open = artifact.kind == "manifest" and _is_last_table(artifact, at)
        return at, not is_open and "\n" in artifact.text[at:]

    @cached_property
    def private(self) -> dict[str, str]:
        """The workspace's own names, which no public registry may hear, with their packages."""
        if self.project is None:
            return {}
        names = {k: held.package for k, held in self.project.locked.items() if not held.is_public}
        root = self.project.workspace
        everything = (
            *root.entries,
            *root.manifest.shared.values(),
            *root.manifest.patched.values(),
        )
        for package in (self.project, *self.project.members):
            own = package.manifest
            if own.package and own.library:
                names[own.library] = names[own.package.replace("-", "_")] = own.package
            for entry in package.entries if package.folder != root.folder else everything:
                if entry.source not in ("public", "workspace"):
                    spellings = (package.library_of(entry), entry.package.replace("-", "_"))
                    names.update(dict.fromkeys(spellings, entry.package))
        return names

    def _read_manifest(self, artifact: Artifact, manifest: Manifest, shared: Manifest) -> None:
        path = self.users_file(artifact)
        package = self.package_at(path.parent) if path else None
        if package is None:
            self.has_manifest |= not artifact.fragment
        elif manifest.fault and not artifact.fragment:
            self.unreadable.append(f"{artifact.origin} is not valid TOML: {manifest.fault}")
        workspace = package.workspace.manifest if package else shared
        old = set(_entries(read_manifest(artifact.before), workspace)) if artifact.before else ()
        self.listings += (
            Listing(entry, artifact, package, is_new=entry not in old)
            for entry in _entries(manifest, workspace)
        )
        if package is None:
            self.listings += (Listing(e, artifact, None) for e in self._inherited(manifest, shared))

    def _inherited(self, manifest: Manifest, shared: Manifest) -> Iterator[Entry]:
        """What a reply inherits from a workspace that it does not show, or adds features to."""
        known = self.project.workspace.manifest if self.project else Manifest()
        for entry in (each for each in manifest.entries if each.source == "workspace"):
            if entry.key not in shared.shared:
                entry = completed(entry, known)
                is_public = entry.source == "workspace" and is_starter(entry.package)
                yield entry._replace(source="public") if is_public else entry
            elif entry.features:
                yield completed(entry, shared)


def _entries(manifest: Manifest, workspace: Manifest) -> Iterator[Entry]:
    """What the manifest itself asks for. An inherited entry is its workspace's to answer for."""
    for entry in (*manifest.shared.values(), *manifest.entries):
        if entry.source != "workspace":
            yield completed(entry, workspace)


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

    def containing(self, name: str) -> Iterator[Provider]:
        """The dependencies with this name in theirs. A well-known one's library is known."""
        return (
            each
            for each in self.public()
            if f"_{name}_" in f"_{each.entry.library}_" and not is_starter(each.entry.package)
        )

    def _unrenamed(self) -> Iterator[Provider]:
        return (each for each in self.by_library.values() if each.entry.key == each.entry.package)


def _bare(name: str) -> str:
    return _AFFIXES.sub("", name.lower())


def _names_in(artifact: Artifact) -> dict[str, int]:
    """Where each name first stands as a dependency, or failing that as any word."""
    text = artifact.text
    names = {word[0]: word.start() for word in reversed(list(_WORD.finditer(text)))}
    if artifact.kind == "command":
        return names
    headers = [(each.start(), "dependencies" in each[1]) for each in _DEPENDENCIES.finditer(text)]
    for key in reversed(list(_KEY.finditer(text))):
        table = bisect_right(headers, (key.start(), True))
        if table == 0 or headers[table - 1][1]:
            group = 1 if key[1] else 2
            names[key[group]] = key.start(group)
    return names


def _is_last_table(artifact: Artifact, at: int) -> bool:
    line_start = artifact.text.rfind("\n", 0, at) + 1
    line = artifact.text[line_start:].partition("\n")[0].strip()
    is_whole_line = line.endswith(('"', "}")) and "." not in line.partition("=")[0]
    return not is_whole_line and not _DEPENDENCIES.search(artifact.text, at)
