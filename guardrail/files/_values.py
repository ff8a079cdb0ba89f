"""Picks values out of JSON, TOML or YAML of any shape. One of another kind counts as missing."""

import os
from pathlib import Path
from typing import Any

from guardrail._errors import GuardrailError

Table = dict[str, Any]
MISSHAPEN = (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError)
"""What a reader raises if it takes a shape for granted, and meets another."""


def table_at(table: object, *keys: str) -> Table:
    value = _value_at(table, keys)
    return value if isinstance(value, dict) else {}


def list_at(table: object, *keys: str) -> list[Any]:
    value = _value_at(table, keys)
    return value if isinstance(value, list) else []


def text_at(table: object, *keys: str) -> str | None:
    value = _value_at(table, keys)
    return value if isinstance(value, str) else None


def path_from(folder: Path, given: str) -> Path:
    """As a shell would read it, which leaves `~nobody` as it stands."""
    if "\0" in given:
        raise GuardrailError(f"{given!r} is not a path: it has a NUL character")
    return folder / os.path.expanduser(given)  # noqa: PTH111


def _value_at(value: object, keys: tuple[str, ...]) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
