"""How long texts lie in the tables. Hashes and exports are of the texts as they were given."""

import json
import re
import zlib
from collections.abc import Mapping

from guardrail.audit._contents import Content, canonical, digest_of

# Below these sizes little would be saved, and a small call would be slower.
_LONG_CONTENT = 2_048
_LONG_EVENT = 4_096
_LONG_FIELD = 512
# Canonical JSON has no space after a colon, so no event holds this of its own.
_APART = re.compile(r'"\w+":\{"apart": "([0-9a-f]{64})"\}')


def pack(body: str) -> tuple[str, bytes | None]:
    """A content's columns `body` and `packed`."""
    return (body, None) if len(body) < _LONG_CONTENT else ("", zlib.compress(body.encode()))


def unpack(body: str, packed: bytes | None = None) -> str:
    """A damaged content gives a text that does not match its digest."""
    try:
        return body if packed is None else body + zlib.decompress(packed).decode()
    except (zlib.error, UnicodeError, TypeError):
        return "damaged"


def set_apart(body: str) -> tuple[str, list[Content]]:
    """An event with its long fields as contents, since the next check mostly repeats them."""
    contents = []
    for name, value in json.loads(body).items() if len(body) >= _LONG_EVENT else ():
        field = canonical({name: value})
        if len(field) >= _LONG_FIELD and name.isidentifier() and name.isascii():
            contents.append(Content(digest := digest_of(field), field))
            body = body.replace(field[1:-1], f'"{name}":{{"apart": "{digest}"}}', 1)
    return body, contents


def fields_apart(stored: str) -> list[str]:
    return _APART.findall(stored) if '{"apart": ' in str(stored) else []


def put_together(stored: str, contents: Mapping[str, str]) -> str:
    """Where a field is lost the event stays as stored, and so does not match its hash."""
    return _APART.sub(lambda mark: contents.get(mark[1], "")[1:-1] or mark[0], stored)
