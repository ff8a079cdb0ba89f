"""Tells the inspector what JavaScript names, and which of those names are Node's or the user's."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase, translate
from functools import cache, lru_cache
from pathlib import Path, PurePath
from typing import Any

from tree_sitter_typescript import language_tsx

from guardrail._artifacts import Artifact, Subject
from guardrail.files import table_at, table_rows
from guardrail.languages._imports import Import, Names, Requirement, Syntax
from guardrail.languages._rulings import STD, Ruling, ambiguous
from guardrail.languages._trees import too_deep
from guardrail.languages.javascript import SIGNS
from guardrail.languages.javascript.project._aliases import (
    aliases_in_manifest,
    aliases_in_source,
    modules_named,
)
from guardrail.languages.javascript.project._commands import read_command
from guardrail.languages.javascript.project._locks import LOCK_FILES, read_lock
from guardrail.languages.javascript.project._manifests import read_json, read_manifest
from guardrail.languages.javascript.project._project import Folder
from guardrail.languages.javascript.project._specs import (
    is_valid,
    package_of,
    requirement_of,
    split_version,
    types_of,
)
from guardrail.languages.javascript.reading._imports import requests_in
from guardrail.languages.javascript.reading._syntax import code_of
from guardrail.languages.javascript.registry import REGISTRY

_DATA = Path(__file__).parent / "data"
_REMOTE = ("http://", "https://", "jsr:")
_AMBIENT = re.compile(r"""^[ \t]*+declare module ["']([^"'\n]++)["']""", re.MULTILINE)


def is_built_in(name: str) -> bool:
    return name in _built_ins() or name.removeprefix("node:") in _built_ins()


def read(artifact: Artifact) -> Names:
    if artifact.kind == "command":
        return Names(requirements=read_command(artifact.argv))
    if artifact.kind == "source":
        return _in_source(artifact.text, artifact.path)
    text, file_name = artifact.text, PurePath(artifact.path or "").name.lower()
    if file_name in LOCK_FILES or '"lockfileVersion"' in text:
        lock = file_name if file_name in LOCK_FILES else "package-lock.json"
        locked = read_lock(lock, text)
        # A merge that left its markers, say. A reply may well show only a few lines.
        if artifact.on_disk and not locked and lock.endswith(".json") and read_json(text) is None:
            return Names(unreadable=[f"{artifact.origin} is not valid JSON"])
        return Names(requirements=locked)
    manifest = read_manifest(text)
    is_lost = not (manifest.is_whole or manifest.requirements) and 'ependencies"' in text
    return Names(
        requirements=manifest.requirements,
        own=[manifest.name] if manifest.name else (),
        # Without a name, it may be only the lines to add.
        is_manifest=bool(manifest.name and manifest.requirements),
        unreadable=[f"{SIGNS.manifest} is not valid JSON"] if is_lost else (),
    )


def _in_source(text: str, path: str | None = None) -> Names:
    imports, requirements = [], []
    for specifier, at, is_type_only, is_optional in requests_in(text, path):
        # `raw-loader!a/b.txt?inline`
        specifier = specifier.rpartition("!")[2].partition("?")[0]
        if specifier.startswith((".", "/")):
            continue
        name = package_of(specifier)
        # Deno's `npm:chalk@5/source`
        if specifier.startswith("npm:"):
            name, version = split_version(package_of(specifier := specifier[4:]))
            requirements += [requirement_of(name, version)] if is_valid(name) else []
        packages = _for_types(name) if is_type_only else ()
        imports.append(Import(name, at, is_optional, packages, specifier))
    return Names(imports, requirements, unreadable=too_deep(language_tsx, code_of(text, path)))


def _for_types(name: str) -> tuple[str, ...]:
    """`estree` is met by `@types/estree`, and npm's own `estree` is a stranger's."""
    types = types_of(name)
    is_types_alone = REGISTRY.is_starter(types) and not REGISTRY.is_starter(name)
    return (types, name) if is_types_alone else (name, types)


class Scope:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._folders: dict[Path, Folder] = {}
        self._manifests = [read_manifest(a.text) for a in subject.artifacts if a.kind == "manifest"]
        self._aliases = tuple(self._aliases_in_subject())
        self.project = Names()
        if home := self.folder_of(None):
            installed = (Requirement(name, is_locked=True) for name in home.installed())
            self.project = Names(
                requirements=[*home.declared, *home.locked, *installed],
                own=tuple(home.own_names),
                is_manifest=home.manifest is not None,
            )
        self.own = {*self.project.own, *(each.name for each in self._manifests)}

    def is_standard(self, name: str) -> bool:
        return is_built_in(name)

    def folder_of(self, artifact: Artifact | None) -> Folder | None:
        """Where the artifact is or would be. A model's path is followed only inside the project."""
        project, path = self._subject.project, artifact and artifact.path
        place = project
        if artifact and path and (project or artifact.on_disk):
            folder = Path(os.path.abspath(Path(project or "", path))).parent  # noqa: PTH100
            if artifact.on_disk or folder.is_relative_to(project or ""):
                place = folder
        return Folder.at(place.absolute(), self._folders) if place else None

    def resolve(self, imported: Import, artifact: Artifact) -> Import | None:
        specifier, name, folder = imported.path, imported.name, self.folder_of(artifact)
        if is_built_in(specifier):
            return _built_in(imported, folder.node_version if folder else None)
        if specifier.startswith("#"):
            target = self._mapped(specifier, folder)
            mapped = imported._replace(name=package_of(target), path=target, packages=())
            return self.resolve(mapped, artifact) if target else None
        if specifier.startswith(_REMOTE) and not artifact.on_disk:
            doubt = ambiguous(specifier, "comes from an address, which cannot be checked")
            return imported._replace(name=specifier, ruling=doubt)
        if self._is_supplied(specifier, folder):
            return None
        # `buffer/` asks for the port to browsers, and `fs/magic` for nothing that exists.
        if specifier.startswith("node:") or (is_built_in(name) and not REGISTRY.is_starter(name)):
            return imported._replace(name=specifier, ruling=_no_built_in(specifier))
        if is_built_in(name):
            return imported._replace(packages=(name,))
        # `virtual:pwa-register`, `bun:test` and `@components` cannot be packages.
        return imported if is_valid(name) else None

    def _aliases_in_subject(self) -> Iterator[str]:
        for manifest in self._manifests:
            yield from aliases_in_manifest(manifest)
            if base := table_at(manifest.fields, "compilerOptions").get("baseUrl"):
                paths = (PurePath(each.path) for each in self._subject.artifacts if each.path)
                inside = (p.relative_to(str(base)) for p in paths if p.is_relative_to(str(base)))
                yield from modules_named(name for each in inside for name in each.parts[:1])
        for each in self._subject.artifacts:
            if each.kind == "source" and not each.on_disk:
                yield from aliases_in_source(each.text)
            # A model's `declare module "x"` would only hide that there is no `x`.
            elif each.on_disk and each.before is None and "declare module" in each.text:
                names = _AMBIENT.findall(each.text) if each.origin.endswith(".d.ts") else ()
                yield from (name for name in names if name != "*" and not REGISTRY.is_starter(name))

    def _is_supplied(self, specifier: str, folder: Folder | None) -> bool:
        """By an alias, or by a host or a framework."""
        if (aliases := self._aliases + (folder.aliases if folder else ())) and _any_of(
            aliases
        ).match(specifier):
            return True
        if not _any_of(tuple(_provided())).match(specifier):
            return False
        suppliers = {by for pattern, by in _provided().items() if fnmatchcase(specifier, pattern)}
        listed = {each.package for each in self.project.requirements}
        return "-" in suppliers or not self.project.is_manifest or bool(suppliers & listed)

    def _mapped(self, specifier: str, folder: Folder | None) -> str:
        """The package that `imports` in package.json gives for `#name`, if it gives one."""
        on_disk = (each.manifest for each in folder.lineage if each.manifest) if folder else ()
        for manifest in (*on_disk, *self._manifests):
            for pattern, target in table_at(manifest.fields, "imports").items():
                if fnmatchcase(specifier, pattern):
                    return next((each for each in _strings_in(target) if each[0] not in ".#"), "")
        return ""


