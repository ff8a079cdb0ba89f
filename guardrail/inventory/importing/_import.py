"""Tells what a source is, makes a snapshot of it, and puts that in use."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from guardrail._errors import GuardrailError
from guardrail._settings import Settings
from guardrail.files import decode
from guardrail.inventory._crate import CrateInfo
from guardrail.inventory._list_file import read_names
from guardrail.inventory._snapshot import Snapshot
from guardrail.inventory._store import SQLITE_MAGIC, archive_kind, folder_of, locate
from guardrail.inventory._team import today
from guardrail.inventory.importing import _archives, _streams
from guardrail.inventory.importing._draft import draft_folder, install
from guardrail.inventory.importing._dump import read_dump
from guardrail.inventory.importing._folders import read_folder
from guardrail.inventory.importing._source import Progress, Source
from guardrail.inventory.importing._writer import throwaway_database, write_snapshot
from guardrail.inventory.live import without_secrets

_LONGEST_LIST = 64_000_000


def import_snapshot(
    place: str, settings: Settings, progress: Progress
) -> tuple[Path, tuple[str, ...]]:
    """The new snapshot, and notes on what it lacks. After an error, the old one is still in use."""
    home, is_address = settings.home, place.lower().startswith(("http://", "https://"))
    if is_address and settings.offline:
        raise GuardrailError("Guardrail is offline (`offline`), so it downloads nothing")
    label = without_secrets(place) if is_address else place
    try:
        with draft_folder(home, label) as draft:
            job = _Import(label, draft, progress)
            notes = job.run(place if is_address else locate(home, place))
            with closing(Snapshot(job.result, label)) as made:
                digest = made.evidence()["hash"]
            return install(home, job.result, digest), notes
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise GuardrailError(
            f"cannot write the snapshot: {cause}. Make room in {folder_of(home)} and in the"
            " temporary folder, or point GUARDRAIL_HOME and TMPDIR elsewhere"
        ) from error


class _Import:
    def __init__(self, label: str, draft: Path, progress: Progress) -> None:
        self._label, self._draft, self._progress = label, draft, progress
        self.result = draft / "snapshot.db"

    def run(self, place: str | Path) -> tuple[str, ...]:
        progress = self._progress
        if isinstance(place, Path) and place.is_dir():
            if dump := _unpacked_dump(place):
                return self._dump(_archives.in_folder(dump, progress))
            return self._write(read_folder(place, progress))
        head, pieces = _streams.peek(
            _streams.from_file(place, progress)
            if isinstance(place, Path)
            else _streams.from_address(place, progress)
        )
        if head.startswith(SQLITE_MAGIC):
            with closing(Snapshot(_save(pieces, self.result), self._label)) as copy:
                copy.verify()
            return ()
        if (kind := archive_kind(head)) is None:
            return self._write(self._list(pieces))
        if kind != "zip":
            return self._dump(_archives.in_tar(pieces, gzipped=kind == "gzip"))
        # A zip file is read from its end.
        if not (isinstance(place, Path) and place.is_file()):
            place = _save(pieces, self._draft / "download")
        return self._dump(_archives.in_zip(place, progress))

    def _list(self, pieces: Iterable[bytes]) -> Source:
        data = _streams.as_file(pieces).read(_LONGEST_LIST + 1)
        if len(data) > _LONGEST_LIST:
            raise GuardrailError(f"{self._label} is no archive, and is too large to be a list")
        names = read_names(decode(data, self._label), self._label)
        return Source("list", str(today()), map(CrateInfo, names))

    def _dump(self, members: _archives.Members) -> tuple[str, ...]:
        with closing(throwaway_database(self._draft / "scratch.db")) as scratch:
            return self._write(read_dump(members, self._label, scratch, self._progress))

    def _write(self, source: Source) -> tuple[str, ...]:
        with closing(throwaway_database(self.result)) as database:
            write_snapshot(database, source, self._label, self._progress)
        return source.notes


def _unpacked_dump(folder: Path) -> Path | None:
    """The folder itself, or else the newest dated folder in it."""
    tables = [*folder.glob("data/crates.csv")] or sorted(folder.glob("[0-9]*/data/crates.csv"))
    return tables[-1].parents[1] if tables else None


def _save(pieces: Iterable[bytes], path: Path) -> Path:
    with path.open("wb") as file:
        file.writelines(pieces)
    return path
