"""Reads users' files however they were saved, and makes foreign text safe to print."""

import codecs
import re
from collections.abc import Iterable
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import Any

from guardrail._errors import GuardrailError
from guardrail.files._syntax_errors import toml_fault

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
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
    for encoding in _likely_encodings(data):
        try:
            text = data.decode(encoding)
        except UnicodeError:
            continue
        if not _BINARY.search(text[:8192]):
            return unix_lines(text)
    raise GuardrailError(f"{source} is not text. Save it as UTF-8 and try again.")


def decoded_lines(stream: BufferedReader) -> Iterable[str]:
    """For a file too large to hold. Reading raises `UnicodeError` where it is not text."""
    return TextIOWrapper(stream, _likely_encodings(stream.peek(512))[0])


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def printable(text: str) -> str:
    """Spells out control characters, so that a model's text cannot steer a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def _likely_encodings(data: bytes) -> tuple[str, ...]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return (encoding,)
    # Unmarked UTF-16 shows as a zero in every other byte.
    even, odd = data[0:512:2].count(0), data[1:512:2].count(0)
    if max(even, odd) > min(len(data), 512) / 4:
        return ("utf-16-le" if odd > even else "utf-16-be",)
    return ("utf-8", "cp1252")
