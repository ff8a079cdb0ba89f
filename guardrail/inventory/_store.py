"""The imported snapshots under the home folder, and which of them is in use."""

import os
import re
from pathlib import Path

from guardrail._errors import GuardrailError
from guardrail._text import read_text
from guardrail.inventory._list import NameList, read_names
from guardrail.inventory._snapshot import Snapshot, is_snapshot

Catalogue = NameList | Snapshot

_HASH = re.compile("[0-9a-f]{4,64}")


def folder_of(home: Path) -> Path:
    return home / "snapshots"


def current(home: Path) -> Snapshot | None:
    pointer = folder_of(home) / "current"
    if not os.path.isfile(pointer):  # noqa: PTH113
        return None
    return Snapshot(folder_of(home) / read_text(pointer).strip())


def open_file(path: Path) -> Catalogue:
    if path.is_dir():
        raise GuardrailError(
            f"{path} is a folder, and an inventory is a file."
            f" Make a snapshot of it with `guardrail inventory import {path}`."
        )
    return Snapshot(path) if is_snapshot(path) else NameList(read_names(path))


def find(home: Path, name: str) -> Catalogue:
    """The file of that name, or the snapshot whose hash begins with it."""
    if Path(name).exists() or not _HASH.fullmatch(name):
        return open_file(Path(name))
    matches = list(folder_of(home).glob(f"{name}*.db"))
    if len(matches) != 1:
        raise GuardrailError(
            f"{len(matches) or 'no'} snapshots have a hash that begins with {name}."
            " `guardrail inventory info` lists them."
        )
    return Snapshot(matches[0])


def install(home: Path, draft: Path, digest: str) -> Path:
    """Puts a finished snapshot in use. Until the last rename, the previous one still is."""
    snapshot, pointer = folder_of(home) / f"{digest}.db", draft.with_name("current")
    pointer.write_text(snapshot.name)
    for file, place in ((draft, snapshot), (pointer, folder_of(home) / "current")):
        with file.open("rb+") as stream:
            os.fsync(stream.fileno())
        file.replace(place)
    snapshot.chmod(0o444)
    return snapshot
