"""Prompts, code and policies: kept apart from events and named by hash, so each is stored once."""

import json
from collections.abc import Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from guardrail.audit._redaction import redact_all


def _as_json_value(value: Any) -> Any:
    """An SDK's object by its fields. Anything else by its type: reading it might use it up."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True, warnings=False)
    return f"<{type(value).__name__}>"


# The one spelling of a value that is hashed. Being ASCII, it suits every store, whatever the text.
canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=_as_json_value).encode


def digest_of(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()


class Content(NamedTuple):
    digest: str
    body: str
    """Canonical JSON. An array stands for the contents whose digests it lists, in order."""
    parts: tuple["Content", ...] = ()


def content_of(value: str | dict[str, Any]) -> Content:
    # The trip through JSON turns objects into text that can be redacted, and keys into strings.
    body = canonical(redact_all(value if isinstance(value, str) else json.loads(canonical(value))))
    return Content(digest_of(body), body)


def group_of(parts: Sequence[Content]) -> Content:
    body = canonical([part.digest for part in parts])
    return Content(digest_of(body), body, tuple(parts))


def parts_in(group: str) -> list[str]:
    return [str(digest) for digest in json.loads(group)]
