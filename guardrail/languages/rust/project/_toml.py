"""Reads TOML of any shape, and what it can of TOML that a strict parser refuses.

Models repeat tables, write `//` comments and `...`, and break off.
"""

import re
from collections.abc import Iterator
from typing import Any

import tomli

from guardrail._lazy_regex import lazy_regex
from guardrail.files import Table

_PIECE = lazy_regex(
    r'''"""(?:[^"\\]++|\\.|"(?!""))*+"""|\'\'\'(?:[^']++|'(?!''))*+\'\'\''''
    r"""|"(?:[^"\\\n]++|\\.)*+"|'[^'\n]*+'|(?:\#|//)[^\n]*+|[\[\]{}\n]|[^"'\#/\[\]{}\n]++|.""",
    re.DOTALL,
)
_HEADER = lazy_regex(r"\[\[?([^\[\]]++)\]\]?")
_KEY = lazy_regex(r"""["']?([\w-]++)["']?\s*+=""")
_NEW_STATEMENT = lazy_regex(
    r"""[ \t]*+(?:\[[a-z][\w.-]*+\][ \t]*+\n|(?!version|rev|tag)[\w-]++[ \t]*+=[ \t]*+(?:\{|"\d))"""
)
_FIELD = lazy_regex(r"""\b(package|path|git|registry)\s*+=\s*+["']([^"'\n]*+)""")
_LONGEST_HEADER = 500


def parse(text: str) -> tuple[Table, str, bool]:
    """The tables, what a strict parser objects to, and whether every statement could be read."""
    try:
        return tomli.loads(text), "", True
    except (ValueError, RecursionError) as error:
        tables, is_whole = salvage(text)
        return tables, str(error), is_whole


def salvage(text: str) -> tuple[Table, bool]:
    """The tables, and whether every statement could be read."""
    tables: Table = {}
    table, is_whole = tables, True
    for statement in _statements(text):
        if header := _HEADER.match(statement):
            opened = _opened(tables, header[0])
            is_whole &= opened is not None
            table = {} if opened is None else opened
            statement = statement[header.end() :].strip()
        values = _loads(statement)
        if values is None:
            is_whole = False
            # The name alone is enough to install something.
            key = _KEY.match(statement)
            values = {key[1]: dict(_FIELD.findall(statement))} if key else {}
        for name, value in values.items():
            earlier = table.get(name)
            is_merged = isinstance(earlier, dict) and isinstance(value, dict)
            table[name] = {**earlier, **value} if is_merged and earlier else value
    return tables, is_whole


def _statements(text: str) -> Iterator[str]:
    """Each statement on one line, without comments."""
    pieces: list[str] = []
    depth = 0
    for match in _PIECE.finditer(text + "\n"):
        piece = match[0]
        if piece == "\n" and (depth <= 0 or _NEW_STATEMENT.match(text, match.end())):
            yield "".join(pieces).strip()
            pieces, depth = [], 0
        elif not piece.startswith(("#", "//")):
            depth += (piece in "[{") - (piece in "]}")
            pieces.append(" " if piece == "\n" else piece)
    yield "".join(pieces).strip()


def _opened(tables: Table, header: str) -> Table | None:
    keys: Any = _loads(header) if len(header) < _LONGEST_HEADER else None
    if not keys:
        return None
    table = tables
    while keys:
        [(key, keys)] = keys.items()
        if isinstance(keys, list):
            if not isinstance(table.get(key), list):
                table[key] = []
            last: Table = {}
            table[key].append(last)
            return last
        if not isinstance(table.get(key), dict):
            table[key] = {}
        table = table[key]
    return table


def _loads(statement: str) -> Table | None:
    try:
        return tomli.loads(statement)
    except (ValueError, RecursionError):
        return None
