"""Reads a Cargo.toml, or as much of one as a model wrote."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from guardrail.files import Table, list_at, table_at, text_at
from guardrail.languages.rust.project._toml import parse

EDITIONS = ("2015", "2018", "2021", "2024")
PUBLIC_REGISTRY = "crates-io"
_BUILD_KINDS = ("build-dependencies", "build_dependencies")
_KINDS = ("dependencies", "dev-dependencies", "dev_dependencies", *_BUILD_KINDS)
_SECTIONS = frozenset({"package", "project", "workspace", "lib", *_KINDS})
_TARGETS = ("bin", "test", "example", "bench")
_OTHER_KEYS = frozenset(
    {"name", "version", "edition", "resolver", "rust-version", "features", "channel", "msrv"}
    | {"opt-level", "codegen-units", "debug", "lto"}
)
_VERSION = re.compile(r"[\s^~=<>]*+[\d*]")

SourceKind = Literal["public", "path", "git", "registry", "workspace"]
"""`registry` is a private one; `workspace` is inherited and not yet looked up."""


class Entry(NamedTuple):
    """One dependency, of a manifest or of a command."""

    key: str
    package: str
    requirement: str | None = None
    features: tuple[str, ...] = ()
    default_features: bool = True
    source: SourceKind = "public"
    path: str | None = None
    address: str | None = None
    """Of the repository or the index, if the entry gives one."""
    optional: bool = False

    @property
    def library(self) -> str:
        """The name in code, unless the package gives its library another."""
        return self.key.replace("-", "_")


@dataclass(frozen=True, slots=True)
class Manifest:
    package: str | None = None
    library: str | None = None
    edition: str | None = None
    """As written; `workspace` if it is inherited."""
    entries: tuple[Entry, ...] = ()
    shared: Mapping[str, Entry] = field(default_factory=dict)
    """The dependencies that a workspace offers its members."""
    patched: Mapping[str, Entry] = field(default_factory=dict)
    """What takes the place of a public package."""
    tables: Table = field(default_factory=dict, repr=False)
    """Shared with every other reader of the same text: copy before changing it."""
    syntax_error: str = ""
    """Why cargo would refuse the text."""
    is_whole: bool = True
    """Whether every statement could be read, if need be by salvage."""

    @property
    def fault(self) -> str:
        """Why part of the text could not be read."""
        return "" if self.is_whole else self.syntax_error

    @property
    def version(self) -> str | None:
        return text_at(_package_table(self.tables), "version")

    @property
    def description(self) -> str | None:
        return text_at(_package_table(self.tables), "description")

    @property
    def features(self) -> dict[str, list[str]]:
        declared = table_at(self.tables, "features").items()
        return {name: list(map(str, each)) for name, each in declared if isinstance(each, list)}

    @property
    def workspace(self) -> Table | None:
        table = self.tables.get("workspace")
        return table if isinstance(table, dict) else None

    @property
    def workspace_path(self) -> str | None:
        return text_at(_package_table(self.tables), "workspace")

    @property
    def requested(self) -> tuple[Entry, ...]:
        """What it depends on, and what it offers its members."""
        return (*self.entries, *self.shared.values())

    @property
    def mentioned(self) -> tuple[Entry, ...]:
        """All that could make cargo fetch or read a package, the patches of any source included."""
        return (*self.requested, *_patches(self.tables, table_at(self.tables, "patch")))

    @property
    def build_entries(self) -> list[Entry]:
        return [e for table in dependency_tables(self.tables, _BUILD_KINDS) for e in _listed(table)]

    @property
    def is_macro(self) -> bool:
        library = table_at(self.tables, "lib")
        kinds = list_at(library, "crate-type") + list_at(library, "crate_type")
        return bool(library.get("proc-macro") or library.get("proc_macro") or "proc-macro" in kinds)

    @property
    def build_script(self) -> str | None:
        """Where cargo looks for one."""
        named = _package_table(self.tables).get("build", True)
        return (named if isinstance(named, str) else "build.rs") if named else None

    @property
    def roots(self) -> list[str]:
        """The paths given for targets."""
        script = text_at(_package_table(self.tables), "build")
        return [*filter(None, [script]), *self.paths_of("lib", *_TARGETS)]

    def paths_of(self, *kinds: str) -> list[str]:
        """Those given in `[lib]`, `[[bin]]` and their like."""
        tables = self.tables
        targets = (each for k in kinds for each in list_at(tables, k) or [tables.get(k)])
        return [path for target in targets if (path := text_at(target, "path"))]


def read_manifest(text: str) -> Manifest:
    tables, syntax_error, is_whole = parse(text)
    package = _package_table(tables)
    name = text_at(package, "name")
    return Manifest(
        package=name,
        library=(text_at(tables, "lib", "name") or name or "").replace("-", "_") or None,
        edition="workspace" if table_at(package, "edition") else text_at(package, "edition"),
        entries=tuple(dict.fromkeys(_entries(tables))),
        shared={e.key: e for e in _listed(table_at(tables, "workspace", "dependencies"))},
        patched={e.package: e for e in _patches(tables, [PUBLIC_REGISTRY]) if e.source != "public"},
        tables=tables,
        syntax_error=syntax_error,
        is_whole=is_whole,
    )


def completed(entry: Entry, workspace: Manifest) -> Entry:
    """The entry with what it inherits, and with any patch that takes its place."""
    if entry.source == "workspace" and (shared := workspace.shared.get(entry.key)):
        features = (*shared.features, *entry.features)
        entry = shared._replace(features=features, optional=entry.optional)
    if entry.source == "public" and (patch := workspace.patched.get(entry.package)):
        return entry._replace(source=patch.source, path=patch.path, address=patch.address)
    return entry


def dependency_tables(tables: Table, kinds: Collection[str] = _KINDS) -> Iterator[Table]:
    """`[dependencies]`, `[target.'cfg(unix)'.dev-dependencies]` and their like."""
    targets = (table_at(tables, "target", name) for name in table_at(tables, "target"))
    for scope in (tables, *targets):
        yield from (table_at(scope, kind) for kind in scope if kind in kinds)


def read_entry(key: str, value: object) -> Entry:
    """`serde = "1"`, or `serde = { version = "1", features = ["derive"] }`."""
    if not isinstance(value, dict):
        return Entry(key, key, value if isinstance(value, str) and value else None)
    return Entry(
        key,
        text_at(value, "package") or key,
        text_at(value, "version"),
        tuple(map(str, list_at(value, "features"))),
        value.get("default-features", value.get("default_features")) is not False,
        _source(value),
        text_at(value, "path"),
        text_at(value, "git") or text_at(value, "registry-index"),
        value.get("optional") is True,
    )


def _package_table(tables: Table) -> Table:
    return table_at(tables, "package") or table_at(tables, "project")


def _entries(tables: Table) -> Iterator[Entry]:
    # A snippet may leave out the header above its lines.
    yield from _listed({key: value for key, value in tables.items() if _is_headless(key, value)})
    for table in dependency_tables(tables):
        yield from _listed(table)


def _is_headless(key: str, value: object) -> bool:
    if key in _OTHER_KEYS or key in _SECTIONS:
        return False
    if isinstance(value, dict):
        return not {"version", "git", "path"}.isdisjoint(value)
    return isinstance(value, str) and _VERSION.match(value) is not None


def _listed(table: Table) -> Iterator[Entry]:
    return (read_entry(k, v) for k, v in table.items() if isinstance(v, str | int | float | dict))


def _source(value: Table) -> SourceKind:
    if value.get("workspace") is True:
        return "workspace"
    if "path" in value:
        return "path"
    if "git" in value:
        return "git"
    is_private = value.get("registry", PUBLIC_REGISTRY) != PUBLIC_REGISTRY
    return "registry" if is_private or "registry-index" in value else "public"


def _patches(tables: Table, sources: Collection[str]) -> Iterator[Entry]:
    for source in sources:
        yield from _listed(table_at(tables, "patch", source))
    # [replace] "foo:0.1.0" = { git = "..." }
    for spec, value in table_at(tables, "replace").items():
        yield from _listed({re.split("[:@]", spec)[0]: value})
