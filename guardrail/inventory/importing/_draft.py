"""The folder in which an import works, and the step that puts its result in use."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from guardrail._errors import GuardrailError
from guardrail.files import read_text
from guardrail.inventory._store import folder_of, pointer_of


@contextmanager
def draft_folder(home: Path, label: str) -> Iterator[Path]:
    """An empty folder that is gone afterwards, unless the process is killed."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder_of(home).mkdir(exist_ok=True)
    draft = _draft_of(home)
    with _lock(home):
        shutil.rmtree(draft, ignore_errors=True)
        try:
            draft.mkdir()
            (draft / "label").write_text(label, encoding="utf-8", errors="replace")
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def unfinished_import(home: Path) -> str | None:
    """What was being imported by a process that was killed, if the last one was."""
    label = _draft_of(home) / "label"
    with suppress(GuardrailError, OSError, sqlite3.Error):
        if label.exists():
            with _lock(home):
                return read_text(label)
    return None


def install(home: Path, file: Path, digest: str) -> Path:
    """Puts a finished snapshot in use. Until the last rename, the previous one still is."""
    snapshot, pointer = folder_of(home) / f"{digest}.db", file.with_name("current")
    pointer.write_text(snapshot.name)
    for written in (file, pointer):
        with written.open("rb+") as stream:
            os.fsync(stream.fileno())
    # A damaged copy may be in the way, and Windows replaces no read-only file.
    with suppress(FileNotFoundError):
        snapshot.chmod(0o644)
    file.replace(snapshot).chmod(0o444)
    pointer.replace(pointer_of(home))
    return snapshot


def _draft_of(home: Path) -> Path:
    return folder_of(home) / "draft"


@contextmanager
def _lock(home: Path) -> Iterator[None]:
    """SQLite's lock works on every system, and ends with the process that holds it."""
    with closing(sqlite3.connect(folder_of(home) / "lock", timeout=1)) as database:
        try:
            database.execute("PRAGMA journal_mode = OFF")
            database.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise GuardrailError("another import is running. Wait for it to end") from None
        yield
