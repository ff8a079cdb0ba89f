"""Reads what it can of TOML that a strict parser refuses.

Models repeat tables, write `//` comments and `...`, and break off. Cargo itself also takes inline
tables that span lines.
"""

import re
import tomllib
from collections.abc import Iterator
from typing import Any

_PIECE = re.compile(
    r'''"""(?:[^"\\]++|\\.|"(?!""))*+"""|\'\'\'(?:[^']++|'(?!''))*+\'\'\''''
    r"""|"(?:[^"\\\n]++|\\.)*+"|'[^'\n]*+'|(?:\#|//)[^\n]*+|[\[\]{}\n]|[^"'\#/\[\]{}\n]++|.""",
    re.DOTALL,
)
_PLAIN_LINE = re.compile(
    r"""^(?:\[([\w-]++)\]|([\w-]++) = (?:"([^"\\\n]++)"|"""
    r"""\{ version = "([^"\\\n]++)", features = \[((?:"[\w-]++"(?:, |(?=\])))++)\] \}))?"""
    r" *+(?:#.*)?$",
    re.MULTILINE | re.ASCII,
)
_HEADER = re.compile(r"\[\[?([^\[\]]++)\]\]?")
_KEY = re.compile(r"""["']?([\w-]++)["']?\s*+=""")
_NEW_STATEMENT = re.compile(
    r"""[ \t]*+(?:\[[a-z][\w.-]*+\][ \t]*+\n|(?!version|rev|tag)[\w-]++[ \t]*+=[ \t]*+(?:\{|"\d))"""
)
_FIELD = re.compile(r"""\b(package|path|git|registry)\s*+=\s*+["']([^"'\n]*+)""")
_TRAILING_COMMA = re.compile(r",\s*+\}")
_LONGEST_HEADER = 500


def plain_tables(text: str) -> dict[str, Any] | None:
    """The tables of a snippet that has only the commonest kinds of line. It is much the faster."""
    tables: dict[str, Any] = {}
    table = tables
    lines = _PLAIN_LINE.findall(text)
    if len(lines) != text.count("\n") + 1:
        return None
    for header, key, string, version, features in lines:
        if header in tables or key in table:
            return None
        if header:
            table = tables[header] = {}
        elif key:
            table[key] = string or {"version": version, "features": features.split('"')[1::2]}
    return tables


def salvage(text: str) -> tuple[dict[str, Any], bool]:
    """The tables, and whether every statement could be read."""
    tables: dict[str, Any] = {}
    table, is_whole = tables, True
    for statement in _statements(text):
        if header := _HEADER.match(statement):
            opened = _table_at(tables, header[0])
            is_whole &= opened is not None
            table = {} if opened is None else opened
            statement = statement[header.end() :].strip()
        values = _loads(_TRAILING_COMMA.sub("}", statement))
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


def _table_at(tables: dict[str, Any], header: str) -> dict[str, Any] | None:
    keys: Any = _loads(header) if len(header) < _LONGEST_HEADER else None
    if not keys:
        return None
    table = tables
    while keys:
        [(key, keys)] = keys.items()
        if isinstance(keys, list):
            if not isinstance(table.get(key), list):
                table[key] = []
            last: dict[str, Any] = {}
            table[key].append(last)
            return last
        if not isinstance(table.get(key), dict):
            table[key] = {}
        table = table[key]
    return table


def _loads(statement: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(statement)
    except (ValueError, RecursionError):
        return None
