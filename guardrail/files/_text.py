"""Reads users' files however they were saved, and makes foreign text safe to print."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import Any

from guardrail._errors import GuardrailError
from guardrail._lazy_regex import lazy_regex
from guardrail.files._syntax_errors import toml_fault

_known_encoding: ContextVar[str | None] = ContextVar("known_encoding", default=None)
_BINARY = re.compile("[\x00-\x08]")
_UNPRINTABLE = lazy_regex(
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
        text = data.decode(_known_encoding.get() or _encoding_of(data))
        # Minified source holds a few control characters in its strings.
        if "\0" not in (head := text[:8192]) and len(_BINARY.findall(head)) <= len(head) // 200:
            return unix_lines(text)
    raise GuardrailError(f"{source} is not text. Save it as UTF-8 and try again.")


def decoded_lines(stream: BufferedReader) -> Iterable[str]:
    """For a file too large to hold. Reading raises `UnicodeError` where it is not text."""
    return TextIOWrapper(stream, json.detect_encoding(stream.peek(4)))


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


def blanked(text: str) -> str:
    """Spaces in its place, so that what follows keeps its line and column."""
    return "\n".join([" " * len(line) for line in text.split("\n")])


def printable(text: str) -> str:
    """Spells out control characters, so that a model's text cannot steer a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def _encoding_of(data: bytes) -> str:
    import chardet

    # Left to choose the byte order of unmarked UTF-16, chardet can take code for Chinese.
    unicode = json.detect_encoding(data)
    found = chardet.detect(
        data,
        include_encodings=("ascii", unicode, "cp1252"),
        no_match_encoding=unicode,
        max_bytes=len(data) + 1,
    )
    # It takes a text that starts with "BM" for a bitmap.
    return found["encoding"] or unicode
