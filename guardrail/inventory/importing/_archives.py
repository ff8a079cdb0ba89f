"""The files of a dump, packed or not. Nothing is extracted, so a file's name can do no harm."""

import gzip
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from guardrail._errors import GuardrailError
from guardrail.inventory.importing._source import Progress
from guardrail.inventory.importing._streams import PIECE_BYTES, as_file, from_file, pieces_of

Members = Iterator[tuple[str, Iterable[bytes]]]
"""Each file's path and bytes. The bytes are there only until the next file is asked for."""

_DAMAGE = (gzip.BadGzipFile, zlib.error, tarfile.TarError, zipfile.BadZipFile, EOFError)


@contextmanager
def damage_explained(label: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cut = isinstance(error, EOFError) or "end of data" in str(error)
        fault = "is cut off" if cut else f"is corrupt, or is not a dump ({error})"
        raise GuardrailError(f"{label} {fault}. Download it again") from error


def in_tar(pieces: Iterable[bytes], *, gzipped: bool) -> Members:
    tape = _Tape(pieces_of(gzip.GzipFile(fileobj=as_file(pieces))) if gzipped else pieces)
    file = as_file(tape)
    with tarfile.open(fileobj=file, mode="r|", bufsize=PIECE_BYTES) as archive:
        for member in archive:
            if member.isfile() and (contents := archive.extractfile(member)):
                yield member.name, pieces_of(contents)
        end = archive.offset
    # Gzip's checksum comes last, and `tarfile` takes a missing or broken header for the end.
    while file.read(PIECE_BYTES):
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
                    yield member.filename, pieces_of(contents)
                progress("Reading", done := done + member.compress_size, total)
    except (RuntimeError, OSError, ValueError) as error:
        raise zipfile.BadZipFile(error) from error


def in_folder(folder: Path, progress: Progress) -> Members:
    for path in (*folder.glob("metadata.json"), *sorted(folder.glob("data/*.csv"))):
        yield f"{folder.resolve().name}/{path.name}", from_file(path, progress)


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
