"""Releases of crates, each documented in the sandbox when it is first needed, and then kept.

Every step raises `Undecided` where it cannot be done.
"""

import json
import re
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import tomli_w

from guardrail._artifacts import Dependency
from guardrail.files import FileCache
from guardrail.gates import Interrupted, Undecided, digest, remove, state_folder
from guardrail.languages.rust.api._index import FORMAT, Index, Item
from guardrail.languages.rust.api._rustdoc import Document, read_index
from guardrail.languages.rust.api._sources import changes_in, definitions_in, with_relatives
from guardrail.languages.rust.api._std import is_std, std_index
from guardrail.languages.rust.build._cargo import Build, build_failure, prepare, run_cargo
from guardrail.languages.rust.build._dependencies import before_series, entry_for, require_fetchable
from guardrail.languages.rust.build._fetch import registry_identity, vendor
from guardrail.languages.rust.build._job import DEFAULT_EDITION, PACKAGE, Job, Layout
from guardrail.languages.rust.build._lockfile import lock
from guardrail.languages.rust.build.diagnostics._rustc import json_lines
from guardrail.languages.rust.project._config import CargoConfig
from guardrail.languages.rust.project._lockfile import LockedPackage, Lockfile, read_lockfile
from guardrail.languages.rust.project._project import LOCKFILE, MANIFEST
from guardrail.languages.rust.registry._releases import feature_names

EARLIER_SERIES = 3
_FRESH_SECONDS = 24 * 3600
_FAILURE_SECONDS = 3600
_MOST_DOCUMENTS = 48
_LARGEST_DOCUMENT = 200_000_000
_RUSTDOC_FLAGS = "-Zunstable-options --output-format json --document-hidden-items --cap-lints allow"
# JSON is for nightly. Build scripts watch this variable, so cargo must not see it: it would build
# every crate again, once for us and once more for the next check.
_RUSTDOC = '#!/bin/sh\nRUSTC_BOOTSTRAP=1 exec "$REAL_RUSTDOC" "$@"\n'


@dataclass(frozen=True)
class Library:
    job: Job
    config: CargoConfig = field(default_factory=CargoConfig)
    locked: Lockfile = field(default_factory=Lockfile)
    """A build's or a project's. Its public packages are accepted, and keep their versions."""
    retries: bool = False
    """Whether to try again what failed within the last hour."""

    @cached_property
    def store(self) -> FileCache:
        return FileCache(state_folder(self.job.settings) / "cache" / "api", "api", 2048)

    @cached_property
    def std(self) -> Index:
        return std_index(self.job.toolchain, self.store)

    def open(self, need: Dependency) -> "Crate":
        """The release that cargo chooses. Nothing is downloaded yet."""
        held = [p for p in self.locked.fetched if p.name == need.package and p.is_public]
        if not held:
            require_fetchable([need.package], self.job.inventory)
        exact = (p for p in held if need.requirement == f"={p.version}")
        pins = sorted(p for p in self.locked.closure(exact) if p.is_public)
        key = self.key("release", entry_for(need), [p[:2] for p in pins])
        text = self.kept(key, lambda: self._resolve(need, pins), _FRESH_SECONDS)
        resolved = read_lockfile(text)
        for package in resolved.fetched:
            for concern in self.job.inventory.concerns_for(package.name, package.version):
                raise Undecided(f"`{need.package}` was not fetched: {concern.message}")
        [package] = resolved.direct.values()
        return Crate(self, need, package, resolved)

    def key(self, *parts: object) -> str:
        return digest(FORMAT, self._surroundings, parts)

    def kept(self, key: str, make: Callable[[], Any], seconds: float = float("inf")) -> Any:
        """A failure is kept too, so that a crate that does not build slows no later check."""
        known = self.store.get(key)
        if isinstance(known, dict) and isinstance(at := known.get("at"), float):
            if "value" in known and (time.time() - at < seconds or self.job.settings.offline):
                return known["value"]
            if "fault" in known and time.time() - at < _FAILURE_SECONDS and not self.retries:
                raise Undecided(known["fault"])
        try:
            value = make()
        except Undecided as error:
            if not isinstance(error, Interrupted) and error.outcome.status != "unavailable":
                self.store.put(key, {"at": time.time(), "fault": str(error)})
            raise
        self.store.put(key, {"at": time.time(), "value": value})
        return value

    def lay_out(self, need: Dependency, lockfile: str) -> Layout:
        """A package with no code, which depends on the crate."""
        manifest = {
            "package": {"name": PACKAGE, "version": "0.1.0", "edition": DEFAULT_EDITION},
            "workspace": {"resolver": "2"},
            "lib": {"path": "lib.rs"},
            "dependencies": dict([entry_for(need)]),
        }
        texts = {MANIFEST: tomli_w.dumps(manifest), LOCKFILE: lockfile, "lib.rs": ""}
        root = self.job.workspace.emptied("api")
        for name, text in texts.items():
            (root / name).write_bytes(text.encode())
        contents = digest(texts, self.config.for_fetching)
        vouched = frozenset([need.package])
        return Layout(root, root, contents, contents, vouched=vouched, config=self.config)

    @cached_property
    def _surroundings(self) -> str:
        return digest(self.job.toolchain.version, registry_identity(self.job), self.config.projects)

    def _resolve(self, need: Dependency, pins: list[LockedPackage]) -> str:
        fields = ("name", "version", "source", "checksum")
        seed = {"version": 3, "package": [dict(zip(fields, p, strict=False)) for p in pins]}
        outcome, resolved = lock(self.job, self.lay_out(need, tomli_w.dumps(seed)), ())
        if resolved is None:
            is_final = not outcome.was_interrupted and outcome.reason.startswith("resolving")
            raise (Undecided if is_final else Interrupted)(outcome.reason)
        return resolved.text