def _built_in(imported: Import, pinned: int | None) -> Import:
    module = imported.path if imported.path in _built_ins() else imported.path[len("node:") :]
    since, ruling = _built_ins()[module], STD
    if pinned and pinned < since and not imported.is_optional:
        message = f"`{module}` came with Node {since}, and the project is pinned to Node {pinned}"
        return imported._replace(name=module, ruling=Ruling("std", "ambiguous-name", message))
    return imported._replace(name=package_of(module), packages=(), ruling=ruling)


def _no_built_in(specifier: str) -> Ruling:
    from difflib import get_close_matches

    bare = specifier.removeprefix("node:")
    close = get_close_matches(bare, [name.removeprefix("node:") for name in _built_ins()], 2, 0.8)
    # `domain/user`
    if bare == specifier and not close:
        return ambiguous(specifier, "may be a placeholder, or an alias of your own")
    message = f"`{specifier}` is no module of Node's"
    rule = "near-miss" if close else "invented-crate"
    return Ruling("hallucinated", rule, message, [f"node:{name}" for name in close])


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(inner)
    elif value and isinstance(value, str):
        yield value


@lru_cache(maxsize=64)
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)))


@cache
def _built_ins() -> dict[str, int]:
    return {name: int(since) for name, since in table_rows(_DATA / "built_in.tsv")}


@cache
def _provided() -> dict[str, str]:
    return {row[0]: row[1] for row in table_rows(_DATA / "provided.tsv")}


SYNTAX = Syntax(REGISTRY, read, Scope, lambda text: {i.name for i in _in_source(text).imports})
