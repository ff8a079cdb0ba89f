"""Bytes from a file or an address, a piece at a time."""

import io
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

from guardrail._errors import GuardrailError
from guardrail._version import __version__
from guardrail.inventory.importing._source import Progress
from guardrail.inventory.live import without_secrets

PIECE_BYTES = 1 << 16
_HEAD_BYTES = 512
_SILENCE_SECONDS = 60.0


def from_file(path: Path, progress: Progress) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            done, total = 0, path.stat().st_size or None
            for piece in pieces_of(file):
                progress("Reading", done := done + len(piece), total)
                yield piece
    except OSError as error:
        raise GuardrailError(f"cannot read {path}: {error.strerror or error}") from error


def from_address(url: str, progress: Progress) -> Iterator[bytes]:
    import httpx

    headers = {"User-Agent": f"crate-guardrail/{__version__}"}
    try:
        with httpx.stream(
            "GET", url, headers=headers, follow_redirects=True, timeout=_SILENCE_SECONDS
        ) as response:
            if response.status_code != 200:
                raise GuardrailError(f"{without_secrets(url)} answered HTTP {response.status_code}")
            total = int(response.headers.get("Content-Length", 0)) or None
            for piece in response.iter_bytes():
                progress("Downloading", response.num_bytes_downloaded, total)
                yield piece
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, ImportError) as error:
        raise GuardrailError(without_secrets(f"cannot download {url} ({error})")) from error


def pieces_of(file: IO[bytes] | io.BufferedIOBase) -> Iterator[bytes]:
    return iter(partial(file.read, PIECE_BYTES), b"")


def peek(pieces: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Enough of the beginning to tell the format by, and then the whole."""
    head = b""
    while len(head) < _HEAD_BYTES and (piece := next(pieces, None)) is not None:
        head += piece
    return head, chain([head], pieces)


def as_file(pieces: Iterable[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Pieces(pieces), PIECE_BYTES)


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
