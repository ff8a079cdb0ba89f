"""Reads users' files however they were saved, and makes foreign text safe to print."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import Any

from guardrail._errors import GuardrailError
from guardrail.files._syntax_errors import toml_fault

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_ENCODINGS = ("ascii", *_UNICODE, "cp1252")
_known_encoding: ContextVar[str | None] = ContextVar("known_encoding", default=None)
_BINARY = re.compile("[\x00-\x08]")
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]",
)


def read_text(path: Path) -> str:
    """The file's text with `\\n` line ends, or an error that names the file and the cause."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise GuardrailError(f"cannot read {path}: {error.strerror or error}") from error
    return decode(data, str(path))


def read_toml(path: Path) -> dict[str, Any]:
    import tomli

    text = read_text(path)
    try:
        return tomli.loads(text)
    except tomli.TOMLDecodeError as error:
        raise GuardrailError(toml_fault(path, text, str(error))) from None


def decode(data: bytes, source: str) -> str:
    with suppress(UnicodeError):
        text = data.decode(_known_encoding.get() or _detect(data, _ENCODINGS))
        # Minified source holds a few control characters in its strings.
        if "\0" not in (head := text[:8192]) and len(_BINARY.findall(head)) <= len(head) // 200:
            return unix_lines(text)
    raise GuardrailError(f"{source} is not text. Save it as UTF-8 and try again.")


def decoded_lines(stream: BufferedReader) -> Iterable[str]:
    """For a file too large to hold. Reading raises `UnicodeError` where it is not text."""
    return TextIOWrapper(stream, _detect(stream.peek(512), _UNICODE))


@contextmanager
def only_utf8() -> Iterator[None]:
    """Within this, files are taken for UTF-8, which saves the time that chardet takes to load."""
    token = _known_encoding.set("utf-8-sig")
    try:
        yield
    finally:
        _known_encoding.reset(token)


def read_utf8(path: Path) -> str:
    """For a file that Guardrail or a package manager wrote."""
    with only_utf8():
        return read_text(path)


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def printable(text: str) -> str:
    """Spells out control characters, so that a model's text cannot steer a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def _detect(data: bytes, encodings: Sequence[str]) -> str:
    import chardet

    found = chardet.detect(
        data, include_encodings=encodings, no_match_encoding="utf-8", max_bytes=len(data) + 1
    )
    # It names none for text that opens like a binary format: "BM25 is…" passes for a bitmap.
    return found["encoding"] or "utf-8"