@dataclass(frozen=True)
class Source:
    """What a release's files say. It takes a download, but no build."""

    features: list[str]
    definitions: dict[str, list[tuple[str, list[str]]]]
    """The owner and the features of each public `Definition`, by its name."""
    changes: list[str]


@dataclass(frozen=True)
class Crate:
    """One release with one set of features."""

    library: Library
    need: Dependency
    package: LockedPackage
    lock: Lockfile

    def __str__(self) -> str:
        return str(self.package)

    @property
    def index(self) -> Index:
        return self._documented[0]

    @property
    def enabled(self) -> frozenset[str]:
        """The features that are on, by default or through another."""
        return self._documented[1]

    @cached_property
    def source(self) -> Source:
        key = self.library.key("source", self.package[:4])
        source: Source = self._remembered(key, self._read_source, lambda kept: Source(**kept))
        return source

    def with_features(self, features: Iterable[str]) -> "Crate":
        """Those that the release does not have are left out."""
        wanted = {*self.need.features, *(set(features) & set(self.source.features))}
        if wanted == set(self.need.features):
            return self
        exact = f"={self.package.version}"
        need = replace(self.need, requirement=exact, features=tuple(sorted(wanted)))
        return self.library.open(need)

    def with_earlier(self, series: int = EARLIER_SERIES) -> Iterator["Crate"]:
        """This release, and then the last of each earlier series."""
        yield self
        if series and self._earlier:
            yield from self._earlier.with_earlier(series - 1)

    @cached_property
    def _earlier(self) -> "Crate | None":
        """It has as many of this one's features as it can."""
        with suppress(Undecided):
            if requirement := before_series(self.package.version):
                plain = self.library.open(replace(self.need, requirement=requirement, features=()))
                # Some crates mark what is deprecated only when asked to.
                return plain.with_features([*self.need.features, "deprecated"])
        return None

    @cached_property
    def _documented(self) -> tuple[Index, frozenset[str]]:
        need, std = self.need, self.library.std
        key = self.library.key("index", need.features, need.default_features, self.lock.text)

        def decoded(kept: dict[str, Any]) -> tuple[Index, frozenset[str]]:
            @cache
            def entries_of(scope: str) -> list[Item]:
                if is_std(scope):
                    return list(std.entries_of(scope))
                return list(map(Item.from_row, json.loads(kept["scopes"].get(scope, "[]"))))

            return Index(Item.from_row(kept["root"]), entries_of), frozenset(kept["features"])

        documented: tuple[Index, frozenset[str]] = self._remembered(key, self._document, decoded)
        return documented

    def _remembered(self, key: str, make: Callable[[], Any], decode: Callable[[Any], Any]) -> Any:
        slot = _slot(self.library.store.folder, key)
        if not slot:
            slot.append(decode(self.library.kept(key, make)))
        return slot[0]

    def _read_source(self) -> dict[str, Any]:
        layout = self.library.lay_out(self.need, self.lock.text)
        vendored = vendor(self.library.job, layout, self.lock)
        relatives = with_relatives([self.package], self.lock.fetched)
        folders = list(map(vendored.source_of, relatives))
        definitions = defaultdict(list)
        for name, owner, features in (each for f in folders for each in definitions_in(f)):
            definitions[name].append((owner, features))
        manifest = vendored.manifest_of(self.package)
        optional = (each.key for each in manifest.entries if each.optional)
        return {
            "features": feature_names(manifest.features, optional),
            "definitions": definitions,
            "changes": [each for folder in folders for each in changes_in(folder)],
        }

    def _document(self) -> dict[str, Any]:
        job, features = self.library.job, self.source.features
        build = prepare(job, self.library.lay_out(self.need, self.lock.text), self.lock, ())
        # The nearest dependency wins, where the lockfile holds two versions of one.
        nearest_last = [*self.lock.fetched, *self.lock.below(self.package), self.package]
        by_library = {build.vendored.manifest_of(p).library: p for p in nearest_last}
        root = _run_rustdoc(job, build, self.package)
        documents: dict[str, Document | None] = {}

        def document_of(library: str) -> Document | None:
            if library not in documents and len(documents) < _MOST_DOCUMENTS:
                documents[library] = None
                try:
                    if package := by_library.get(library):
                        documents[library] = _run_rustdoc(job, build, package)
                except Interrupted:
                    raise
                except Undecided:
                    pass  # Its items are then known by name alone.
            return documents.get(library)

        try:
            top, scopes = read_index(root, document_of, features)
        except (LookupError, TypeError, AttributeError, RecursionError) as error:
            raise Undecided(f"rustdoc's output cannot be read ({error!r})") from error
        # Each is parsed only when it is asked for.
        texts = {scope: json.dumps(entries) for scope, entries in scopes.items()}
        return {"root": top, "features": sorted(root.features), "scopes": texts}


