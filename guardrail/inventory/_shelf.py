"""The snapshots that are kept under the home folder: adding, listing, verifying, comparing."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from guardrail._errors import GuardrailError
from guardrail._settings import Settings
from guardrail.inventory import _store, importing
from guardrail.inventory._diff import Change, changes
from guardrail.inventory._snapshot import Snapshot
from guardrail.languages import DEFAULT


class Shelf:
    """A `name` is a file's path, or the beginning of a kept snapshot's hash."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def add(
        self, place: str, progress: importing.Progress = lambda *_: None
    ) -> tuple[dict[str, Any], tuple[str, ...]]:
        """Imports a name or an address, and puts it in use. Gives its summary, and any notes."""
        path, notes = importing.import_snapshot(place, self._settings, progress)
        return _summary(path), notes

    def unfinished_import(self) -> str | None:
        """What was being imported by a process that was killed, if the last one was."""
        return importing.unfinished_import(self._settings.home)

    def locate(self, name: str) -> Path:
        return _store.locate(self._settings.home, name)

    def in_use(self) -> Path | None:
        return self._settings.registry_of(DEFAULT).inventory or _store.current_path(
            self._settings.home
        )

    def summaries(self) -> list[dict[str, Any]]:
        """Every kept snapshot, the newest first. One that cannot be read has an `error`."""
        summaries = map(_summary, _store.kept(self._settings.home))
        return sorted(summaries, key=lambda summary: summary.get("date", ""), reverse=True)

    def verify(self, path: Path) -> None:
        """Raises an error unless the file is what its hash says. A list is hashed as it is read."""
        if isinstance(catalogue := _store.open_file(path), Snapshot):
            catalogue.verify()

    def compare(self, old: Path, new: Path) -> Iterator[Change]:
        return changes(_store.open_file(old).crates(), _store.open_file(new).crates())


def _summary(path: Path) -> dict[str, Any]:
    try:
        return {**Snapshot(path).evidence(), "path": str(path)}
    except GuardrailError as error:
        return {"hash": path.stem, "error": str(error), "path": str(path)}
