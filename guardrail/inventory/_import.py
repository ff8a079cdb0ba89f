"""Tells what a source is, makes a snapshot of it in a draft folder, and puts that in use."""

import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from guardrail._errors import GuardrailError
from guardrail.files import decode, read_text, write_atomically
from guardrail.inventory import sources
from guardrail.inventory._lists import format_of, read_names
from guardrail.inventory._package import Package
from guardrail.inventory._registry import Registry
from guardrail.inventory._snapshot_file import Snapshot
from guardrail.inventory._snapshot_writer import throwaway_database, write_snapshot
from guardrail.inventory.sources import Contents, Export, Members, Progress

_LONGEST_LIST = 64_000_000
_DRAFT = "draft"


@dataclass(frozen=True)
class Import:
    registry: Registry
    home: Path
    pointer: Path
    """The file, beside the snapshots, that holds the name of the one in use."""
    label: str
    progress: Progress

    @property
    def _result(self) -> Path:
        return self.pointer.with_name(_DRAFT) / "snapshot.db"

    def run(self, place: str | Path) -> tuple[Path, tuple[str, ...]]:
        """The new snapshot, and notes on what it lacks. After an error, the old one is in use."""
        folder = self.pointer.parent
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            with _draft_in(folder, self.label):
                notes = self._read(place)
                return self._install(), notes
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", None) or error
            raise GuardrailError(
                f"cannot write the snapshot: {cause}. Make room in {folder} and in the"
                " temporary folder, or point GUARDRAIL_HOME and TMPDIR elsewhere"
            ) from error

    def _read(self, place: str | Path) -> tuple[str, ...]:
        if isinstance(place, Path) and place.is_dir():
            return self._export(place)
        head, pieces = sources.peek(
            sources.from_file(place, self.progress)
            if isinstance(place, Path)
            else sources.from_address(place, self.progress)
        )
        match format_of(head):
            case "snapshot":
                with closing(
                    Snapshot(_save(pieces, self._result), self.registry, self.label)
                ) as copy:
                    copy.verify()
                return ()
            case "list":
                return self._write(self._list(pieces))
            case "zip":
                # A zip file is read from its end.
                if not (isinstance(place, Path) and place.is_file()):
                    place = _save(pieces, self._result.with_name("download"))
                return self._export(sources.in_zip(place, self.progress))
            case kind:
                return self._export(sources.in_tar(pieces, gzipped=kind == "gzip"))

    def _list(self, pieces: Iterable[bytes]) -> Contents:
        data = sources.as_file(pieces).read(_LONGEST_LIST + 1)
        if len(data) > _LONGEST_LIST:
            raise GuardrailError(f"{self.label} is no archive, and is too large to be a list")
        names = read_names(decode(data, self.label), self.label, self.registry)
        return Contents("list", map(Package, names))

    def _export(self, files: Path | Members) -> tuple[str, ...]:
        if not (read := self.registry.read_export):
            raise GuardrailError(
                f"{self.label} is not a list or a snapshot, which are all that can be imported"
                f" for {self.registry.signs.title}"
            )
        with closing(throwaway_database(self._result.with_name("scratch.db"))) as scratch:
            return self._write(read(Export(files, self.label, scratch, self.progress)))

    def _write(self, contents: Contents) -> tuple[str, ...]:
        with closing(throwaway_database(self._result)) as database:
            write_snapshot(database, contents, self.registry, self.label, self.progress)
        return contents.notes

    def _install(self) -> Path:
        """Until the pointer is replaced, the previous snapshot is still in use."""
        with closing(Snapshot(self._result, self.registry, self.label)) as made:
            snapshot = self.pointer.with_name(f"{made.evidence()['hash']}.db")
        with self._result.open("rb+") as file:
            os.fsync(file.fileno())
        # A damaged copy may be in the way, and Windows replaces no read-only file.
        with suppress(FileNotFoundError):
            snapshot.chmod(0o644)
        self._result.replace(snapshot).chmod(0o444)
        write_atomically(self.pointer, snapshot.name.encode(), durable=True)
        return snapshot


def unfinished_import(folder: Path) -> str | None:
    label = folder / _DRAFT / "label"
    with suppress(GuardrailError, OSError):
        if label.exists():
            with _lock(folder):
                return read_text(label)
    return None


@contextmanager
def _draft_in(folder: Path, label: str) -> Iterator[None]:
    """An empty folder that is gone afterwards, unless the process is killed."""
    draft = folder / _DRAFT
    folder.mkdir(parents=True, exist_ok=True)
    with _lock(folder):
        shutil.rmtree(draft, ignore_errors=True)
        try:
            draft.mkdir()
            (draft / "label").write_text(label, encoding="utf-8", errors="replace")
            yield
        finally:
            shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def _lock(folder: Path) -> Iterator[None]:
    try:
        with FileLock(folder / "lock", timeout=1):
            yield
    except Timeout:
        raise GuardrailError("another import is running. Wait for it to end") from None


def _save(pieces: Iterable[bytes], path: Path) -> Path:
    with path.open("wb") as file:
        file.writelines(pieces)
    return path
