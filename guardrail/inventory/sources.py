"""What an import reads: files, downloads and archives, a piece at a time.

Nothing is extracted, so a file's name can do no harm.
"""

import gzip
import io
import sqlite3
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from guardrail._errors import GuardrailError
from guardrail.inventory._package import Package
from guardrail.inventory._registry import without_secrets

_PIECE_BYTES = 1 << 16
_HEAD_BYTES = 512
_SILENCE_SECONDS = 60.0
_STRIDE = 1_000
_DAMAGE = (gzip.BadGzipFile, zlib.error, tarfile.TarError, zipfile.BadZipFile, EOFError)

_Item = TypeVar("_Item")
Progress = Callable[[str, int, int | None], None]
"""Is told a stage's name, how much of it is done, and how much there is, if that is known."""
Members = Iterator[tuple[str, Iterable[bytes]]]
"""Each file's path and bytes. The bytes are there only until the next file is asked for."""


class Export(NamedTuple):
    """A registry's data in a format of its own."""

    files: Path | Members
    """A folder, or the files in an archive."""
    label: str
    scratch: sqlite3.Connection
    """An empty database, for what does not fit in memory."""
    progress: Progress


class Contents(NamedTuple):
    """What a snapshot is made of."""

    kind: str
    packages: Iterable[Package]
    """Of two with one name, the first counts."""
    notes: tuple[str, ...] = ()
    """What the user should know was left out."""
    date: str | None = None
    """The source's own, if it has one."""


def counted(
    items: Iterable[_Item], stage: str, total: int | None, progress: Progress
) -> Iterator[_Item]:
    done = 0
    for done, item in enumerate(items, 1):
        if done % _STRIDE == 1:
            progress(stage, done, total)
        yield item
    progress(stage, done, done)


def from_file(path: Path, progress: Progress) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            done, total = 0, path.stat().st_size or None
            for piece in _pieces_of(file):
                progress("Reading", done := done + len(piece), total)
                yield piece
    except OSError as error:
        raise GuardrailError(f"cannot read {path}: {error.strerror or error}") from error


def from_address(url: str, progress: Progress) -> Iterator[bytes]:
    import httpx

    from guardrail.inventory.http import USER_AGENT

    try:
        with httpx.stream(
            "GET", url, headers=USER_AGENT, follow_redirects=True, timeout=_SILENCE_SECONDS
        ) as response:
            if response.status_code != 200:
                raise GuardrailError(f"{without_secrets(url)} answered HTTP {response.status_code}")
            total = int(response.headers.get("Content-Length", 0)) or None
            for piece in response.iter_bytes():
                progress("Downloading", response.num_bytes_downloaded, total)
                yield piece
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, ImportError) as error:
        raise GuardrailError(without_secrets(f"cannot download {url} ({error})")) from error


def _pieces_of(file: IO[bytes] | io.BufferedIOBase) -> Iterator[bytes]:
    return iter(partial(file.read, _PIECE_BYTES), b"")


def peek(pieces: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Enough of the beginning to tell the format by, and then the whole."""
    head = b""
    while len(head) < _HEAD_BYTES and (piece := next(pieces, None)) is not None:
        head += piece
    return head, chain([head], pieces)


def as_file(pieces: Iterable[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Pieces(pieces), _PIECE_BYTES)


@contextmanager
def damage_explained(label: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cut = isinstance(error, EOFError) or "end of data" in str(error)
        fault = "is cut off" if cut else f"is corrupt, or is not a dump ({error})"
        raise GuardrailError(f"{label} {fault}. Download it again") from error


def in_tar(pieces: Iterable[bytes], *, gzipped: bool) -> Members:
    tape = _Tape(_pieces_of(gzip.GzipFile(fileobj=as_file(pieces))) if gzipped else pieces)
    file = as_file(tape)
    with tarfile.open(fileobj=file, mode="r|", bufsize=_PIECE_BYTES) as archive:
        for member in archive:
            if member.isfile() and (contents := archive.extractfile(member)):
                yield member.name, _pieces_of(contents)
        end = archive.offset
    # Gzip's checksum comes last, and `tarfile` takes a missing or broken header for the end.
    while file.read(_PIECE_BYTES):
        pass
    if tape.length < end + tarfile.BLOCKSIZE:
        raise EOFError
    if tape.padding_from > end:
        raise tarfile.ReadError("a file's header is damaged")


def in_zip(path: Path, progress: Progress) -> Members:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            done, total = 0, sum(member.compress_size for member in members)
            for member in members:
                with archive.open(member) as contents:
                    yield member.filename, _pieces_of(contents)
                progress("Reading", done := done + member.compress_size, total)
    except (RuntimeError, OSError, ValueError) as error:
        raise zipfile.BadZipFile(error) from error


class _Pieces(io.RawIOBase):
    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces = filter(None, pieces)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


class _Tape:
    """Passes bytes on, and notes how many there were and where the last zeros began."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces = pieces
        self.length = self.padding_from = 0

    def __iter__(self) -> Iterator[bytes]:
        for piece in self._pieces:
            if content := piece.rstrip(b"\0"):
                self.padding_from = self.length + len(content)
            self.length += len(piece)
            yield piece
