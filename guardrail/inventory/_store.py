"""The imported snapshots under the home folder, and which of them is in use."""

from __future__ import annotations

import os
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

from guardrail._errors import GuardrailError
from guardrail.files import read_text
from guardrail.inventory._starter import starters

# Their modules are imported late: a guard with nothing imported starts without them.
if TYPE_CHECKING:
    from guardrail.inventory._list import NameList
    from guardrail.inventory._snapshot import Snapshot

Catalogue: TypeAlias = "NameList | Snapshot"

SQLITE_MAGIC = b"SQLite format 3\x00"
_HASH = re.compile("[0-9a-f]{4,64}")


def folder_of(home: Path) -> Path:
    return home / "snapshots"


def pointer_of(home: Path) -> Path:
    """The file that holds the name of the snapshot in use."""
    return folder_of(home) / "current"


def current_path(home: Path) -> Path | None:
    if not os.path.isfile(pointer_of(home)):  # noqa: PTH113
        return None
    return folder_of(home) / read_text(pointer_of(home)).strip()


def current(home: Path) -> Snapshot | None:
    return _snapshot(path) if (path := current_path(home)) else None


def kept(home: Path) -> list[Path]:
    return sorted(folder_of(home).glob("*.db"))


def locate(home: Path, name: str) -> Path:
    """The file of that name, or else the snapshot whose hash begins with it."""
    if Path(name).exists() or not _HASH.fullmatch(name):
        return Path(name)
    matches = [path for path in kept(home) if path.name.startswith(name)]
    if len(matches) != 1:
        raise GuardrailError(
            f"{len(matches) or 'no'} snapshots have a hash that begins with {name}."
            " `guardrail inventory info` lists them."
        )
    return matches[0]


def open_file(path: Path) -> Catalogue:
    from guardrail.inventory._list import NameList
    from guardrail.inventory._list_file import read_names

    advice = f"Make a snapshot of it with `guardrail inventory import {path}`."
    if path.is_dir():
        raise GuardrailError(f"{path} is a folder, and an inventory is a file. {advice}")
    # A pipe, as from a shell's `<(...)`, can be read only once.
    head = _head_of(path) if path.is_file() else b""
    if head.startswith(SQLITE_MAGIC):
        return _snapshot(path)
    if archive_kind(head):
        raise GuardrailError(f"{path} is an archive, not a list or a snapshot. {advice}")
    return NameList(read_names(read_text(path), str(path)))


@cache
def starter_list() -> NameList:
    from guardrail.inventory._list import NameList

    return NameList(crate.package for crate in starters().values())


def _head_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(512)
    except OSError as error:
        raise GuardrailError(f"cannot read {path}: {error.strerror or error}") from error


def archive_kind(head: bytes) -> Literal["gzip", "zip", "tar"] | None:
    if head.startswith(b"\x1f\x8b"):
        return "gzip"
    if head.startswith(b"PK\x03\x04"):
        return "zip"
    return "tar" if head.startswith((b"ustar\0", b"ustar  \0"), 257) else None


def _snapshot(path: Path) -> Snapshot:
    from guardrail.inventory._snapshot import Snapshot

    return Snapshot(path)
