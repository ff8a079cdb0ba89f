"""Says where each required file comes from: Ruby, the project or a gem."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import NamedTuple

import tree_sitter_ruby

from guardrail._artifacts import Artifact, Subject
from guardrail.files import table_rows
from guardrail.inventory import ImportTable
from guardrail.languages._imports import Import, Names, Requirement, Syntax
from guardrail.languages._rulings import STD, Ruling, ambiguous
from guardrail.languages._trees import too_deep
from guardrail.languages.ruby._commands import read_command
from guardrail.languages.ruby._manifests import LOCK_SECTION, read_lock, read_program
from guardrail.languages.ruby._project import Project, is_on, ruby_version_in
from guardrail.languages.ruby._registry import DATA, REGISTRY
from guardrail.languages.ruby._requires import REQUIRE_LINE, requires_in
from guardrail.languages.ruby._syntax import Program
from guardrail.languages.ruby._toolchain import is_users_source
from guardrail.languages.ruby._versions import order

_ASSUMED_VERSION = "3.1"
_HAS_ENTRIES = re.compile(r"gem[ (\t]|_dependency")
# Many gems put their files in these folders, and none is the gem of that name.
_SHARED_FOLDERS = ("net", "io", "google", "dry", "aws", "azure", "tty", "win32", "unicode", "rails")
_USUAL_LOAD_PATH = ("lib", "test", "spec")
_MOST_PARTS = 4
_DEFINITION = re.compile(r"^(?:class|module) (\w++)", re.MULTILINE | re.IGNORECASE)
# What Rails, RSpec and Minitest have every project write.
_SCAFFOLDING = re.compile(r"\w++(?<=_helper)|application_system_test_case|boot|environment|support")


class Standard(NamedTuple):
    """A library that comes with Ruby, or did."""

    gem: str = ""
    bundled_since: str = ""
    """From this version on, Bundler hides it unless the Gemfile lists it."""
    gone_since: str = ""
    host: str = ""
    """Such as JRuby, if no other Ruby has it."""


@cache
def standard_library() -> dict[str, Standard]:
    rows = table_rows(DATA / "standard.tsv")
    return {
        name: Standard(gem or name.replace("/", "-"), *(each.strip("-") for each in row[1:]))
        for row in rows
        for name, _, gem in (word.partition("=") for word in row[0].split())
    }


def is_built_in(name: str) -> bool:
    library = standard_library().get(name)
    return library is not None and not (library.gone_since or library.host)


def prefixes_of(path: str) -> list[str]:
    """`net/ssh/proxy`, `net/ssh` and `net`."""
    parts = path.rstrip("/").split("/")[:_MOST_PARTS]
    return ["/".join(parts[:end]) for end in range(len(parts), 0, -1)]


def gems_named_like(path: str) -> tuple[str, ...]:
    """By custom `net/ssh/proxy` is in `net-ssh-proxy` or `net-ssh`."""
    own = [each for each in prefixes_of(path) if each not in _SHARED_FOLDERS] or [path.rstrip("/")]
    return tuple(each.replace("/", "-") for each in own)


def read(artifact: Artifact) -> Names:
    names = _names_in(artifact)
    reasons = too_deep(tree_sitter_ruby.language, artifact.text)
    return names._replace(unreadable=[*names.unreadable, *reasons]) if reasons else names


def _names_in(artifact: Artifact) -> Names:
    text, before = artifact.text, artifact.before or ""
    is_users = artifact.on_disk and artifact.before is None

    def is_registry(address: str, is_global: bool) -> bool:
        # Look-ups follow the source of the user's own Gemfile, and never one that a model wrote.
        return (is_global and (is_users or address in before)) or is_users_source(address)

    if artifact.kind == "command":
        return read_command(artifact.argv, is_registry)
    if artifact.kind == "manifest" and LOCK_SECTION.search(text):
        return read_lock(text, is_registry).names
    has_entries = _HAS_ENTRIES.search(text)
    if not (has_entries or "require" in text or "autoload" in text or artifact.kind == "manifest"):
        return Names()
    program = Program(text)
    imports = [
        Import(each.path.partition("/")[0], each.at, each.is_optional, path=each.path)
        for each in requires_in(program)
        if each.is_searched_for
    ]
    if not has_entries and artifact.kind == "source":
        return Names(imports)
    # A project's test or generator may describe any gem.
    may_be_gemspec = artifact.kind == "manifest" or not (artifact.on_disk or before)
    names = read_program(program, is_registry, may_be_gemspec=may_be_gemspec).names
    computed = [] if is_users else [each for each in names.unreadable if each not in before]
    return names._replace(
        imports=imports,
        unreadable=[f"the gem that `{each}` names is not known until it runs" for each in computed],
    )


class RubyScope:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self.on_disk = Project(subject.project)

    @property
    def project(self) -> Names:
        return self.on_disk.names

    def is_standard(self, name: str) -> bool:
        return is_built_in(name)

    def resolve(self, imported: Import, artifact: Artifact) -> Import | None:
        path = imported.path
        folders = self.own_folders_with(path, artifact)
        if any(each.rpartition("/")[2] in _USUAL_LOAD_PATH for each in folders):
            return None
        if known := self._known(imported):
            return known
        # A script or a task may put any folder on the load path.
        if folders or imported.name in self._own_roots:
            return None
        if not artifact.on_disk and _SCAFFOLDING.fullmatch(imported.name):
            reason = "may be a file of your own that is not shown"
            return imported._replace(ruling=ambiguous(imported.name, reason))
        if self._is_defined_elsewhere(imported.name, artifact):
            reason = "may be the code in another block, which has no file's name"
            return imported._replace(ruling=ambiguous(imported.name, reason))
        if "/" not in path.rstrip("/"):
            return imported
        name = path.rstrip("/") if imported.name in _SHARED_FOLDERS else imported.name
        return imported._replace(name=name, packages=gems_named_like(path))

    def own_folders_with(self, path: str, artifact: Artifact) -> list[str]:
        """Where the project or the reply has this file. No file is taken to require itself."""
        if path.endswith("/"):
            files = (file for each in self._files.values() for file in each)
            return [file.rpartition(f"/{path}")[0] for file in files if f"/{path}" in file]
        ending, itself = f"/{path}", _stem_of(artifact)
        alike = self._files.get(path.rpartition("/")[2], ())
        return [e.removesuffix(ending) for e in alike if e.endswith(ending) and e != itself]

    @cached_property
    def ruby_version(self) -> str | None:
        manifests = (each.text for each in self._subject.artifacts if each.kind == "manifest")
        return next(filter(None, map(ruby_version_in, manifests)), self.on_disk.ruby_version)

    def _known(self, imported: Import) -> Import | None:
        """By the longest start of its path that anything is known of."""
        path, table = imported.path, ImportTable.of(REGISTRY)
        prefixes = prefixes_of(path)
        gems = self.on_disk.gems if path not in standard_library() else ()
        if holder := next((each.name for each in gems if is_on(each.load_path, path)), None):
            name = _root_in(holder, prefixes)
            return imported._replace(name=name, packages=(holder,), is_installed=True)
        for name in prefixes:
            gem = name.replace("/", "-")
            if name in standard_library():
                return self._standard(imported._replace(name=name))
            if entry := self._listed.get(name):
                return imported._replace(name=name, packages=(entry.package,))
            if table.packages_of(name):
                return imported._replace(name=name)
            if gem in self._listed or REGISTRY.is_starter(gem):
                return imported._replace(name=name, packages=(gem,) if gem != name else ())
        return None

    def _standard(self, imported: Import) -> Import:
        gem, bundled_since, gone_since, _ = standard_library()[imported.name]
        if gone_since and self._is_at_least(gone_since):
            return imported._replace(packages=(gem,))
        if bundled_since and gem in self._listed:
            return imported._replace(packages=(gem,))
        if not (bundled_since and self._is_at_least(bundled_since) and self._is_bundled):
            return imported._replace(ruling=STD)
        message = f"`{imported.name}` is a bundled gem, which Bundler hides unless it is listed"
        ruling = Ruling("registry", "undeclared-crate", message, [f"bundle add {gem}"], gem)
        return imported._replace(ruling=STD if imported.is_optional else ruling)

    def _is_at_least(self, version: str) -> bool:
        return order(self.ruby_version or _ASSUMED_VERSION) >= order(version)

    def _is_defined_elsewhere(self, name: str, artifact: Artifact) -> bool:
        """`class ShoppingCart` in one block, and `require "shopping_cart"` in the next."""
        definers = self._definers.get(name.replace("_", "").lower(), ())
        return any(each is not artifact for each in definers)

    @cached_property
    def _definers(self) -> dict[str, list[Artifact]]:
        definers: dict[str, list[Artifact]] = {}
        for artifact in (each for each in self._subject.artifacts if not each.path):
            for name in {each.lower() for each in _DEFINITION.findall(artifact.text)}:
                definers.setdefault(name, []).append(artifact)
        return definers

    @cached_property
    def _manifests(self) -> list[Names]:
        listing = (
            each
            for each in self._subject.artifacts
            if each.kind in ("manifest", "command") or _HAS_ENTRIES.search(each.text)
        )
        return [*map(_names_in, listing), self.project]

    @cached_property
    def _is_bundled(self) -> bool:
        return any(each.is_manifest for each in self._manifests)

    @cached_property
    def _listed(self) -> dict[str, Requirement]:
        """By the gem's name, and by the file that its entry says to require."""
        entries = [entry for each in self._manifests for entry in each.requirements]
        listed = {name: entry for entry in entries for name in entry.imported_as}
        table = ImportTable.of(REGISTRY)
        # `gem "zip"` does not make `require "zip"` right, nor `require "activerecord"` its gem.
        return listed | {e.package: e for e in entries if not table.names_of(e.package)}

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        """By their last names."""
        files: dict[str, list[str]] = {}
        written = map(_stem_of, self._subject.artifacts)
        for each in dict.fromkeys([*self.on_disk.files, *filter(None, written)]):
            files.setdefault(each.rpartition("/")[2], []).append(each)
        return files

    @cached_property
    def _own_roots(self) -> set[str]:
        """`till`, for `lib/till/cli.rb`. What is missing there may be compiled or generated."""
        return {root for each in self._files.values() for file in each for root in _roots_of(file)}


def _stem_of(artifact: Artifact) -> str:
    path = (artifact.path or "").replace("\\", "/")
    return "/" + path.lstrip("/").removesuffix(".rb") if path.endswith(".rb") else ""


def _roots_of(file: str) -> Iterator[str]:
    _, folder, inside = file.rpartition("/lib/")
    if folder and "/" in inside and (root := inside.partition("/")[0]) not in _SHARED_FOLDERS:
        yield root


def _root_in(gem: str, prefixes: list[str]) -> str:
    """As much of the path as tells this gem from another in the same folder."""
    root = prefixes[-1]
    is_shared = root in _SHARED_FOLDERS or root in standard_library() or REGISTRY.is_starter(root)
    named = (each for each in prefixes if each.replace("/", "-") == gem)
    return next(named, prefixes[0] if is_shared else root)


SYNTAX = Syntax(
    registry=REGISTRY,
    read=read,
    scope=RubyScope,
    imported_in=lambda text: {each[3].partition("/")[0] for each in REQUIRE_LINE.finditer(text)},
    affixes=("ruby", "rb"),
)
