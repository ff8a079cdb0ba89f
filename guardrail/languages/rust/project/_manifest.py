"""Reads a Cargo.toml, or as much of one as a model wrote."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import tomli

from guardrail.languages.rust.project._toml import salvage

_KINDS = ("dependencies", "dev-dependencies", "build-dependencies")
_TABLES = (*_KINDS, "dev_dependencies", "build_dependencies")
_SECTIONS = frozenset({"package", "project", "workspace", "lib", *_TABLES})
_TARGETS = ("bin", "test", "example", "bench")
_PUBLIC_REGISTRY = "crates-io"
_OTHER_KEYS = frozenset(
    {"name", "version", "edition", "resolver", "rust-version", "features", "channel", "msrv"}
    | {"opt-level", "codegen-units", "debug", "lto"}
)
_VERSION = re.compile(r"[\s^~=<>]*+[\d*]")

Table = Mapping[str, Any]


class Entry(NamedTuple):
    """One dependency, of a manifest or of a command."""

    key: str
    package: str
    requirement: str | None = None
    features: tuple[str, ...] = ()
    default_features: bool = True
    source: Literal["public", "path", "git", "registry", "workspace"] = "public"
    """`registry` is a private one; `workspace` is inherited and not yet looked up."""
    path: str | None = None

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
    workspace: Table | None = None
    workspace_path: str | None = None
    roots: tuple[str, ...] = ()
    """The paths given for targets."""
    fault: str = ""
    """Why part of the text could not be read."""


def read_manifest(text: str) -> Manifest:
    fault = ""
    try:
        tables: Table = tomli.loads(text)
    except (tomli.TOMLDecodeError, RecursionError, ValueError) as error:
        tables, is_whole = salvage(text)
        fault = "" if is_whole else str(error)
    if tables.keys() == {"dependencies"}:
        return Manifest(entries=tuple(_entries(tables)), fault=fault)
    package = _table(tables, "package") or _table(tables, "project")
    name, library = _text(package, "name"), _text(_table(tables, "lib"), "name")
    workspace = tables.get("workspace")
    return Manifest(
        package=name,
        library=(library or name or "").replace("-", "_") or None,
        edition="workspace" if _table(package, "edition") else _text(package, "edition"),
        entries=tuple(dict.fromkeys(_entries(tables))),
        shared={e.key: e for e in _listed(_table(_table(tables, "workspace"), "dependencies"))},
        patched={e.package: e for e in _patches(tables) if e.source != "public"},
        workspace=workspace if isinstance(workspace, dict) else None,
        workspace_path=_text(package, "workspace"),
        roots=tuple(_roots(tables, package)),
        fault=fault,
    )


def completed(entry: Entry, workspace: Manifest) -> Entry:
    """The entry with what it inherits, and with any patch that takes its place."""
    if entry.source == "workspace" and (shared := workspace.shared.get(entry.key)):
        entry = shared._replace(features=(*shared.features, *entry.features))
    if entry.source == "public" and (patch := workspace.patched.get(entry.package)):
        return entry._replace(source=patch.source, path=patch.path)
    return entry


def _entries(tables: Table) -> Iterator[Entry]:
    # A snippet may leave out the header above its lines.
    if not _SECTIONS.issuperset(tables):
        yield from _listed({k: v for k, v in tables.items() if _is_headless(k, v)})
    for scope in (tables, *_table(tables, "target").values()):
        for kind in scope if isinstance(scope, dict) else ():
            if kind in _TABLES:
                yield from _listed(_table(scope, kind))


def _is_headless(key: str, value: object) -> bool:
    if key in _OTHER_KEYS or key in _SECTIONS:
        return False
    if isinstance(value, dict):
        return not {"version", "git", "path"}.isdisjoint(value)
    return isinstance(value, str) and _VERSION.match(value) is not None


def _listed(table: Table) -> Iterator[Entry]:
    for key, value in table.items():
        if isinstance(value, str):
            yield Entry(key, key, value or None)
        elif isinstance(value, int | float):
            yield Entry(key, key)
        elif isinstance(value, dict):
            features = value.get("features")
            yield Entry(
                key,
                _text(value, "package") or key,
                _text(value, "version"),
                tuple(map(str, features)) if isinstance(features, list) else (),
                value.get("default-features", value.get("default_features")) is not False,
                _source(value),
                _text(value, "path"),
            )


def _source(value: Table) -> Literal["public", "path", "git", "registry", "workspace"]:
    if value.get("workspace") is True:
        return "workspace"
    if "path" in value:
        return "path"
    if "git" in value:
        return "git"
    is_private = value.get("registry", _PUBLIC_REGISTRY) != _PUBLIC_REGISTRY
    return "registry" if is_private or "registry-index" in value else "public"


def _patches(tables: Table) -> Iterator[Entry]:
    yield from _listed(_table(_table(tables, "patch"), _PUBLIC_REGISTRY))
    replaced = _table(tables, "replace")
    yield from _listed({re.split("[:@]", spec)[0]: value for spec, value in replaced.items()})


def _roots(tables: Table, package: Table) -> Iterator[str]:
    lists = (tables[kind] for kind in _TARGETS if isinstance(tables.get(kind), list))
    targets = (_table(tables, "lib"), *(target for each in lists for target in each))
    paths = (_text(package, "build"), *(_text(target, "path") for target in targets))
    return filter(None, paths)


def _table(parent: object, key: str) -> Table:
    value = parent.get(key) if isinstance(parent, dict) else None
    return value if isinstance(value, dict) else {}


def _text(parent: object, key: str) -> str | None:
    value = parent.get(key) if isinstance(parent, dict) else None
    return value if isinstance(value, str) else None