@lru_cache(maxsize=64)
def _slot(folder: Path, key: str) -> list[Any]:
    """Where a process holds what it has read from the store."""
    return []


def _run_rustdoc(job: Job, build: Build, package: LockedPackage) -> Document:
    rustdoc = job.toolchain.rustc.with_stem("rustdoc")
    env = {"RUSTDOCFLAGS": _RUSTDOC_FLAGS}
    if sys.platform == "win32":
        env |= {"RUSTDOC": str(rustdoc), "RUSTC_BOOTSTRAP": "1"}
    else:
        script = build.layout.root / "rustdoc"
        script.write_text(_RUSTDOC)
        script.chmod(0o700)
        env |= {"RUSTDOC": str(script), "REAL_RUSTDOC": str(rustdoc)}
    if job.budget.progress:
        job.budget.progress(f"reading the API of {package}")
    remove(folder := build.target / "doc")
    selected = f"{package.name}@{package.version}"
    command = [job.toolchain.cargo, "doc", "--no-deps", "--lib", "--package", selected]
    finished = run_cargo(job, build, list(map(str, command)), env=env)
    job.workspace.grew = True
    records = list(json_lines(finished.stdout))
    files = [each for each in folder.glob("*.json") if not each.name.startswith(".")]
    if finished.code or len(files) != 1:
        raise build_failure(job, package.name, finished.stderr)
    # Build code can write to this folder.
    if files[0].resolve().parent != folder or files[0].stat().st_size > _LARGEST_DOCUMENT:
        raise Undecided(f"the documentation of `{package.name}` is a link, or is too large")
    is_own = re.compile(rf"[#/]{re.escape(package.name)}[@#]{re.escape(package.version)}$").search
    features = (
        feature
        for each in records
        if is_own(each.get("package_id", ""))
        for feature in each.get("features", ())
    )
    try:
        return Document(json.loads(files[0].read_bytes()), frozenset(features))
    except (ValueError, RecursionError) as error:
        raise Undecided(f"rustdoc's output cannot be read ({error})") from error
