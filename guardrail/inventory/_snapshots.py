"""One language's snapshots under the home folder: which is in use, adding, listing, comparing."""

from __future__ import annotations

import os
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from guardrail._errors import GuardrailError
from guardrail.files import read_text, read_utf8
from guardrail.inventory._registry import Registry, folder_for, without_secrets
from guardrail.languages import DEFAULT, language_named

# These are imported late: a guard with no snapshot and no list starts without them.
if TYPE_CHECKING:
    from collections.abc import Iterator

    from guardrail._settings import Settings
    from guardrail.inventory._diff import Change
    from guardrail.inventory._lists import NameList
    from guardrail.inventory._snapshot_file import Snapshot
    from guardrail.inventory.sources import Progress

Catalogue: TypeAlias = "NameList | Snapshot"

_HASH = re.compile("[0-9a-f]{4,64}")


class Snapshots:
    """A `name` is a file's path, or the beginning of a kept snapshot's hash."""

    def __init__(self, settings: Settings, language: str = DEFAULT) -> None:
        self._settings = settings
        self._language = language
        self._closed_to = settings.registry_of(language).inventory
        self._folder = folder_for(language, settings.home / "snapshots")
        self._pointer = self._folder / "current"

    @property
    def _registry(self) -> Registry:
        return language_named(self._language).registry

    def in_use(self) -> Path | None:
        if self._closed_to or not os.path.isfile(self._pointer):  # noqa: PTH113
            return self._closed_to
        return self._folder / read_utf8(self._pointer).strip()

    def open_in_use(self) -> Catalogue | None:
        if self._closed_to:
            return self._open(self._closed_to)
        return self._snapshot(path) if (path := self.in_use()) else None

    def locate(self, name: str) -> Path:
        if Path(name).exists() or not _HASH.fullmatch(name):
            return Path(name)
        if len(matches := list(self._folder.glob(f"{name}*.db"))) != 1:
            raise GuardrailError(
                f"{len(matches) or 'no'} snapshots have a hash that begins with {name}."
                " `guardrail inventory info` lists them."
            )
        return matches[0]

    def add(
        self, place: str, progress: Progress = lambda *_: None
    ) -> tuple[dict[str, Any], tuple[str, ...]]:
        """Imports a name or an address, and puts it in use. Gives its summary, and any notes."""
        from guardrail.inventory._import import Import

        is_address = place.lower().startswith(("http://", "https://"))
        if is_address and self._settings.offline:
            raise GuardrailError("Guardrail is offline (`offline`), so it downloads nothing")
        label = without_secrets(place) if is_address else place
        job = Import(self._registry, self._settings.home, self._pointer, label, progress)
        path, notes = job.run(place if is_address else self.locate(place))
        return self._summary(path), notes

    def unfinished_import(self) -> str | None:
        """What was being imported by a process that was killed, if the last one was."""
        from guardrail.inventory._import import unfinished_import

        return unfinished_import(self._folder)

    def summaries(self) -> list[dict[str, Any]]:
        """Every kept snapshot, the newest first. One that cannot be read has an `error`."""
        summaries = map(self._summary, sorted(self._folder.glob("*.db")))
        return sorted(summaries, key=lambda summary: summary.get("date", ""), reverse=True)

    def verify(self, path: Path) -> None:
        """Raises an error unless the file is what its hash says."""
        self._open(path).verify()

    def compare(self, old: Path, new: Path) -> Iterator[Change]:
        from guardrail.inventory._diff import changes

        return changes(self._open(old).packages(), self._open(new).packages())

    def _open(self, path: Path) -> Catalogue:
        from guardrail.inventory._lists import NameList, format_of, read_descriptions, read_names

        advice = f"Make a snapshot of it with `guardrail inventory import {path}`."
        if path.is_dir():
            raise GuardrailError(f"{path} is a folder, and an inventory is a file. {advice}")
        # A pipe, as from a shell's `<(...)`, can be read only once.
        kind = format_of(_head_of(path)) if path.is_file() else "list"
        if kind == "snapshot":
            return self._snapshot(path)
        if kind != "list":
            raise GuardrailError(f"{path} is an archive, not a list or a snapshot. {advice}")
        text, registry = read_text(path), self._registry
        names = read_names(text, str(path), registry)
        return NameList(names, registry, read_descriptions(text, registry))

    def _snapshot(self, path: Path) -> Snapshot:
        from guardrail.inventory._snapshot_file import Snapshot

        return Snapshot(path, self._registry)

    def _summary(self, path: Path) -> dict[str, Any]:
        try:
            return {**self._snapshot(path).evidence(), "path": str(path)}
        except GuardrailError as error:
            return {"hash": path.stem, "error": str(error), "path": str(path)}


@cache
def starter_catalogue(registry: Registry) -> NameList:
    from guardrail.inventory._lists import NameList

    return NameList((package.name for package in registry.starters.values()), registry)


def _head_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(512)
    except OSError as error:
        raise GuardrailError(f"cannot read {path}: {error.strerror or error}") from error
